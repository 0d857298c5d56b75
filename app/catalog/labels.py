"""The labels that callers give, each name in one spelling."""

from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import sqlalchemy as sa

from app.access import audit
from app.analyses import TASKS, Task
from app.catalog.text import short_key
from app.errors import ConflictError
from app.store.database import insert, lock
from app.store.tables import Row, active_models, label_spellings, labels, model_versions

_CLASSES = (
    sa.select(model_versions.c.description["classes"])
    .join(active_models, active_models.c.version_id == model_versions.c.id)
    .where(active_models.c.task == sa.bindparam("task"))
)
_IN_USE = sa.select(label_spellings.c.label).where(
    label_spellings.c.task == sa.bindparam("task"),
    label_spellings.c.key == sa.bindparam("key"),
    sa.exists().where(
        labels.c.task == label_spellings.c.task, labels.c.label == label_spellings.c.label
    ),
)
_OF_TRACKS = sa.select(labels).where(labels.c.track.in_(sa.bindparam("numbers", expanding=True)))
_REMOVE = labels.delete().filter_by(track=sa.bindparam("track"), task=sa.bindparam("task"))


def of_tracks(connection: sa.Connection, numbers: Sequence[int]) -> Sequence[Row]:
    return connection.execute(_OF_TRACKS, {"numbers": numbers}).all() if numbers else []


class Given(NamedTuple):
    label: str | None = None
    reviewed: bool = False


def current(connection: sa.Connection, task: str, locked: Sequence[Row]) -> dict[str, Given]:
    """Each track's label for a task, by the track's id."""
    stored = of_tracks(connection, [track.number for track in locked])
    found = {row.track: Given(row.label, row.reviewed) for row in stored if row.task == task}
    return {track.id: found.get(track.number, Given()) for track in locked}


def check_unchanged(
    connection: sa.Connection, task: Task, track: Row, label: str | None, reviewed: bool
) -> None:
    """Raise ConflictError unless a locked track has this label."""
    now = current(connection, task.name, [track])[track.id]
    if now != (Given(stored_spelling(connection, task, label), reviewed) if label else Given()):
        found = f"is now {now.label}" if now.label else "has been removed"
        raise ConflictError(f"The track's label has changed meanwhile, and {found}.")


def set_labels(
    connection: sa.Connection,
    wanted: Sequence[tuple[Row, str, str | None]],
    key_id: str | None,
    *,
    reviewed: bool,
    overrule: bool,
) -> set[int]:
    """Give locked tracks a label, or None, for a task. Returns the numbers of those that changed.

    `reviewed` means that a person chose the label, which then stays unless it is overruled. Any
    other label is a supplier's claim, which is kept beside a person's label.
    """
    stored = of_tracks(connection, [track.number for track, _, _ in wanted])
    before = {(row.track, row.task): row for row in stored}
    spelled = cache(lambda task, label: _register(connection, TASKS[task], label))
    changed, removed, written = set(), [], []
    for track, task, typed in wanted:
        old, key = before.get((track.number, task)), {"track": track.number, "task": task}
        previous, was_reviewed = (old.label, old.reviewed) if old else (None, False)
        label = typed and spelled(task, typed)
        claim = label if not reviewed else old and old.claim
        new = {"label": label, "reviewed": reviewed, "claim": claim}
        if was_reviewed and not overrule:
            new |= {"label": previous, "reviewed": True}
        if new["label"] != previous:
            detail = {"task": task, "label": label, "previous": previous}
            audit.record(connection, key_id, "label.changed", track.id, **detail)
        if new["label"] != previous or (previous and new["reviewed"] != was_reviewed):
            changed.add(track.number)
        elif not old or claim == old.claim:
            continue
        removed += [key] if old else []
        written += [key | new] if new["label"] else []
    for statement, rows in ((_REMOVE, removed), (labels.insert(), written)):
        if rows:
            connection.execute(statement, rows)
    return changed


def matching(connection: sa.Connection, task: Task, typed: str) -> list[str]:
    """The spellings that a search for a label finds, such as all that have one surname."""
    in_use = sa.select(label_spellings.c.label).filter_by(task=task.name)
    known = {*connection.scalars(in_use), *classes(connection, task)}
    with suppress(ValueError):
        known.add(task.label(typed))
    return sorted(label for label in known if task.label_matches(typed, label))


def classes(connection: sa.Connection, task: Task) -> list[str]:
    """The labels that the task's active version can give."""
    return list(connection.scalar(_CLASSES, {"task": task.name}) or ())


def stored_spelling(connection: sa.Connection, task: Task, label: str) -> str:
    """As the active model spells the name, or else as other tracks do."""
    return _known(connection, task, label) or task.label(label)


def _known(connection: sa.Connection, task: Task, label: str) -> str | None:
    key = task.label_key(task.label(label))
    name = next((name for name in classes(connection, task) if task.label_key(name) == key), None)
    return name or connection.scalar(_IN_USE, {"task": task.name, "key": short_key(key)})


def _register(connection: sa.Connection, task: Task, label: str) -> str:
    if known := _known(connection, task, label):
        return known
    key = short_key(task.label_key(task.label(label)))
    lock(connection, f"spelling {task.name} {key}")
    name = stored_spelling(connection, task, label)
    new = insert(connection, label_spellings).values(task=task.name, key=key, label=name)
    connection.execute(
        new.on_conflict_do_update(index_elements=["task", "key"], set_={"label": name})
    )
    return name
