"""Albums' rows, which follow from their tracks' fields whatever the order of arrival."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from app.catalog.album_grouping import COLUMNS, album_ids, marks
from app.catalog.album_names import (
    VARIOUS_ARTISTS,
    holds,
    without_disc,
    without_guests,
    words,
)
from app.catalog.describing import Origin
from app.catalog.fields import upc_spellings
from app.catalog.text import folded, searchable
from app.store.database import insert, lock
from app.store.tables import Row, albums, tracks

# Tracks. A larger album is only counted and never divided again, or each new one would cost more.
SUMMARISED_UP_TO = 1000
_MEMBERS = sa.select(
    *tracks.c["album_id", "album", "album_artist", "artist", "upc", "release_type", "disc_number"],
    tracks.c.origins["album_artist"].as_string().label("credit_origin"),
).where(tracks.c.album_id.in_(sa.bindparam("ids", expanding=True)))
_COUNTS = _MEMBERS.with_only_columns(tracks.c.album_id, sa.func.count()).group_by(tracks.c.album_id)
_DESCRIBE = albums.update().where(albums.c.id == sa.bindparam("album_id"))
_NAMESAKES = (
    sa.select(*tracks.c["number", "album_id", *COLUMNS])
    .where(tracks.c.album_key.in_(sa.bindparam("keys", expanding=True)))
    .limit(sa.bindparam("most"))
)
_MOVE = tracks.update().where(tracks.c.number == sa.bindparam("track"))


@dataclass(frozen=True)
class Placement:
    """The ids of the albums that are locked, and the other tracks that changed their album."""

    held: list[str]
    moved: list[Row]


def place(
    connection: sa.Connection, leaving: Sequence[Row], arriving: Sequence[dict[str, Any]]
) -> Placement:
    """Lock the albums that a change concerns, and set the `album_id` of each arriving track.

    `leaving` are claimed tracks that are about to be rewritten or deleted, and `arriving` the
    columns that are about to be written. Their namesakes move where the change regroups them.
    `describe` follows once the tracks are written.
    """
    keys = {*(row.album_key for row in leaving), *(one["album_key"] for one in arriving)} - {None}
    lock(connection, *(f"album {key}" for key in keys))
    gone, moves = {row.number for row in leaving}, list[tuple[Row, str]]()
    # A namesake's arrival may have moved these since they were claimed.
    of_gone = sa.select(tracks.c.album_id).where(tracks.c.number.in_(gone))
    former = connection.scalars(of_gone).all() if gone else []
    for key, stored in _namesakes(connection, keys).items():
        new = [one for one in arriving if one["album_key"] == key]
        if len(stored) > SUMMARISED_UP_TO:
            known = {marks(row._asdict()): row.album_id for row in stored}
            for one in new:
                one["album_id"] = known.get(marks(one), one["album_id"])
        elif (staying := [row for row in stored if row.number not in gone]) or new:
            ids = album_ids([*new, *(row._asdict() for row in staying)])
            for one, album_id in zip(new, ids, strict=False):
                one["album_id"] = album_id
            placed = zip(staying, ids[len(new) :], strict=True)
            moves += [(row, album_id) for row, album_id in placed if row.album_id != album_id]
    held = _lock_albums(
        connection,
        [
            *former,
            *(one["album_id"] for one in arriving),
            *(album_id for row, target in moves for album_id in (row.album_id, target)),
        ],
    )
    if moves:
        connection.execute(_MOVE, [{"track": row.number, "album_id": to} for row, to in moves])
    return Placement(held, [row for row, _ in moves])


def _namesakes(connection: sa.Connection, keys: Collection[str]) -> dict[str, list[Row]]:
    """Each key's tracks, or one more than `SUMMARISED_UP_TO` of them."""
    found: dict[str, list[Row]] = {key: [] for key in keys}
    asked = {"keys": list(keys), "most": SUMMARISED_UP_TO + 1}
    rows = connection.execute(_NAMESAKES, asked).all() if keys else []
    if len(rows) > SUMMARISED_UP_TO and len(keys) > 1:
        return {key: _namesakes(connection, [key])[key] for key in keys}
    for row in rows:
        found[row.album_key].append(row)
    return found


def _lock_albums(connection: sa.Connection, ids: Iterable[str | None]) -> list[str]:
    """Lock albums, making those that are new."""
    if chosen := sorted(set(filter(None, ids))):
        new = insert(connection, albums)
        unchanged = {"track_count": albums.c.track_count}
        upsert = new.on_conflict_do_update(index_elements=["id"], set_=unchanged)
        connection.execute(upsert, [{"id": one} for one in chosen])
    return chosen


def describe(connection: sa.Connection, ids: Collection[str]) -> None:
    """Bring locked albums up to date with their tracks. One without any is deleted."""
    if not ids:
        return
    counts = dict(connection.execute(_COUNTS, {"ids": list(ids)}).all())
    members = defaultdict(list)
    small = [one for one, count in counts.items() if count <= SUMMARISED_UP_TO]
    for row in connection.execute(_MEMBERS, {"ids": small}):
        members[row.album_id].append(row)
    if members:
        connection.execute(
            _DESCRIBE, [{"album_id": one} | _summary(rows) for one, rows in members.items()]
        )
    for one in counts.keys() - members.keys():
        connection.execute(_DESCRIBE, {"album_id": one, "track_count": counts[one]})
    if empty := set(ids) - set(counts):
        connection.execute(albums.delete().where(albums.c.id.in_(empty)))


def _summary(members: Sequence[Row]) -> dict[str, object]:
    title = _commonest(row.album for row in members)
    title = title and without_disc(title)
    credited = (row.album_artist for row in members if row.credit_origin != Origin.FLAG)
    flagged = _commonest(row.album_artist for row in members)
    artist = _commonest(credited) or _main_artist(members) or flagged
    upc = _commonest(row.upc for row in members)
    return {
        "title": title,
        "artist": artist,
        "folded_title": folded(title),
        "folded_artist": folded(artist),
        "upc": upc,
        "release_type": _commonest(row.release_type for row in members),
        "track_count": len(members),
        "disc_count": len({row.disc_number or 1 for row in members}),
        "search_text": searchable(title, artist, upc and upc_spellings(upc)[-1]),
    }


def _main_artist(members: Sequence[Row]) -> str | None:
    names = [without_guests(row.artist) for row in members if row.artist]
    if (main := _commonest(names)) is None:
        return None
    credited = sum(holds(words(name), words(main)) for name in names)
    return main if 2 * credited > len(names) else VARIOUS_ARTISTS


def _commonest(values: Iterable[str | None]) -> str | None:
    counts = Counter(filter(None, values))
    return min(counts, key=lambda value: (-counts[value], value), default=None)
