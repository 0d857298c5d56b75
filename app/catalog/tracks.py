"""Editing, labelling and deleting stored tracks. Each function runs in the caller's transaction."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import sqlalchemy as sa

from app.access import audit
from app.analyses import DEFAULT_TASK, TASKS, Task, named
from app.analysis.protocol import Analysis
from app.catalog import albums, blocks, labels, locks, predictions
from app.catalog.contents import Contents
from app.catalog.describing import INTERNAL, describe
from app.errors import ConflictError, InvalidRequestError, NotFoundError
from app.media.kinds import Kind
from app.store.feed import touch
from app.store.tables import Row, tracks

UNSEEN = {*INTERNAL, "audio_hash", "source_stamp", "import_key"}  # Columns that no caller sees.
_UPDATE = tracks.update().where(tracks.c.number == sa.bindparam("track"))


def get(connection: sa.Connection, track_id: str) -> Row:
    track = connection.execute(sa.select(tracks).where(tracks.c.id == track_id)).first()
    if track is None:
        raise NotFoundError("No track has this id.")
    return track


def qualifying_task(kind: Kind) -> Task:
    """The analysis that a file must pass before it may replace a track's."""
    return next(task for task in (TASKS[DEFAULT_TASK], *TASKS.values()) if kind in task.kinds)


def analyses_for(
    kind: Kind, asked: Iterable[Analysis], labelled: Collection[str]
) -> list[Analysis]:
    """What was asked and applies, and whatever the labelled tasks need to be learned from."""
    for name in labelled:
        if kind not in TASKS[name].kinds:
            raise InvalidRequestError(f"A {kind.upper()} file cannot have a {name} label.")
    wanted = {*(one.name for one in asked), *labelled, *(TASKS if kind is Kind.MIDI else ())}
    return [one for one in named(sorted(wanted)) if kind in one.kinds]


def edit(connection: sa.Connection, track_id: str, given: Mapping[str, Any]) -> None:
    """Set fields as a caller asks. None clears one."""
    wanted = [given["external_id"]] if given.get("external_id") else []
    track = locks.claim_track(connection, track_id, external_ids=wanted)
    if wanted and wanted != [track.external_id]:
        blocks.refuse(blocks.matching(connection, wanted), wanted[0])
        if other := connection.scalar(sa.select(tracks.c.id).filter_by(external_id=wanted[0])):
            raise ConflictError(f"This external_id belongs to track {other}.")
    values = describe(track, given, {})
    placed = albums.place(connection, leaving=[track], arriving=[values])
    (track,) = locks.lock_rows(connection, [track.number])
    changed = [track] if rewrite(connection, track, values) else []
    follow_up(connection, [*changed, *placed.moved], placed.held)


def rewrite(connection: sa.Connection, track: Row, values: Mapping[str, Any]) -> bool:
    """Write the columns that differ, and tell whether callers can see a difference."""
    differing = {name: value for name, value in values.items() if getattr(track, name) != value}
    if differing:
        connection.execute(_UPDATE, differing | {"track": track.number})
    return bool(differing.keys() - UNSEEN)


def follow_up(connection: sa.Connection, changed: Sequence[Row], held: Collection[str]) -> None:
    """Bring albums, predictions and the feed in line, once tracks were added, edited or deleted.

    `changed` are the edited and deleted tracks as they were before. Their albums, and those that
    any track has joined, are `held`.
    """
    albums.describe(connection, held)
    if numbers := [track.number for track in changed]:
        predictions.rejudge(connection, numbers, held)
        touch(connection, numbers)


def set_label(
    connection: sa.Connection,
    locked: Sequence[Row],
    task: str,
    label: str | None,
    key_id: str | None,
    *,
    reviewed: bool,
) -> None:
    wanted = [(track, task, label) for track in locked]
    changed = labels.set_labels(connection, wanted, key_id, reviewed=reviewed, overrule=True)
    follow_up(connection, [track for track in locked if track.number in changed], ())


def delete(
    connection: sa.Connection, contents: Contents, track_id: str, key_id: str | None, *, block: bool
) -> None:
    name = get(connection, track_id).external_id
    track = locks.claim_track(connection, track_id, external_ids=[name] if block and name else [])
    _delete(connection, contents, track, key_id)
    if block:
        blocks.add(connection, track.external_id, track, key_id)


def delete_by_external_id(
    connection: sa.Connection,
    contents: Contents,
    external_id: str,
    key_id: str | None,
    *,
    block: bool,
) -> None:
    """An id can be blocked before its track has arrived."""
    found = locks.claim(connection, tracks.c.external_id == external_id, (), [external_id])
    if not (found or block):
        raise NotFoundError("No track has this external_id.")
    for track in found:
        _delete(connection, contents, track, key_id)
    if block:
        blocks.add(connection, external_id, found[0] if found else None, key_id)


def _delete(connection: sa.Connection, contents: Contents, track: Row, key_id: str | None) -> None:
    placed = albums.place(connection, leaving=[track], arriving=[])
    touch(connection, [track.number])  # The feed needs its ids, which go with its row.
    connection.execute(tracks.delete().where(tracks.c.number == track.number))
    follow_up(connection, [track, *placed.moved], placed.held)
    contents.release(connection, track.content_hash)
    audit.record(connection, key_id, "track.deleted", track.id)
