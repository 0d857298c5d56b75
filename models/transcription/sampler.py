"""Pianos played from recorded notes, each time as a slightly different instrument."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np
import scipy.signal
import soxr

from app.arrays import Floats
from app.media.notes import Notes
from models.sounds import RATE_HZ, add_at, load, log_uniform, wander

OVERSAMPLING = 6  # Enough that reading the nearest sample needs no interpolation.
NOTE_NAMES = {"C": 0, "D": 2, "E": 4, "F": 5, "G": 7, "A": 9, "B": 11}
Layer = dict[int, Floats]


def load_pianos(folder: Path) -> list[list[Layer]]:
    """Each piano as its layers from soft to loud."""
    headroom = [
        [
            {
                int(path.stem.split()[-1]): _note(path)
                for path in folder.glob(f"headroom/Samples/*LEVEL{level} {microphone} *.flac")
            }
            for level in range(1, 6)
        ]
        for microphone in ("CLOSE", "DECCA")
    ]
    splendid: dict[str, Layer] = defaultdict(dict)
    for path in folder.glob("splendid/Samples/*.flac"):
        layer, name = path.stem.split()
        splendid[layer.upper()][_pitch(name) + 12] = _note(path)
    salamander = {_pitch(path.stem): _note(path) for path in folder.glob("tone/salamander/*.ogg")}
    steinway = [splendid[layer] for layer in ("PP", "MP", "MF", "FF")]
    return [*headroom, steinway, steinway, [salamander]]


def _pitch(name: str) -> int:
    match = re.fullmatch(r"([A-G])([#s]?)(-?\d)", name)
    assert match, name
    return NOTE_NAMES[match[1]] + bool(match[2]) + 12 * (int(match[3]) + 1)


def _note(path: Path) -> Floats:
    samples = load(path)
    start = max(int(np.argmax(np.abs(samples) > 0.1 * np.abs(samples).max())) - 32, 0)
    samples = samples[start : start + 7 * RATE_HZ]
    samples = samples / samples[: RATE_HZ // 5].std()
    return np.asarray(soxr.resample(samples, 1, OVERSAMPLING), np.float32)


def play_piano(
    piano: list[Layer], notes: Notes, length: int, cents: float, rng: np.random.Generator
) -> Floats:
    mix = np.zeros(length, np.float32)
    borrowed = rng.normal(0, 3)  # Playing a neighbour's recording changes the timbre.
    stretch, release_s = rng.uniform(-0.1, 0.25), log_uniform(0.02, 0.12, rng)
    key_db = 2 * wander(128, 60, rng) + rng.uniform(-0.25, 0.05) * (np.arange(128) - 60)
    key_cents, key_dull = rng.normal(0, 3, 128), rng.uniform(0, 0.5, 128)
    damping, range_db = rng.uniform(-0.3, 0.9), rng.uniform(25, 42)
    for onset_s, offset_s, pitch, velocity, _ in notes.rows():
        layer = piano[int(np.clip((velocity - 15) / 95 * len(piano), 0, len(piano) - 1))]
        key = min(layer, key=lambda key: abs(key - pitch - borrowed))
        shift = pitch - key + (cents + key_cents[pitch] + stretch * (pitch - 60)) / 100
        step = OVERSAMPLING * 2 ** (shift / 12)
        ring_s = release_s * (5 if pitch > 89 else 1 + max(60 - pitch, 0) / 30)
        count = min(int((offset_s - onset_s + 6 * ring_s) * RATE_HZ), int(len(layer[key]) / step))
        sound = layer[key][(np.arange(count) * step).astype(np.intp)]
        pole = np.float32(key_dull[pitch] + 0.45 * max(1 - velocity / 70, 0))
        sound = scipy.signal.lfilter(np.array([1 - pole]), np.array([1, -pole], np.float32), sound)
        time_s = np.arange(count, dtype=np.float32) / RATE_HZ
        fall = damping * time_s + np.maximum(time_s - (offset_s - onset_s), 0) / ring_s
        level = 10 ** (float(key_db[pitch] + range_db * np.log10(velocity / 127)) / 20)
        add_at(mix, level * sound * np.exp(-fall), round(onset_s * RATE_HZ))
    return mix
