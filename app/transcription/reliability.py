"""How far to trust each transcription of one performance, learned from the inputs themselves.

Every point p of the support is a true note or not. In the model of Dawid and Skene ("Maximum
Likelihood Estimation of Observer Error-Rates Using the EM Algorithm", Applied Statistics, 1979) its
log odds are a sum of log-likelihood ratios over the inputs k that cover it:

    log_odds(p) = sum_k  presence_k(p) [k has a note at p] - absence_k

With sensitivity s and false-alarm rate q, absence = -log((1 - s) / (1 - q)), and presence =
log(s / q) + absence. Their EM finds s and q only where the inputs' errors are independent, which
those of transcribers seldom are. Here a small network finds both terms from `error_cues`. It
learned from rendered music alone (see models/fusion). An input's weight is

    w_k = mean of presence_k over its notes, as a share of all inputs'.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from app.arrays import Floats
from app.learning.runtime import shipped_network
from app.transcription import disputes
from app.transcription.error_cues import InputKind, own_cues, relative_cues, wavers
from app.transport.alignment import is_single_line
from app.transport.note_barycenter import Measure, Plans, union

NETWORK = "fusion/reliability.onnx"
BATCH_POINTS = 2000  # A longer piece is rated in batches, which bounds the memory.
POOR_SHARE = 0.12  # Of the greatest weight. Beside a network, `nmf` mostly has less.
CERTAIN = 6.0  # The log odds of a note that a rule decides.
LEAST_WEIGHT = 1e-6  # A note that only the poorest input has still takes its length from it.


@dataclass(frozen=True)
class Reliability:
    """Each input's weight and its weight for onsets, and each point's log odds of being a note.

    Timing errors are far less shared than wrong notes, so even a poor input may help with onsets.
    """

    weights: Floats
    onset_weights: Floats
    log_odds: Floats


def can_be_rated(kinds: Sequence[InputKind]) -> bool:
    """Two inputs that say nothing of themselves cannot show which of them is wrong."""
    return len(kinds) >= (2 if any(kind.precision for kind in kinds) else 3)


def plans_to_rate(measures: Sequence[Measure], kinds: Sequence[InputKind]) -> Plans:
    """The plans to every note that any input claims, at a recording's time where it has one."""
    order = np.argsort([not kind.is_recording for kind in kinds], kind="stable")
    return Plans.between(union([measures[row] for row in order]), measures)


def rate(plans: Plans, kinds: Sequence[InputKind]) -> Reliability:
    """The network's rating, with the rules of `disputes` where it cannot know better."""
    if (copy := disputes.corrected_copy(plans, kinds)) is not None:
        weights = np.where(np.arange(len(kinds)) == copy, 1, LEAST_WEIGHT)
        is_kept = np.where(plans.covers[copy], plans.claims[copy], plans.claims.any(axis=0))
        return Reliability(weights, weights, np.where(is_kept, CERTAIN, -CERTAIN))
    rating = _rated(plans, kinds)
    precision = [kind.precision or 0.0 for kind in kinds]
    trusted = int(np.argmax(precision if any(precision) else rating.weights))
    if is_single_line(plans.support[plans.claims[trusted]]):
        rating = _of_a_line(rating, plans, kinds, trusted)
    log_odds = rating.log_odds.clip(np.where(disputes.is_confirmed(plans, kinds), 0, -np.inf))
    log_odds[disputes.is_unsupported(log_odds, plans, int(rating.weights.argmax()))] = -CERTAIN
    return replace(rating, log_odds=log_odds)


def _of_a_line(
    rating: Reliability, plans: Plans, kinds: Sequence[InputKind], trusted: int
) -> Reliability:
    """In a single line, an input that is plainly poor has no say.

    On singing, such an input shares most mistakes of any other transcriber, and its agreement would
    let that one overrule an independent input. So the others are rated again without it.
    """
    is_transcribed = kinds[trusted].precision is not None
    is_poor = np.array(
        [
            is_transcribed and not kind.precision and wavers(plans, row, trusted)
            for row, kind in enumerate(kinds)
        ]
    )
    if not is_poor.any():
        is_poor = rating.weights < POOR_SHARE * rating.weights.max()
        is_poor &= can_be_rated(list(compress(kinds, ~is_poor)))
    if not is_poor.any():
        if not is_transcribed:
            return rating
        log_odds = disputes.with_one_key_each(rating.log_odds, plans, kinds)
        return replace(rating, log_odds=log_odds)
    plans, rest = plans.of_inputs(~is_poor), list(compress(kinds, ~is_poor))
    # Where only poor inputs cover a point, they still decide it.
    log_odds = np.where(plans.covers.any(axis=0), rating.log_odds.clip(max=-1), rating.log_odds)
    claimed = np.flatnonzero(plans.claims.any(axis=0))
    again = rate(plans[claimed], rest) if len(rest) > 1 else Reliability(*np.ones((3, 1)))
    weights, onset_weights = np.full((2, len(kinds)), LEAST_WEIGHT)
    weights[~is_poor], onset_weights[~is_poor] = again.weights, again.onset_weights
    log_odds[claimed] = again.log_odds
    return Reliability(weights, onset_weights, log_odds)


def _rated(plans: Plans, kinds: Sequence[InputKind]) -> Reliability:
    """A point that every input covering it claims has log odds of at least 0, and so stays."""
    points = np.arange(len(plans.support))
    batches = np.array_split(points, len(points) // BATCH_POINTS + 1)
    outputs = zip(*(_outputs(plans[batch], kinds) for batch in batches), strict=True)
    presence, absence, timing = (np.concatenate(parts, axis=1) for parts in outputs)

    def shares(values: Floats) -> Floats:
        claimed = plans.claims.sum(axis=1).clip(1)
        means = values.sum(axis=1, where=plans.claims, dtype=float) / claimed
        return np.asarray((means / means.sum()).clip(LEAST_WEIGHT))

    log_odds = (presence - absence).sum(axis=0)
    is_undisputed = (plans.claims == plans.covers).all(axis=0)
    return Reliability(
        shares(presence), shares(timing), np.where(is_undisputed, log_odds.clip(0), log_odds)
    )


def _outputs(plans: Plans, kinds: Sequence[InputKind]) -> list[Floats]:
    """Each input's presence, absence and onset weight at each point: (inputs, points) each."""
    cues = {
        "own": own_cues(plans, kinds),
        "relative": relative_cues(plans, kinds),
        "matched": plans.matched,
        "covers": plans.covers,
    }
    batch = {name: values[None].astype(np.float32) for name, values in cues.items()}
    return [output[0] for output in shipped_network(NETWORK).session.run(None, batch)]
