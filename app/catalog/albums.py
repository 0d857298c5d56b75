"""Albums, which are worked out from their tracks' fields whatever the order of arrival."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import PurePosixPath
from typing import Any

import sqlalchemy as sa

from app.catalog.text import folded, searchable, short_key
from app.store.database import insert
from app.store.tables import Row, albums, tracks

VARIOUS_ARTISTS = "Various Artists"
DISC = r"(?:dis[ck]|disque|disco|cd)\.?\s?0*(\d{1,2})(?:\s?(?:/|of)\s?\d{1,2})?"
DISC_IN_TITLE = re.compile(
    rf"\s*[(\[]{DISC}(?:\s?[:-][^()\[\]]*)?[)\]]|[\s,:\u2013-]+{DISC}$", re.IGNORECASE
)
DISC_FOLDER = re.compile(rf"{DISC}\b.*", re.IGNORECASE)
GUESTS = re.compile(r"\s[(\[]?(?:feat|ft|featuring)\b.*|;.*", re.IGNORECASE)
SIGNS = re.compile(r"[\s!-/:-@\[-`{-~]+")
YEARS_AND_NOTES = re.compile(r"\b(?:19|20)\d\d\b|\(.*?\)|\[.*?\]")
SUMMARISED_UP_TO = 1000  # Tracks. A larger album is only counted, or each new one would cost more.
_MEMBERS = sa.select(
    *tracks.c["album_id", "album", "album_artist", "artist", "upc", "release_type", "disc_number"]
).where(tracks.c.album_id.in_(sa.bindparam("ids", expanding=True)))
_COUNTS = _MEMBERS.with_only_columns(tracks.c.album_id, sa.func.count()).group_by(tracks.c.album_id)
_DESCRIBE = albums.update().where(albums.c.id == sa.bindparam("album_id"))


def album_id(fields: Mapping[str, Any], location: str | None) -> str | None:
    """The same for all tracks of a release: by its UPC, or else by its title and whose it is."""
    if fields["upc"]:
        return "alb_" + short_key(fields["upc"].lstrip("0"))
    if not fields["album"]:
        return None
    title = _words(without_disc(fields["album"]))
    owner = _words(fields["album_artist"] or "") or _owner(title, fields["artist"], location)
    return "alb_" + short_key(f"{title}\n{owner}")


def without_disc(title: str) -> str:
    return DISC_IN_TITLE.sub("", title).strip() or title


def without_guests(artist: str) -> str:
    return GUESTS.sub("", artist)


def disc_number(title: str | None, location: str | None) -> int | None:
    """The disc that an album's title names, or else its file's folder."""
    folder = PurePosixPath(location or "").parent.name
    found = DISC_IN_TITLE.search(title or "") or DISC_FOLDER.fullmatch(folder)
    return (int(found[found.lastindex or 1]) or None) if found else None


def _owner(title: str, artist: str | None, location: str | None) -> str:
    """Without an album artist, only a folder named after the album holds a compilation together."""
    lead = _words(without_guests(artist or ""))
    folder = PurePosixPath(location or "").parent
    if DISC_FOLDER.fullmatch(folder.name):
        folder = folder.parent
    name = _words(without_disc(folder.name))
    if not (name and (_holds(name, title) or (_holds(title, name) and not _holds(lead, name)))):
        return lead
    beside_title = _words(YEARS_AND_NOTES.sub("", without_disc(folder.name))).replace(title, "", 1)
    for named in (beside_title.strip(), _words(folder.parent.name)):
        if named and (_holds(_words(artist or ""), named) or named == _words(VARIOUS_ARTISTS)):
            return named
    return f"{folder.parent}/{name}"


def _words(text: str) -> str:
    """Signs differ between a tag and a folder's name, unless they are all there is."""
    return SIGNS.sub(" ", searchable(text)).strip() or text


def _holds(text: str, words: str) -> bool:
    return f" {words} " in f" {text} "


def lock_albums(connection: sa.Connection, ids: Iterable[str | None]) -> list[str]:
    """Lock albums, making those that are new. `describe` follows once the tracks are written."""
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
    artist = _commonest(row.album_artist for row in members) or _main_artist(members)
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
        "search_text": searchable(title, artist, upc),
    }


def _main_artist(members: Sequence[Row]) -> str | None:
    names = [without_guests(row.artist) for row in members if row.artist]
    if (main := _commonest(names)) is None:
        return None
    credited = sum(_holds(_words(name), _words(main)) for name in names)
    return main if 2 * credited > len(names) else VARIOUS_ARTISTS


def _commonest(values: Iterable[str | None]) -> str | None:
    counts = Counter(filter(None, values))
    return min(counts, key=lambda value: (-counts[value], value), default=None)
