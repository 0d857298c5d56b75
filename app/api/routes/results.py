"""What is stored about tracks, in full: explanations, notes, audio, exports and changes."""

from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import Query, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from app.analysis.stored import Extraction
from app.api import answers
from app.api.guard import WORK, guarded_router, needs
from app.api.resources import Track
from app.api.routes.analyses import Format, Pinned
from app.api.routes.tracks import Filtered
from app.api.state import AppState, Paged, Stored
from app.catalog import export, queries, tracks
from app.catalog.contents import load_features
from app.catalog.export import ExportFormat
from app.errors import NotFoundError
from app.jobs.services import Services
from app.media.kinds import Kind
from app.store.tables import Row
from app.vocabulary import Engine, Extractor, NoteFormat, Scope, Task

router = guarded_router("Catalogue")
COMPUTING = needs(Scope.READ, *WORK, NotFoundError)
EXPORT_TYPES = {ExportFormat.JSONL: "application/x-ndjson", ExportFormat.CSV: "text/csv"}
OCTETS = "application/octet-stream"


class Change(BaseModel):
    id: str
    external_id: str | None
    deleted: bool
    track: Track | None


class Changes(BaseModel):
    items: list[Change]
    next_cursor: str = Field(description="Keep it, and ask again from there at any time.")
    has_more: bool


def _streaming(route: dict[str, Any], *media_types: str) -> dict[str, Any]:
    route["responses"][200] = {"content": dict.fromkeys(media_types, answers.BINARY)}
    return route | {"response_class": StreamingResponse}


def _stored(services: Services, track_id: str, extractors: Sequence[str]) -> tuple[Row, Extraction]:
    with services.database.read() as connection:
        digest = tracks.get(connection, track_id).content_hash
        content, found = (
            services.contents.find(connection, digest),
            load_features(connection, [digest], extractors),
        )
    if content is None or (extractors and digest not in found):
        raise NotFoundError("The track has no result of this analysis.")
    return content, found.get(digest, Extraction())


@router.get(
    "/tracks/{track_id}/results/{task}",
    response_model=answers.LiveStudioAnswer | answers.ComposerAnswer,
    **COMPUTING,
)
def get_result(state: AppState, track_id: str, task: Task, model_version: Pinned = None) -> Any:
    """The full answer for a stored track, with its evidence or votes, from its stored features."""
    version = state.services.registry.resolve(task, model_version)
    _, found = _stored(state.services, track_id, version.extractors)
    answer = state.processes.run("explain", list(found.features.values()), version.path)
    return answer | {
        "model_version": version.id,
        "warnings": [*found.warnings, *answer.get("warnings", ())],
    }


@router.get(
    "/tracks/{track_id}/notes",
    response_model=answers.Transcription,
    **answers.with_note_formats(COMPUTING),
)
def get_notes(state: AppState, track_id: str, note_format: Format = NoteFormat.JSON) -> Response:
    """A stored track's transcription, or the notes of its MIDI file."""
    content, found = _stored(state.services, track_id, [Extractor.NOTES])
    engine = Engine.NEURAL if content.kind == Kind.AUDIO else None
    about: dict[str, Any] = {
        "engine": engine,
        "model_version": engine.version if engine else "none",
    }
    about |= {"duration_s": content.duration_s, "warnings": found.warnings}
    rendered = state.processes.run(
        "stored_notes", found.features[Extractor.NOTES], note_format, about
    )
    return answers.notes_response(rendered, note_format)


@router.get("/tracks/{track_id}/file", **_streaming(needs(Scope.READ, NotFoundError), OCTETS))
def get_file(services: Stored, track_id: str) -> Response:
    """The bytes that were uploaded."""
    content, _ = _stored(services, track_id, [])
    if not content.file:
        raise NotFoundError("The track's file was not kept.")
    headers = {"Content-Length": str(content.bytes), "Content-Disposition": "attachment"}
    return StreamingResponse(
        services.contents.files.stream(content.file), headers=headers, media_type=OCTETS
    )


@router.get("/export", **_streaming(needs(Scope.READ), *EXPORT_TYPES.values()))
def export_tracks(
    services: Stored,
    wanted: Filtered,
    form: Annotated[ExportFormat, Query(alias="format")] = ExportFormat.JSONL,
) -> Response:
    """Stream every matching track, oldest first, with your ids, labels and the predictions."""
    headers = {"Content-Disposition": f'attachment; filename="tracks.{form}"'}
    return StreamingResponse(
        export.export(services.database, wanted, form),
        headers=headers,
        media_type=EXPORT_TYPES[form],
    )


@router.get("/changes", response_model=Changes, **needs(Scope.READ))
def list_changes(services: Stored, paging: Paged) -> Any:
    """Tracks that were added, analysed, labelled, re-scored or deleted since a cursor."""
    with services.database.read() as connection:
        items, cursor, has_more = queries.feed(connection, paging)
    return {"items": items, "next_cursor": cursor, "has_more": has_more}
