"""What the network hears: a long window for pitch and a short one for timing."""

import numpy as np

from app.arrays import Floats
from app.media.spectra import decibels, magnitude_tiles
from app.transcription.pitch_axis import on_pitch_axis
from app.transcription.tuning import Tuning

RATE_HZ = 16_000
HOP = 320
FRAME_S = HOP / RATE_HZ
LONG, LONG_DFT = np.hanning(2048), 4096
SHORT, SHORT_DFT = np.hanning(640), 1024
RESOLUTIONS = ((LONG, LONG_DFT), (SHORT, SHORT_DFT))
RANGE_DB = 80


def spectrogram_db(samples: Floats, tuning: Tuning | None = None) -> Floats:
    """Levels of shape (2, frames, BINS)."""
    long = magnitude_tiles(samples, LONG, hop=HOP, size=LONG_DFT)
    short = magnitude_tiles(samples, SHORT, hop=HOP, size=SHORT_DFT)
    cents = tuning.update(long, RATE_HZ / LONG_DFT) if tuning else 0
    both = [
        on_pitch_axis(long, step_hz=RATE_HZ / LONG_DFT, cents=cents),
        on_pitch_axis(short, step_hz=RATE_HZ / SHORT_DFT, cents=cents),
    ]
    return decibels(np.stack(both))


def network_input(levels_db: Floats, reference_db: float) -> Floats:
    """Scale the RANGE_DB below the reference to run from 0 to 2."""
    return np.asarray(
        np.maximum(levels_db - np.float32(reference_db - RANGE_DB), 0) * np.float32(2 / RANGE_DB)
    )
