"""Analysing a stored track, and transcribing a long upload."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson
import sqlalchemy as sa

from app.analysis.stored import Extraction
from app.catalog import predictions, tracks
from app.catalog.contents import load_features, missing, save_features
from app.catalog.tracks import TrackStatus
from app.errors import AnalysisFailedError, ConflictError
from app.jobs import metrics
from app.jobs.context import Context
from app.jobs.intake import discard_if_done
from app.store.files import scratch_file
from app.store.job_records import JobKind
from app.store.tables import Row
from app.vocabulary import Analysis, Engine, NoteFormat, Task


@dataclass(frozen=True)
class Findings:
    analyses: Sequence[Analysis]
    extraction: Extraction
    answers: dict[Task, tuple[str, dict[str, Any]]]  # With the id of the version that gave each.


def examine(
    context: Context, digest: str, analyses: Sequence[Analysis], path: Path | None = None
) -> Findings:
    """Extract whichever features are not stored yet, from `path` or the store, and score them."""
    services, extraction = context.services, Extraction()
    with services.database.read() as connection:
        needed = missing(connection, digest, analyses)
        content = None if path else services.contents.find(connection, digest)
    if needed:
        with scratch_file(services.scratch) as copy:
            if path is None:
                if not (content and content.file):
                    raise ConflictError("The track's audio was discarded.")
                services.contents.files.download(content.file, copy)
            try:
                extraction = context.run("extract", path or copy, services.limits, needed)
            except AnalysisFailedError as error:
                extraction = Extraction(errors=dict.fromkeys(needed, error.summary()))
    answers = {}
    for task in (
        task for task in Task if Analysis(task) in analyses and task not in extraction.errors
    ):
        version, found = services.registry.resolve(task), extraction
        if Analysis(task) not in needed:
            with services.database.read() as connection:
                stored = load_features(connection, [digest], version.extractors)
            if digest not in stored:
                raise ConflictError("The same audio was deleted meanwhile. Send it again.")
            found = stored[digest]
        (answer,) = context.run(
            "score", [[found.features[name] for name in version.extractors]], version.path
        )
        answers[task] = (
            version.id,
            answer | {"warnings": [*found.warnings, *answer.get("warnings", ())]},
        )
    return Findings(analyses, extraction, answers)


def record(
    context: Context,
    connection: sa.Connection,
    track: Row,
    findings: Findings,
    job_id: str | None = None,
) -> None:
    services = context.services
    save_features(connection, track.content_hash, findings.extraction)
    for task, (version_id, answer) in findings.answers.items():
        predictions.save(connection, task, version_id, {track.number: answer})
        metrics.count_prediction(task, predictions.label_of(answer), version_id)
        if services.registry.active(connection, task).id != version_id:
            services.jobs.create(connection, JobKind.RESCORING, {"task": task}, None)
    errors = {name: error for name, error in track.errors.items() if name not in findings.analyses}
    errors |= findings.extraction.errors
    # Every audio file has a transcription, if only an empty one, so that alone is no success.
    judgements = [Analysis(task) for task in Task]
    failed = errors and missing(connection, track.content_hash, judgements) == judgements
    status = TrackStatus.FAILED if failed else TrackStatus.ANALYSED
    later_job = job_id and track.job_id != job_id and track.status == TrackStatus.PENDING
    tracks.update(
        connection, track, status=TrackStatus.PENDING if later_job else status, errors=errors
    )
    discard_if_done(services, connection, track.content_hash)


def analyse_track(context: Context, job_id: str, _: int) -> None:
    services, job = context.services, context.advance(job_id)
    track_id, analyses = job.parameters["track_id"], list(map(Analysis, job.parameters["analyses"]))
    with services.database.read() as connection:
        digest = tracks.get(connection, track_id).content_hash
    with context.alone_with(digest):
        findings = examine(context, digest, analyses)
        with services.database.write() as connection:
            record(context, connection, tracks.get(connection, track_id), findings, job_id)
            services.jobs.succeed(
                connection, job_id, {"track_id": track_id, "errors": findings.extraction.errors}
            )


def transcribe_upload(context: Context, job_id: str, _: int) -> None:
    services, parameters = context.services, context.advance(job_id).parameters
    with scratch_file(services.scratch) as path:
        services.contents.files.download(parameters["file"], path)
        engine = Engine(parameters["engine"])
        body, _about = context.run("transcription", path, services.limits, engine, NoteFormat.JSON)
    with services.database.write() as connection:
        services.jobs.succeed(connection, job_id, orjson.loads(body))
