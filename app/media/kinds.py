"""What a file is, judged by its content."""

from enum import StrEnum
from pathlib import Path, PurePosixPath

from app.errors import DamagedFileError, GreenroomError, UnsupportedMediaError

# FFmpeg demuxers that read nothing but the file they are given, and the suffixes of their files.
AUDIO_FORMATS = {
    "aac": "aac adts",
    "ac3": "ac3",
    "aiff": "aif aifc aiff",
    "amr": "amr awb",
    "ape": "ape",
    "asf": "asf wma wmv",
    "au": "au snd",
    "avi": "avi",
    "caf": "caf",
    "dsf": "dsf",
    "dts": "dts",
    "dtshd": "dtshd",
    "eac3": "eac3 ec3",
    "flac": "flac",
    "flv": "flv",
    "iff": "dff",
    "matroska": "mka mkv weba webm",
    "mlp": "mlp",
    "mov": "3g2 3ga 3gp alac f4a f4v m4a m4b m4r m4v mov mp4 qt",
    "mp3": "mp1 mp2 mp3 mpa mpga",
    "mpc": "mpc",
    "mpc8": "mpc",
    "mpeg": "mpeg mpg vob",
    "mpegts": "m2t m2ts mts ts",
    "ogg": "oga ogg ogv ogx opus spx",
    "shn": "shn",
    "tak": "tak",
    "truehd": "thd truehd",
    "tta": "tta",
    "w64": "w64",
    "wav": "bwf rf64 wav wave",
    "wv": "wv",
}
MIDI_SUFFIXES = "kar mid midi rmi smf"
MUSIC_SUFFIXES = frozenset(" ".join([*AUDIO_FORMATS.values(), MIDI_SUFFIXES]).split())
MIDI_HEADER = b"MThd\0\0"  # And the rest of the header's length, which is usually 6.
MIDI_WRAPPER_BYTES = 256  # RIFF puts the header at byte 20, and MacBinary at byte 128.

HEAD_BYTES = 1024
OTHER_FILES = {
    (b"#EXTM3U", b"ffconcat", b"[playlist]"): "a playlist",
    (b"\x89PNG", b"\xff\xd8\xff", b"GIF8"): "an image",
    (b"PK\x03\x04", b"\x1f\x8b", b"7z\xbc", b"Rar!", b"\xfd7zXZ", b"BZh"): "an archive",
    (b"%PDF",): "a PDF document",
}
AUDIO_SIGNATURES = (b"RIFF", b"RF64", b"FORM", b"fLaC", b"OggS", b"ID3", b"\x1aE\xdf\xa3")


class Kind(StrEnum):
    AUDIO = "audio"
    MIDI = "midi"
    TEXT = "text"


def is_music_name(name: str) -> bool:
    """Which files of a folder to try: those with a readable format's suffix, or with none.

    Covers and booklets are passed over, and so are `.DS_Store` and the `._` twins that macOS
    writes beside files. A title may start with dots.
    """
    base = PurePosixPath(name).name
    _, dot, suffix = base.rpartition(".")
    return not dot or (suffix.lower() in MUSIC_SUFFIXES and not base.startswith("._"))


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


def describe_other(head: bytes) -> GreenroomError:
    """Say why a file that the decoder would not open is not usable audio."""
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
