"""The labels that a version would change, as its latest preview found them."""

from collections.abc import Collection, Sequence

import sqlalchemy as sa

from app.catalog.judging import Judged
from app.errors import ConflictError, NotFoundError
from app.store.database import insert
from app.store.job_records import JobKind
from app.store.paging import Paging, page
from app.store.tables import Row, jobs, label_changes, labels, predictions, tracks
from app.vocabulary import JobStatus


def clear(connection: sa.Connection, version_id: str) -> None:
    connection.execute(label_changes.delete().filter_by(version_id=version_id))


def record(connection: sa.Connection, version_id: str, changes: Collection[Judged]) -> None:
    rows = [
        {"version_id": version_id, "track": one.row.number}
        | {name: getattr(one.judgement.prediction, name) for name in ("label", "confidence")}
        for one in changes
    ]
    if rows:
        connection.execute(insert(connection, label_changes).on_conflict_do_nothing(), rows)


def latest(connection: sa.Connection, version_id: str, active_id: str) -> Row:
    """The version's last preview job, if its findings still hold."""
    query = sa.select(jobs).where(
        jobs.c.kind == JobKind.PREVIEW, jobs.c.parameters["model_version"].as_string() == version_id
    )
    job = connection.execute(query.order_by(jobs.c.id.desc()).limit(1)).first()
    if job is None:
        raise NotFoundError("This version has no preview yet. POST to this address to make one.")
    if job.status != JobStatus.SUCCEEDED:
        raise ConflictError(f"The version's latest preview, {job.id}, is {job.status}.")
    if job.result.get("against") != active_id:
        raise ConflictError("The preview was against another version than is active. POST again.")
    return job


def changes(
    connection: sa.Connection, version: Row, paging: Paging
) -> tuple[Sequence[Row], str | None]:
    change, current = label_changes.c, predictions.c
    query = (
        sa.select(
            tracks.c.id.label("track_id"),
            *tracks.c["external_id", "title", "artist"],
            current.label.label("before"),
            change.label.label("after"),
            change.confidence,
            labels.c.label,
        )
        .select_from(label_changes.join(tracks).join(predictions))
        .outerjoin(labels, (labels.c.track == change.track) & (labels.c.task == version.task))
        .where(
            change.version_id == version.id,
            current.task == version.task,
            current.label.is_distinct_from(change.label),
        )
    )
    return page(connection, query, change.track, paging)
