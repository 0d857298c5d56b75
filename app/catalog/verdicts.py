"""A track's one answer for a task: its reviewed label, or else its prediction. And its album's."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from enum import StrEnum

import sqlalchemy as sa

from app.analyses import Task
from app.analysis.answers import Prediction
from app.store.database import insert
from app.store.tables import Row, albums, tracks, verdicts

_OF_TASK = verdicts.c.task == sa.bindparam("task")
_NUMBERED = verdicts.c.track.in_(sa.bindparam("numbers", expanding=True))
_STORED = sa.select(verdicts).where(_OF_TASK, _NUMBERED)
_REMOVE = verdicts.delete().where(_OF_TASK, _NUMBERED)
_IDS = sa.bindparam("ids", expanding=True, type_=sa.Text)
_OF_ALBUMS = sa.select(albums.c.id, albums.c.verdict).where(albums.c.id.in_(_IDS))
# Given a join, SQLite might start from all the task's verdicts.
_LABEL = sa.select(verdicts.c.label).where(verdicts.c.track == tracks.c.number, _OF_TASK)
_IN_ALBUMS = (
    sa.select(tracks.c.album_id, _LABEL.scalar_subquery())
    .where(tracks.c.album_id.in_(_IDS))
    .distinct()
)
_GIVE = albums.update().where(albums.c.id == sa.bindparam("album_id"))


class DecidedBy(StrEnum):
    LABEL = "label"
    PREDICTION = "prediction"


def store(
    connection: sa.Connection, task: Task, found: Sequence[tuple[Row, Prediction | None]]
) -> None:
    """Keep the verdicts of `judging.concerned` rows, each with the prediction that it now has."""
    chosen = {"task": task.name, "numbers": [row.number for row, _ in found]}
    stored = {row.track: row._asdict() for row in connection.execute(_STORED, chosen)}
    wanted = {
        row.number: {"track": row.number, "task": task.name} | verdict
        for row, prediction in found
        if (verdict := _verdict(row, prediction))
    }
    if gone := list(stored.keys() - wanted.keys()):
        connection.execute(_REMOVE, chosen | {"numbers": gone})
    if changed := [row for number, row in wanted.items() if stored.get(number) != row]:
        new = insert(connection, verdicts)
        values = {name: new.excluded[name] for name in ("label", "confidence", "decided_by")}
        upsert = new.on_conflict_do_update(index_elements=["track", "task"], set_=values)
        connection.execute(upsert, changed)


def _verdict(row: Row, prediction: Prediction | None) -> dict[str, object]:
    if row.reviewed:
        return {"label": row.given_label, "confidence": 1.0, "decided_by": DecidedBy.LABEL}
    if prediction:
        said = {"label": prediction.label, "confidence": prediction.confidence}
        return said | {"decided_by": DecidedBy.PREDICTION}
    return {}


def store_for_albums(connection: sa.Connection, task: Task, ids: Collection[str]) -> None:
    """Bring locked albums' verdicts up to date with their tracks'."""
    if not (ids and task.context.has_album_verdict):
        return
    chosen, labels = {"ids": list(ids), "task": task.name}, defaultdict(set)
    for album_id, label in connection.execute(_IN_ALBUMS, chosen):
        labels[album_id].add(label)
    changed = [
        {"album_id": album.id, "verdict": verdict}
        for album in connection.execute(_OF_ALBUMS, chosen)
        if (verdict := task.context.album_verdict(labels[album.id] - {None})) != album.verdict
    ]
    if changed:
        connection.execute(_GIVE, changed)
