"""The sounds and scores that training clips are made of, as `pack` stores them in one folder."""

import csv
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Self

import numpy as np
import soundfile
import soxr

from app.arrays import Floats, Ints
from app.media.notes import Notes
from models.sounds import RATE_HZ

OVERSAMPLING = 2  # With cubic interpolation, this keeps images of the partials below -45 dB.
LEVEL_FRAME = RATE_HZ // 20
SUSTAINED_DB, AUDIBLE_DB = -9, -35  # Below a sample's loudest moment.
# A fully recorded instrument plays as often as this many General MIDI ones, and one more a layer.
RECORDED_WEIGHT = 4


class Family(StrEnum):
    PIANO = "piano"
    KEYS = "keys"
    ORGAN = "organ"
    GUITAR = "guitar"
    BASS = "bass"
    BOWED = "bowed"
    WIND = "wind"
    PAD = "pad"
    LEAD = "lead"
    DRUMS = "drums"
    ROOM = "room"
    NOISE = "noise"


@dataclass(frozen=True)
class Sample:
    """One recorded note at OVERSAMPLING times RATE_HZ, of unit level at its loudest.

    Playback that reaches the end of `loop` goes to and fro within it. Both ends are crests of the
    wave, where turning round makes no click.
    """

    wave: Floats
    pitch: float
    loop: tuple[int, int]
    sustained: bool
    audible_s: float

    @classmethod
    def of(cls, wave: Floats, pitch: float) -> Self:
        frame = OVERSAMPLING * LEVEL_FRAME
        level = frame_levels(wave, frame)
        level_db = 20 * np.log10(level / level.max())
        sustained = bool(level_db[-8:].mean() > SUSTAINED_DB)
        start, end = int(len(wave) * (0.35 if sustained else 0.75)), len(wave) - frame - 4
        first, last = (at + int(wave[at : at + frame].argmax()) for at in (start, end))
        audible_s = (np.flatnonzero(level_db > AUDIBLE_DB)[-1] + 1) * LEVEL_FRAME / RATE_HZ
        if level_db[-1] > AUDIBLE_DB:
            audible_s += np.inf if sustained else 1
        loop = (min(first, last - frame), last)
        return cls((wave / level.max()).astype(np.float32), pitch, loop, sustained, audible_s)


Instrument = list[list[Sample]]  # Its layers, from soft to loud.


@dataclass(frozen=True)
class Speech:
    """Speech as a vocoder needs it, 100 frames a second.

    `envelope_db` is (frames, frequencies up to RATE_HZ / 2) and `voicing` (frames,) runs from 0
    to 1. Each row of `syllables` has four frames: its start, its vowel's start and end, its end.
    """

    envelope_db: Floats
    voicing: Floats
    syllables: Ints


@dataclass(frozen=True)
class Bank:
    instruments: dict[Family, list[Instrument]]
    rooms: list[Floats]
    noises: list[Floats]
    speech: Speech
    pieces: list[Notes]


def frame_levels(samples: Floats, frame: int = LEVEL_FRAME) -> Floats:
    """The root mean square of each whole frame."""
    frames = samples[: len(samples) // frame * frame].reshape(-1, frame)
    return np.asarray(np.sqrt(np.square(frames).mean(axis=1)) + 1e-9)


def load_bank(folder: Path) -> Bank:
    rows = defaultdict(list)
    with (folder / "index.csv").open(encoding="utf-8") as file:
        for row in csv.DictReader(file):
            rows[row["name"]].append(row)
    names = {family: [n for n in rows if rows[n][0]["family"] == family] for family in Family}

    def sounds(name: str) -> list[Floats]:
        joined = soundfile.read(folder / f"{name}.ogg", dtype="float32")[0]
        return [joined[int(row["start"]) : int(row["end"])] for row in rows[name]]

    def instrument(name: str) -> Instrument:
        layers = defaultdict(list)
        for row, sound in zip(rows[name], sounds(name), strict=True):
            wave = soxr.resample(sound, 1, OVERSAMPLING)
            layers[int(row["layer"])].append(Sample.of(wave, float(row["pitch"])))
        return [layers[layer] for layer in sorted(layers)]

    rooms, noises = (sounds(*names.pop(family)) for family in (Family.ROOM, Family.NOISE))
    with ThreadPoolExecutor() as threads:
        every = [name for family in names for name in names[family]]
        loaded = dict(zip(every, threads.map(instrument, every), strict=True))
    instruments = {
        family: [
            loaded[name]
            for name in names[family]
            for _ in range(RECORDED_WEIGHT + len(loaded[name]) if "recorded" in name else 1)
        ]
        for family in names
    }
    with np.load(folder / "tables.npz") as tables:
        speech = Speech(
            tables["envelope_db"].astype(np.float32), tables["voicing"], tables["syllables"]
        )
        scores = np.split(tables["notes"], tables["piece_ends"][:-1], axis=1)
    return Bank(instruments, rooms, noises, speech, [Notes.of(*score) for score in scores])
