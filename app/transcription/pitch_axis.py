"""The frequency axis of every engine: three bins a semitone, centred on the recording's tuning."""

from functools import lru_cache

import numpy as np
import scipy.sparse

from app.arrays import Floats
from app.media.spectra import tiles

LOWEST_PITCH = 21
KEYS = 88
BINS_PER_SEMITONE = 3
BINS = 99 * BINS_PER_SEMITONE  # Up to 8 kHz.
BIN_PITCHES = LOWEST_PITCH + (np.arange(BINS) - 1) / BINS_PER_SEMITONE
TUNING_BAND_HZ = (150, 2000)  # Lower peaks are too coarse, and higher ones are stretched partials.
TOP_HZ = 8000
TUNING_FRAME_STEP = 4
PEAK_SHARE = 0.1  # Of a frame's highest peak. Lower ones are mostly noise.
LEAKAGE_SHARE = 0.01  # Of the whole spectrum's peak. Lower ones may be side lobes of a bass note.
MOVING_DOUBT = 0.5  # The weight of a peak that moves, beside one that stays.
TRUSTED_AGREEMENT = 0.25  # A mean resultant length from which the tuning is taken in full.


def hertz(pitch: Floats | float) -> Floats:
    """The frequency of a MIDI pitch in equal temperament."""
    return np.asarray(440.0 * np.exp2((np.asarray(pitch) - 69) / 12))


def on_pitch_axis(spectra: Floats, *, step_hz: float, cents: int = 0) -> Floats:
    """Map spectra of shape (frames, frequencies) to (frames, BINS)."""
    filters = pitch_filters(step_hz, cents)
    mapped = np.empty((len(spectra), BINS), spectra.dtype)
    for tile in tiles(len(spectra)):
        mapped[tile] = (filters @ spectra[tile, : filters.shape[1]].T).T
    return mapped


@lru_cache(maxsize=256)
def pitch_filters(step_hz: float, cents: int) -> scipy.sparse.csr_array:
    """Triangular filters (BINS, frequencies) for spectra with a frequency every `step_hz`."""
    centre_hz = hertz(BIN_PITCHES + cents / 100)
    width_hz = np.maximum(centre_hz * (2 ** (1 / 12 / BINS_PER_SEMITONE) - 1), step_hz)
    distance_hz = np.abs(np.arange(0, TOP_HZ, step_hz) - centre_hz[:, None])
    weights = np.maximum(1 - distance_hz / width_hz[:, None], 0)
    weights /= np.sqrt(np.maximum(weights.sum(axis=1, keepdims=True), 1))
    return scipy.sparse.csr_array(weights.astype(np.float32))


class Tuning:
    """The circular mean of the spectral peaks' distances from equal temperament, so far.

    After Dressler and Streich, "Tuning frequency estimation using circular statistics", ISMIR 2007.
    """

    def __init__(self, *, steady: bool = False) -> None:
        """With `steady`, peaks that move only add doubt.

        A wide vibrato dwells at its two extremes, and would pass for a quarter tone of mistuning.
        """
        self._steady = steady
        self._resultant, self._weight = 0j, 1e-12

    def update(self, spectra: Floats, step_hz: float) -> int:
        """Take in spectra (frames, frequencies). Returns the tuning in cents, in steps of 2."""
        low, high = (round(edge_hz / step_hz) for edge_hz in TUNING_BAND_HZ)
        band = spectra[::TUNING_FRAME_STEP, low - 1 : high + 1] + 1e-12
        left, centre, right = band[:, :-2], band[:, 1:-1], band[:, 2:]
        floor = PEAK_SHARE * band.max(axis=1, keepdims=True)
        peak = (centre > left) & (centre > right) & (centre > floor)
        before, top, after = (np.log(side[peak].astype(float)) for side in (left, centre, right))
        position = low + peak.nonzero()[1] + (before - after) / (2 * (before - 2 * top + after))
        turns = 12 * np.log2(position * step_hz / 440)
        weight = np.sqrt(centre[peak])
        if self._steady:
            loudest = spectra[::TUNING_FRAME_STEP].max(axis=1, keepdims=True)
            stays = (np.roll(peak, 1, axis=0) & (centre > LEAKAGE_SHARE * loudest))[peak]
            self._weight += MOVING_DOUBT * weight[~stays].sum()
            turns, weight = turns[stays], weight[stays]
        self._resultant += (weight * np.exp(2j * np.pi * turns)).sum()
        self._weight += weight.sum()
        # Noise and free intonation spread round the circle, and their mean means nothing.
        trust = min(abs(self._resultant) / self._weight / TRUSTED_AGREEMENT, 1.0)
        return 2 * round(trust * float(np.angle(self._resultant)) / (2 * np.pi) * 50)
