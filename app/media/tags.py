"""Tags with several values, such as two artists or the release type "album" and "live".

FFmpeg joins the values of a Vorbis comment with semicolons, but keeps only one from ID3, MP4, ASF
and APE. Here tinytag finds the others, except in APE, which it does not read.
"""

import re
import struct
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import BinaryIO, Literal, cast

from tinytag import TinyTag, TinyTagException

from app.media.containers import Window, id3_bytes

SEPARATOR = ";"
ASF_SIGNATURE = b"\x30\x26\xb2\x75"
BYTE_ORDERS: dict[bytes, Literal["little", "big"]] = {b"RIFF": "little", b"FORM": "big"}
LISTS_OF_ARTISTS = {"artists", "wmartists"}  # tinytag mixes these up with the artist's credit.
MOST_CHUNKS = 100
ID3V1_BYTES = 128
APE_FOOTER = struct.Struct("<8s4xII12x")  # A signature, the tag's size and its count of items.
APE_ITEM = struct.Struct("<II")  # The size of the value, and flags. The name and value follow.
APE_NOT_TEXT = 0b110
APE_NAME_BYTES, MOST_APE_ITEMS = 256, 1000
LONGEST_TAG_BYTES, ALL_TAGS_BYTES = 2**14, 2**16


def plain_name(name: str) -> str:
    """A tag's name without the case, spaces and signs in which formats differ."""
    return re.sub(r"[\W_]", "", name.lower())


def with_every_value(tags: Mapping[str, str], file: Window) -> dict[str, str]:
    """FFmpeg's tags of a file, each with all its values.

    A tag is completed only from a list that holds FFmpeg's value, so FFmpeg still decides between
    the kinds of tag in one file, and how their text is encoded.
    """
    lists = {plain_name(name): values for name, values in _ape_items(file)}
    if part := _tagged_part(file):
        with suppress(TinyTagException):
            found = TinyTag.get(file_obj=cast(BinaryIO, part), duration=False).as_dict()
            if LISTS_OF_ARTISTS & set(map(plain_name, tags)):
                found["artists"] = found.pop("artist", [])
            lists |= {plain_name(name): v for name, v in found.items() if isinstance(v, list)}
    completed = dict(tags)
    for name, text in tags.items():
        values = [one for item in lists.get(plain_name(name), ()) for one in item.split("\0")]
        values = list(filter(None, (one.removeprefix("\ufeff") for one in values)))
        if text in values:
            completed[name] = SEPARATOR.join(dict.fromkeys([text, *values]))
    return completed


class _Rationed(Window):
    """Ends after a ration of short reads, since tinytag's time is quadratic in a tag's values."""

    left = ALL_TAGS_BYTES

    def read(self, count: int) -> bytes:
        self.left -= count if count <= LONGEST_TAG_BYTES else 0
        return super().read(count) if self.left > 0 else b""


class _RationedId3(_Rationed):
    """A frame holds all its values, so a long one reads as empty."""

    def read(self, count: int) -> bytes:
        data = super().read(count)
        return data if count <= LONGEST_TAG_BYTES else b"\0"


def _tagged_part(file: Window) -> Window | None:
    """An MP4 or ASF file, or another file's ID3 tag alone."""
    head = file.at(0, 8)
    if size := id3_bytes(file):
        return _RationedId3(file, 0, size)
    if head.endswith(b"ftyp") or head.startswith(ASF_SIGNATURE):
        return _Rationed(file, 0, file.size)
    if order := BYTE_ORDERS.get(head[:4]):
        at = 12
        for _ in range(MOST_CHUNKS):
            header = file.at(at, 8)
            at, size = at + 8, int.from_bytes(header[4:], order)
            if header[:4].lower() == b"id3 ":
                return _RationedId3(file, at, at + size)
            at += size + size % 2
    return None


def _ape_items(file: Window) -> Iterator[tuple[str, list[str]]]:
    """The text items of an APEv2 tag, which ends the file or comes before its ID3v1 tag."""
    end = file.size - ID3V1_BYTES * (file.at(file.size - ID3V1_BYTES, 3) == b"TAG")
    footer = file.at(end - APE_FOOTER.size, APE_FOOTER.size)
    if len(footer) < APE_FOOTER.size or not footer.startswith(b"APETAGEX"):
        return
    _, size, count = APE_FOOTER.unpack(footer)
    at = end - size
    for _ in range(min(count, MOST_APE_ITEMS)):
        if not 0 <= at < end - APE_FOOTER.size:
            return
        length, flags = APE_ITEM.unpack(file.at(at, APE_ITEM.size))
        name = file.read(APE_NAME_BYTES).partition(b"\0")[0]
        at += APE_ITEM.size + len(name) + 1
        if not flags & APE_NOT_TEXT and length <= LONGEST_TAG_BYTES:
            yield name.decode("latin-1"), [file.at(at, length).decode(errors="surrogateescape")]
        at += length
