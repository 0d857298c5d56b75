"""The beat's period in music that keeps time, from the autocorrelation of its accents.

The network knows which level of the metre is likely the beat, but not its exact period. The
autocorrelation gives exact periods, but has peaks at every level. So each block takes the period p
that maximises

    PERIODICITY_WEIGHT * periodicity(p) + log P(p) - PREFERENCE * log2(p / USUAL_S)^2

less the cost of changing it, where P is the network's distribution of the period near it.
"""

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from scipy.ndimage import uniform_filter1d

from app.arrays import Floats

STEP_S = 0.01
BLOCK_STEPS, WINDOW_BLOCKS = 512, 4
BLOCK_S = BLOCK_STEPS * STEP_S
PERIODS_S = np.geomspace(0.26, 1.5, 300)
PERIODICITY_WEIGHT = 15.0
USUAL_S, PREFERENCE = 0.52, 4.0  # Listeners tap near 115 a minute if the music lets them.
DRIFT_COST, CHANGE_COST = 40.0, 12.0  # Per neper, and at most.
_COSTS = np.minimum(
    DRIFT_COST * np.abs(np.log(PERIODS_S[:, None] / PERIODS_S)), CHANGE_COST
).astype(np.float32)


def periodicity(time_s: Floats, accent: Floats) -> Floats:
    """Shape (blocks, PERIODS_S), up to 1: the autocorrelation at a beat's multiples and parts."""
    size = WINDOW_BLOCKS * BLOCK_STEPS
    steps = int(time_s[-1] / BLOCK_S) * BLOCK_STEPS + size
    step = np.rint(time_s / STEP_S).astype(np.int64) + (size - BLOCK_STEPS) // 2
    pulses = np.convolve(np.bincount(step, accent, steps), np.hanning(9), "same").astype(np.float32)
    windows = sliding_window_view(pulses - uniform_filter1d(pulses, 101), size)[::BLOCK_STEPS]
    lagged = scipy.fft.irfft(np.abs(scipy.fft.rfft(windows, 2 * size)) ** 2)[:, :size]
    lagged = uniform_filter1d(lagged / (lagged[:, :1] + 1e-9), 3, axis=0)
    lagged /= np.linspace(1, 0.2, size)  # Fewer products fit into the window at a long lag.

    def at(*multiples: float) -> Floats:
        lags = np.rint(np.outer(multiples, PERIODS_S / STEP_S)).astype(np.int64)
        return np.asarray(lagged[:, lags].sum(axis=1))

    bars, parts = np.maximum(at(2, 4, 8), at(3, 3, 6)), np.maximum(at(1 / 2), at(1 / 3))
    return np.asarray((3 * at(1) + bars + parts) / 7)


def steady_periods(periodicities: Floats, chances: Floats) -> Floats:
    """Each block's period in seconds, by Viterbi. `chances` has the same shape."""
    prior = np.log(chances + 1e-3) - PREFERENCE * np.log2(PERIODS_S / USUAL_S) ** 2
    best = (PERIODICITY_WEIGHT * periodicities + prior).astype(np.float32)
    for block in range(1, len(best)):
        best[block] += (best[block - 1] - _COSTS).max(axis=1)
    path = [best[-1].argmax()]
    for scores in best[-2::-1]:
        path.append((scores - _COSTS[path[-1]]).argmax())
    return PERIODS_S[path[::-1]]
