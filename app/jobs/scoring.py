"""Bringing stored predictions in line with the active version, and with the operating point."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial

import sqlalchemy as sa

from app.analyses import TASKS, Task
from app.analysis.answers import Prediction
from app.analysis.protocol import Version
from app.catalog import operating_point, predictions, refills
from app.catalog.features import has_all, load_features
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


def rescore(context: Context, job_id: str, _: int) -> None:
    """Tracks that lack the version's features are left to a refill job."""
    services = context.services
    task = TASKS[context.advance(job_id).parameters["task"]]
    version, changed, lacking = services.registry.resolve(task), 0, False
    for rows in batches(context, job_id, task, (STORED.model_version != version.id) | STORED.stale):
        made = predicted(context, task, version, rows)
        lacking |= len(made) < len(rows)
        stored = services.database.transact(
            partial(store_scores, services, task, version, rows, made)
        )
        if stored is None:
            break  # The newer activation has its own job.
        changed += stored
    with services.database.write() as connection:
        if lacking:
            refills.request(connection, services.jobs, task, version.extractors)
        services.jobs.succeed(connection, job_id, {"model_version": version.id, "changed": changed})


def reweigh(context: Context, job_id: str, _: int) -> None:
    services, revision = context.services, context.advance(job_id).parameters["revision"]
    task, changed = TASKS[operating_point.TASK], 0

    def weigh(rows: Sequence[Row], connection: sa.Connection) -> int | None:
        if operating_point.current(connection)[1] != revision:
            return None  # The newer point has its own job.
        locked = lock_tracks(connection, [row.number for row in rows])
        return predictions.reweigh(connection, task, [row.number for row in locked])

    for rows in batches(context, job_id, task, STORED.revision.is_distinct_from(revision)):
        if (weighed := services.database.transact(partial(weigh, rows))) is None:
            break
        changed += weighed
    with services.database.write() as connection:
        services.jobs.succeed(connection, job_id, {"changed": changed})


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


def predicted(
    context: Context, task: Task, version: Version, rows: Iterable[Row]
) -> dict[int, Prediction]:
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
    return dict(zip(ready, made, strict=True))


def store_scores(
    services: Services,
    task: Task,
    version: Version,
    rows: Sequence[Row],
    made: Mapping[int, Prediction],
    connection: sa.Connection,
) -> int | None:
    """Returns how many labels changed, or None if the version is no longer active.

    A track whose file has been replaced since it was scored is passed over.
    """
    scored = {row.number: row.content_hash for row in rows if row.number in made}
    locked = lock_tracks(connection, scored)
    if not services.registry.stays_active(connection, task, version.id):
        return None
    same = {
        row.number: made[row.number] for row in locked if row.content_hash == scored[row.number]
    }
    return predictions.save(connection, task, version.id, same)
