"""A track's fields, as its file's tags and name give them."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from app.catalog.albums import VARIOUS_ARTISTS
from app.catalog.fields import MAX_TEXT, TrackFields
from app.catalog.text import readable
from app.errors import InvalidRequestError
from app.media.tags import SEPARATOR, plain_name

# Each field's names in ID3, Vorbis comments, MP4, ASF, APE, Matroska, AIFF and RIFF, as FFmpeg
# gives them and without signs or spaces. The first that holds a usable value is taken.
TAG_NAMES = {
    "title": "title",
    "artist": "artist author performer leadperformer artists",
    "album": "album albumtitle",
    "album_artist": "albumartist band",
    "isrc": "isrc tsrc trc wmisrc",
    "upc": "upc barcode ean eanupc upcean wmbarcode albumbarcode",
    "release_type": "releasetype musicbrainzalbumtype albumtype",
    "disc_number": "disc discnumber tpa",
    "track_number": "track tracknumber partnumber",
}
COMPILATION_NAMES = ("compilation", "tcmp", "tcp", "wmiscompilation", "itunescompilation")
SINGLE_VALUED = ("isrc", "upc", "disc_number", "track_number")
# A run of bytes that are not UTF-8 is no accent in Latin-1, but another script in some code page.
GARBLED = re.compile("[\udc80-\udcff\ufffd]{4}")
# What rippers and players write when they know nothing.
PLACEHOLDER = re.compile(r"[<\[]?unknown (album|artist|title)( \(.*\))?[>\]]?|<unknown>", re.I)


def tag(tags: Mapping[str, str], name: str) -> str | None:
    """A tag's value by its own name, or by that of the field that it fills."""
    known = _by_plain_name(tags)
    found = known.get(plain_name(name), "").strip()
    return found or str(tagged_fields(tags).get(name.lower(), "")) or None


def tagged_fields(tags: Mapping[str, str]) -> dict[str, Any]:
    """A tag that does not fit its field, such as a malformed ISRC, is passed over."""
    known, fields = _by_plain_name(tags), {}
    for field, names in TAG_NAMES.items():
        for text in filter(None, map(known.get, names.split())):
            if (value := _usable(field, text)) is not None:
                fields[field] = value
                break
    if any(known.get(name, "").lower() in ("1", "true", "yes") for name in COMPILATION_NAMES):
        fields.setdefault("album_artist", VARIOUS_ARTISTS)
    return fields


def _usable(field: str, text: str) -> object:
    if field in SINGLE_VALUED:
        text = text.partition(SEPARATOR)[0]
    if not PLACEHOLDER.fullmatch(text.strip()):
        with suppress(InvalidRequestError):
            return getattr(TrackFields.checked({field: text[:MAX_TEXT]}), field)
    return None


def _by_plain_name(tags: Mapping[str, str]) -> dict[str, str]:
    return {
        plain_name(name): readable(text) for name, text in tags.items() if not GARBLED.search(text)
    }
