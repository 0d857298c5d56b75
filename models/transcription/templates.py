"""Build the NMF templates: each key's mean spectrum over the bank's pianos, and some noise."""

from pathlib import Path

import numpy as np
import soxr
from safetensors.numpy import save_file

from app.media.notes import Notes
from app.transcription import nmf
from app.transcription.pitch_axis import BINS, KEYS, LOWEST_PITCH
from models.sounds import RATE_HZ
from models.transcription.bank import Bank, Family
from models.transcription.mixes import perform

NOISE_BANDS = 10
ATTACK_FRAMES = slice(3, 8)
STROKES = 25  # Of each key, each on a piano drawn at random.


def write_templates(bank: Bank, out: Path) -> None:
    rng, templates = np.random.default_rng(0), np.zeros((KEYS, BINS))
    for key in range(KEYS):
        for velocity in rng.integers(40, 101, STROKES):
            note = Notes.of([0.1], 0.5, LOWEST_PITCH + key, velocity)
            samples = perform(bank, Family.PIANO, note, RATE_HZ // 2, rng).samples
            levels = nmf.spectrogram(soxr.resample(samples, RATE_HZ, nmf.RATE_HZ))
            spectrum = levels[ATTACK_FRAMES].mean(axis=0) ** nmf.COMPRESSION
            templates[key] += spectrum / spectrum.sum()
    centres = np.linspace(0, BINS, NOISE_BANDS)[:, None]
    noise = np.exp(-(((np.arange(BINS) - centres) * NOISE_BANDS / BINS) ** 2))
    templates = np.vstack([templates, noise])
    save_file({"templates": (templates / templates.sum(axis=1)[:, None]).astype(np.float32)}, out)
