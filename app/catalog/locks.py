"""The locks that writers of tracks take, always in this order, so that they do not deadlock.

1. The names of external ids. Whoever gives an id to a track holds its name.
2. The names of tracks. Whoever edits, replaces or deletes a track holds its name, which therefore
   keeps its fields and its content as they are.
3. The names of contents. Whoever adopts or lets go of a file holds its content's name.
4. Albums' rows, by id. A track joins or leaves an album only under that album's lock.
5. Tracks' rows, by number.
6. Jobs' rows.

Each lock fixes what the next step has to lock, so a writer that has waited never starts again.
"""

from collections.abc import Collection, Iterable, Sequence

import sqlalchemy as sa

from app.errors import NotFoundError
from app.store.database import LostRaceError, lock
from app.store.tables import Row, albums, tracks

_NUMBERED = sa.select(tracks).where(tracks.c.number.in_(sa.bindparam("numbers", expanding=True)))
_ALBUMS = (
    sa.select(albums.c.id)
    .where(albums.c.id.in_(sa.bindparam("ids", expanding=True)))
    .order_by(albums.c.id)
    .with_for_update(key_share=True)
)
_ROWS = _NUMBERED.order_by(tracks.c.number).with_for_update(key_share=True)


def claim(
    connection: sa.Connection,
    chosen: sa.ColumnElement[bool],
    digests: Iterable[str] = (),
    external_ids: Iterable[str] = (),
) -> Sequence[Row]:
    """Lock these names and those of the chosen tracks and their contents; return those tracks."""
    lock(connection, *(f"external_id {name}" for name in external_ids))
    rows: Sequence[Row] = []
    if numbers := connection.scalars(sa.select(tracks.c.number).where(chosen)).all():
        lock(connection, *(f"track {number}" for number in numbers))
        rows = connection.execute(_NUMBERED.where(chosen), {"numbers": numbers}).all()
    held = {*digests, *(row.content_hash for row in rows)}
    lock(connection, *(f"content {digest}" for digest in held))
    return rows


def claim_track(connection: sa.Connection, track_id: str, external_ids: Iterable[str] = ()) -> Row:
    for track in claim(connection, tracks.c.id == track_id, (), external_ids):
        return track
    raise NotFoundError("No track has this id.")


def lock_track(connection: sa.Connection, track_id: str) -> Row:
    """Take every lock that a change to a track needs, unless it moves to another album."""
    (track,) = lock_tracks(connection, [claim_track(connection, track_id).number])
    return track


def lock_album(connection: sa.Connection, album_id: str) -> Sequence[Row]:
    """Lock an album and all its tracks: enough to label them, however many there are."""
    if not connection.execute(_ALBUMS, {"ids": [album_id]}).first():
        raise NotFoundError("No album has this id.")
    members = sa.select(tracks).filter_by(album_id=album_id).order_by(tracks.c.number)
    return connection.execute(members.with_for_update(key_share=True)).all()


def lock_tracks(connection: sa.Connection, numbers: Collection[int]) -> Sequence[Row]:
    """Lock those of the tracks that still exist, after their albums: enough to re-score them."""
    of_albums = _NUMBERED.with_only_columns(tracks.c.album_id)
    ids = set(connection.scalars(of_albums, {"numbers": list(numbers)})) - {None}
    if ids:
        connection.execute(_ALBUMS, {"ids": list(ids)})
    rows = lock_rows(connection, numbers)
    if any(row.album_id and row.album_id not in ids for row in rows):
        raise LostRaceError
    return rows


def lock_rows(connection: sa.Connection, numbers: Collection[int]) -> Sequence[Row]:
    """Lock tracks whose albums the caller holds."""
    return connection.execute(_ROWS, {"numbers": list(numbers)}).all() if numbers else []
