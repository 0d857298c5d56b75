"""What a version would say of the stored tracks, beside the one that is active."""

from collections import Counter
from collections.abc import Sequence

from app.analyses import TASKS, Task
from app.analysis.context import Point
from app.analysis.protocol import Version
from app.catalog import previews
from app.catalog.judging import Judged, Made, concerned, judge
from app.catalog.locks import lock_tracks
from app.jobs.context import Context
from app.jobs.refill import fill_features
from app.jobs.scoring import batches, point_under, scored_by
from app.registry import lineage
from app.store.tables import Row
from app.vocabulary import Role

Tally = Counter[tuple[str, bool]]  # By label, and whether the prediction agrees with it.


def preview(context: Context, job_id: str, _: int) -> None:
    services, parameters = context.services, context.advance(job_id).parameters
    task = TASKS[parameters["task"]]
    version = services.registry.resolve(task, parameters["model_version"])
    active = services.registry.resolve(task)
    with services.database.write() as connection:
        previews.clear(connection, version.id)
    with services.database.read() as connection:
        trained = set().union(
            *(lineage.track_ids(connection, one.id, Role.LABELLED) for one in (version, active))
        )
    tallies: tuple[Tally, Tally] = Counter(), Counter()
    changed = skipped = 0
    point, now = point_under(context, task, version, _scored)
    for rows in batches(context, job_id, task):
        before = _judged(context, task, active, now.point, rows)
        after = _judged(context, task, version, point, rows)
        both = before.keys() & after.keys()
        differing = [number for number in both if _label(before[number]) != _label(after[number])]
        with services.database.write() as connection:
            existing = [after[row.number] for row in lock_tracks(connection, differing)]
            previews.record(connection, version.id, existing)
        scored = [
            n
            for n in both
            if (before[n].version_id, after[n].version_id) == (active.id, version.id)
        ]
        changed, skipped = changed + len(existing), skipped + len(rows) - len(scored)
        for tally, judged in zip(tallies, (before, after), strict=True):
            tally.update(
                (label, task.agrees(label, _label(judged[n])))
                for n in scored
                if (label := judged[n].track.label) and judged[n].row.id not in trained
            )
    scores = {"tracks": tallies[0].total()}
    on_labels = scores | dict(
        zip(("active", "candidate"), map(_balanced_accuracy, tallies), strict=True)
    )
    result = {"model_version": version.id, "against": active.id, "changed": changed}
    with services.database.write() as connection:
        services.jobs.succeed(
            connection, job_id, result | {"skipped": skipped, "on_labels": on_labels}
        )


def _scored(context: Context, task: Task, version: Version, rows: Sequence[Row]) -> Made:
    """As `scored_by`, once the features that the version lacks have been worked out."""
    made = scored_by(context, task, version, rows)
    lacking = [
        row
        for row in rows
        if row.model_version not in (None, version.id) and row.number not in made
    ]
    for digest in {row.content_hash for row in lacking}:
        fill_features(context, digest, task, version.extractors)
    return {**made, **scored_by(context, task, version, lacking)}


def _judged(
    context: Context, task: Task, version: Version, point: Point, batch: Sequence[Row]
) -> dict[int, Judged]:
    """The tracks as activating a version would store them."""
    database, numbers = context.services.database, {row.number for row in batch}
    with database.read() as connection:
        rows = concerned(connection, task, numbers)
    made = _scored(context, task, version, rows)
    with database.read() as connection:
        judged = judge(connection, task, rows, made, point)
    return {one.row.number: one for one in judged if one.row.number in numbers}


def _label(judged: Judged) -> str | None:
    return judged.judgement.prediction.label


def _balanced_accuracy(tally: Tally) -> float | None:
    labels = {label for label, _ in tally}
    recalls = [tally[name, True] / (tally[name, True] + tally[name, False]) for name in labels]
    return round(sum(recalls) / len(recalls), 4) if recalls else None
