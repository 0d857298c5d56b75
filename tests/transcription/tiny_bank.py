"""A bank of a few synthetic sounds, on which the recipes run without any download."""

import numpy as np

from app.media.notes import Notes
from models.transcription.bank import Family
from models.transcription.pack import Sound, write_bank
from tests.sounds import RATE_HZ, render, tune


def tiny_bank(folder):
    """Write it to the folder, and return that."""
    rng = np.random.default_rng(0)
    tones = [Sound(render(Notes.of([0], 0.8, pitch))[:RATE_HZ], pitch) for pitch in (40, 60, 80)]
    bursts = rng.normal(size=(3, RATE_HZ)) * np.exp(-np.arange(RATE_HZ) / 2000)
    noises = [Sound(burst, key) for burst, key in zip(bursts, (36, 38, 42), strict=True)]
    unpitched = (Family.DRUMS, Family.ROOM, Family.NOISE)
    entries = [
        (family.value, family, noises if family in unpitched else tones) for family in Family
    ]
    time_s = np.arange(40 * RATE_HZ) / RATE_HZ
    vowel = sum(np.sin(2 * np.pi * 150 * k * time_s) / k for k in range(1, 16))
    write_bank(entries, vowel * np.sin(np.pi * 4.5 * time_s) ** 2, [tune()], folder)
    return folder
