"""The sounds from which tracks are simulated, in two parts that share no artist and no crowd."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from app.arrays import Floats
from app.errors import GreenroomError
from app.media.recording import Recording
from app.media.spectra import SILENCE
from models import sounds
from models.live_studio.voices import Speaker
from models.sounds import RATE_HZ, at_level, pick
from models.transcription.clips import Studio

PART_S = 20
HELD_OUT_ARTISTS = ("supertuxkart-data", "hyperrogue-music", "xmoto-data")
NOT_EFFECTS = (
    "cheer",
    "crowd",
    "clap",
    "talk",
    "store",
    "children",
    "restaurant",
    "party",
    "laugh",
)


@dataclass(frozen=True)
class Song:
    artist: str
    sung: bool
    start: Floats
    middles: list[Floats]
    end: Floats


class Library:
    """Reads the folders that the model's card describes."""

    def __init__(self, sources: Path, ambience: Path, studio: Studio, *, held_out: bool) -> None:
        rng = np.random.default_rng(held_out)

        def share(paths: list[Path]) -> list[Floats]:
            mine = [path for i, path in enumerate(sorted(paths)) if (i % 5 == 2) == held_out]
            return [at_level(sound, 0) for path in mine if len(sound := _trimmed(path)) > 800]

        self.songs = [
            _song(path)
            for path in sorted(sources.glob("*/*/*"))
            if path.parts[-3] in ("songs", "instrumentals")
            and (path.parent.name in HELD_OUT_ARTISTS) == held_out
        ]
        self.songs += [_rendered(studio, rng) for _ in range(len(self.songs) // 6)]
        crowds = [*sounds.ambience_files(ambience, "crowd"), *sources.glob("crowds/*")]
        murmur = ("murmur", "moodist-crowd", "Party", "berklee-crowd")
        self.murmurs = share([p for p in crowds if any(word in p.name for word in murmur)])
        self.cheers = share([p for p in crowds if not any(word in p.name for word in murmur)])
        self.weather = share(sounds.ambience_files(ambience, "other-noise"))
        self.effects = share(
            [
                p
                for p in sources.glob("effects/*")
                if not any(w in p.name.lower() for w in NOT_EFFECTS)
            ]
        )
        self.claps = [_trimmed(path)[:2400] for path in sorted(sources.glob("claps/*"))]
        self.rooms = sounds.load_rooms(ambience)
        self.speech = share(sorted(sources.glob("speech/*"))[::3])
        speakers = [Speaker(sound[: 4 * RATE_HZ]) for sound in self.speech[::2]]
        self.phrases = [speaker.sing(rng) for speaker in speakers]
        self.whoops = [speaker.whoop(rng) for speaker in speakers]
        self.drums = [studio.drums(rng) for _ in range(150)]


def _trimmed(path: Path) -> Floats:
    try:
        return _without_silence(sounds.load(path))
    except GreenroomError:
        return np.empty(0, np.float32)


def _without_silence(samples: Floats) -> Floats:
    audible = np.flatnonzero(np.abs(samples) > max(SILENCE, 0.002 * np.abs(samples).max()))
    return samples[audible[0] : audible[-1]] if len(audible) else samples[:0]


def _song(path: Path) -> Song:
    with Recording(path) as recording:
        starts_s = np.linspace(0, max(recording.duration_s - PART_S, 0), 6)
        parts = [recording.excerpt(start_s, start_s + PART_S, RATE_HZ) for start_s in starts_s]
    parts = [part for part in map(_without_silence, parts) if len(part) > RATE_HZ]
    gain = np.float32(1 / np.concatenate(parts).std())
    parts = [part * gain for part in parts]
    return Song(path.parent.name, path.parts[-3] == "songs", parts[0], parts[1:-1], parts[-1])


def _rendered(studio: Studio, rng: np.random.Generator) -> Song:
    """Chamber music and choirs, of which the open recordings hold little."""
    player = pick([studio.piano, studio.ensemble, studio.ensemble, studio.guitar], rng)
    parts = [at_level(np.concatenate([player(0, rng)[0] for _ in range(2)]), 0) for _ in range(4)]
    fade = np.linspace(12, 0, len(parts[-1]), dtype=np.float32).clip(max=1) ** 2
    return Song(f"rendered {player.__name__}", False, parts[0], parts[1:-1], parts[-1] * fade)
