"""What a score, or another performance, says about the notes heard in this one.

Its errors are independent of the transcriber's, so Dawid and Skene's sum holds as it stands. For a
point p with log odds h(p) by ear, and scores k that cover it,

    log_odds(p) = h(p) + b + sum_k  (CONFIRMATION if k has p, or else log(1 - s_k(p)))

s_k(p) is the share of the true notes around p that k has. It is local because a score is exact in
one bar and silent about the trill in the next, or holds one part of several. EM estimates it, as
the mean of [k has the point] over p's neighbours, each weighted by its chance of being true. It
also fits a bias b >= 0, by Newton steps, for transcribers that are right more often than they say.

A written note that was not heard at all is more often masked than left out, unless something else
was heard in its place or much of its part is unheard. `_unheard_log_odds` gives its h(p).

The constants were set on the development pairs of docs/methods/fusion.md.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import median_filter
from scipy.spatial import KDTree
from scipy.special import expit, logit

from app.arrays import Bools, Floats, Ints
from app.media.notes import Notes
from app.transcription.error_cues import InputKind
from app.transport.alignment import REACH_S
from app.transport.matching import match
from app.transport.note_barycenter import Measure, Plans

FAINT_REACH_S = 0.12  # Faint onsets are many, so one confirms a written note only from nearby.
VELOCITY_NOTES = 15  # An unheard note is as loud as the median of this many around it.
CONFIDENCE_SLOPE, CONFIDENCE_BIAS = 2.5, -1.1  # From the logit of a confidence to its log odds.
LEAST_CLAIMED_LOG_ODDS = 0.7  # A score that lacks half of the notes overrules none.
LEAST_HEARD_LOG_ODDS = -3.0
CONFIRMATION = 4.5
EM_ROUNDS, BIAS_PRIOR = 6, 4.0  # The second is the precision of a normal prior on the bias.
NEIGHBOURS, PRIOR_NEIGHBOURS = 12, 4  # The whole piece's share counts as this many more.
NEARBY = (1.0, 6.0)  # Seconds and semitones that count as equally far, in finding neighbours.
ALONG_A_PART, PART_NEIGHBOURS = (4.0, 2.0), 32
MOST_SENSITIVITY = 0.99
# An unheard note's log odds, and what each of these signs takes from them.
UNHEARD_LOG_ODDS = 1.6
REPLACED, BESIDE_A_NOTE, SCORE_DIFFERS, PART_UNHEARD = 3.0, 1.0, 11.0, 10.0
MOST_MASKED = 0.45  # Only a greater share of unheard notes suggests that their part is absent.
# Where fewer of the written notes than this are faint, the recording is clear, and masks fewer.
USUAL_FAINT_SHARE, CLARITY = 0.03, 1.5
# Reaches in seconds and semitones: of another note played in its place, and of a clashing one.
REPLACEMENTS, CLASH = ((0.3, 2.5), (0.08, 12.5)), (0.07, 2.5)


def snapped(score: Measure, performance: Measure, *, expression: bool) -> Measure:
    """The score with each note at the onset of its partner in the performance, if it has one.

    With `expression`, notes also take the performance's lengths and velocities.
    """
    notes = score.notes
    onset_s, length_s = notes.onset_s.copy(), notes.duration_s
    around = median_filter(performance.notes.velocity, VELOCITY_NOTES, mode="nearest")
    velocity = np.interp(onset_s, performance.notes.onset_s, around).round()
    free = np.arange(len(notes))
    for heard, reach_s in ((performance.notes, REACH_S), (performance.faint, FAINT_REACH_S)):
        among_free, partner = match(notes[free], heard, reach_s)
        at, free = free[among_free], np.delete(free, among_free)
        onset_s[at], length_s[at] = heard.onset_s[partner], heard.duration_s[partner]
        velocity[at] = heard.velocity[partner]
    if not expression:
        length_s, velocity = notes.duration_s, notes.velocity
    moved = Notes.of(onset_s, onset_s + length_s, notes.pitch, velocity, notes.confidence)
    return replace(score, notes=moved)


def heard_log_odds(plans: Plans, kinds: Sequence[InputKind]) -> Floats:
    """By each input's own confidence, the log odds of its note at each point: (inputs, points)."""
    rated = CONFIDENCE_SLOPE * logit(plans.confidence.clip(0.01, 0.99)) + CONFIDENCE_BIAS
    rows = [
        row.clip(LEAST_HEARD_LOG_ODDS)
        if kind.has_confidences
        else np.full(len(row), logit(kind.precision or 1.0))
        for row, kind in zip(rated, kinds, strict=True)
    ]
    return np.select(
        [plans.claims, plans.matched], [np.clip(rows, LEAST_CLAIMED_LOG_ODDS, None), rows], -np.inf
    )


def with_scores(by_ear: Floats, scores: Plans, kinds: Sequence[InputKind]) -> tuple[Floats, Floats]:
    """Each point's log odds, and each score's share of the true notes that it covers.

    `by_ear` is minus infinity where nothing was heard. A score may itself be a transcription, and
    then confirms a note only as far as it is sure of it.
    """
    support, is_heard = scores.support, by_ear > -np.inf
    lacks, is_written = scores.covers & ~scores.matched, np.asarray(scores.claims.any(axis=0))
    confirmed = CONFIRMATION * (scores.claims * expit(heard_log_odds(scores, kinds))).sum(axis=0)
    near = _neighbours(support, NEARBY, NEIGHBOURS)
    is_tested, bias = (by_ear > 0) & scores.covers.any(axis=0), 0.0
    log_odds = by_ear + confirmed
    for _ in range(EM_ROUNDS):
        true = expit(log_odds) * scores.covers
        had = true * scores.matched
        overall = had.sum(axis=1, keepdims=True) / true.sum(axis=1, keepdims=True).clip(1e-9)
        sensitivity = (_summed(had, near) + PRIOR_NEIGHBOURS * overall) / (
            _summed(true, near) + PRIOR_NEIGHBOURS
        )
        doubted = (lacks * np.log1p(-sensitivity.clip(max=MOST_SENSITIVITY))).sum(axis=0)
        expected = expit(by_ear[is_tested] + bias)
        surplus = expit(by_ear + bias + confirmed + doubted)[is_tested].sum() - expected.sum()
        step = (surplus - BIAS_PRIOR * bias) / (expected @ (1 - expected) + BIAS_PRIOR)
        bias = max(bias + step, 0.0)
        log_odds = by_ear + bias + confirmed + doubted
    fit = (np.minimum(sensitivity, overall) * scores.claims).max(axis=0)
    unheard = _unheard_log_odds(support, by_ear, is_written, fit) - CONFIRMATION
    return np.where(is_heard, log_odds, unheard + confirmed + doubted), overall[:, 0]


def _unheard_log_odds(support: Notes, by_ear: Floats, is_written: Bools, fit: Floats) -> Floats:
    """For a note that one score has. `fit` is its sensitivity there, or overall if that is less."""
    unwritten, heard = support[(by_ear > 1) & ~is_written], support[by_ear > 0]
    is_replaced = np.any([_has_near(unwritten, support, reach) for reach in REPLACEMENTS], axis=0)
    written = by_ear[is_written]
    is_unheard = (written == -np.inf).astype(float)
    part = _neighbours(support[is_written], ALONG_A_PART, PART_NEIGHBOURS)
    unheard_share = np.full(len(support), is_unheard.sum() / max(len(written), 1))
    along_part = _summed(is_unheard, part) / max(part.shape[1], 1)
    unheard_share[is_written] = np.maximum(unheard_share[is_written], along_part)
    faint_share = (np.count_nonzero(np.isfinite(written) & (written < 0)) + 1) / (len(written) + 1)
    return np.asarray(
        UNHEARD_LOG_ODDS
        + CLARITY * np.log(min(faint_share / USUAL_FAINT_SHARE, 1))
        - REPLACED * is_replaced
        - BESIDE_A_NOTE * _has_near(heard, support, CLASH)
        - SCORE_DIFFERS * (1 - fit)
        - PART_UNHEARD * (unheard_share - MOST_MASKED).clip(0)
    )


def _places(notes: Notes, scales: tuple[float, float]) -> Floats:
    return np.asarray(np.column_stack([notes.onset_s, notes.pitch]) / scales)


def _neighbours(notes: Notes, scales: tuple[float, float], count: int) -> Ints:
    """The indices of each note's nearest others: (notes, up to `count`)."""
    if len(notes) < 2:
        return np.zeros((len(notes), 0), np.int64)
    places = _places(notes, scales)
    return np.asarray(KDTree(places).query(places, min(count + 1, len(notes)))[1][:, 1:])


def _summed(values: Floats, neighbours: Ints) -> Floats:
    return sum((values[..., column] for column in neighbours.T), np.zeros_like(values))


def _has_near(notes: Notes, points: Notes, reach: tuple[float, float]) -> Bools:
    tree = KDTree(_places(notes, reach))
    return np.asarray(tree.query(_places(points, reach), p=np.inf, distance_upper_bound=1)[0] < 1)
