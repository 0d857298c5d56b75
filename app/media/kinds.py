"""What a file is, judged by its content."""

import re
import struct
from enum import StrEnum
from pathlib import Path
from typing import BinaryIO

from app.errors import DamagedFileError, GreenroomError, UnsupportedMediaError

# FFmpeg demuxers that read nothing but the file they are given.
AUDIO_FORMATS = "wav,w64,aiff,caf,au,flac,mp3,aac,ac3,eac3,mov,ogg,matroska,asf,avi,mpegts,ape,wv"
MIDI_HEADER = b"MThd\0\0\0\6"
MIDI_WRAPPER_BYTES = 256  # RIFF puts the header at byte 20, and MacBinary at byte 128.

HEAD_BYTES = 1024
OGG_PAGE_BYTES = 65_307
OGG_LAST_PAGE = 0x04
OTHER_FILES = {
    (b"#EXTM3U", b"ffconcat", b"[playlist]"): "a playlist",
    (b"\x89PNG", b"\xff\xd8\xff", b"GIF8"): "an image",
    (b"PK\x03\x04", b"\x1f\x8b", b"7z\xbc", b"Rar!", b"\xfd7zXZ", b"BZh"): "an archive",
    (b"%PDF",): "a PDF document",
}
AUDIO_SIGNATURES = (b"RIFF", b"RF64", b"FORM", b"fLaC", b"OggS", b"ID3", b"\x1aE\xdf\xa3")


MUSIC_SUFFIXES = re.compile(
    r"|\.(aac|ac3|aif[cf]?|ape|au|caf|flac|kar|m4[ab]|midi?|mk[av]|mov|mp[234]|og[ag]|opus|rmi|w64|wav"
    r"|webm|wma|wv)"
)


class Kind(StrEnum):
    AUDIO = "audio"
    MIDI = "midi"
    TEXT = "text"


def is_music_name(name: str) -> bool:
    """Which files of a folder to try. Covers, booklets and hidden files are passed over."""
    path = Path(name)
    return not path.name.startswith(".") and bool(MUSIC_SUFFIXES.fullmatch(path.suffix.lower()))


def kind_of(path: Path) -> Kind:
    """Pick the reader for a file. Whatever is not MIDI or text is left to the audio decoder."""
    with path.open("rb") as file:
        return _kind(file.read(HEAD_BYTES))


def _kind(head: bytes) -> Kind:
    if MIDI_HEADER in head[:MIDI_WRAPPER_BYTES]:
        return Kind.MIDI
    printable = all(byte >= 0x20 or byte in b"\t\r\n" for byte in head)
    utf16 = head.startswith((b"\xff\xfe", b"\xfe\xff")) and b"\0\0\0" not in head and b"\n" in head
    return Kind.TEXT if head and (printable or utf16) and not _other(head) else Kind.AUDIO


def _other(head: bytes) -> str | None:
    return next((name for starts, name in OTHER_FILES.items() if head.startswith(starts)), None)


def describe_other(file: BinaryIO) -> GreenroomError:
    """Say why a file that the decoder would not open is not usable audio."""
    file.seek(0)
    head = file.read(HEAD_BYTES)
    if not head:
        return UnsupportedMediaError("The file is empty.")
    name = _other(head) or {Kind.MIDI: "MIDI", Kind.TEXT: "text"}.get(_kind(head))
    if name:
        return UnsupportedMediaError(f"The file is {name}, not audio.")
    if head[4:8] == b"ftyp":
        return DamagedFileError("The MP4 file has no index; it was probably cut off.")
    if head.startswith(AUDIO_SIGNATURES):
        return DamagedFileError("The file starts like audio, but its header is damaged or cut off.")
    return UnsupportedMediaError("The file is not in a known audio or MIDI format.")


def ends_early(file: BinaryIO) -> bool:
    """Tell whether a WAV or Ogg file is cut off, which FFmpeg passes over in silence."""
    head = file.read(8)
    size = file.seek(0, 2)
    if head.startswith(b"RIFF") and len(head) == 8:
        (declared,) = struct.unpack("<I", head[4:])
        # Writers to a pipe leave the size at 0 or near a 32-bit limit.
        return bool(size + 8 < declared < 0x7FFF_0000)
    if head.startswith(b"OggS"):
        file.seek(max(size - OGG_PAGE_BYTES, 0))
        page = file.read().rpartition(b"OggS\0")[2]
        return not (page and page[0] & OGG_LAST_PAGE)
    return False
