"""Which beats start bars: for each length of bar, the best chain of downbeats, by Viterbi.

The network judges each downbeat from its surroundings, and weak accents can hide a triple metre
from it. So three beats to a bar also gain by how much better the music repeats in threes.
"""

import numpy as np
from scipy.special import expit, log_softmax

from app.arrays import Bools, Floats
from app.transcription import beat_outputs as outputs
from app.transcription.beat_decoding import nearest
from app.transcription.beat_features import Moments

# In log odds. Chosen on the development clips that the model card names.
ODD_BAR, DOWNBEAT_BIAS = 6.0, 0.2
BAR_LENGTH_WEIGHT = 0.05  # Per beat, of the network's own log probability of the length.
REPETITION_WEIGHT = 3.0  # Per beat, of a difference in autocorrelation.
TRIPLE_LAGS, DUPLE_LAGS = (3, 6), (4, 8)
EARLY_BEATS = 0.12  # A moment this little before a beat belongs to it.
SILENT_DOWNBEAT = 0.12  # The chance that a beat at which nothing starts is a downbeat.
THIRDS_WEIGHT = 3.0
STRUCK_S = 0.07


def find_bars(beats_s: Floats, moments: Moments, logits: Floats) -> tuple[Bools, int]:
    """Which beats are downbeats, and the beats in most bars. Any other bar costs ODD_BAR."""
    time_s = moments.time_s
    moment = nearest(time_s, beats_s)
    beat, downbeat = expit(logits[moment][:, [outputs.BEAT, outputs.DOWNBEAT]]).T
    chance = (downbeat / np.maximum(beat, 0.5)).clip(0.01, 0.99)
    chance = np.where(np.abs(time_s[moment] - beats_s) < STRUCK_S, chance, SILENT_DOWNBEAT)
    evidence = (np.log(chance / (1 - chance)) + DOWNBEAT_BIAS).tolist()
    prior = log_softmax(logits[:, outputs.BAR_LENGTH], axis=1).mean(axis=0) * len(beats_s)
    found = {length: _bars_of(evidence, length) for length in outputs.BAR_LENGTHS}
    scores = [score for score, _ in found.values()] + BAR_LENGTH_WEIGHT * prior
    repetition = REPETITION_WEIGHT * len(beats_s) * _triple_repetition(beats_s, moments)
    scores[outputs.BAR_LENGTHS.index(3)] += repetition
    length = outputs.BAR_LENGTHS[int(scores.argmax())]
    return np.isin(np.arange(len(beats_s)), found[length][1]), length


def is_compound(beats_s: Floats, time_s: Floats, logits: Floats) -> bool:
    """By the network's belief, and by whether the onsets divide these beats in three or in two."""
    phase = 2 * np.pi * np.interp(time_s, beats_s, np.arange(len(beats_s)))
    thirds, halves = (
        np.cos(np.outer(parts, phase)).mean(axis=1).max() for parts in ((3, 6), (2, 4))
    )
    return bool(logits[:, outputs.COMPOUND].mean() + THIRDS_WEIGHT * (thirds - halves) > 0)


def _triple_repetition(beats_s: Floats, moments: Moments) -> float:
    """The autocorrelation of the features' changes from beat to beat, at triple less duple lags."""
    if len(beats_s) <= 2 * DUPLE_LAGS[-1]:
        return 0.0
    first = np.searchsorted(moments.time_s, beats_s - EARLY_BEATS * np.gradient(beats_s))
    centred = moments.features - moments.features.mean(axis=0)
    sums = np.diff(np.pad(centred, ((1, 0), (0, 0))).cumsum(axis=0)[first], axis=0)
    changes = np.diff(sums / (sums.std(axis=0) + 1e-3), axis=0)
    triple, duple = (
        np.mean([(changes[lag:] * changes[:-lag]).mean() for lag in lags])
        for lags in (TRIPLE_LAGS, DUPLE_LAGS)
    )
    return float((triple - duple) / ((changes**2).mean() + 1e-9))


def _bars_of(evidence: list[float], length: int) -> tuple[float, list[int]]:
    best: list[float] = []
    before: list[int] = []
    for beat, own in enumerate(evidence):
        score, previous = (0.0, -1) if beat < length else (best[beat - length], beat - length)
        for other in range(max(beat - length - 1, 0), beat - 1):
            if best[other] - ODD_BAR > score:
                score, previous = best[other] - ODD_BAR, other
        best.append(score + own)
        before.append(previous)
    beat = max(range(max(len(best) - length, 0), len(best)), key=best.__getitem__)
    total, downbeats = best[beat], []
    while beat >= 0:
        downbeats.append(beat)
        beat = before[beat]
    return total, downbeats
