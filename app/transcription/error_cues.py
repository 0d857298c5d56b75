"""The reliability network's features: signs of how each input errs, found without the truth.

Transcribers that listen to the same sound make the same mistakes: they miss soft notes, and take
an overtone or the swell of a held note for a new one. Agreement between two such transcribers
proves little, while an input that errs in other places is a true second opinion.

Every cue is scaled to about -1 to 1. The network was trained on exactly these, in this order,
with the constants below, which are round figures and were not tuned.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import logit
from scipy.stats import rankdata

from app.arrays import Bools, Floats, Ints
from app.media.notes import Notes, Score
from app.transport.note_barycenter import REACH_S, Plans

# Semitones from a point to notes that a transcriber may have mistaken it for. Each group is a cue.
CONFUSED_WITH = ((-12,), (-19,), (-24, -28, -31, -36), (12, 19), (-1, 1), (-2, 2))
CHORD_S = 0.035  # Notes that start within this time start together.
RINGING_S = 0.1  # How long a note sounds on after its offset.
RESTRIKE_S = 0.2
PHRASE_S = 2.5  # Within this time either way, a pitch that recurs is a plausible one.
ONSET_SCALES_S = (0.002, 0.008, 0.03)  # An edited file, a degraded copy, another transcriber.
LENGTH_SCALE_S = 0.02
SHORTEST_S, USUAL_LENGTH_S = 0.03, 0.3
USUAL_PRECISION = 0.75
COPY_AGREEMENT = 0.98
# For `wavers`, set on real singing.
WAVERING_SHARE, FEWEST_WAVERING, SURPLUS_NOTES = 0.05, 2, 1.15


@dataclass(frozen=True)
class InputKind:
    """What an input says of itself. `precision` is its mean confidence, if it has one."""

    is_recording: bool
    has_confidences: bool
    precision: float | None

    @classmethod
    def of(cls, score: Score) -> Self:
        is_recording = score.faint is not None
        has_confidences = is_recording or score.notes.precision is not None
        mean = float(score.notes.confidence.mean()) if has_confidences else score.stated_precision
        return cls(is_recording, has_confidences, mean)


def own_cues(plans: Plans, kinds: Sequence[InputKind]) -> Floats:
    """What each input by itself says of each point: (inputs, points, cues)."""
    return np.stack(
        [
            _stacked([*_partner_cues(plans, row, kind), *_context_cues(plans, row)])
            for row, kind in enumerate(kinds)
        ]
    )


def relative_cues(plans: Plans, kinds: Sequence[InputKind]) -> Floats:
    """How each input compares with the others at each point: (inputs, points, cues)."""
    claims = plans.claims.astype(np.float32)
    claimed = claims @ plans.covers.T
    agreement = 2 * (claims @ claims.T) / (claimed + claimed.T).clip(1)
    np.fill_diagonal(agreement, -1)
    precision = np.array([kind.precision or 0.0 for kind in kinds])
    log_length = np.log(plans.duration_s.clip(SHORTEST_S))
    cues = []
    for row, kind in enumerate(kinds):
        others = np.arange(len(kinds)) != row
        twin = agreement[row].argmax()
        rival = precision[others].max()
        lead = kind.precision - rival if kind.precision and rival else 0.0
        share = claims[others].sum(axis=0) / plans.covers[others].sum(axis=0).clip(1)
        overall = [
            2 / len(kinds),
            1 / (1 + (agreement[row] > COPY_AGREEMENT).sum()),
            logit(agreement[row, twin].clip(0.05, 0.995)) / 3,
            np.tanh(10 * lead),
            np.tanh(50 * lead),
        ]
        longer = claims[row] * claims[twin] * np.tanh(log_length[row] - log_length[twin])
        alike = _likeness_cues(plans, row, others)
        cues.append(_stacked([*overall, share, claims[twin], *alike, longer]))
    return np.stack(cues)


def wavers(plans: Plans, row: int, trusted: int) -> bool:
    """Whether an input spreads single notes of the trusted one's line over neighbouring keys.

    Transcribers do that to a voice between two keys, and people do not. The network would take such
    an input's other differences of a semitone for corrections.
    """
    at_s, pitch = plans.support.onset_s, plans.support.pitch
    mine, theirs = plans.claims[[row, trusted]]
    if mine.sum() < SURPLUS_NOTES * theirs.sum():
        return False
    line = Notes.of(at_s[theirs], (at_s + plans.duration_s[trusted])[theirs], pitch[theirs])
    roll = _Roll(line, span_s=float(np.ptp(at_s) + line.duration_s.max()))
    holders = [
        np.unique(roll.holder(pitch[chosen] + step, at_s[chosen] + REACH_S, ringing_s=0))
        for step, chosen in ((-1, mine & ~theirs), (0, mine), (1, mine & ~theirs))
    ]
    wavering = np.count_nonzero(np.bincount(np.concatenate(holders))[1:] > 1)
    return bool(wavering >= max(WAVERING_SHARE * len(line), FEWEST_WAVERING))


def _stacked(cues: Sequence[ArrayLike]) -> Floats:
    return np.stack(np.broadcast_arrays(*cues), axis=-1, dtype=np.float32)


def _partner_cues(plans: Plans, row: int, kind: InputKind) -> list[ArrayLike]:
    """The kind of input, and the note that it brings to each point."""
    claims, matched = plans.claims[row], plans.matched[row]

    def rank(values: Floats) -> Floats:
        ranks = np.zeros(len(claims))
        ranks[claims] = (2 * rankdata(values[claims]) - 1) / max(claims.sum(), 1) - 1
        return ranks

    is_rated = matched & kind.has_confidences
    return [
        kind.is_recording,
        kind.has_confidences,
        kind.precision is not None,
        5 * ((kind.precision or USUAL_PRECISION) - USUAL_PRECISION),
        claims,
        matched & ~claims,
        is_rated * logit(plans.confidence[row].clip(0.02, 0.98)) / 2,
        is_rated * rank(plans.confidence[row]),
        rank(plans.velocity[row]),
        rank(plans.duration_s[row]),
        matched * np.tanh(np.log(plans.duration_s[row].clip(SHORTEST_S) / USUAL_LENGTH_S) / 2),
    ]


def _context_cues(plans: Plans, row: int) -> list[ArrayLike]:
    """The input's other notes around each point."""
    claims, at_s, pitch = plans.claims[row], plans.support.onset_s, plans.support.pitch
    played = Notes.of(at_s[claims], at_s[claims] + plans.duration_s[row, claims], pitch[claims])
    roll = _Roll(played, span_s=float(np.ptp(at_s) + played.duration_s.max(initial=0)))

    def starting(within_s: float) -> Floats:
        first, last = (np.searchsorted(played.onset_s, at_s + s) for s in (-within_s, within_s))
        return np.asarray(last - first - claims)

    started = np.searchsorted(played.onset_s, at_s + CHORD_S)
    polyphony = started - np.searchsorted(np.sort(played.offset_s), at_s)
    return [
        (pitch - 60) / 24,
        np.log1p(polyphony.clip(0)) / 2,
        np.log1p(starting(CHORD_S)),
        np.log1p(starting(PHRASE_S)) / 4,
        roll.holds(pitch, at_s - CHORD_S),
        roll.onsets(pitch, at_s, RESTRIKE_S) > claims,
        np.log1p(roll.onsets(pitch, at_s, PHRASE_S) - claims) / 2,
        *(roll.holds(np.add.outer(group, pitch), at_s + CHORD_S).any(0) for group in CONFUSED_WITH),
        *(roll.onsets(np.add.outer(group, pitch), at_s, CHORD_S).any(0) for group in CONFUSED_WITH),
    ]


def _likeness_cues(plans: Plans, row: int, others: Bools) -> list[ArrayLike]:
    """How closely an input's note repeats the onset, length and velocity of any other's."""
    both = plans.claims[others] & plans.claims[row]

    def apart(values: Floats) -> Floats:
        return np.asarray(values[others] - values[row])

    def likeness(differences: Floats, scale: float) -> Floats:
        return np.asarray((both * np.exp(-np.abs(differences) / scale)).max(axis=0))

    late_s = apart(plans.late_s)
    for late, common in zip(late_s, both, strict=True):
        late -= np.median(late[common]) if common.any() else 0
    return [
        *(likeness(late_s, scale_s) for scale_s in ONSET_SCALES_S),
        likeness(apart(plans.duration_s), LENGTH_SCALE_S),
        likeness(apart(plans.velocity), 1),
    ]


class _Roll:
    """Notes on one line, pitch after pitch, so that a binary search finds any place in them."""

    def __init__(self, notes: Notes, span_s: float) -> None:
        self._pitch_stride_s = span_s + 4 * PHRASE_S
        order = np.argsort(notes.pitch, kind="stable")
        self._starts, self._ends = (
            np.append(-np.inf, (notes.pitch * self._pitch_stride_s + time_s)[order])
            for time_s in (notes.onset_s, notes.offset_s)
        )

    def holds(self, pitch: Ints, time_s: Floats) -> Bools:
        """Whether a note of that pitch sounds at that time."""
        return self.holder(pitch, time_s, RINGING_S) > 0

    def holder(self, pitch: Ints, time_s: Floats, ringing_s: float) -> Ints:
        """A number from 1 up for the note of that pitch that sounds at that time, or else 0."""
        place = pitch * self._pitch_stride_s + time_s
        latest = np.searchsorted(self._starts, place) - 1
        return np.where(self._ends[latest] + ringing_s > place, latest, 0)

    def onsets(self, pitch: Ints, time_s: Floats, within_s: float) -> Ints:
        """How many notes of that pitch start near that time."""
        place = pitch * self._pitch_stride_s + time_s
        first, last = (np.searchsorted(self._starts, place + s) for s in (-within_s, within_s))
        return np.asarray(last - first)
