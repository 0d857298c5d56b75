"""The partial Wasserstein barycenter of several sets of notes on one clock.

It is the set of notes that minimises the weighted sum of partial transport costs (see `matching`)
to the inputs. The search alternates between optimal plans and moving each note to the weighted
mean of its partners. A note stays if most inputs have it, or enough mass is transported to it.
"""

from collections.abc import Sequence

import numpy as np

from app.arrays import Floats
from app.media.notes import Notes
from app.transport.matching import match

REACH_S = 0.08
ROUNDS = 2
MIN_MASS = 0.36  # One input of three is too little; two of five, or three of eight, are enough.
# The mass of a note with no confidence; a sure one has 1. Tuned on the real piano clips.
DOUBTFUL_MASS = 0.25
Span = tuple[float, float]


def barycenter(inputs: Sequence[Notes], weights: Floats, spans: Sequence[Span]) -> Notes:
    """Each input has a say within its span. A note's confidence is the share of that behind it."""
    support = Notes.of()
    for index in np.argsort(-weights, kind="stable"):
        new = np.ones(len(inputs[index]), bool)
        new[match(support, inputs[index], REACH_S)[1]] = False
        support = Notes.joined([support, inputs[index][new]])
    for remaining in reversed(range(ROUNDS)):
        support = _moved(support, inputs, weights, spans, MIN_MASS / (1 + remaining))
    return support.ended_by_restrikes()


def _moved(
    support: Notes, inputs: Sequence[Notes], weights: Floats, spans: Sequence[Span], min_mass: float
) -> Notes:
    say, backing, mass, onset_s, velocity = np.zeros((5, len(support)))
    lengths_s, votes = np.full((len(inputs), len(support)), np.inf), []
    for row, (notes, weight) in enumerate(zip(inputs, weights, strict=True)):
        first_s, last_s = spans[row][0] - REACH_S, spans[row][1] + REACH_S
        say += weight * ((support.onset_s >= first_s) & (support.onset_s <= last_s))
        mine, theirs = match(support, notes, REACH_S)
        backing[mine] += weight
        mass[mine] += weight * np.interp(notes.confidence[theirs], (0, 1), (DOUBTFUL_MASS, 1))
        onset_s[mine] += weight * notes.onset_s[theirs]
        velocity[mine] += weight * notes.velocity[theirs]
        lengths_s[row, mine] = notes.duration_s[theirs]
        votes.append(weight * np.isfinite(lengths_s[row]))
    kept = (backing > 0) & ((mass >= min_mass * say) | (2 * backing > say))
    # Transcribers disagree wildly on where notes end, so lengths take the median.
    length_s = (
        np.quantile(
            lengths_s[:, kept], 0.5, axis=0, weights=np.array(votes)[:, kept], method="inverted_cdf"
        )
        if kept.any()
        else 0
    )
    onset_s, velocity = onset_s[kept] / backing[kept], velocity[kept] / backing[kept]
    share = (backing[kept] / say[kept]).clip(max=1)
    return Notes.of(onset_s, onset_s + length_s, support.pitch[kept], velocity.round(), share)
