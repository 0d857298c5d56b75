"""The frequency axis of every engine: three bins a semitone, centred on the recording's tuning."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import scipy.sparse

from app.arrays import Floats
from app.media.spectra import by_frame

LOWEST_PITCH = 21
KEYS = 88
BINS_PER_SEMITONE = 3
BINS = 99 * BINS_PER_SEMITONE  # Up to 8 kHz.
BIN_PITCHES = LOWEST_PITCH + (np.arange(BINS) - 1) / BINS_PER_SEMITONE
TOP_HZ = 8000


def hertz(pitch: Floats | float) -> Floats:
    """The frequency of a MIDI pitch in equal temperament."""
    return np.asarray(440.0 * np.exp2((np.asarray(pitch) - 69) / 12))


def on_pitch_axis(tiles: Sequence[Floats], *, step_hz: float, cents: int = 0) -> Floats:
    """Map the spectra of `magnitude_tiles` to shape (frames, BINS)."""
    filters = pitch_filters(step_hz, cents)
    return by_frame([filters @ tile[: filters.shape[1]] for tile in tiles])


@lru_cache(maxsize=256)
def pitch_filters(step_hz: float, cents: int) -> scipy.sparse.csr_array:
    """Triangular filters (BINS, frequencies) for spectra with a frequency every `step_hz`."""
    centre_hz = hertz(BIN_PITCHES + cents / 100)
    width_hz = np.maximum(centre_hz * (2 ** (1 / 12 / BINS_PER_SEMITONE) - 1), step_hz)
    frequency_hz = np.arange(0, TOP_HZ, step_hz)
    first = np.searchsorted(frequency_hz, centre_hz - width_hz)
    columns = first[:, None] + np.arange(int(2 * width_hz.max() / step_hz) + 2)
    distance_hz = np.abs(columns * step_hz - centre_hz[:, None])
    weights = np.maximum(1 - distance_hz / width_hz[:, None], 0) * (columns < len(frequency_hz))
    weights /= np.sqrt(np.maximum(weights.sum(axis=1, keepdims=True), 1))
    used = weights > 0
    entries = weights[used].astype(np.float32), (used.nonzero()[0], columns[used])
    return scipy.sparse.csr_array(entries, shape=(BINS, len(frequency_hz)))
