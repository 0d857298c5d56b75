"""The four analyses of an upload. They store nothing."""

import asyncio
import re
from dataclasses import replace
from datetime import timedelta
from typing import Annotated, Any

from fastapi import File, Header, Query, Response, UploadFile
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from pydantic import BeforeValidator, Field

from app import errors
from app.analysis.processes import FUSING
from app.api import answers
from app.api.guard import UPLOAD, guarded_router, needs
from app.api.resources import Body, Job
from app.api.starting import start_job
from app.api.state import AppState, Creating, State, Who
from app.api.uploads import ONE_FILE, OneFile, Upload, path_of
from app.catalog.contents import Content
from app.catalog.predictions import label_of
from app.jobs.metrics import count_prediction
from app.media.notes import Score
from app.store.job_records import JobKind
from app.vocabulary import Engine, NoteFormat, Scope, Task

JUDGING = needs(
    Scope.ANALYZE, *UPLOAD, errors.TooShortError, errors.SilentError, errors.NotFoundError
)
KEEP_QUEUED_UPLOAD = timedelta(days=7)
router = guarded_router("Analyse")


def _split(values: list[object]) -> list[str]:
    return [part.strip() for value in values for part in str(value).split(",") if part.strip()]


Pinned = Annotated[str | None, Query(description="Use this version in place of the active one.")]
Format = Annotated[NoteFormat, Query(alias="format")]
Weights = Annotated[list[Annotated[float, Field(ge=0, le=1e9)]], BeforeValidator(_split)]


class FusionForm(Body):
    file: list[Upload] = Field(
        min_length=2, max_length=16, description="Recordings, MIDI or note CSV."
    )
    weights: Weights = Field([], description="One for each file, in order. Equal if left out.")


async def _predict(
    state: State, task: Task, upload: UploadFile, pinned: str | None, candidates: list[str]
) -> Any:
    services = state.services
    version = await run_in_threadpool(services.registry.resolve, task, pinned)
    path = path_of(upload)
    answer = await state.processes.call("predict", path, services.limits, version.path, candidates)
    count_prediction(task, label_of(answer), version.id)
    return answer | {"model_version": version.id}


@router.post(
    "/live-studio", response_model=answers.LiveStudioAnswer, dependencies=ONE_FILE, **JUDGING
)
async def label_live_or_studio(state: AppState, form: OneFile, model_version: Pinned = None) -> Any:
    """Say whether a recording was performed before an audience, and where it sounds so."""
    return await _predict(state, Task.LIVE_STUDIO, form.file, model_version, [])


@router.post("/composer", response_model=answers.ComposerAnswer, dependencies=ONE_FILE, **JUDGING)
async def name_composer(
    state: AppState,
    form: OneFile,
    candidates: Annotated[
        list[str], Query(default_factory=list, description="Choose only among these surnames.")
    ],
    model_version: Pinned = None,
) -> Any:
    """Name the composer of a MIDI file, or of a recording by way of its transcription."""
    return await _predict(state, Task.COMPOSER, form.file, model_version, _split(list(candidates)))


TRANSCRIBING = answers.with_note_formats(needs(Scope.ANALYZE, *UPLOAD, errors.ConflictError))
TRANSCRIBING["responses"][202] = {"model": Job, "description": "With `Prefer: respond-async`."}


@router.post(
    "/transcriptions", response_model=answers.Transcription, dependencies=ONE_FILE, **TRANSCRIBING
)
async def transcribe(
    state: AppState,
    caller: Who,
    attempt: Creating,
    response: Response,
    form: OneFile,
    engine: Engine = Engine.NEURAL,
    note_format: Format = NoteFormat.JSON,
    prefer: Annotated[str, Header(description="`respond-async` answers at once with a job.")] = "",
) -> Response:
    """Transcribe a recording to notes: as JSON, MIDI, CSV or a piano-roll picture.

    A job's notes are in its `result`, and in any format at `/v1/jobs/{id}/notes`.
    """
    services = state.services
    path = path_of(form.file)
    if not re.search(r"\brespond-async\b", prefer, re.IGNORECASE):
        rendered = await state.processes.call(
            "transcription", path, services.limits, engine, note_format
        )
        return answers.notes_response(rendered, note_format)
    kind, duration_s = await state.processes.call("probe", path, services.limits)
    if kind != "audio":
        raise errors.UnsupportedMediaError("The file is MIDI, not audio.")
    content = await run_in_threadpool(Content.of, path, kind, duration_s)
    file = await run_in_threadpool(services.contents.put, path, "jobs/upload", KEEP_QUEUED_UPLOAD)
    parameters = {"engine": engine, "format": note_format, "sha256": content.hash}
    owned = False
    try:
        job = await run_in_threadpool(
            start_job, services, caller, attempt, response, JobKind.TRANSCRIPTION, parameters, file
        )
        owned = await run_in_threadpool(_owns, state, job.id, file)
    finally:
        if not owned:
            await run_in_threadpool(services.contents.abandon, replace(content, file=file))
    return JSONResponse(
        job.model_dump(mode="json"),
        202,
        {**response.headers, "Preference-Applied": "respond-async"},
    )


def _owns(state: State, job_id: str, file: str) -> bool:
    """A repeated call gets the earlier job, which has its own copy of the upload."""
    with state.services.database.read() as connection:
        return bool(state.services.jobs.get(connection, job_id).parameters["file"] == file)


@router.post(
    "/fusions",
    response_model=answers.Fusion,
    **answers.with_note_formats(needs(Scope.ANALYZE, *UPLOAD, errors.DifferentPerformancesError)),
)
async def fuse(
    state: AppState,
    form: Annotated[FusionForm, File()],
    weights: Annotated[Weights, Query(default_factory=list, include_in_schema=False)],
    engine: Engine = Engine.NEURAL,
    note_format: Format = NoteFormat.JSON,
) -> Response:
    """Fuse 2 to 16 takes or transcriptions of one performance by their Wasserstein barycenter.

    The notes are on the first input's clock, and a note's confidence is its share of support.
    """
    weights = form.weights or weights or [1.0] * len(form.file)
    if len(weights) != len(form.file) or not any(weights):
        raise errors.InvalidRequestError(
            f"Give {len(form.file)} weights, one for each file and not all 0."
        )
    names = [(upload.filename or "")[:100] for upload in form.file]
    turns = asyncio.Semaphore(state.processes.count)

    async def read(index: int) -> Score:
        path = path_of(form.file[index])
        async with turns:
            try:
                score: Score = await state.processes.call(
                    f"{FUSING}:fusion_input", path, state.services.limits, engine
                )
            except errors.GreenroomError as error:
                raise type(error)(f"Input {index + 1} ({names[index]}): {error}") from error
        return score

    scores = await asyncio.gather(*map(read, range(len(names))), return_exceptions=True)
    for outcome in scores:
        if isinstance(outcome, BaseException):
            raise outcome
    rendered = await state.processes.call(
        f"{FUSING}:fusion", scores, names, weights, engine, note_format
    )
    return answers.notes_response(rendered, note_format)
