"""The frequency axis of both engines: three bins a semitone, centred on the recording's tuning."""

from functools import lru_cache

import numpy as np
import scipy.sparse

from app.arrays import Floats

LOWEST_PITCH = 21
KEYS = 88
BINS_PER_SEMITONE = 3
BINS = 99 * BINS_PER_SEMITONE  # Up to 8 kHz.
TUNING_BAND_HZ = (150, 2000)  # Lower peaks are too coarse, and higher ones are stretched partials.


def hertz(pitch: Floats | float) -> Floats:
    return np.asarray(440.0 * np.exp2((np.asarray(pitch) - 69) / 12))


def on_pitch_axis(spectra: Floats, *, step_hz: float, cents: int = 0) -> Floats:
    """Map spectra of shape (frames, frequencies) to (frames, BINS)."""
    filters = _filters(step_hz, cents)
    return np.ascontiguousarray((filters @ spectra[:, : filters.shape[1]].T).T)


@lru_cache(maxsize=256)
def _filters(step_hz: float, cents: int) -> scipy.sparse.csr_array:
    centre_hz = hertz(LOWEST_PITCH + (np.arange(BINS) - 1) / BINS_PER_SEMITONE + cents / 100)
    width_hz = np.maximum(centre_hz * (2 ** (1 / 12 / BINS_PER_SEMITONE) - 1), step_hz)
    distance_hz = np.abs(np.arange(0, 8000, step_hz) - centre_hz[:, None])
    weights = np.maximum(1 - distance_hz / width_hz[:, None], 0)
    weights /= np.sqrt(np.maximum(weights.sum(axis=1, keepdims=True), 1))
    return scipy.sparse.csr_array(weights.astype(np.float32))


class Tuning:
    """The circular mean of the spectral peaks' distances from equal temperament, so far."""

    def __init__(self) -> None:
        self._resultant, self._weight = 0j, 1e-12

    def update(self, spectra: Floats, step_hz: float) -> int:
        """Take in more spectra and return the tuning in cents, in steps of 2."""
        low, high = (round(edge_hz / step_hz) for edge_hz in TUNING_BAND_HZ)
        band = spectra[::4, low - 1 : high + 1] + 1e-12
        left, centre, right = band[:, :-2], band[:, 1:-1], band[:, 2:]
        peak = (centre > left) & (centre > right) & (centre > 0.1 * band.max(axis=1)[:, None])
        before, top, after = (np.log(side[peak].astype(float)) for side in (left, centre, right))
        position = low + peak.nonzero()[1] + (before - after) / (2 * (before - 2 * top + after))
        turns = 12 * np.log2(position * step_hz / 440)
        weight = np.sqrt(centre[peak])
        self._resultant += (weight * np.exp(2j * np.pi * turns)).sum()
        self._weight += weight.sum()
        # Noise and free intonation spread round the circle, and their mean means nothing.
        trust = min(abs(self._resultant) / self._weight / 0.25, 1.0)
        return 2 * round(trust * float(np.angle(self._resultant)) / (2 * np.pi) * 50)
