"""A track's fields from all their sources: a caller beats a tag, and a tag a file's name."""

from collections.abc import Mapping
from enum import Enum, StrEnum, auto
from pathlib import PurePosixPath
from typing import Any

from app.catalog.album_grouping import lone_album_id
from app.catalog.album_names import (
    VARIOUS_ARTISTS,
    album_folder,
    album_key,
    disc_number,
    is_named_after,
    without_disc,
)
from app.catalog.fields import MAX_TEXT, Description, upc_spellings
from app.catalog.songs import song_key
from app.catalog.tags import is_compilation, tagged_fields
from app.catalog.text import folded, readable, searchable
from app.store.tables import Row

FIELDS = tuple(Description.model_fields)
SEARCHED = (
    *("title", "artist", "external_id", "isrc", "album", "album_artist"),
    *("version", "composer", "work"),
)
FOLDED = ("artist", "album", "album_artist")
# The columns that `describe` gives and callers never see.
INTERNAL = {"origins", "source", "search_text", "album_key", "song_key", "tag_encoding"}
INTERNAL |= {"description_revision", *(f"folded_{name}" for name in FOLDED)}
REVISION = 1  # Of the rules that read tags and make keys. The tagging job follows a change.


class Origin(StrEnum):
    """Weakest first."""

    NAME = "name"
    FLAG = "flag"  # The compilation flag, which stands in for an album artist.
    TAG = "tag"
    CALLER = "caller"


class Retag(Enum):
    """What tags do to the values that earlier tags or a file's name gave."""

    FILL = auto()  # They leave them alone.
    CORRECT = auto()  # They replace them.
    MIRROR = auto()  # They replace them, and clear those of earlier tags that they lack.


STRENGTH = {origin: strength for strength, origin in enumerate(Origin)}


def describe(
    known: Row | None,
    given: Mapping[str, Any],
    tags: Mapping[str, str],
    source: str | None = None,
    *,
    file_name: str | None = None,
    retag: Retag = Retag.CORRECT,
    tag_encoding: str | None = None,
) -> dict[str, Any]:
    """The columns of a track. A None in `given` clears its field, and no tag then fills it.

    `album_id` holds for a track without namesakes, and `albums.place` settles it.
    """
    values = {name: getattr(known, name, None) for name in FIELDS}
    origins, known_source = _past(known) if known else ({}, None)
    source = source or known_source
    tag_encoding = tag_encoding or getattr(known, "tag_encoding", None)

    def offer(fields: Mapping[str, Any], origin: Origin, *, replace: bool = True) -> None:
        for name, value in fields.items():
            if name not in origins or (replace and STRENGTH[origin] >= STRENGTH[origins[name]]):
                values[name], origins[name] = value, origin

    if retag is Retag.MIRROR:
        for name in [name for name in origins if origins[name] in (Origin.TAG, Origin.FLAG)]:
            values[name] = None
            del origins[name]
    offer(tagged_fields(tags, tag_encoding), Origin.TAG, replace=retag is not Retag.FILL)
    if is_compilation(tags):
        offer({"album_artist": VARIOUS_ARTISTS}, Origin.FLAG)
    offer(given, Origin.CALLER)
    if title := _title_in(file_name or source or ""):
        offer({"title": title}, Origin.NAME, replace=False)
    if disc := disc_number(values["album"], source):
        offer({"disc_number": disc}, Origin.NAME)
    barcode = values["upc"] and upc_spellings(values["upc"])[-1]  # It holds the other spellings.
    has_read_tags = known is None or retag is Retag.MIRROR
    values |= {
        "origins": origins,
        "source": source,
        "tag_encoding": tag_encoding,
        "album_key": _kept_album_key(known, values, source) or album_key(values, source),
        **{f"folded_{name}": folded(values[name]) for name in FOLDED},
        "song_key": song_key(values),
        "search_text": searchable(*(values[name] for name in SEARCHED), barcode),
        "description_revision": (
            REVISION if has_read_tags else getattr(known, "description_revision", None)
        ),
    }
    return values | {"album_id": lone_album_id(values)}


def _kept_album_key(known: Row | None, values: Mapping[str, Any], source: str | None) -> str | None:
    """A track stays on its album if its file comes from a folder that is not named after one."""
    if known is None or not values["album"] or known.description_revision != REVISION:
        return None
    folder = album_folder(source)
    is_named = folder and is_named_after(folder, without_disc(values["album"]), values["artist"])
    is_same = all(getattr(known, name) == values[name] for name in FOLDED)
    return known.album_key if is_same and not is_named else None


def _title_in(location: str) -> str:
    return readable(PurePosixPath(location).stem).replace("\0", "").strip()[:MAX_TEXT]


def _past(track: Row) -> tuple[dict[str, Origin], str | None]:
    """The origins of a track's fields, and the place that it was imported from."""
    if track.origins is not None:
        return dict(track.origins), track.source
    # It was stored before origins were. An import then gave its location as its external_id.
    origins = {name: Origin.CALLER for name in FIELDS if getattr(track, name)}
    source = track.external_id if (track.external_id or "").startswith(("/", "s3://")) else None
    if source and track.title == _title_in(source):
        origins["title"] = Origin.NAME
    return origins, source
