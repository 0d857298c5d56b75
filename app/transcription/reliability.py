"""How far to trust each input of a fusion, learned from the inputs themselves.

Every point of the support is a true note or not. In the model of Dawid and Skene ("Maximum
Likelihood Estimation of Observer Error-Rates Using the EM Algorithm", Applied Statistics, 1979) its
log odds are a sum over the inputs: the mass that each brings to it, less a toll for each that
covers it. Their EM finds masses and tolls only where the inputs' errors are independent, which
those of transcribers seldom are. Here a small network, the judge, finds them from `error_cues`.
It learned from rendered music alone (see models/fusion).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from app.arrays import Bools, Floats
from app.learning.runtime import shipped_network
from app.transcription.error_cues import Source, own_cues, relative_cues
from app.transport.note_barycenter import Measure, Plans, union

JUDGE = "fusion/judge.onnx"
PASSAGE_POINTS = 2000  # A longer piece is judged in passages, which bounds the memory.
LEAST_WEIGHT = 1e-6  # A note that only the poorest input has still takes its length from it.


@dataclass(frozen=True)
class Verdict:
    """Per input, its weight and its pull on onsets; per point of the support, whether it stays.

    A weight is the mean mass of the input's notes, as a share of all inputs'. Timing errors are far
    less shared than wrong notes, so even an input of little weight may pull on onsets.
    """

    weights: Floats
    onset_weights: Floats
    kept: Bools


def plans_to_judge(measures: Sequence[Measure], sources: Sequence[Source]) -> Plans:
    """The plans to every note that any input claims, at a recording's time where it has one."""
    order = np.argsort([not source.is_recording for source in sources], kind="stable")
    return Plans.between(union([measures[row] for row in order]), measures)


def judge(plans: Plans, sources: Sequence[Source]) -> Verdict:
    """A point stays if its mass outweighs the tolls, or if all inputs that cover it claim it."""
    points = np.arange(len(plans.support))
    passages = np.array_split(points, len(points) // PASSAGE_POINTS + 1)
    outputs = zip(*(_outputs(plans[passage], sources) for passage in passages), strict=True)
    mass, toll, pull = (np.concatenate(parts, axis=1) for parts in outputs)

    def shares(values: Floats) -> Floats:
        means = values.sum(axis=1, where=plans.claims, dtype=float) / plans.claims.sum(axis=1)
        return np.asarray((means / means.sum()).clip(LEAST_WEIGHT))

    is_undisputed = (plans.claims == plans.covers).all(axis=0)
    return Verdict(shares(mass), shares(pull), ((mass - toll).sum(axis=0) > 0) | is_undisputed)


def _outputs(plans: Plans, sources: Sequence[Source]) -> list[Floats]:
    """Each input's mass, toll and pull at each point, all of shape (inputs, points)."""
    cues = {
        "own": own_cues(plans, sources),
        "relative": relative_cues(plans, sources),
        "matched": plans.matched,
        "covers": plans.covers,
    }
    batch = {name: values[None].astype(np.float32) for name, values in cues.items()}
    return [output[0] for output in shipped_network(JUDGE).session.run(None, batch)]
