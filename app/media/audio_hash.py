"""A recording's identity: the SHA-256 of its encoded audio, without its tags or cover art.

The hash is that of the default audio stream's packets, one after another. Nothing is decoded, so
retagging or repackaging a file keeps its hash, and encoding it again does not. Hashes are stored:
what this module computes for a file must never change.
"""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import av

from app.media.containers import Window, id3_bytes, links_of
from app.media.sound_track import OPEN_OPTIONS

# In these formats packets follow one another to the end of the file, which is far quicker to read
# than to split up.
BARE_STREAMS = ("mp3", "flac")
CHUNK_BYTES = 2**20
ID3V1_BYTES, APE_FOOTER_BYTES, LYRICS_FOOTER_BYTES, ID3V2_FOOTER_BYTES = 128, 32, 15, 10
APE_HAS_HEADER = 0x80  # In the last byte of an APEv2 footer's flags.
MOST_TAGS = 16  # At either end of a file.


def audio_hash(path: Path) -> str | None:
    """None if the file has no audio packets that can be read."""
    digest, has_audio = hashlib.sha256(), False
    with path.open("rb") as file:
        for link in links_of(file):
            with suppress(av.FFmpegError, OSError, IndexError):  # A damaged file's readable part.
                for data in _audio(_without_tags(link)):
                    digest.update(data)
                    has_audio = True
    return digest.hexdigest() if has_audio else None


def _audio(file: Window) -> Iterator[bytes | memoryview]:
    with av.open(
        file, "r", options=OPEN_OPTIONS, metadata_errors="ignore", buffer_size=2**17
    ) as container:
        streams = [one for one in container.streams.audio if one.codec_context is not None]
        default = av.stream.Disposition.default
        stream = next((one for one in streams if one.disposition & default), streams[0])
        codec = stream.codec_context
        if codec.name.startswith("pcm_"):  # Bare samples mean nothing without their format.
            yield f"{codec.name} {codec.sample_rate} {codec.channels}\n".encode()
        for packet in container.demux(stream):
            if container.format.name in BARE_STREAMS and packet.pos is not None:
                file.seek(packet.pos)
                yield from iter(partial(file.read, CHUNK_BYTES), b"")
                return
            if packet.size:
                yield memoryview(packet)


def _without_tags(file: Window) -> Window:
    """Taggers put these tags around a file of any format, where FFmpeg may take them for audio."""
    for _ in range(MOST_TAGS):
        start, trailing = id3_bytes(file), _trailing_tag_bytes(file)
        if not (start or trailing) or start + trailing >= file.size:
            break
        file = Window(file, start, file.size - trailing)
    file.seek(0)
    return file


def _trailing_tag_bytes(file: Window) -> int:
    """The length of the APEv2, Lyrics3, ID3v2 or ID3v1 tag that a file ends with, or 0."""
    tail = file.at(file.size - ID3V1_BYTES, ID3V1_BYTES)
    if (ape := tail[-APE_FOOTER_BYTES:]).startswith(b"APETAGEX") and len(ape) == APE_FOOTER_BYTES:
        header = APE_FOOTER_BYTES if ape[23] & APE_HAS_HEADER else 0
        return header + int.from_bytes(ape[12:16], "little")
    if tail.endswith(b"LYRICS200") and (size := tail[-LYRICS_FOOTER_BYTES:][:6]).isdigit():
        return int(size) + LYRICS_FOOTER_BYTES
    if (id3 := tail[-ID3V2_FOOTER_BYTES:]).startswith(b"3DI\4"):
        body = sum(byte << 7 * place for place, byte in enumerate(reversed(id3[6:])))
        return body + 2 * ID3V2_FOOTER_BYTES
    return ID3V1_BYTES if tail.startswith(b"TAG") else 0
