"""Attacks: peaks of spectral flux. They carry the beat of drums, which give no notes."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from app.arrays import Floats
from app.media.spectra import Chunk
from app.transcription.pitch_axis import BIN_PITCHES
from app.transcription.spectrogram import FRAME_S

# As MIDI pitches: a bass drum is below 130 Hz, a snare's body and rattle from 200 Hz to 2 kHz, and
# cymbals above 3 kHz.
BANDS = ((28, 48), (55, 95), (102, 120))
_POOLING = np.array(
    [(low <= BIN_PITCHES) & (high > BIN_PITCHES) for low, high in BANDS], np.float32
)
APART_FRAMES = 2
AVERAGE_FRAMES = 25
PROMINENCE = 1.35  # Of a peak over the average flux around it. Steady noise stays below this.
SILENT_DB = -90


@dataclass(frozen=True, eq=False)
class Attacks:
    """Times (attacks,), and the rise of the square root of the amplitude (attacks, BANDS)."""

    time_s: Floats
    rise: Floats

    @classmethod
    def joined(cls, parts: "list[Attacks]") -> Self:
        return cls(
            np.concatenate([np.empty(0), *(part.time_s for part in parts)]),
            np.vstack([np.empty((0, len(BANDS)), np.float32), *(part.rise for part in parts)]),
        )


NO_ATTACKS = Attacks.joined([])


def attacks_in(chunk: Chunk, levels_db: Floats) -> Attacks:
    """From the short window's levels (frames, BINS)."""
    root = np.exp(np.maximum(levels_db, SILENT_DB) * np.float32(np.log(10) / 40))
    rise = np.zeros((len(root), len(BANDS)), np.float32)
    rise[1:-1] = np.maximum(root[2:] - root[:-2], 0) @ (_POOLING.T / _POOLING.sum(axis=1))
    flux = rise @ (1 / (rise.mean(axis=0) + 0.3 * rise.mean() + 1e-9))
    average = uniform_filter1d(flux, AVERAGE_FRAMES)
    is_peak = flux == maximum_filter1d(flux, 2 * APART_FRAMES + 1)
    is_peak &= flux > PROMINENCE * average + 0.3 * flux.mean()
    frame = np.flatnonzero(is_peak[chunk.core]) + chunk.core.start
    before, top, after = (flux[frame + step] for step in (-1, 0, 1))
    between = (after - before) / (before + top + after)
    return Attacks(((chunk.first_frame + frame + between) * FRAME_S).clip(0), rise[frame])
