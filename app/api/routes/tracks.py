"""Adding, finding and correcting tracks."""

from dataclasses import replace
from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import File, Query, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import ConfigDict, Field

from app.access.idempotency import Attempt
from app.access.keys import Caller
from app.access.quota import check_room_for_job
from app.analyses import ANALYSES, AnalysisName, named
from app.api.filters import Filtered
from app.api.guard import guarded_router, needs
from app.api.resources import Body, Page, Track
from app.api.state import AppServices, AppState, CurrentCaller, IdempotentAttempt, Paged, State
from app.api.uploads import ONE_FILE, FileForm, OneFile, path_of
from app.catalog import locks, queries, tracks
from app.catalog.blocks import BlockedError
from app.catalog.contents import Content
from app.catalog.deliveries import Delivery, OnConflict
from app.catalog.fields import Description, TagEncoding, TrackFields
from app.compute.extraction import probe
from app.errors import ConflictError, NotFoundError
from app.jobs import intake
from app.services import Services
from app.vocabulary import Scope

router = guarded_router("Catalogue")
ADDING = needs(Scope.WRITE, ConflictError, BlockedError, NotFoundError, files=True)
ADDING["responses"][200] = {"model": Track, "description": "The track was known."}


def _start_blank(schema: dict[str, Any]) -> None:
    """Swagger UI would otherwise fill each field with the word "string", and send it."""
    for name in TrackFields.model_fields:
        schema["properties"][name]["examples"] = [""]
    schema["properties"]["metadata"] |= {"anyOf": [{"type": "string"}, {"type": "null"}]}


class TrackForm(TrackFields, FileForm):
    model_config = ConfigDict(json_schema_extra=_start_blank)


class TrackChanges(Description, Body):
    model_config = ConfigDict(json_schema_extra={"examples": [{"title": "Prelude (Live)"}]})


class Analyses(Body):
    analyses: list[AnalysisName] = Field(min_length=1, examples=[["composer"]])


def written(services: Services, caller: Caller, track_id: str) -> queries.Document:
    """A track as the answer to a write. Predictions are for keys that may read."""
    with services.database.read() as connection:
        track = queries.track(connection, track_id)
    return track if caller.may(Scope.READ) else track | {"predictions": {}, "verdicts": {}}


async def _delivery(state: State, form: FileForm, fields: TrackFields) -> Delivery:
    path = path_of(form.file)
    probed = await state.processes.call(probe, path, state.services.limits)
    return Delivery(await run_in_threadpool(Content.of, path, probed), fields, probed.tags)


@router.post("/tracks", status_code=201, response_model=Track, dependencies=ONE_FILE, **ADDING)
async def add_track(
    state: AppState,
    caller: CurrentCaller,
    attempt: IdempotentAttempt,
    response: Response,
    form: Annotated[TrackForm, File()],
    analyses: Annotated[
        list[AnalysisName],
        Query(default_factory=lambda: list(ANALYSES), description="All, unless you choose."),
    ],
    on_conflict: Annotated[
        OnConflict, Query(description="For a known `external_id` whose file has other audio.")
    ] = OnConflict.ERROR,
    deduplicate: Annotated[
        bool, Query(description="Without an `external_id`: use a track of the same recording.")
    ] = False,
    name_as_title: Annotated[
        bool, Query(description="Without a title or its tag: use the file's name.")
    ] = False,
    tag_encoding: Annotated[
        TagEncoding,
        Query(description="That of 8-bit tags, such as `cp1251`. By default Windows-1252."),
    ] = None,
) -> Any:
    """Store a recording or MIDI file, with any labels you know. Its analysis follows as a job.

    Fields that you leave out are read from the file's tags.
    """
    services, path = state.services, path_of(form.file)
    fields = TrackFields.checked(form.model_dump(exclude={"file"}))
    delivery = replace(
        await _delivery(state, form, fields),
        on_conflict=on_conflict,
        deduplicate=deduplicate,
        file_name=form.file.filename if name_as_title else None,
        tag_encoding=tag_encoding,
    )
    track_id, is_new = await run_in_threadpool(
        intake.add_track,
        services,
        path,
        delivery,
        named(analyses),
        caller,
        attempt,
        state.processes.run,
    )
    response.status_code = 201 if is_new else 200
    response.headers["Location"] = f"/v1/tracks/{track_id}"
    return await run_in_threadpool(written, services, caller, track_id)


@router.get("/tracks", response_model=Page[Track], **needs(Scope.READ))
def list_tracks(services: AppServices, wanted: Filtered, paging: Paged) -> Any:
    """List tracks, newest first."""
    with services.database.read() as connection:
        items, cursor = queries.search(connection, wanted, paging)
    return {"items": items, "next_cursor": cursor}


@router.get("/tracks/{track_id}", response_model=Track, **needs(Scope.READ, NotFoundError))
def get_track(services: AppServices, track_id: str) -> Any:
    """A track with its labels and predictions."""
    with services.database.read() as connection:
        return queries.track(connection, track_id)


@router.patch(
    "/tracks/{track_id}",
    response_model=Track,
    **needs(Scope.WRITE, NotFoundError, ConflictError, BlockedError),
)
def edit_track(
    services: AppServices, caller: CurrentCaller, track_id: str, body: TrackChanges
) -> Any:
    """Change the fields that you send. Null clears one, and no tag then fills it again."""
    given = body.model_dump(exclude_unset=True)
    services.database.transact(lambda connection: tracks.edit(connection, track_id, given))
    return written(services, caller, track_id)


@router.put(
    "/tracks/{track_id}/file",
    response_model=Track,
    dependencies=ONE_FILE,
    **needs(Scope.WRITE, NotFoundError, BlockedError, files=True),
)
async def replace_file(state: AppState, caller: CurrentCaller, track_id: str, form: OneFile) -> Any:
    """Replace a track's audio, and analyse it as before. Its id, fields and labels stay.

    A file that cannot be analysed is refused, and replaces nothing.
    """
    services, path = state.services, path_of(form.file)
    delivery = replace(
        await _delivery(state, form, TrackFields()),
        tags=None,
        track_id=track_id,
        on_conflict=OnConflict.REPLACE,
    )
    attempt = Attempt(caller.key_id)
    await run_in_threadpool(
        intake.add_track, services, path, delivery, [], caller, attempt, state.processes.run
    )
    return await run_in_threadpool(written, services, caller, track_id)


@router.post(
    "/tracks/{track_id}/analyses",
    status_code=202,
    response_model=Track,
    **needs(Scope.WRITE, NotFoundError, ConflictError, work=True),
)
def analyse_track(
    services: AppServices, caller: CurrentCaller, track_id: str, body: Analyses
) -> Any:
    """Run further analyses on a stored track, or try failed ones again."""

    def request(connection: sa.Connection) -> None:
        check_room_for_job(connection, caller)
        track = locks.lock_track(connection, track_id)
        kind = intake.kind_of(services, connection, track)
        analyses = tracks.analyses_for(kind, named(body.analyses), ())
        intake.request_analysis(services, connection, track, analyses, caller.key_id)

    services.database.transact(request)
    return written(services, caller, track_id)
