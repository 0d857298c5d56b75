"""A track's fields, as its file's tags give them."""

import re
import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from app.catalog.fields import MAX_TEXT, Description
from app.media.tags import SEPARATOR, plain_name

DEFAULT_ENCODING = "cp1252"
# Each field's names in ID3, Vorbis comments, MP4, ASF, APE, Matroska, AIFF and RIFF, as tinytag and
# FFmpeg give them and without signs or spaces. The first that holds a usable value is taken.
TAG_NAMES = {
    "title": "title",
    "version": "tit3 tt3 version subtitle wmsubtitle",
    "artist": "artist author performer leadperformer artists",
    "album": "album albumtitle",
    "album_artist": "albumartist band",
    "composer": "composer imus",
    "work": "work",
    "genre": "genre",
    "year": "date year daterelease datereleased daterecorded",
    "isrc": "isrc tsrc trc wmisrc",
    "upc": "upc barcode ean eanupc upcean wmbarcode albumbarcode",
    "musicbrainz_album_id": "musicbrainzalbumid",
    "release_type": "releasetype musicbrainzalbumtype albumtype",
    "disc_number": "disc discnumber tpa",
    "track_number": "track tracknumber partnumber",
}
COMPILATION_NAMES = ("compilation", "tcmp", "tcp", "iscompilation", "itunescompilation")
SINGLE_VALUED = ("isrc", "upc", "musicbrainz_album_id", "year", "disc_number", "track_number")
UNDECODED = re.compile("[\udc80-\udcff]")
# What rippers write when they know nothing, and taggers for text that a code page cannot hold.
PLACEHOLDER = re.compile(
    r"[<\[]?unknown (album|artist|title|composer|genre)( \(.*\))?[>\]]?|<unknown>"
    r"|(?=.*\?\?)[?\s()]+",
    re.IGNORECASE,
)
_READ = {name for names in TAG_NAMES.values() for name in names.split()}


def spellings(tags: Mapping[str, str], name: str, encoding: str | None = None) -> tuple[str, str]:
    """The tag of this name as it is written, and as the field of this name has it.

    Each stands in for the other, and both are empty if there is neither.
    """
    written = _decoded(_by_plain_name(tags).get(plain_name(name), ""), encoding)
    as_field = str(tagged_fields(tags, encoding).get(name.lower(), ""))
    return written or as_field, as_field or written


def tagged_fields(tags: Mapping[str, str], encoding: str | None = None) -> dict[str, Any]:
    """A tag that does not fit its field, such as a malformed ISRC, is passed over."""
    known, fields = _by_plain_name(tags), dict[str, Any]()
    for field, names in TAG_NAMES.items():
        for text in filter(None, map(known.get, names.split())):
            if usable := _usable(field, _decoded(text, encoding), fields.get("disc_number")):
                fields |= usable
                break
    return fields


def is_compilation(tags: Mapping[str, str]) -> bool:
    known = _by_plain_name(tags)
    return any(known.get(name, "").lower() in ("1", "true", "yes") for name in COMPILATION_NAMES)


def has_8_bit_text(tags: Mapping[str, str]) -> bool:
    """Tell whether a field's text depends on the code page that it is read in."""
    return any(UNDECODED.search(text) for name, text in tags.items() if plain_name(name) in _READ)


def _usable(field: str, text: str, disc_number: int | None) -> dict[str, Any]:
    """The field, and with a vinyl position such as `B2` the disc too."""
    text = (text.partition(SEPARATOR)[0] if field in SINGLE_VALUED else text)[:MAX_TEXT]
    if not PLACEHOLDER.fullmatch(text):
        with suppress(ValueError):
            checked = Description.model_validate({"disc_number": disc_number, field: text})
            if getattr(checked, field) is not None:
                return checked.model_dump(include={field, "disc_number"}, exclude_none=True)
    return {}


def _decoded(text: str, encoding: str | None) -> str:
    """Bytes that the code page lacks are dropped: ID3v1 cuts a character in half at its limit."""
    if UNDECODED.search(text):
        data = text.encode(errors="surrogateescape")
        text = data.decode(encoding or DEFAULT_ENCODING, errors="ignore")
    return unicodedata.normalize("NFC", text).strip()


def _by_plain_name(tags: Mapping[str, str]) -> dict[str, str]:
    return {plain_name(name): text for name, text in tags.items()}
