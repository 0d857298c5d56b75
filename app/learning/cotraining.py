"""The co-training loop, for any task and any strategy.

Each round fits one head per view to the labels so far and asks the strategy which unlabelled rows
to pseudo-label. The paper's strategies keep every row whose mean probability passes a falling
threshold. `consensus` multiplies the views' odds, draws its rows afresh each round, holds the class
ratio that it started with, and counts a pseudo-label for less than a true one.

Nicolas Auguin and Pascale Fung, "Co-Training for Classification of Live or Studio Music
Recordings", Proceedings of LREC 2014.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.learning.dataset import Dataset
from app.learning.ensemble import Spec, fit_member, plain_model, scaler_for
from app.learning.model import Model, Rule
from app.vocabulary import Strategy

THRESHOLD_STEP = 0.02  # The paper's.
DEFAULT_ROUNDS = {Strategy.CONSENSUS: 8, Strategy.FEATURE_VIEWS: 25, Strategy.CLASSIFIER_VIEWS: 15}
# These were tuned on the paper's protocol, with simulated tracks, real recordings and scores.
FINAL_SHARE = 0.8  # Of each class's rows, pseudo-labelled in the last round.
SHARPNESS = 4  # An inverse temperature, under which the soft counts of wins are near the hard ones.
SINKHORN_STEPS = 30
TRUSTED_LABELS = 30  # Per class. With this many, half of a bias towards a class is kept.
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
    min_confidence: float = 0.0,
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
        if consensus and number == 0 and start is not None:
            merged = start
        else:
            merged = model.probabilities(unlabelled.views)
        if consensus:
            if ratio is None:
                ratio = _wins(merged) if start is not None else _guessed_ratio(merged, counts)
            shifted = _with_ratio(merged, ratio)
            guess, confidence = shifted.argmax(axis=1), shifted.max(axis=1)
            chosen = _surest(guess, confidence, ratio * FINAL_SHARE * (number + 1) / rounds)
            unshifted = merged[np.arange(len(guess)), guess]
            chosen &= np.minimum(confidence, unshifted) >= min_confidence
        else:
            threshold = round(1 - THRESHOLD_STEP * number, 2)
            new = ~chosen & (merged.max(axis=1) >= max(threshold, min_confidence))
            guess[new], confidence[new] = merged[new].argmax(axis=1), merged[new].max(axis=1)
            chosen |= new


def _wins(scores: Floats) -> Floats:
    """How many rows of (rows, classes) each class wins, plus half a row so that none has 0."""
    return np.bincount(scores.argmax(axis=1), minlength=scores.shape[1]) + 0.5


def _guessed_ratio(probabilities: Floats, label_counts: Ints) -> Floats:
    """Rows per class, going halfway from a new model's count to that of its labels.

    That is their geometric mean. A model of few labels favours some classes by chance, so the share
    1 / (1 + (labels per class / TRUSTED_LABELS)^2) of its mean log odds is taken out first.
    """
    log_p = np.log(probabilities + 1e-9)
    chance = 1 / (1 + (label_counts.mean() / TRUSTED_LABELS) ** 2)
    ratio = np.sqrt(_wins(log_p - chance * log_p.mean(axis=0)) * label_counts)
    return np.asarray(ratio * len(log_p) / ratio.sum())


def _with_ratio(probabilities: Floats, ratio: Floats) -> Floats:
    """Shift the classes' odds until each class wins its share of the rows.

    Sinkhorn scaling finds v such that the rows of p^SHARPNESS * v, each normalised, add up to
    `ratio`. The result is p * v^(1 / SHARPNESS), normalised.
    """
    log_p = np.log(probabilities + 1e-12)
    kernel = np.exp(SHARPNESS * (log_p - log_p.max(axis=1, keepdims=True)))
    scaling = np.ones(len(ratio))
    for _ in range(SINKHORN_STEPS):
        scaling = ratio / (kernel.T @ (1 / (kernel @ scaling)))
    shifted = probabilities * scaling ** (1 / SHARPNESS)
    return np.asarray(shifted / shifted.sum(axis=1, keepdims=True))


def _surest(guess: Ints, confidence: Floats, quotas: Floats) -> Bools:
    """For each class, its quota of the most confident rows that were guessed to have it."""
    chosen = np.zeros(len(guess), bool)
    for target, quota in enumerate(quotas):
        rows = np.flatnonzero(guess == target)
        chosen[rows[np.argsort(-confidence[rows], kind="stable")[: round(quota)]]] = True
    return chosen
