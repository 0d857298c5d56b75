"""Scoring the stored tracks from their stored features: for good, or as a preview."""

from collections.abc import Iterator, Sequence
from typing import Any

import sqlalchemy as sa

from app.catalog import predictions
from app.catalog.contents import load_features
from app.jobs.context import Context
from app.registry.versions import Version
from app.store import tables
from app.store.feed import touch
from app.store.paging import Paging, page
from app.store.tables import Row, label_changes, tracks
from app.vocabulary import Task

BATCH = 500


def rescore(context: Context, job_id: str, _: int) -> None:
    services = context.services
    version, changed = (
        services.registry.resolve(Task(context.advance(job_id).parameters["task"])),
        0,
    )
    for rows, answers in _scored(context, job_id, version):
        with services.database.write() as connection:
            if services.registry.active(connection, version.task).id != version.id:
                break  # The newer activation has its own job.
            predictions.save(connection, version.task, version.id, answers)
            touch(connection, list(answers))
        changed += len(_differing(rows, answers))
    with services.database.write() as connection:
        services.jobs.succeed(connection, job_id, {"model_version": version.id, "changed": changed})


def preview(context: Context, job_id: str, _: int) -> None:
    services, parameters = context.services, context.advance(job_id).parameters
    version, changed = (
        services.registry.resolve(Task(parameters["task"]), parameters["model_version"]),
        0,
    )
    with services.database.write() as connection:
        connection.execute(label_changes.delete().filter_by(version_id=version.id))
    for rows, answers in _scored(context, job_id, version):
        differing = _differing(rows, answers)
        with services.database.write() as connection:
            mine = (label_changes.c.version_id == version.id) & label_changes.c.track.in_(differing)
            connection.execute(label_changes.delete().where(mine))
            existing = connection.scalars(
                sa.select(tracks.c.number).where(tracks.c.number.in_(differing))
            )
            if values := [
                {
                    "version_id": version.id,
                    "track": number,
                    "confidence": answers[number]["confidence"],
                }
                | {"label": predictions.label_of(answers[number])}
                for number in existing
            ]:
                connection.execute(label_changes.insert(), values)
        changed += len(values)
    with services.database.write() as connection:
        services.jobs.succeed(connection, job_id, {"model_version": version.id, "changed": changed})


def _differing(rows: Sequence[Row], answers: dict[int, dict[str, Any]]) -> list[int]:
    return [row.track for row in rows if row.label != predictions.label_of(answers[row.track])]


def _scored(
    context: Context, job_id: str, version: Version
) -> Iterator[tuple[Sequence[Row], dict[int, dict[str, Any]]]]:
    """Batches of the predictions that another version made, with this version's answers."""
    stored, done = tables.predictions, 0
    query = (
        sa.select(stored.c.track, stored.c.label, tracks.c.content_hash)
        .join(tracks, tracks.c.number == stored.c.track)
        .where(stored.c.task == version.task, stored.c.model_version != version.id)
    )
    with context.services.database.read() as connection:
        total = connection.scalar(sa.select(sa.func.count()).select_from(query.subquery()))
    cursor: str | None = ""
    while cursor is not None:
        context.advance(job_id, done=done, total=total, stage="scoring")
        with context.services.database.read() as connection:
            rows, cursor = page(
                connection, query, stored.c.track, Paging(cursor, BATCH), newest_first=False
            )
            found = load_features(
                connection, {row.content_hash for row in rows}, version.extractors
            )
        done += len(rows)
        if rows := [row for row in rows if row.content_hash in found]:
            features = [found[row.content_hash] for row in rows]
            answers = context.run(
                "score", [list(f.features.values()) for f in features], version.path
            )
            yield (
                rows,
                {
                    row.track: answer | {"warnings": [*f.warnings, *answer.get("warnings", ())]}
                    for row, f, answer in zip(rows, features, answers, strict=True)
                },
            )
