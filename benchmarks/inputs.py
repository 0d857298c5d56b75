"""Small, usual and tenfold inputs, made from folders of real songs and scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import numpy as np

from app.arrays import Floats
from app.media.encode import encode
from app.media.kinds import is_music_name
from app.media.midi import read_midi, write_midi
from app.media.notes import Notes
from app.media.recording import Recording

RATE_HZ = 48_000
CODECS = {
    "MP3": ("mp3", "libmp3lame"),
    "AAC": ("mp4", "aac"),
    "Opus": ("ogg", "libopus"),
    "FLAC": ("flac", "flac"),
    "WAV": ("wav", "pcm_s16le"),
}
QUICK = {"aac_coder": "fast", "compression_level": "7"}
SMALL_S, LARGE_S = 18, 1800
SONGS_PER_CODEC = 2


@dataclass(frozen=True)
class Recordings:
    """By the name of a row: the files that it times, each with other music."""

    small: dict[str, list[Path]]
    usual: dict[str, list[Path]]
    large: dict[str, list[Path]]


def music(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.is_file() and is_music_name(path.name))


def recordings(songs: Sequence[Path], folder: Path) -> Recordings:
    """Stereo at 48 kHz, and 192 kbit/s where lossy. A large file is the songs end to end."""
    turns = cycle(songs)
    folder.mkdir(parents=True, exist_ok=True)

    def made(name: str, codec: str, sources: Sequence[Path], seconds: float) -> Path:
        path = folder / f"{name}.{codec.lower()}"
        if not path.exists():
            container, encoder = CODECS[codec]
            options = QUICK if codec in ("MP3", "AAC") else None
            data = encode(
                _joined(sources, seconds),
                RATE_HZ,
                container=container,
                codec=encoder,
                bit_rate=192_000,
                codec_options=options,
            )
            path.write_bytes(data)
        return path

    def some(name: str, codec: str, seconds: float) -> list[Path]:
        return [made(f"{name}-{n}", codec, [next(turns)], seconds) for n in range(SONGS_PER_CODEC)]

    return Recordings(
        small={f"{SMALL_S} s MP3": some("small", "MP3", SMALL_S)},
        usual={"Songs as delivered": list(songs[:4])}
        | {f"Song, {codec}": some("song", codec, LARGE_S) for codec in CODECS if codec != "MP3"},
        large={
            f"30 min {codec}": [made("large", codec, songs, LARGE_S)] for codec in ("MP3", "WAV")
        },
    )


def _joined(sources: Sequence[Path], seconds: float) -> Floats:
    parts: list[Floats] = []
    for source in sources:
        if (left_s := seconds - sum(part.shape[1] for part in parts) / RATE_HZ) > 0:
            with Recording(source) as recording:
                parts.append(
                    recording.stereo_excerpt(0, min(left_s, recording.duration_s), RATE_HZ)
                )
    return np.hstack(parts)


def scores(pieces: Sequence[Path], folder: Path) -> dict[int, Path]:
    """By their number of notes: pieces end to end, starting each size with another."""
    turns, files = cycle(pieces), {}
    for count in (300, 3000, 30_000, 300_000):
        parts: list[Notes] = []
        while sum(map(len, parts)) < count:
            notes = read_midi(next(turns).read_bytes()).notes
            parts.append(notes.retimed(shift_s=np.ceil(parts[-1].end_s) if parts else 0))
        files[count] = folder / f"{count}.mid"
        files[count].write_bytes(write_midi(Notes.joined(parts)[:count]))
    return files
