"""The co-training loop, for any task and any strategy.

Each round fits one head per view to the labels so far and asks the strategy which unlabelled rows
to believe. The paper's strategies keep every row whose mean probability passes a falling threshold.
`consensus` draws its rows afresh each round, wants the views to agree, holds the class ratio that
it started with, and counts a pseudo-label for less than a true one.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.learning.dataset import Dataset
from app.learning.ensemble import Spec, fit_member, plain_model, scaler_for
from app.learning.model import Model, Rule
from app.vocabulary import Strategy

THRESHOLD_STEP = 0.02
DEFAULT_ROUNDS = {Strategy.CONSENSUS: 8, Strategy.FEATURE_VIEWS: 25, Strategy.CLASSIFIER_VIEWS: 15}
FINAL_SHARE = 0.8
PSEUDO_WEIGHT = 0.3  # And however many there are, together they never outweigh the true labels.


@dataclass(frozen=True)
class Round:
    """`model` was fitted to the true labels and to `pseudo`, which is `rows` of the unlabelled."""

    number: int
    model: Model
    rows: Ints
    pseudo: Dataset
    confidence: Floats
    threshold: float | None = None


def cotrain(
    strategy: Strategy,
    specs: Sequence[Spec],
    labelled: Dataset,
    unlabelled: Dataset,
    rounds: int | None = None,
    start: Floats | None = None,
) -> Iterator[Round]:
    """Yield round 0, which has no pseudo-labels, and each later one.

    `start` holds an existing model's probabilities for the unlabelled rows, to begin from.
    """
    rounds, consensus = rounds or DEFAULT_ROUNDS[strategy], strategy is Strategy.CONSENSUS
    everything = Dataset.joined([labelled, unlabelled]).views
    scalers = [scaler_for(everything, spec.views) for spec in specs]
    classes, counts = np.unique(labelled.labels, return_counts=True)
    chosen, guess = np.zeros(len(unlabelled), bool), np.zeros(len(unlabelled), int)
    confidence, ratio, threshold = np.zeros(len(unlabelled)), None, None
    for number in range(rounds + 1):
        rows = np.flatnonzero(chosen)
        weight = min(PSEUDO_WEIGHT, labelled.weights.sum() / max(len(rows), 1)) if consensus else 1
        pseudo = replace(unlabelled[rows], labels=classes[guess[rows]]).weighted(weight)
        data = Dataset.joined([labelled, pseudo])
        members = [
            fit_member(spec, data, scaler) for spec, scaler in zip(specs, scalers, strict=True)
        ]
        model = plain_model("", members, data, Rule.PRODUCT if consensus else Rule.SUM)
        yield Round(number, model, rows, pseudo, confidence[rows], threshold)
        if number == rounds or not len(unlabelled) or (chosen.all() and not consensus):
            return
        votes = model.votes(unlabelled.views)
        merged = start if start is not None and consensus and number == 0 else model.merger(votes)
        if consensus:
            if ratio is None:
                ratio = np.bincount(merged.argmax(axis=1), minlength=len(classes)) + 0.5
                if start is None:  # A model of few labels misjudges it; meet their own halfway.
                    ratio = np.sqrt(ratio * counts)
                    ratio *= len(unlabelled) / ratio.sum()
            merged = _with_ratio(merged, ratio)
            guess, confidence = merged.argmax(axis=1), merged.max(axis=1)
            agreed = 2 * (votes.argmax(axis=2) == guess).sum(axis=0) >= len(votes)
            chosen = _surest(guess, confidence, agreed, ratio * FINAL_SHARE * (number + 1) / rounds)
        else:
            threshold = round(1 - THRESHOLD_STEP * number, 2)
            new = ~chosen & (merged.max(axis=1) >= threshold)
            guess[new], confidence[new] = merged[new].argmax(axis=1), merged[new].max(axis=1)
            chosen |= new


def _with_ratio(probabilities: Floats, ratio: Floats) -> Floats:
    """Shift the classes' odds, by Sinkhorn scaling, until each class wins its share of rows."""
    log_p = np.log(probabilities + 1e-12)
    sharp, bias = np.exp(4 * (log_p - log_p.max(axis=1, keepdims=True))), np.ones(len(ratio))
    for _ in range(30):
        bias = ratio / (sharp.T @ (1 / (sharp @ bias)))
    shifted = probabilities * bias**0.25
    return np.asarray(shifted / shifted.sum(axis=1, keepdims=True))


def _surest(guess: Ints, confidence: Floats, eligible: Bools, quotas: Floats) -> Bools:
    chosen = np.zeros(len(guess), bool)
    for target, quota in enumerate(quotas):
        rows = np.flatnonzero(eligible & (guess == target))
        chosen[rows[np.argsort(-confidence[rows], kind="stable")[: round(quota)]]] = True
    return chosen
