"""A job's row: what was asked, how far it is, and how it ended."""

from collections.abc import Mapping, Sequence
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from app.errors import Failure, GreenroomError, JobEndedError, NotFoundError
from app.store.database import lock
from app.store.events import Event
from app.store.feed import touch
from app.store.import_records import ItemStatus, Outcome, import_result
from app.store.outbox import Outbox
from app.store.paging import Paging, page
from app.store.queues import Queue
from app.store.tables import Row, jobs, loose_files, new_id, now, predictions, tracks
from app.vocabulary import JobStatus


class TrackStatus(StrEnum):
    PENDING = "pending"
    ANALYSED = "analysed"
    FAILED = "failed"


OPEN = (JobStatus.QUEUED, JobStatus.RUNNING)
_PREDICTED = sa.select(sa.exists().where(predictions.c.track == sa.bindparam("n")))
_SETTLED = (
    tracks.update()
    .where(tracks.c.number == sa.bindparam("track"))
    .values(
        status=sa.case(
            (
                sa.exists().where(jobs.c.track_id == tracks.c.id, jobs.c.finished_at.is_(None)),
                TrackStatus.PENDING,
            ),
            # Every audio file has a transcription, if only an empty one: that is no success.
            (
                sa.bindparam("has_errors", type_=sa.Boolean)
                & ~sa.exists().where(predictions.c.track == tracks.c.number),
                TrackStatus.FAILED,
            ),
            else_=TrackStatus.ANALYSED,
        )
    )
)


class JobKind(StrEnum):
    ANALYSIS = "analysis"
    TRANSCRIPTION = "transcription"
    IMPORT = "import"
    COTRAINING = "cotraining"
    RESCORING = "rescoring"
    PREVIEW = "preview"
    REWEIGHING = "reweighing"
    REFILL = "refill"
    REFIT = "refit"
    TAGGING = "tagging"

    @property
    def queue(self) -> Queue:
        return QUEUE_OF_KIND.get(self, Queue.UPLOADS)


QUEUE_OF_KIND = {
    JobKind.TRANSCRIPTION: Queue.NOTES,
    JobKind.IMPORT: Queue.BULK,
    JobKind.COTRAINING: Queue.MODELS,
    JobKind.REFILL: Queue.UPKEEP,
    JobKind.REFIT: Queue.MODELS,
    JobKind.TAGGING: Queue.UPKEEP,
}


class JobRecords:
    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox

    def create(
        self,
        connection: sa.Connection,
        kind: JobKind,
        parameters: dict[str, Any],
        key_id: str | None,
        queue: Queue | None = None,
    ) -> str:
        job_id = new_id("job")
        job = {"id": job_id, "kind": kind, "status": JobStatus.QUEUED, "key_id": key_id}
        connection.execute(
            jobs.insert(), job | {"parameters": parameters, "track_id": parameters.get("track_id")}
        )
        self._outbox.enqueue(connection, queue or kind.queue, kind, job_id)
        return job_id

    def get(self, connection: sa.Connection, job_id: str) -> Row:
        job = connection.execute(sa.select(jobs).where(jobs.c.id == job_id)).first()
        if job is None:
            raise NotFoundError("No job has this id.")
        return job

    def listed(
        self, connection: sa.Connection, paging: Paging, *, results: bool, **wanted: str | None
    ) -> tuple[Sequence[Row], str | None]:
        """Newest first, those whose columns have the values that are given."""
        query = sa.select(*(column for column in jobs.c if results or column.name != "result"))
        query = query.where(*(jobs.c[name] == value for name, value in wanted.items() if value))
        return page(connection, query, jobs.c.id, paging)

    def advance(self, connection: sa.Connection, job_id: str, **values: Any) -> Row:
        """Record progress, or raise JobEndedError and so undo the transaction."""
        update = jobs.update().where(jobs.c.id == job_id, jobs.c.status.in_(OPEN))
        job = connection.execute(
            update.values({"status": JobStatus.RUNNING} | values).returning(jobs)
        ).first()
        if job is None:
            raise JobEndedError
        return job

    def succeed(self, connection: sa.Connection, job_id: str, result: dict[str, Any]) -> None:
        total = sa.func.coalesce(jobs.c.total, 1)
        self._end(connection, job_id, JobStatus.SUCCEEDED, result=result, done=total, total=total)

    def fail(self, connection: sa.Connection, job_id: str, error: GreenroomError) -> None:
        self._give_up(connection, job_id, JobStatus.FAILED, error.summary())

    def cancel(self, connection: sa.Connection, job_id: str) -> None:
        self._give_up(connection, job_id, JobStatus.CANCELLED, None)

    def reopen(self, connection: sa.Connection, job: Row) -> None:
        reset = {"status": JobStatus.QUEUED, "error": None, "result": None, "finished_at": None}
        connection.execute(jobs.update().where(jobs.c.id == job.id).values(reset))
        self._outbox.enqueue(connection, JobKind(job.kind).queue, job.kind, job.id)

    def _give_up(
        self, connection: sa.Connection, job_id: str, status: JobStatus, error: Failure | None
    ) -> None:
        lock(connection, f"job {job_id}")  # Parts that are storing their work hold it shared.
        # A track is locked before its job, by every writer.
        track_id = sa.select(jobs.c.track_id).where(jobs.c.id == job_id).scalar_subquery()
        its_track = sa.select(tracks).where(tracks.c.id == track_id).with_for_update(key_share=True)
        track = connection.execute(its_track).first()
        job = self._end(connection, job_id, status, error=error)
        if track is None:
            return
        if not (error or track.analysed_at or connection.scalar(_PREDICTED, {"n": track.number})):
            error = {"code": "cancelled", "detail": "The analysis was cancelled."}
        errors = (dict.fromkeys(job.parameters["analyses"], error) if error else {}) | track.errors
        settle(connection, {track.number: errors})

    def _end(self, connection: sa.Connection, job_id: str, status: JobStatus, **values: Any) -> Row:
        job = self.advance(
            connection, job_id, status=status, stage=None, finished_at=now(), **values
        )
        data = {"id": job_id, "kind": job.kind, "status": status}
        if job.track_id:
            data["track_id"] = job.track_id
        if job.kind == JobKind.IMPORT:
            result = import_result(connection, job)
            counts = {outcome: result[outcome] for outcome in ("imported", "failed", "skipped")}
            blocked = result["skipped_by_reason"].get(ItemStatus.BLOCKED, 0)
            ended = {"result": result, "done": counts["imported"] + counts["failed"] + blocked}
            connection.execute(jobs.update().where(jobs.c.id == job_id).values(ended))
            data |= counts | {name: result[name] for name in (*Outcome, "dry_run")}
        self._outbox.announce(connection, Event.JOB_FINISHED, data)
        if upload := job.parameters.get("file"):
            connection.execute(loose_files.update().filter_by(file=upload).values(delete_at=now()))
        return job


def settle(
    connection: sa.Connection, errors: Mapping[int, Mapping[str, Failure]], **values: object
) -> None:
    """Give locked tracks their errors and the status that follows: pending while a job is open."""
    rows = [
        {"track": number, "errors": own, "has_errors": bool(own)} | values
        for number, own in errors.items()
    ]
    if rows:
        connection.execute(_SETTLED, rows)
        touch(connection, list(errors))
