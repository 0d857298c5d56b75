"""A track's fields from all their sources: a caller beats a tag, and a tag a file's name."""

from collections.abc import Mapping
from enum import StrEnum
from pathlib import PurePosixPath
from typing import Any

from app.catalog import albums
from app.catalog.fields import MAX_TEXT, Description
from app.catalog.tags import tagged_fields
from app.catalog.text import folded, readable, searchable
from app.store.tables import Row

FIELDS = tuple(Description.model_fields)
SEARCHED = ("title", "artist", "external_id", "isrc", "album", "album_artist", "upc")


class Origin(StrEnum):
    """Weakest first."""

    NAME = "name"
    TAG = "tag"
    CALLER = "caller"


STRENGTH = {origin: strength for strength, origin in enumerate(Origin)}


def describe(
    known: Row | None,
    given: Mapping[str, Any],
    tags: Mapping[str, str],
    source: str | None = None,
    *,
    file_name: str | None = None,
    retag: bool = True,
) -> dict[str, Any]:
    """The columns of a track. A None in `given` clears its field, and no tag then fills it.

    Without `retag`, these tags leave alone what earlier ones gave.
    """
    values = {name: getattr(known, name, None) for name in FIELDS}
    origins, known_source = _past(known) if known else ({}, None)
    source = source or known_source

    def offer(fields: Mapping[str, Any], origin: Origin) -> None:
        for name, value in fields.items():
            if name not in origins or STRENGTH[origin] >= STRENGTH[origins[name]]:
                values[name], origins[name] = value, origin

    tagged = tagged_fields(tags)
    offer({n: v for n, v in tagged.items() if retag or origins.get(n) != Origin.TAG}, Origin.TAG)
    offer(given, Origin.CALLER)
    named = {
        "title": _title_in(file_name or source or ""),
        "disc_number": albums.disc_number(values["album"], source),
    }
    offer({name: value for name, value in named.items() if value}, Origin.NAME)
    return values | {
        "origins": origins,
        "source": source,
        "album_id": albums.album_id(values, source and readable(source)),
        **{f"folded_{name}": folded(values[name]) for name in ("artist", "album", "album_artist")},
        "search_text": searchable(*(values[name] for name in SEARCHED)),
    }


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
