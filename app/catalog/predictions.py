"""Each track's stored predictions, and each album's verdict.

Callers hold the locks of the tracks that they name, and of those tracks' albums.
"""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict

import sqlalchemy as sa

from app.analyses import TASKS, Task
from app.analysis.answers import Prediction
from app.catalog.judging import Judgement, concerned, is_on_release, judge
from app.catalog.review import assess
from app.live_studio.analysis import LiveStudio
from app.store.database import insert
from app.store.feed import touch
from app.store.tables import Row, albums, model_versions, predictions, tracks

MIXED = "mixed"
_VERDICT = albums.update().where(albums.c.id == sa.bindparam("album_id"))


def save(
    connection: sa.Connection, task: Task, version_id: str, made: Mapping[int, Prediction]
) -> int:
    """Replace the numbered tracks' predictions. Returns how many labels changed."""
    fresh = {number: (version_id, prediction) for number, prediction in made.items()}
    return _store(connection, task, fresh, fresh, ())


def reassess(
    connection: sa.Connection, numbers: Collection[int], album_ids: Collection[str] = ()
) -> None:
    """Follow a change to tracks' text, labels or albums. `album_ids` are those that they left."""
    for task in TASKS.values():
        _store(connection, task, {}, numbers, album_ids)


def reweigh(connection: sa.Connection, task: Task, numbers: Collection[int]) -> int:
    """Follow a change of the operating point. Returns how many labels changed."""
    return _store(connection, task, {}, numbers, ())


def find(connection: sa.Connection, task: Task, number: int) -> Row | None:
    """A track's prediction, unless the version that made it has been deleted."""
    query = sa.select(predictions).filter_by(track=number, task=task.name)
    return connection.execute(
        query.join(model_versions, model_versions.c.id == predictions.c.model_version)
    ).first()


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


def _store(
    connection: sa.Connection,
    task: Task,
    made: Mapping[int, tuple[str, Prediction]],
    numbers: Collection[int],
    album_ids: Collection[str],
) -> int:
    rows = concerned(connection, task, numbers, album_ids)
    judged = judge(connection, task, rows, made)
    changed, written = [], []
    for one in judged:
        columns = _columns(one, stale=one.row.number not in made and one.row.stale)
        if differs := any(getattr(one.row, name) != value for name, value in columns.items()):
            changed.append(one.row.number)
        if differs or one.revision != one.row.revision:
            written.append(
                columns | {"track": one.row.number, "task": task.name, "revision": one.revision}
            )
    touch(connection, changed)
    if written:
        new = insert(connection, predictions)
        values = {name: new.excluded[name] for name in written[0]}
        upsert = new.on_conflict_do_update(index_elements=["track", "task"], set_=values)
        connection.execute(upsert, written)
    if isinstance(task, LiveStudio):
        _store_verdicts(connection, rows, judged)
    return sum(one.prediction.label != one.row.label for one in judged)


def _columns(judgement: Judgement, *, stale: bool) -> dict[str, object]:
    row, prediction, sources = judgement.row, judgement.prediction, judgement.sources
    return {
        "model_version": judgement.version_id,
        "label": prediction.label,
        "confidence": prediction.confidence,
        "probabilities": prediction.probabilities,
        "uncertain": prediction.uncertain,
        "disagreement": prediction.disagreement,
        "warnings": list(prediction.warnings),
        "sources": asdict(sources) if sources else None,
        "stale": stale,
        **assess(prediction, sources, row.own_label, reviewed=bool(row.reviewed)),
    }


def _store_verdicts(
    connection: sa.Connection, rows: Sequence[Row], judged: Sequence[Judgement]
) -> None:
    """A track counts by its reviewed label, or else by its prediction."""
    before = {row.album_id: row.verdict for row in rows if row.album_id}
    predicted = {one.row.number: one.prediction.label for one in judged}
    labels = defaultdict(set)
    for row in filter(is_on_release, rows):
        if label := row.own_label if row.reviewed else predicted.get(row.number):
            labels[row.album_id].add(label)
    verdicts = {key: MIXED if len(found) > 1 else found.pop() for key, found in labels.items()}
    if changed := [key for key, verdict in before.items() if verdicts.get(key) != verdict]:
        connection.execute(
            _VERDICT, [{"album_id": key, "verdict": verdicts.get(key)} for key in changed]
        )
