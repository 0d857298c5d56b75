"""What is stored about tracks, in full: explanations, notes, exports and changes."""

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import Annotated, Any

from fastapi import Query, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field

from app.analyses import TASKS, TaskName
from app.analysis.answers import Prediction
from app.analysis.packing import Stored
from app.analysis.source import Extractor
from app.api import answers
from app.api.filters import Filtered
from app.api.guard import guarded_router, needs
from app.api.resources import Track
from app.api.routes.classifiers import Pinned
from app.api.state import AppServices, AppState, Paged
from app.catalog import export, predictions, queries, tracks
from app.catalog.export import ExportFormat
from app.catalog.features import has_all, load_features
from app.compute.notes import render_stored
from app.compute.prediction import explain_stored
from app.errors import CursorExpiredError, NotFoundError
from app.media.kinds import Kind
from app.services import Services
from app.store.tables import Row
from app.transcription.analysis import Transcriber
from app.transcription.schema import Transcription
from app.vocabulary import Scope

router = guarded_router("Catalogue")
COMPUTING = needs(Scope.READ, NotFoundError, work=True)
EXPORT_TYPES = {ExportFormat.JSONL: "application/x-ndjson", ExportFormat.CSV: "text/csv"}
ANY_ANSWER: Any = reduce(or_, (task.answer for task in TASKS.values()))


class Change(BaseModel):
    id: str
    external_id: str | None
    deleted: bool
    track: Track | None


class Changes(BaseModel):
    items: list[Change]
    next_cursor: str = Field(description="Keep it, and ask again from there at any time.")
    has_more: bool


def _stored(
    services: Services, track_id: str, extractors: Sequence[Extractor]
) -> tuple[Row, Stored]:
    with services.database.read() as connection:
        digest = tracks.get(connection, track_id).content_hash
        content = services.contents.find(connection, digest)
        stored = load_features(connection, [digest], extractors)[digest]
    if content is None or not stored:
        raise NotFoundError("The track has no result of this analysis.")
    return content, stored


@router.get("/tracks/{track_id}/results/{task}", response_model=ANY_ANSWER, **COMPUTING)
def get_result(state: AppState, track_id: str, task: TaskName, model_version: Pinned = None) -> Any:
    """The full answer behind a stored track's prediction, with its evidence or votes.

    With `model_version`, that version's answer for the file alone.
    """
    services = state.services
    with services.database.read() as connection:
        made = predictions.find(connection, TASKS[task], tracks.get(connection, track_id).number)
    version = services.registry.resolve(
        TASKS[task], model_version or (made.model_version if made else None)
    )
    _, stored = _stored(services, track_id, version.extractors)
    if not has_all(stored, version.extractors):
        raise NotFoundError("The track has no result of this analysis.")
    answer = state.processes.run(explain_stored, TASKS[task], version, stored)
    if model_version or not (made and made.sources):
        return answer
    judged = Prediction(made.label, made.confidence, made.probabilities, made.uncertain, 0)
    return answer.in_context(judged, made.sources)


@router.get(
    "/tracks/{track_id}/notes", response_model=Transcription, **answers.with_note_formats(COMPUTING)
)
def get_notes(state: AppState, track_id: str, note_format: answers.ChosenFormat) -> Response:
    """A stored track's transcription, or the notes of its MIDI file."""
    generations = (*Transcriber.extractors, *Transcriber.earlier)
    content, stored = _stored(state.services, track_id, generations)
    rendered = state.processes.run(
        render_stored, stored, Kind(content.kind), content.duration_s, note_format
    )
    return answers.notes_response(rendered)


@router.get("/tracks/{track_id}/notes/file", **answers.as_note_file(COMPUTING))
def get_notes_file(
    state: AppState, track_id: str, note_format: answers.ChosenFileFormat
) -> Response:
    """The same notes as a file, by default MIDI, which a generated client gets as bytes."""
    return get_notes(state, track_id, note_format)


@router.get("/export", **answers.streaming(needs(Scope.READ), *EXPORT_TYPES.values()))
def export_tracks(
    services: AppServices,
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


@router.get("/changes", response_model=Changes, **needs(Scope.READ, CursorExpiredError))
def list_changes(services: AppServices, paging: Paged) -> Any:
    """Tracks that were added, edited, analysed, labelled, re-scored or deleted since a cursor."""
    return queries.news(services.database, paging)
