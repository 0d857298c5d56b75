"""Taking an upload into the catalogue, and asking for the analyses that tracks need."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import sqlalchemy as sa

from app import errors
from app.access.idempotency import Attempt
from app.access.keys import Caller
from app.access.quota import check_room_for_job
from app.analyses import DEFAULT_TASK, TASKS
from app.analysis.packing import Stored
from app.analysis.protocol import Analysis
from app.analysis.source import with_inputs
from app.catalog import predictions, tracks
from app.catalog.deliveries import (
    FAULTS_OF_THE_FILE,
    Delivery,
    Receipt,
    foresee,
    meant_track,
    receive,
)
from app.catalog.features import missing, needs_file, save_features, stored_names
from app.compute.extraction import features_of
from app.jobs.identities import Run, identify
from app.media.kinds import Kind
from app.services import Services
from app.store import tables
from app.store.database import again_after_a_lost_race
from app.store.feed import touch
from app.store.import_records import Outcome
from app.store.job_records import JobKind, TrackStatus
from app.store.queues import Queue
from app.store.tables import Row
from app.transcription.analysis import Transcriber

TRANSCRIBING = {one.name for one in (*Transcriber.extractors, *Transcriber.earlier)}


@again_after_a_lost_race
def add_track(
    services: Services,
    path: Path,
    delivery: Delivery,
    asked: Sequence[Analysis],
    caller: Caller,
    attempt: Attempt,
    run: Run,
) -> tuple[str, bool]:
    """Returns the track's id, and False if the track was already known."""
    content, is_new = delivery.content, True
    analyses = tracks.analyses_for(content.kind, asked, delivery.fields.labels)

    def create() -> str:
        nonlocal is_new
        kept = replace(delivery, content=stored[content.hash])
        (receipt,) = receive(connection, services.contents, [kept], caller.key_id)
        if not isinstance(receipt, Receipt):
            raise receipt
        save_features(connection, {content.hash: features})
        track, plan, is_new = receipt.track, receipt.plan, receipt.plan.known is None
        if _needs_job(services, connection, receipt, analyses):
            wanted = [*analyses, *plan.had] or [TASKS[DEFAULT_TASK]]
            wanted = tracks.analyses_for(content.kind, wanted, ())
            request_analysis(services, connection, track, wanted, caller.key_id)
        else:
            discard_if_done(services, connection, content.hash)
        return str(track.id)

    request = [
        *("track", content.hash, delivery.fields.model_dump(), [one.name for one in analyses]),
        *(delivery.on_conflict, delivery.deduplicate),
    ]
    with services.database.read() as connection:
        check_room_for_job(connection, caller)
    if features := _try_replacement(services, run, path, delivery):
        delivery = replace(delivery, status=TrackStatus.ANALYSED)
    with (
        services.contents.uploaded({content: path}) as stored,
        services.database.write() as connection,
    ):
        return attempt.once(connection, request, create)[0], is_new


def _try_replacement(services: Services, run: Run, path: Path, delivery: Delivery) -> Stored:
    """Analyse a file that would replace a track's audio, and return its features."""
    # A refusal is left to the transaction, where a repeated Idempotency-Key comes first.
    try:
        with services.database.read() as connection:
            track = meant_track(connection, delivery)
        if track is None or delivery.content.is_audio_of(track):
            return {}
        identify(services, run, track)
        with services.database.read() as connection:
            if foresee(connection, delivery).outcome is not Outcome.REPLACED:
                return {}
    except (errors.ConflictError, errors.NotFoundError, errors.InvalidRequestError):
        return {}
    extractors = tracks.qualifying_task(delivery.content.kind).extractors
    try:
        features: Stored = run(features_of, path, services.limits, extractors)
    except errors.GreenroomError as error:
        raise type(error)(f"{error} Nothing was replaced.") from error
    return features


def _needs_job(
    services: Services, connection: sa.Connection, receipt: Receipt, asked: Sequence[Analysis]
) -> bool:
    """A retagged track needs one only for what a running re-scoring or backfill would now miss."""
    track, plan = receipt.track, receipt.plan
    if plan.outcome in (Outcome.NEW, Outcome.REPLACED) or track.status == TrackStatus.FAILED:
        return True
    had = [one for one in plan.had if one.name not in track.errors]
    return bool(missing(connection, track.content_hash, [*asked, *had])) or any(
        made.model_version != services.registry.active(connection, task).id
        for task in TASKS.values()
        if task in had and (made := predictions.find(connection, task, track.number))
    )


def set_label(
    services: Services,
    connection: sa.Connection,
    locked: Sequence[Row],
    task: str,
    label: str | None,
    caller: Caller,
    *,
    reviewed: bool,
) -> None:
    """Label tracks, and have those analysed that the label could not be learned from yet."""
    tracks.set_label(connection, locked, task, label, caller.key_id, reviewed=reviewed)
    for track in locked if label else ():
        needed = [] if task in track.errors else [TASKS[task]]
        if missing(connection, track.content_hash, needed) and not _awaits(connection, track, task):
            check_room_for_job(connection, caller)
            # The label is still worth keeping without its audio.
            with suppress(errors.AudioDiscardedError):
                request_analysis(services, connection, track, needed, caller.key_id)


def kind_of(services: Services, connection: sa.Connection, track: Row) -> Kind:
    """The kind of a locked track's file."""
    content = services.contents.find(connection, track.content_hash)
    assert content is not None
    return Kind(content.kind)


def request_analysis(
    services: Services,
    connection: sa.Connection,
    track: Row,
    analyses: Sequence[Analysis],
    key_id: str | None,
) -> None:
    """Queue a job for a locked track. One that must transcribe waits in a queue of its own."""
    content = services.contents.find(connection, track.content_hash)
    assert content is not None
    extractors = with_inputs(extractor for one in analyses for extractor in one.extractors)
    names = stored_names(connection, content.hash)
    if needs_file(names, extractors) and not services.contents.has_audio(connection, content):
        raise errors.AudioDiscardedError
    slow = content.kind == Kind.AUDIO and TRANSCRIBING & {one.name for one in extractors} - names
    parameters = {"track_id": track.id, "analyses": [one.name for one in analyses]}
    job_id = services.jobs.create(
        connection, JobKind.ANALYSIS, parameters, key_id, Queue.NOTES if slow else None
    )
    waiting = {"status": TrackStatus.PENDING, "job_id": job_id}
    tracks.rewrite(connection, track, waiting)
    touch(connection, [track.number])


def discard_if_done(services: Services, connection: sa.Connection, digest: str) -> None:
    """Without KEEP_AUDIO, let a file go once no job waits for it and none is worth repeating."""
    if services.settings.keep_audio:
        return
    states = sa.select(*tables.tracks.c["status", "errors"]).filter_by(content_hash=digest)
    if all(
        status != TrackStatus.PENDING
        and all(failure["code"] in FAULTS_OF_THE_FILE for failure in failures.values())
        for status, failures in connection.execute(states).all()
    ):
        services.contents.discard_file(connection, digest)


def _awaits(connection: sa.Connection, track: Row, analysis: str) -> bool:
    asked = sa.select(tables.jobs.c.parameters).filter_by(track_id=track.id, finished_at=None)
    return any(analysis in one["analyses"] for one in connection.scalars(asked).all())
