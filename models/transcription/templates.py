"""Build the NMF templates: each key's mean spectrum over the sampled pianos, and some noise."""

from pathlib import Path

import numpy as np
import soxr
import typer
from safetensors.numpy import save_file

from app.media.notes import Notes
from app.transcription import nmf
from app.transcription.pitch_axis import BINS, KEYS, LOWEST_PITCH
from models.sounds import RATE_HZ
from models.transcription.sampler import load_pianos, play_piano

NOISE_BANDS = 10
ATTACK_FRAMES = slice(3, 8)


def build(instruments: Path, out: Path) -> None:
    rng, templates = np.random.default_rng(0), np.zeros((KEYS, BINS))
    for piano in load_pianos(instruments):
        for key in range(KEYS):
            for velocity in (40, 55, 70, 85, 100):
                note = Notes.of([0.1], 0.5, LOWEST_PITCH + key, velocity)
                samples = play_piano(piano, note, RATE_HZ // 2, 0, rng)
                levels = nmf.spectrogram(soxr.resample(samples, RATE_HZ, nmf.RATE_HZ))
                spectrum = levels[ATTACK_FRAMES].mean(axis=0) ** nmf.COMPRESSION
                templates[key] += spectrum / spectrum.sum()
    centres = np.linspace(0, BINS, NOISE_BANDS)[:, None]
    noise = np.exp(-(((np.arange(BINS) - centres) * NOISE_BANDS / BINS) ** 2))
    templates = np.vstack([templates, noise])
    save_file({"templates": (templates / templates.sum(axis=1)[:, None]).astype(np.float32)}, out)


if __name__ == "__main__":
    typer.run(build)
