"""The partial Wasserstein barycenter of several sets of notes on one clock.

It is the set of notes B that minimises

    sum_k  w_k  W(B, N_k),    W(B, N) = min over partial matchings of
                                        sum_pairs (t - t')^2 + (unmatched notes) REACH_S^2 / 2

for inputs N_k with weights w_k, where a pair has one pitch (see `matching`). As in the free-support
method of Cuturi and Doucet ("Fast Computation of Wasserstein Barycenters", ICML 2014), optimal
plans alternate with moving each point of the support to the weighted mean of its partners. By the
cost above, a point is worth keeping if it has partners with over half of the weight. It is also
kept with MIN_MASS of the weight, counted by confidence, since transcribers miss more than they add.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Self

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.media.notes import Notes
from app.transport.matching import match

REACH_S = 0.08  # Two onsets that are each within mir_eval's 50 ms of the truth are seldom further.
ROUNDS = 2  # The first keeps points with half of MIN_MASS, which may gather partners as they move.
MIN_MASS = 0.36  # One input of three is too little; two of five, or three of eight, are enough.
# The mass of a note with no confidence; a sure one has 1. Tuned on the real piano clips.
DOUBTFUL_MASS = 0.25


@dataclass(frozen=True)
class Measure:
    """One input: its notes, the time that it covers, and notes too faint for it to claim.

    `spans_s` has shape (spans, 2): the start and end of each stretch that it covers, in order.
    """

    notes: Notes
    spans_s: Floats
    faint: Notes = field(default_factory=Notes.of)

    def covers(self, time_s: Floats) -> Bools:
        begun = np.searchsorted(self.spans_s[:, 0] - REACH_S, time_s, "right")
        return np.asarray((begun > 0) & (time_s <= self.spans_s[begun - 1, 1] + REACH_S))


@dataclass(frozen=True, eq=False)
class Plans:
    """What each input's optimal plan brings to each point of a support.

    Arrays have shape (inputs, points). `claims` marks a partner among the input's notes, and
    `matched` one among its faint notes too; the values after those are the partner's, or 0.
    """

    support: Notes
    covers: Bools
    claims: Bools
    matched: Bools
    late_s: Floats
    duration_s: Floats
    velocity: Floats
    confidence: Floats

    @classmethod
    def between(cls, support: Notes, inputs: Sequence[Measure]) -> Self:
        shape = len(inputs), len(support)
        covers, claims, matched = np.zeros((3, *shape), bool)
        late_s, velocity, confidence = np.zeros((3, *shape), np.float32)
        duration_s = np.zeros(shape)
        for row, measure in enumerate(inputs):
            for notes, is_faint in ((measure.notes, False), (measure.faint, True)):
                if not len(notes):
                    continue
                free = np.flatnonzero(~matched[row])
                among_free, partner = match(support[free], notes, REACH_S)
                at = row, free[among_free]
                matched[at], claims[at] = True, not is_faint
                late_s[at] = notes.onset_s[partner] - support.onset_s[free[among_free]]
                duration_s[at] = notes.duration_s[partner]
                velocity[at] = notes.velocity[partner]
                confidence[at] = notes.confidence[partner]
            covers[row] = matched[row] | measure.covers(support.onset_s)
        return cls(support, covers, claims, matched, late_s, duration_s, velocity, confidence)

    def __getitem__(self, points: Ints) -> "Plans":
        support, *arrays = (getattr(self, each.name) for each in fields(self))
        return Plans(support[points], *(array[:, points] for array in arrays))

    def of_inputs(self, rows: Bools) -> "Plans":
        support, *arrays = (getattr(self, each.name) for each in fields(self))
        return Plans(support, *(array[rows] for array in arrays))

    def moved(self, weights: Floats, kept: Bools, onset_weights: Floats | None = None) -> Notes:
        """The kept points, each at the weighted mean of its partners.

        Transcribers disagree wildly on where notes end, so lengths take the weighted median. A
        note's confidence is the share of the covering inputs' weight that claims it.
        """
        if not kept.any():
            return Notes.of()
        moved_mass = weights[:, None] * self.matched[:, kept]
        total = moved_mass.sum(axis=0)
        timing = (
            moved_mass if onset_weights is None else onset_weights[:, None] * self.matched[:, kept]
        )
        late_s = np.average(self.late_s[:, kept], axis=0, weights=timing)
        onset_s = self.support.onset_s[kept] + late_s
        velocity = (moved_mass * self.velocity[:, kept]).sum(axis=0) / total
        lengths_s = self.duration_s[:, kept]
        order = lengths_s.argsort(axis=0)
        reached = np.take_along_axis(moved_mass, order, axis=0).cumsum(axis=0)
        points = np.arange(len(total))
        length_s = lengths_s[order[(reached >= total / 2).argmax(axis=0), points], points]
        share = (weights @ self.claims[:, kept]) / (weights @ self.covers[:, kept])
        pitch = self.support.pitch[kept]
        return Notes.of(onset_s, onset_s + length_s, pitch, velocity.round(), share.clip(max=1))


def union(inputs: Sequence[Measure]) -> Notes:
    """A first support: every note that any input claims, at its time in the first to claim it."""
    support = Notes.of()
    for measure in inputs:
        new = np.ones(len(measure.notes), bool)
        new[match(support, measure.notes, REACH_S)[1]] = False
        support = Notes.joined([support, measure.notes[new]])
    return support


def barycenter(inputs: Sequence[Measure], weights: Floats) -> Notes:
    """With weights that are given: a note needs most of the weight, or MIN_MASS of the mass."""
    support = union([inputs[index] for index in np.argsort(-weights, kind="stable")])
    for remaining in reversed(range(ROUNDS)):
        plans = Plans.between(support, inputs)
        covering, claiming = weights @ plans.covers, weights @ plans.claims
        mass = weights @ (plans.claims * np.interp(plans.confidence, (0, 1), (DOUBTFUL_MASS, 1)))
        enough = (mass >= MIN_MASS / (1 + remaining) * covering) | (2 * claiming > covering)
        support = plans.moved(weights, enough & (claiming > 0))
    return support
