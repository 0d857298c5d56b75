"""The blocks of tags that neither tinytag nor FFmpeg reads whole: APEv2, BWF's axml, cue sheets."""

import io
import re
import struct
from collections.abc import Mapping, Sequence
from typing import Literal, TypeAlias

from app.media.containers import Window

Values: TypeAlias = Mapping[str, Sequence[str]]  # By the tag's name.

LONGEST_TAG_BYTES = 2**14
ID3V1_BYTES = 128
BYTE_ORDERS: dict[bytes, Literal["little", "big"]] = {
    b"RIFF": "little",
    b"RF64": "little",
    b"BW64": "little",
    b"FORM": "big",
}
MOST_CHUNKS = 100
SIZE_IN_DS64 = 0xFFFF_FFFF
DSF_TAG_AT = 20  # The offset in the header of the tag's own offset.
APE_FOOTER = struct.Struct("<8s4xII12x")  # A signature, the tag's size and its count of items.
APE_ITEM = struct.Struct("<II")  # The size of the value, and flags. The name and value follow.
APE_NOT_TEXT = 0b110
APE_NAME_BYTES, MOST_APE_ITEMS = 256, 1000
AXML_BYTES = 2**20
AXML_ISRC = re.compile(
    rb"identifier[^<>]{0,200}>\s*(?:ISRC:?\s*)?([A-Z]{2}-?[A-Z0-9]{3}-?\d\d-?\d{5})\s*<"
)
CUE_TRACK = re.compile(r"^[ \t]*TRACK[ \t]+\d+", re.MULTILINE | re.IGNORECASE)
CUE_COMMAND = re.compile(r"^[ \t]*(?:REM )?([A-Z]+)[ \t]+(.*)", re.MULTILINE | re.IGNORECASE)
CUE_NAMES = {"TITLE": "title", "PERFORMER": "artist", "SONGWRITER": "composer", "ISRC": "isrc"}
CUE_NAMES |= {"CATALOG": "upc", "DATE": "date", "GENRE": "genre"}


def as_file(data: bytes) -> Window:
    return Window(io.BytesIO(data), 0, len(data))


def chunks(file: Window) -> dict[bytes, Window]:
    """A WAV's or an AIFF's chunks, or a DSF's tag, by their names in lower case."""
    if file.at(0, 4) == b"DSD " and (start := int.from_bytes(file.at(DSF_TAG_AT, 8), "little")):
        return {b"id3 ": Window(file, start, file.size)}
    found: dict[bytes, Window] = {}
    if order := BYTE_ORDERS.get(file.at(0, 4)):
        at = 12
        for _ in range(MOST_CHUNKS):
            if len(header := file.at(at, 8)) < 8:
                break
            at, size = at + 8, int.from_bytes(header[4:], order)
            if size == SIZE_IN_DS64 and b"ds64" in found:
                size = int.from_bytes(found[b"ds64"].at(8, 8), order)
            found[header[:4].lower()] = Window(file, at, at + size)
            at += size + size % 2
    return found


def ape_items(file: Window) -> Values:
    """The text items of an APEv2 tag, which ends the file or comes before its ID3v1 tag."""
    end = file.size - ID3V1_BYTES * (file.at(file.size - ID3V1_BYTES, 3) == b"TAG")
    footer = file.at(end - APE_FOOTER.size, APE_FOOTER.size)
    if len(footer) < APE_FOOTER.size or not footer.startswith(b"APETAGEX"):
        return {}
    _, size, count = APE_FOOTER.unpack(footer)
    at, items = end - size, {}
    for _ in range(min(count, MOST_APE_ITEMS)):
        if not 0 <= at < end - APE_FOOTER.size:
            break
        length, flags = APE_ITEM.unpack(file.at(at, APE_ITEM.size))
        name = file.read(APE_NAME_BYTES).partition(b"\0")[0]
        at += APE_ITEM.size + len(name) + 1
        if not flags & APE_NOT_TEXT and length <= LONGEST_TAG_BYTES:
            items[name.decode("latin-1")] = [file.at(at, length).decode(errors="surrogateescape")]
        at += length
    return items


def broadcast_codes(axml: Window) -> Values:
    """The ISRC of a Broadcast Wave file, which is an EBUCore identifier such as `ISRC:NOX...`."""
    found = AXML_ISRC.search(axml.at(0, AXML_BYTES))
    return {"isrc": [found[1].decode()]} if found else {}


def cue_sheet(text: str) -> dict[str, str]:
    """The tags of a disc's image. It is named after the disc, unless it holds a single track."""
    disc, *tracks = (_cue_commands(part) for part in CUE_TRACK.split(text, maxsplit=2))
    album = {"album": disc["title"]} if "title" in disc else {}
    return disc | album | (tracks[0] if len(tracks) == 1 else {})


def _cue_commands(text: str) -> dict[str, str]:
    return {
        CUE_NAMES[name.upper()]: value.strip().strip('"')
        for name, value in CUE_COMMAND.findall(text)
        if name.upper() in CUE_NAMES
    }
