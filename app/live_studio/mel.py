"""Mel spectrograms."""

from functools import cache

import numpy as np

from app.arrays import Floats
from app.media.spectra import magnitudes

RATE_HZ = 16_000
HOP = 160
BANDS = 64
RANGE_DB = 72
WINDOW, DFT = np.hanning(400), 512


@cache
def mel_filters(rate_hz: int, size: int, bands: int, top_hz: float) -> Floats:
    """Triangles on the HTK mel scale from 0 Hz, of shape (size // 2 + 1, bands)."""
    edges_hz = 700 * np.expm1(np.linspace(0, np.log1p(top_hz / 700), bands + 2))
    frequency_hz = np.fft.rfftfreq(size, 1 / rate_hz)
    triangles = [np.interp(frequency_hz, edges_hz[i : i + 3], (0, 1, 0)) for i in range(bands)]
    return np.stack(triangles, axis=1).astype(np.float32)


def band_levels_db(spectra: Floats, filters: Floats) -> Floats:
    return np.asarray(10 * np.log10(np.square(spectra) @ filters + np.float32(1e-16)))


def mel_db(samples: Floats) -> Floats:
    """Levels of shape (BANDS, frames) for samples at RATE_HZ. Codecs cut into the top 400 Hz."""
    spectra = magnitudes(samples, WINDOW, hop=HOP, size=DFT)
    return band_levels_db(spectra, mel_filters(RATE_HZ, DFT, BANDS, 7600)).T


def loud_db(levels_db: Floats) -> float:
    """How loud the loud frames are, which one click does not change."""
    return float(np.quantile(levels_db.max(axis=0), 0.95))


def network_input(levels_db: Floats, reference_db: float) -> Floats:
    return np.asarray(np.maximum(levels_db - np.float32(reference_db), -RANGE_DB) / 18 + 2)
