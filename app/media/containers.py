"""What FFmpeg gets wrong about a file's outline: odd Ogg files, large ID3 tags and early ends."""

import io
from collections.abc import Iterator
from itertools import pairwise
from typing import BinaryIO, Literal

from app.errors import TooLongError
from app.media.kinds import HEAD_BYTES

OGG_PAGE_BYTES = 65_307
OGG_LAST_PAGE = 0x04
OGG_FIRST_PAGE = b"OggS\0\2" + bytes(8)  # The flag of a stream's first page, and position 0.
OGG_POSITION_AT, OGG_SEGMENT_COUNT_AT = 6, 26
VORBIS_HEADER = b"\1vorbis"
MOST_HEADER_PAGES = 1000  # Cover art fills some.
MAX_OGG_STREAMS = 10_000
MOST_WAV_CHUNKS = 100
SCAN_BYTES = 2**20
# A format's signature, a marker in its header, and its size's offset from that, width and order.
SIZE_FIELDS: tuple[tuple[bytes, bytes, int, int, Literal["little", "big"]], ...] = (
    (b"RF64", b"ds64", 8, 8, "little"),
    (b"riff", b"riff", 16, 8, "little"),  # Wave64
    (b"\x30\x26\xb2\x75", b"\xa1\xdc\xab\x8c\x47\xa9", 40, 8, "little"),  # ASF
    (b"\x1aE\xdf\xa3", b"\x18\x53\x80\x67\x01", 5, 7, "big"),  # Matroska
)


class Window:
    """A stretch of a file, as a file. It has no name, from which FFmpeg would guess a format."""

    def __init__(self, file: "BinaryIO | Window", start: int, end: int) -> None:
        self._file, self._start = file, start
        self._position = 0
        self.size = max(end - start, 0)

    def read(self, count: int) -> bytes:
        if self._position >= self.size:
            return b""
        self._file.seek(self._start + self._position)
        data = self._file.read(min(count, self.size - self._position))
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = min(max((0, self._position, self.size)[whence] + offset, 0), 2**62)
        return self._position

    def tell(self) -> int:
        return self._position

    def at(self, offset: int, count: int) -> bytes:
        self.seek(offset)
        return self.read(count)


class _Without(Window):
    """A file with one stretch left out."""

    def __init__(self, file: Window, start: int, end: int) -> None:
        super().__init__(file, 0, file.size - (end - start))
        self._before, self._after = Window(file, 0, start), Window(file, end, file.size)

    def read(self, count: int) -> bytes:
        data = self._before.at(self._position, count)
        data += self._after.at(self._position + len(data) - self._before.size, count - len(data))
        self._position += len(data)
        return data


def links_of(file: BinaryIO) -> list[Window]:
    """The whole file or, if it is a chain of Ogg files as radio recorders write, each of those."""
    whole = Window(file, 0, file.seek(0, io.SEEK_END))
    if whole.at(0, 4) != b"OggS":
        return [_without_padding(whole)]
    starts, page_end = [0], 0
    for count, start in enumerate(_first_pages(whole)):
        if count == MAX_OGG_STREAMS:
            raise TooLongError(f"The Ogg file has more than {MAX_OGG_STREAMS:,} streams.")
        # Streams that play at the same time have their first pages next to one another.
        if start != page_end:
            starts.append(start)
        _, page_end = _page_body(whole, start)
    spans = pairwise([*starts, whole.size])
    return [_with_headers_once(Window(file, start, end)) for start, end in spans]


def _page_body(file: Window, start: int) -> tuple[int, int]:
    """Where the packets of the Ogg page at `start` begin and end."""
    table = file.at(start + OGG_SEGMENT_COUNT_AT, 256) or b"\0"
    body = start + OGG_SEGMENT_COUNT_AT + 1 + table[0]
    return body, body + sum(table[1 : 1 + table[0]])


def _with_headers_once(file: Window) -> Window:
    """An Ogg Vorbis file without the second copy of its headers that some taggers leave.

    libvorbis passes over it, and FFmpeg refuses the file. Pages up to position 0 hold no samples.
    """
    start, repeat = 0, None
    for _ in range(MOST_HEADER_PAGES):
        header = file.at(start, len(OGG_FIRST_PAGE))
        position = int.from_bytes(header[OGG_POSITION_AT:], "little", signed=True)
        if position > 0 or not header.startswith(b"OggS"):
            break
        body, end = _page_body(file, start)
        if header != OGG_FIRST_PAGE and file.at(body, len(VORBIS_HEADER)) == VORBIS_HEADER:
            repeat = repeat or start
        start = end
    return _Without(file, repeat, start) if repeat and start < file.size else file


def _first_pages(file: Window) -> Iterator[int]:
    for offset in range(0, file.size, SCAN_BYTES):
        block, found = file.at(offset, SCAN_BYTES + len(OGG_FIRST_PAGE) - 1), -1
        while (found := block.find(OGG_FIRST_PAGE, found + 1)) >= 0:
            yield offset + found


def _without_padding(file: Window) -> Window:
    """A WAV without the zeros that recorders leave after its chunks.

    FFmpeg would take every eight of them for an empty chunk, at a second a few megabytes.
    """
    head = file.at(0, 12)
    if not (head.startswith(b"RIFF") and head.endswith(b"WAVE")):
        return file
    at, past_samples = len(head), False
    for _ in range(MOST_WAV_CHUNKS):
        header = file.at(at, 8)
        if past_samples and header == bytes(8):
            return Window(file, 0, at)
        size = int.from_bytes(header[4:], "little")
        if not size:  # The end, or samples of unknown length.
            break
        past_samples |= header.startswith(b"data")
        at += len(header) + size + size % 2
    return file


def id3_bytes(file: Window) -> int:
    """The length of the ID3v2 tag that a file starts with, or 0."""
    head = file.at(0, 10)
    if len(head) < 10 or not head.startswith(b"ID3"):
        return 0
    has_footer = bool(head[5] & 0x10)
    size = sum((byte & 0x7F) << shift for byte, shift in zip(head[6:], (21, 14, 7, 0), strict=True))
    return 10 + size + 10 * has_footer


def ends_early(file: Window) -> bool:
    """Tell whether a file is cut off, in the formats where FFmpeg passes over that in silence."""
    head = file.at(0, HEAD_BYTES)
    if head.startswith(b"OggS"):
        page = file.at(file.size - OGG_PAGE_BYTES, OGG_PAGE_BYTES).rpartition(b"OggS\0")[2]
        return not (page and page[0] & OGG_LAST_PAGE)
    if head.startswith(b"FLV"):  # Each tag is followed by its length, which it also starts with.
        length = int.from_bytes(file.at(file.size - 4, 4))
        return length > 0 and int.from_bytes(file.at(file.size - length - 3, 3)) != length - 11
    return file.size + 8 < _declared_bytes(head)


def _declared_bytes(head: bytes) -> int:
    """The size that a file's header states, or 0. Writers to a pipe leave 0 or a huge number."""
    if head.startswith(b"RIFF"):
        size = int.from_bytes(head[4:8], "little")
        return size if size < 0x7FFF_0000 else 0
    for signature, marker, offset, width, order in SIZE_FIELDS:
        if head.startswith(signature) and (at := head.find(marker)) >= 0:
            size = int.from_bytes(head[at + offset : at + offset + width], order)
            return size if size < 2**48 else 0
    return 0
