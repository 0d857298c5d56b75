"""Audio to train on: clips of scores as played, and of real recordings of other music."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from app.arrays import Floats
from app.composer.names import OTHER_MUSIC, UNKNOWN
from app.composer.performance import excerpt, played
from app.media.encode import encode
from app.media.midi import read_midi
from app.media.recording import Recording
from models.composer.manifests import Row
from models.composer.players import Players
from models.sounds import RATE_HZ, load, log_uniform
from models.transcription import scores, speech
from models.transcription.bank import Speech

CLIP_RANGE_S, REAL_RANGE_S = (20, 70), (20, 180)
SPEAKERS, LINES_PER_SPEAKER = 12, 5
SYLLABLES = 1000  # The words repeat, so that there are more than any clip has notes.
BAROQUE = ("Bach", "Handel", "Scarlatti", "Vivaldi")
# Each source of real recordings, its label, and whether its licence allows any use. Wesnoth's
# music is orchestral, and must not teach that an orchestra is the sound of other music.
REAL = {
    "asc-music": (OTHER_MUSIC, True),
    "drascula-music": (OTHER_MUSIC, True),
    "fretsonfire-songs-sectoid": (OTHER_MUSIC, True),
    "singularity-music": (OTHER_MUSIC, True),
    "songs-awwaiid": (OTHER_MUSIC, False),
    "songs-librosa": (OTHER_MUSIC, True),
    "warzone2100-music": (OTHER_MUSIC, True),
    "wesnoth-music": (UNKNOWN, True),
}
Clip = tuple[Row, Floats]


def speakers(folder: Path, rng: np.random.Generator) -> list[Speech]:
    """Runs of neighbouring lines of dialogue, which are mostly by one actor."""
    paths = sorted(folder.rglob("*.ogg"))
    starts = rng.integers(0, len(paths) - LINES_PER_SPEAKER, SPEAKERS)
    lines = ([load(path) for path in paths[at : at + LINES_PER_SPEAKER]] for at in starts)
    voices = [speech.analyse(np.concatenate(spoken)) for spoken in lines]
    shape = SYLLABLES, 4
    return [replace(one, syllables=np.resize(one.syllables, shape)) for one in voices]


def rendered(rows: Sequence[Row], players: Players) -> Iterator[Clip]:
    rng = players.rng
    for row in rows:
        length_s = log_uniform(*CLIP_RANGE_S, rng)
        notes = excerpt(played(read_midi(row.file.read_bytes()).notes, rng), length_s, rng)
        notes = scores.performed(notes, 21, 108, rng)
        if len(notes) >= 40:
            other = row.label == OTHER_MUSIC
            play = players.song if other else players.classical(baroque=row.label in BAROQUE)
            length = int(min(length_s, notes.end_s + 1)) * RATE_HZ
            yield replace(row, title=f"{play.__name__}: {row.title}"), play(notes, length)


def real(downloads: Path, rng: np.random.Generator) -> Iterator[Clip]:
    for source, (label, free) in REAL.items():
        for path in sorted(path for path in (downloads / source).rglob("*") if path.is_file()):
            with Recording(path) as recording:
                length_s = log_uniform(*REAL_RANGE_S, rng)
                start_s = rng.uniform(0, max(recording.duration_s - length_s, 0))
                samples = recording.excerpt(start_s, start_s + length_s, RATE_HZ)
            if len(samples) >= CLIP_RANGE_S[0] * RATE_HZ:
                yield Row(path, label, f"{source}:{path.name}", source, path.name, free), samples


def written(clips: Iterable[Clip], out: Path) -> Iterator[Row]:
    for number, (row, samples) in enumerate(clips):
        path = out / f"{number}.wav"
        path.write_bytes(encode(0.9 * samples / np.abs(samples).max(), RATE_HZ))
        yield replace(row, file=path)
