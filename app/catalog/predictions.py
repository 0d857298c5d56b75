"""Each track's stored predictions.

Callers hold the locks of the tracks that they name, and of those tracks' albums.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict

import sqlalchemy as sa

from app.analyses import TASKS, Task
from app.analysis.answers import Prediction
from app.catalog import operating_point, verdicts
from app.catalog.judging import Judged, Made, as_stored, concerned, judge
from app.store.database import insert
from app.store.feed import touch
from app.store.tables import Row, labels, model_versions, predictions, tracks


def save(
    connection: sa.Connection, task: Task, version_id: str, made: Mapping[int, Prediction]
) -> int:
    """Replace the numbered tracks' predictions. Returns how many labels changed."""
    fresh = {number: (version_id, prediction) for number, prediction in made.items()}
    return rescore(connection, task, fresh, fresh)


def rejudge(
    connection: sa.Connection, numbers: Collection[int], album_ids: Collection[str] = ()
) -> None:
    """Follow a change to tracks' text, labels or albums. `album_ids` are those that they left."""
    for task in TASKS.values():
        rescore(connection, task, {}, numbers, album_ids)


def find(connection: sa.Connection, task: Task, number: int) -> Row | None:
    """A track's prediction, unless the version that made it has been deleted."""
    query = sa.select(predictions).filter_by(track=number, task=task.name)
    return connection.execute(
        query.join(model_versions, model_versions.c.id == predictions.c.model_version)
    ).first()


def on_labels(connection: sa.Connection, task: Task) -> Counter[tuple[str, str | None]]:
    """How many tracks have each pair of a label and a prediction."""
    pair = labels.c.label, predictions.c.label
    its = (predictions.c.track == labels.c.track) & (predictions.c.task == labels.c.task)
    query = sa.select(*pair, sa.func.count()).join_from(labels, predictions, its).group_by(*pair)
    rows = connection.execute(query.where(labels.c.task == task.name))
    return Counter({(label, predicted): count for label, predicted, count in rows})


def by_other_versions(
    connection: sa.Connection, task: Task, digest: str, version_id: str
) -> Sequence[Row]:
    """The tracks of one content whose prediction another version made."""
    query = sa.select(tracks.c.number, tracks.c.content_hash).filter_by(content_hash=digest)
    other = (predictions.c.task == task.name) & (predictions.c.model_version != version_id)
    return connection.execute(query.join(predictions).where(other)).all()


def mark_stale(
    connection: sa.Connection, task: Task, numbers: Collection[int], active_id: str
) -> None:
    column = predictions.c
    outdated = predictions.update().where(
        column.task == task.name,
        column.track.in_(numbers),
        column.model_version != active_id,
        ~column.stale,
    )
    touch(connection, connection.scalars(outdated.values(stale=True).returning(column.track)).all())


def rescore(
    connection: sa.Connection,
    task: Task,
    made: Made,
    numbers: Collection[int],
    album_ids: Collection[str] = (),
) -> int:
    """Judge and store the numbered tracks and their albums. Returns how many labels changed."""
    rows = concerned(connection, task, numbers, album_ids)
    now = operating_point.current(connection, task)
    judged = judge(connection, task, rows, made, now.point)
    changed, written = [], []
    for one in judged:
        shown = _shown(task, one) | {"stale": one.row.number not in made and one.row.stale}
        hidden = {"own": as_stored(one.track.prediction), "revision": now.revision}
        if differs := _differs(one.row, shown):
            changed.append(one.row.number)
        if differs or _differs(one.row, hidden):
            written.append(shown | hidden | {"track": one.row.number, "task": task.name})
    touch(connection, changed)
    if written:
        new = insert(connection, predictions)
        values = {name: new.excluded[name] for name in written[0]}
        upsert = new.on_conflict_do_update(index_elements=["track", "task"], set_=values)
        connection.execute(upsert, written)
    final = {one.row.number: one.judgement.prediction for one in judged}
    verdicts.store(connection, task, [(row, final.get(row.number)) for row in rows])
    touched = {*album_ids, *(row.album_id for row in rows if row.album_id)}
    verdicts.store_for_albums(connection, task, touched)
    return sum(final[one.row.number].label != one.row.label for one in judged)


def _differs(row: Row, columns: Mapping[str, object]) -> bool:
    return any(getattr(row, name) != value for name, value in columns.items())


def _shown(task: Task, judged: Judged) -> dict[str, object]:
    """The columns that callers can see, so that a change to them enters the feed."""
    prediction, sources = judged.judgement.prediction, judged.judgement.sources
    reasons = task.context.review_reasons(judged.track, judged.judgement)
    return {
        "model_version": judged.version_id,
        "label": prediction.label,
        "confidence": prediction.confidence,
        "probabilities": prediction.probabilities,
        "uncertain": prediction.uncertain,
        "disagreement": prediction.disagreement,
        "warnings": list(judged.track.prediction.warnings),
        "sources": asdict(sources) if sources else None,
        "review_priority": round(sum(reasons.values()), 4),  # 0 keeps it out of the queue.
        "review_reasons": list(reasons),
    }
