"""Analysing a stored track, and transcribing a long upload."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import TypeAlias

import orjson
import sqlalchemy as sa

from app import metrics
from app.analyses import TASKS, Task, named
from app.analysis.answers import Prediction
from app.analysis.packing import Stored
from app.analysis.protocol import Analysis, Classifier, Version
from app.analysis.source import with_inputs
from app.catalog import locks, predictions, summaries, tracks
from app.catalog.deliveries import Receipt
from app.catalog.features import has_all, load_features, needs_file, save_features, stored_names
from app.compute.extraction import (
    Extraction,
    Predictions,
    Wanted,
    extract,
    extract_and_predict,
    predict,
)
from app.compute.notes import transcribe
from app.errors import AnalysisFailedError, Failure, NotFoundError, UnavailableError
from app.jobs.context import Context
from app.jobs.intake import discard_if_done
from app.services import Services
from app.store import tables
from app.store.database import LostRaceError
from app.store.files import scratch_file
from app.store.import_records import Outcome
from app.store.job_records import JobKind, TrackStatus, settle
from app.store.tables import Row, now
from app.transcription.engines import ENGINES
from app.transcription.formats import JSON

Active: TypeAlias = Callable[[Task], Version]


@dataclass(frozen=True)
class Findings:
    digest: str
    analyses: Sequence[Analysis]
    extraction: Extraction
    predictions: Predictions
    reused: Stored = field(default_factory=dict)

    @property
    def features(self) -> Stored:
        """All that were used. Those that were stored may since have gone with their last track."""
        return {**self.reused, **self.extraction.features}

    @property
    def failure(self) -> Failure | None:
        """The first error, if no analysis gave anything."""
        errors = list(self.extraction.errors.values())
        return errors[0] if errors and len(errors) == len(self.analyses) else None

    @property
    def status(self) -> TrackStatus:
        """That of a track which has had no other analysis."""
        failed = self.extraction.errors and not self.predictions
        return TrackStatus.FAILED if failed else TrackStatus.ANALYSED


@dataclass(frozen=True)
class _Needs:
    """Analyses need today's features, and any earlier ones that an active version still reads."""

    versions: Mapping[str, Version]
    stored: Stored
    lacking: Wanted


def examine(context: Context, digest: str, analyses: Sequence[Analysis]) -> Findings:
    """Extract whichever features of a stored content are missing, and score them."""
    needs = _needs(context.services, [digest], analyses, context.services.registry.resolve, {})
    extraction = extract_stored(context, digest, needs.lacking, needs.stored)
    features = {**needs.stored, **extraction.features}
    made = context.run(predict, features, needs.versions) if needs.versions else {}
    return Findings(digest, analyses, extraction, made)


def examine_new(
    context: Context,
    digest: str,
    analyses: Sequence[Analysis],
    active: Active,
    *,
    fetch: Callable[[], Path],
    donor: str | None,
    at_hand: Stored,
) -> Findings:
    """The same for a file that is not stored yet, which is fetched only if it must be decoded.

    `donor` is the hash of a stored file of the same audio, and `at_hand` its unsaved features.
    """
    digests = [donor, digest] if donor else [digest]
    needs = _needs(context.services, digests, analyses, active, at_hand)
    path = fetch() if needs_file(needs.stored, chain(*needs.lacking.values())) else None
    arguments = context.services.limits, needs.lacking, needs.stored, needs.versions
    try:
        extraction, made = context.run(extract_and_predict, path, *arguments)
    except AnalysisFailedError as error:
        made = context.run(predict, needs.stored, needs.versions)
        extraction = Extraction(errors=dict.fromkeys(needs.lacking, error.summary()))
    return Findings(digest, analyses, extraction, made, needs.stored)


def extract_stored(context: Context, digest: str, wanted: Wanted, stored: Stored) -> Extraction:
    """Compute features from those that are stored or, if need be, from the content's file."""
    if not wanted:
        return Extraction()
    services = context.services
    with scratch_file(services.scratch) as path:
        needed = needs_file(stored, chain(*wanted.values()))
        has_file = needed and services.contents.download(digest, path)
        try:
            return context.run(extract, path if has_file else None, services.limits, wanted, stored)
        except AnalysisFailedError as error:
            return Extraction(errors=dict.fromkeys(wanted, error.summary()))


def _needs(
    services: Services,
    digests: Sequence[str],
    analyses: Sequence[Analysis],
    active: Active,
    at_hand: Stored,
) -> _Needs:
    versions = {one.name: active(one) for one in analyses if isinstance(one, Classifier)}
    last_chance = not services.settings.keep_audio
    wanted = {one.name: one.extractors + one.on_demand * last_chance for one in analyses}
    wanted |= {name: wanted[name] + version.extractors for name, version in versions.items()}
    with services.database.read() as connection:
        found = load_features(connection, digests, with_inputs(chain(*wanted.values())))
    stored = {**at_hand, **{name: one for digest in digests for name, one in found[digest].items()}}
    lacking = {name: some for name, some in wanted.items() if not has_all(stored, some)}
    return _Needs(versions, stored, lacking)


def record_imported(
    services: Services, connection: sa.Connection, results: Sequence[tuple[Receipt, Findings]]
) -> None:
    """A new track has its status already, and a known one is left alone if nothing is new."""
    news = [
        (receipt, findings)
        for receipt, findings in results
        if not _is_recorded(connection, receipt, findings)
    ]
    _keep(services, connection, [(receipt.track, findings) for receipt, findings in news])
    for receipt, findings in news:
        if receipt.plan.known:
            _conclude(services, connection, receipt.track, findings)


def _is_recorded(connection: sa.Connection, receipt: Receipt, findings: Findings) -> bool:
    track, made = receipt.track, tables.predictions
    versions = sa.select(made.c.task, made.c.model_version).filter_by(track=track.number)
    return (
        receipt.plan.outcome not in (Outcome.NEW, Outcome.REPLACED)
        and findings.features.keys() <= stored_names(connection, findings.digest)
        and _errors(track, findings) == track.errors
        and findings.predictions.keys() <= set(map(tuple, connection.execute(versions)))
    )


def _keep(
    services: Services, connection: sa.Connection, results: Sequence[tuple[Row, Findings]]
) -> None:
    """Store the features and predictions of locked tracks."""
    save_features(connection, {one.digest: one.features for _, one in results})
    summaries.refresh(connection, [track for track, _ in results])
    made: dict[tuple[str, str], dict[int, Prediction]] = defaultdict(dict)
    for track, findings in results:
        for version, prediction in findings.predictions.items():
            made[version][track.number] = prediction
    for (name, version_id), by_track in made.items():
        predictions.save(connection, TASKS[name], version_id, by_track)
        for prediction in by_track.values():
            metrics.count_prediction(name, prediction.label, version_id)
        if not services.registry.stays_active(connection, TASKS[name], version_id):
            services.jobs.create(connection, JobKind.RESCORING, {"task": name}, None)


def _conclude(
    services: Services, connection: sa.Connection, track: Row, findings: Findings
) -> None:
    settle(connection, {track.number: _errors(track, findings)}, analysed_at=now())
    discard_if_done(services, connection, track.content_hash)


def _errors(track: Row, findings: Findings) -> dict[str, Failure]:
    tried = {one.name for one in findings.analyses}
    earlier = {name: error for name, error in track.errors.items() if name not in tried}
    return earlier | dict(findings.extraction.errors)


def analyse_track(context: Context, job_id: str, _: int) -> None:
    services, job = context.services, context.advance(job_id)
    track_id = job.parameters["track_id"]
    with services.database.read() as connection:
        digest = tracks.get(connection, track_id).content_hash
        if (content := services.contents.find(connection, digest)) is None:
            raise LostRaceError
    analyses = [one for one in named(job.parameters["analyses"]) if content.kind in one.kinds]

    def check_same_audio(track: Row) -> None:
        if track.content_hash != digest:
            raise UnavailableError("The track's audio was replaced, so its analysis starts again.")

    def record(connection: sa.Connection) -> None:
        check_same_audio(track := locks.lock_track(connection, track_id))
        _keep(services, connection, [(track, findings)])
        result = {"track_id": track_id, "errors": findings.extraction.errors}
        services.jobs.succeed(connection, job_id, result)
        _conclude(services, connection, track, findings)

    with context.alone_with(digest):
        try:
            findings = examine(context, digest, analyses)
        except NotFoundError:
            with services.database.read() as connection:
                check_same_audio(tracks.get(connection, track_id))
            raise
        services.database.transact(record)


def transcribe_upload(context: Context, job_id: str, _: int) -> None:
    services, parameters = context.services, context.advance(job_id).parameters
    with scratch_file(services.scratch) as path:
        services.contents.files.download(parameters["file"], path)
        engine = ENGINES[parameters["engine"]]
        rendered = context.run(transcribe, path, services.limits, engine, JSON)
    with services.database.write() as connection:
        services.jobs.succeed(connection, job_id, orjson.loads(rendered.body))
