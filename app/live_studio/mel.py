"""Mel spectrograms in dB, and the listening networks' input made of them."""

from functools import cache

import numpy as np
from scipy.sparse import csr_array

from app.arrays import Floats
from app.media.spectra import magnitudes

RATE_HZ = 16_000
HOP = 160
BANDS = 64
TOP_HZ = 7600  # Codecs cut into the 400 Hz above.
WINDOW = np.hanning(400)
DFT = 512
DETECTOR_RANGE_DB, DESCRIBER_RANGE_DB = 72, 66
DESCRIBER_HOP = 256  # It takes the frames that are nearest to every so many samples.
SIDE_FLOOR_DB = -30  # Against the mid. A weaker side is mostly a codec's noise.


@cache
def mel_filters(rate_hz: int, size: int, bands: int, top_hz: float) -> Floats:
    """Triangles on the HTK mel scale from 0 Hz, of shape (size // 2 + 1, bands)."""
    edges_hz = 700 * np.expm1(np.linspace(0, np.log1p(top_hz / 700), bands + 2))
    frequency_hz = np.fft.rfftfreq(size, 1 / rate_hz)
    triangles = [np.interp(frequency_hz, edges_hz[i : i + 3], (0, 1, 0)) for i in range(bands)]
    return np.stack(triangles, axis=1).astype(np.float32)


@cache
def _sparse_filters() -> csr_array:
    """Of shape (BANDS, bins). A bin lies in at most two bands."""
    return csr_array(mel_filters(RATE_HZ, DFT, BANDS, TOP_HZ).T)


def mel_power(channels: Floats) -> Floats:
    """Power of shape (channels, BANDS, frames) for the mid and any side at RATE_HZ."""
    spectra = (magnitudes(one, WINDOW, hop=HOP, size=DFT) for one in channels)
    power = np.stack([_sparse_filters() @ np.square(one.T, order="C") for one in spectra])
    power += np.float32(1e-16)
    return np.asarray(np.maximum(power, power[0] * 10 ** (SIDE_FLOOR_DB / 10)))


def decibels(power: Floats) -> Floats:
    return np.asarray(10 * np.log10(power))


def loud_db(levels_db: Floats) -> float:
    """How loud the loud frames of (BANDS, frames) are, which one click does not change."""
    return float(np.quantile(levels_db.max(axis=0), 0.95))


def network_input(levels_db: Floats, reference_db: float, range_db: float) -> Floats:
    """Levels from `range_db` below the reference upwards, scaled to about ±2."""
    return np.asarray(np.maximum(levels_db - np.float32(reference_db), -range_db) / 18 + 2)
