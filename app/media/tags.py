"""A file's tags, from every block of them that it carries.

tinytag reads ID3, FLAC's comments, MP4 and ASF. It is given one block at a time, because it would
join the values of different blocks. What it does not read comes from FFmpeg (Ogg, Matroska, RIFF
INFO) and from `tag_blocks`.

Text of an unstated code page keeps its bytes as lone surrogates, for the caller to decode.
"""

import codecs
import re
from collections.abc import Iterator, Mapping
from typing import BinaryIO, cast

from tinytag import TinyTag, TinyTagException

from app.media import tag_blocks
from app.media.containers import Window, id3_bytes
from app.media.tag_blocks import ID3V1_BYTES, LONGEST_TAG_BYTES, Values

SEPARATOR = ";"
ASF_SIGNATURE = b"\x30\x26\xb2\x75"
EMPTY_ID3V2 = b"ID3\3" + bytes(6)
ID3_UNSYNCHRONISED = 0x80
MIXED_WITH_CREDIT = {"artists", "wmartists", "author"}
MISREAD = re.compile("[\ufffd\1-\x08]")
ALL_TAGS_BYTES, UNSYNCHRONISED_BYTES = 2**16, 2**24
UNDECODED = "greenroom_undecoded"  # tinytag takes the name of a codec, but no error handler.

_UNDECODED = codecs.CodecInfo(
    codecs.ascii_encode, lambda data, _="": codecs.ascii_decode(data, "surrogateescape")
)
codecs.register({UNDECODED: _UNDECODED}.get)


def plain_name(name: str) -> str:
    """A tag's name without the case, spaces and signs in which formats differ."""
    return re.sub(r"[\W_]", "", name.lower())


def read_tags(file: Window, demuxed: Mapping[str, str]) -> dict[str, str]:
    """Each tag by its plain name, from the best block that has it. `demuxed` are FFmpeg's."""
    tags: dict[str, str] = {}
    for block in _blocks(file, demuxed):
        for name, values in block.items():
            parts = (part.strip("\ufeff \t\r\n") for value in values for part in value.split("\0"))
            if text := SEPARATOR.join(dict.fromkeys(filter(None, parts))):
                tags.setdefault(plain_name(name), text)
    return tag_blocks.cue_sheet(tags.get("cuesheet", "")) | tags


def _blocks(file: Window, demuxed: Mapping[str, str]) -> Iterator[Values]:
    """Best first: the format's own tags and ID3v2, then those that hold less or older text."""
    start = id3_bytes(file)
    head, chunks = file.at(start, 8), tag_blocks.chunks(file)
    if head.startswith((b"fLaC", ASF_SIGNATURE)) or head.endswith(b"ftyp"):
        yield _credited(_parsed(_Rationed(file, start, file.size)), demuxed)
    if id3 := _synchronised(chunks.get(b"id3 ") or Window(file, 0, start)):
        yield _credited(_parsed(_RationedId3(id3, 0, id3.size)), demuxed)
    yield tag_blocks.ape_items(file)
    yield {name: [text] for name, text in demuxed.items()}
    if axml := chunks.get(b"axml"):
        yield tag_blocks.broadcast_codes(axml)
    if (last := file.at(file.size - ID3V1_BYTES, ID3V1_BYTES)).startswith(b"TAG"):
        # A field ends at its first NUL. Taggers leave the rest of an earlier value after it.
        old = _parsed(tag_blocks.as_file(EMPTY_ID3V2 + last))
        yield {name: [values[0].partition("\0")[0]] for name, values in old.items()}


def _synchronised(id3: Window) -> Window | None:
    """An ID3v2 tag without the NULs that unsynchronisation adds, which tinytag would not remove.

    Version 4 applies it to each frame, and is then left to FFmpeg.
    """
    if id3.size < len(EMPTY_ID3V2):
        return None
    version, _, flags = id3.at(3, 3)
    if not flags & ID3_UNSYNCHRONISED:
        return id3
    data = id3.at(0, UNSYNCHRONISED_BYTES).replace(b"\xff\0", b"\xff")
    return tag_blocks.as_file(data) if version < 4 else None


def _parsed(block: Window) -> Values:
    """A block's tags, without those that tinytag could not decode."""
    block.seek(0)
    try:
        found = TinyTag.get(file_obj=cast(BinaryIO, block), duration=False, encoding=UNDECODED)
    except TinyTagException:
        return {}
    return {
        name: values
        for name, values in found.as_dict().items()
        if isinstance(values, list) and not any(map(MISREAD.search, values))
    }


def _credited(block: Values, demuxed: Mapping[str, str]) -> Values:
    """tinytag adds authors and lists of artists to the credit, which FFmpeg's reading picks out."""
    if MIXED_WITH_CREDIT.isdisjoint(map(plain_name, demuxed)):
        return block
    names, credit = block.get("artist", []), _non_ascii_masked(demuxed.get("artist", ""))
    same = [name for name in names if _non_ascii_masked(name) == credit]
    return {**block, "artists": names, "artist": same[:1]}


def _non_ascii_masked(text: str) -> bytes:
    """The same whichever 8-bit code page the text was read in."""
    return text.encode("ascii", "replace")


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
        return data if count <= LONGEST_TAG_BYTES else bytes(6)
