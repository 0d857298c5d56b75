"""Bringing stored predictions in line with the active version, and with the operating point."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import sqlalchemy as sa

from app.analyses import DEFAULT_TASK, TASKS, Task
from app.analysis.context import Point
from app.analysis.protocol import Version
from app.catalog import operating_point, predictions, refills
from app.catalog.features import has_all, load_features
from app.catalog.judging import Made, concerned
from app.catalog.locks import lock_tracks
from app.catalog.queries import predicted_for
from app.compute.prediction import predict_stored
from app.jobs.context import Context
from app.services import Services
from app.store import tables
from app.store.paging import Paging, page
from app.store.tables import Row, tracks

BATCH = 500
STORED = tables.predictions.c
Scorer = Callable[[Context, Task, Version, Sequence[Row]], Made]


def rescore(context: Context, job_id: str, _: int) -> None:
    """Follow an activation. The point moves first, so that each label changes at most once.

    Tracks that lack the version's features are left to a refill job.
    """
    services, job = context.services, context.advance(job_id)
    task = TASKS[job.parameters["task"]]
    version, lacking = services.registry.resolve(task), False
    changed = (job.state or {}).get("changed", 0)

    def store(rows: Sequence[Row], made: Made, connection: sa.Connection) -> int | None:
        stored = store_scores(services, task, version, rows, made, connection)
        services.jobs.advance(connection, job_id, state={"changed": changed + (stored or 0)})
        return stored

    revision = _move_point(context, task, version)
    outdated = (STORED.model_version != version.id) | STORED.stale
    for batch in batches(context, job_id, task, outdated | _before(revision)):
        with services.database.read() as connection:
            rows = concerned(connection, task, [row.number for row in batch])
        made = scored_by(context, task, version, rows)
        lacking |= any(row.number not in made for row in _by_others(version, rows))
        if (stored := services.database.transact(partial(store, rows, made))) is None:
            break  # The newer activation has its own job.
        changed += stored
    with services.database.write() as connection:
        if lacking:
            refills.request(connection, services.jobs, task, version.extractors)
        services.jobs.succeed(connection, job_id, {"model_version": version.id, "changed": changed})


def reweigh(context: Context, job_id: str, _: int) -> None:
    """Follow a move of the operating point."""
    services, parameters = context.services, context.advance(job_id).parameters
    task, revision = TASKS[parameters.get("task", DEFAULT_TASK)], parameters["revision"]
    changed = 0

    def store(rows: Sequence[Row], connection: sa.Connection) -> int | None:
        if operating_point.current(connection, task).revision != revision:
            return None  # The newer point has its own job.
        locked = lock_tracks(connection, [row.number for row in rows])
        return predictions.rescore(connection, task, {}, [row.number for row in locked])

    for rows in batches(context, job_id, task, _before(revision)):
        if (stored := services.database.transact(partial(store, rows))) is None:
            break
        changed += stored
    with services.database.write() as connection:
        services.jobs.succeed(connection, job_id, {"changed": changed})


def point_under(
    context: Context, task: Task, version: Version, score: Scorer
) -> tuple[Point, operating_point.InForce]:
    """The operating point that the catalogue would have under a version, and the one in force."""
    database = context.services.database
    with database.read() as connection:
        now = operating_point.current(connection, task)
        drawn = operating_point.draw(connection, task, now.settings)
    made = score(context, task, version, drawn.all_rows)
    with database.read() as connection:
        return operating_point.estimate(connection, task, drawn, now.settings, made), now


def scored_by(context: Context, task: Task, version: Version, rows: Sequence[Row]) -> Made:
    """A version's predictions for those of the `concerned` rows that have another's."""
    others = _by_others(version, rows)
    parts = (others[at : at + BATCH] for at in range(0, len(others), BATCH))
    return {n: one for part in parts for n, one in predicted(context, task, version, part).items()}


def _by_others(version: Version, rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if row.stale or row.model_version not in (None, version.id)]


def _before(revision: int) -> sa.ColumnElement[bool]:
    return sa.func.coalesce(STORED.revision, 0) < revision


def _move_point(context: Context, task: Task, version: Version) -> int:
    """Put the version's operating point in force, and return its revision."""
    services = context.services
    while True:
        point, now = point_under(context, task, version, scored_by)
        with services.database.write() as connection:
            if point == now.point or not services.registry.stays_active(
                connection, task, version.id
            ):
                return now.revision
            if operating_point.put_in_force(connection, task, point, now.revision):
                return now.revision + 1


def batches(
    context: Context, job_id: str, task: Task, *conditions: sa.ColumnElement[bool]
) -> Iterator[Sequence[Row]]:
    """The tracks whose stored prediction meets the conditions, with the job's progress kept up."""
    query = sa.select(*tracks.c["number", "content_hash"])
    query = query.where(predicted_for(task.name, *conditions))
    database, done = context.services.database, 0
    with database.read() as connection:
        total = connection.scalar(sa.select(sa.func.count()).select_from(query.subquery()))
    cursor: str | None = ""
    while cursor is not None:
        context.advance(job_id, done=done, total=total, stage="scoring")
        with database.read() as connection:
            rows, cursor = page(
                connection, query, tracks.c.number, Paging(cursor, BATCH), newest_first=False
            )
        done += len(rows)
        yield rows


def predicted(context: Context, task: Task, version: Version, rows: Iterable[Row]) -> Made:
    """By track number, for those of the tracks that have the version's features."""
    hashes = {row.number: row.content_hash for row in rows}
    with context.services.database.read() as connection:
        found = load_features(connection, set(hashes.values()), version.extractors)
    ready = {
        n: found[digest]
        for n, digest in hashes.items()
        if has_all(found[digest], version.extractors)
    }
    made = context.run(predict_stored, task, version, list(ready.values())) if ready else []
    return {number: (version.id, one) for number, one in zip(ready, made, strict=True)}


def store_scores(
    services: Services,
    task: Task,
    version: Version,
    rows: Sequence[Row],
    made: Made,
    connection: sa.Connection,
) -> int | None:
    """Returns how many labels changed, or None if the version is no longer active.

    A track whose file has been replaced since it was scored keeps the prediction that it has.
    """
    hashes = {row.number: row.content_hash for row in rows}
    locked = lock_tracks(connection, hashes)
    if not services.registry.stays_active(connection, task, version.id):
        return None
    same = {
        row.number: made[row.number]
        for row in locked
        if row.number in made and row.content_hash == hashes[row.number]
    }
    return predictions.rescore(connection, task, same, [row.number for row in locked])
