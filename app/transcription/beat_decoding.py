"""From the beat network's outputs to beats, by a Viterbi search over times and periods.

The beats t_1 < ... < t_n, with periods p_k = t_k - t_(k-1), maximise

    sum_k  evidence(t_k) + prior(t_k, p_k) - min(stiffness * |log(p_k / p_(k-1))|, JUMP)

With rubato, the evidence is the network's log odds of a beat, and the prior is its log probability
of the period. In music that keeps time the accents count too, and the prior holds each period near
that of `steady_tempo`, as in Ellis, "Beat tracking by dynamic programming" (2007). The weights were
chosen on the development clips that the model card names.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import expit, softmax

from app.arrays import Floats, Ints
from app.transcription import beat_outputs as outputs
from app.transcription import steady_tempo
from app.transcription.beat_features import Moments

FRAME_S = 0.02
PERIOD_FRAMES = np.unique(np.rint(np.geomspace(10, 160, 120))).astype(np.int64)
NEGLIGIBLE = 0.004  # Periods with a lower mean probability are not searched.
PERIOD_WEIGHT = 0.2  # Per second of a beat with rubato.
TIGHTNESS = 800.0  # Per squared neper that a steady beat is too long or too short.
JUMP = 6.0
OFF_CENTRE = (1.0, 0.15, 0, 0.15, 1.0)  # The cost of a beat some frames from its moment.
# Music keeps time if its periodicity, plus this share of the network's belief, passes the second.
BELIEF_WEIGHT, STEADY_FROM = 0.22, 0.43
POOLED_BLOCKS = 5
SMOOTHED_BEATS = 9


@dataclass(frozen=True)
class Timing:
    """The evidence at a moment is `odds_weight` * log odds + `accent_weight` * accent + `bias`.

    It is `silent` where nothing starts. Beats within `even_s` of an even pulse, as a root mean
    square, are moved onto it.
    """

    odds_weight: float
    accent_weight: float
    bias: float
    silent: float
    stiffness: float
    even_s: float


RUBATO = Timing(odds_weight=1, accent_weight=0, bias=0.3, silent=-3.5, stiffness=4, even_s=0.014)
STEADY = Timing(odds_weight=0.3, accent_weight=1, bias=1, silent=-0.5, stiffness=0, even_s=0.025)


def find_beats(moments: Moments, logits: Floats) -> Floats:
    """For moments without a long silence among them, and their logits (moments, OUTPUTS)."""
    reach = len(OFF_CENTRE) // 2
    start_s = moments.time_s[0] - reach * FRAME_S
    time_s = moments.time_s - start_s
    frame = np.rint(time_s / FRAME_S).astype(np.int64)
    frames_s = FRAME_S * np.arange(frame[-1] + reach + 1)

    chances = softmax(logits[:, outputs.PERIOD], axis=1)
    periodicities = steady_tempo.periodicity(time_s, moments.accent**1.5)
    belief = expit(logits[:, outputs.STEADY]).mean()
    if periodicities.max(axis=1).mean() + BELIEF_WEIGHT * belief > STEADY_FROM:
        timing, (periods, prior) = STEADY, _steady_prior(time_s, periodicities, chances)
        row = (frames_s // steady_tempo.BLOCK_S).astype(np.int64)
    else:
        timing, (periods, prior) = RUBATO, _rubato_prior(chances)
        row = np.searchsorted(time_s, frames_s) - 1

    own = timing.odds_weight * logits[:, outputs.BEAT] + timing.bias
    own += timing.accent_weight * moments.accent / (moments.accent.mean() + 1e-9)
    evidence = np.full(len(frames_s), timing.silent, np.float32)
    for step, cost in enumerate(OFF_CENTRE, -reach):
        np.maximum.at(evidence, frame + step, own - cost)
    row = row.clip(0, len(prior) - 1)
    beats_s = frames_s[
        _best_path(evidence, prior.astype(np.float32), row, periods, timing.stiffness)
    ]

    moment = nearest(time_s, beats_s)
    is_struck = np.abs(time_s[moment] - beats_s) < (reach + 0.5) * FRAME_S
    even_s = _evened(np.where(is_struck, time_s[moment], beats_s), timing.even_s)
    return np.asarray((start_s + even_s).clip(0))


def _rubato_prior(chances: Floats) -> tuple[Ints, Floats]:
    """The periods to search, in frames, and their scores (moments, periods)."""
    likely = np.flatnonzero(
        _for_periods(chances.mean(axis=0), PERIOD_FRAMES * FRAME_S) > NEGLIGIBLE
    )
    periods = PERIOD_FRAMES[likely[0] : likely[-1] + 1]
    periods_s = periods * FRAME_S
    return periods, PERIOD_WEIGHT * periods_s * np.log(_for_periods(chances, periods_s) + 1e-3)


def _steady_prior(time_s: Floats, periodicities: Floats, chances: Floats) -> tuple[Ints, Floats]:
    """The periods to search, in frames, and their scores (blocks, periods)."""
    sums = np.full((len(periodicities), chances.shape[1]), 1e-3)
    np.add.at(sums, (time_s / steady_tempo.BLOCK_S).astype(np.int64), chances)
    sums = uniform_filter1d(sums, POOLED_BLOCKS, axis=0)
    local = _for_periods(sums / sums.sum(axis=1, keepdims=True), steady_tempo.PERIODS_S)
    aims = steady_tempo.steady_periods(periodicities, local)[:, None] / FRAME_S
    periods = np.arange(int(0.85 * aims.min()), int(1.15 * aims.max()) + 1)
    return periods, -TIGHTNESS * np.log(periods / aims) ** 2


def _for_periods(chances: Floats, periods_s: Floats) -> Floats:
    """Interpolate the last axis from the network's periods to these."""
    classes = np.arange(len(outputs.PERIODS_S))
    place = np.interp(np.log(periods_s), np.log(outputs.PERIODS_S), classes)
    return np.asarray(
        chances @ np.maximum(1 - np.abs(place - classes[:, None]), 0).astype(np.float32)
    )


def nearest(time_s: Floats, wanted_s: Floats) -> Ints:
    return np.rint(np.interp(wanted_s, time_s, np.arange(len(time_s)))).astype(np.int64)


def _best_path(evidence: Floats, prior: Floats, row: Ints, periods: Ints, stiffness: float) -> Ints:
    """The beats' frames. `prior` is (rows, periods), and `row` gives each frame's row.

    `best[t, p]` is the score of the best beats up to one at t that follows its predecessor by p,
    and `onward[t, p]` that of the best ones up to t, if the next follows by p. Frames within the
    shortest period of each other are independent, and are computed together.
    """
    frames, block, lead = len(evidence), int(periods[0]), int(periods[-1])
    slope = (stiffness * np.log(periods)).astype(np.float32)
    onward = np.zeros((lead + frames, len(periods)), np.float32)
    flat = onward.ravel()
    back = (lead + np.arange(block)[:, None] - periods) * len(periods) + np.arange(len(periods))

    def best(first: int, last: int) -> Floats:
        scores = flat[first * len(periods) :].take(back[: last - first])
        scores += prior[row[first:last]]
        scores += evidence[first:last, None]
        return scores

    for first in range(0, frames, block):
        scores = best(first, last := min(first + block, frames))
        top = scores.max(axis=1, keepdims=True)
        if stiffness:  # The maximum under a cost of |slope[p] - slope[q]| is two running maxima.
            rising = np.maximum.accumulate(scores + slope, axis=1) - slope
            falling = np.maximum.accumulate((scores - slope)[:, ::-1], axis=1)[:, ::-1] + slope
            top = np.maximum(np.maximum(rising, falling), top - JUMP)
        onward[lead + first : lead + last] = top

    ends = np.arange(max(frames - lead, 0), frames)
    final = np.where(ends[:, None] + periods >= frames, onward[lead + ends], -np.inf)
    end, period = np.unravel_index(final.argmax(), final.shape)
    frame, path = int(ends[end]), []
    while frame >= 0:
        path.append(frame)
        period = (
            best(frame, frame + 1)[0] - np.minimum(np.abs(slope - slope[period]), JUMP)
        ).argmax()
        frame -= int(periods[period])
    return np.array(path[::-1])


def _evened(beats_s: Floats, even_s: float) -> Floats:
    """Where the beat is as even as onsets can show, their jitter is taken out of it."""
    if len(beats_s) < SMOOTHED_BEATS:
        return beats_s
    number = np.arange(len(beats_s))
    line = np.polyval(np.polyfit(number, beats_s, 1), number)
    if np.sqrt(np.mean((beats_s - line) ** 2)) < even_s:
        return np.asarray(line)
    local = line + uniform_filter1d(beats_s - line, SMOOTHED_BEATS, mode="nearest")
    is_even = uniform_filter1d((beats_s - local) ** 2, SMOOTHED_BEATS) < even_s**2
    return np.where(is_even, local, beats_s)
