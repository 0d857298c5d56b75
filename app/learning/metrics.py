"""Scores of a classifier."""

import numpy as np
from sklearn.metrics import precision_recall_fscore_support, roc_auc_score

from app.arrays import Array, Floats
from app.learning.dataset import balanced

CALIBRATION_BINS = 10


def balanced_accuracy(truth: Array, guess: Array) -> float:
    """The mean recall of the classes in `truth`."""
    targets = np.unique(truth, return_inverse=True)[1]
    return float(np.average(truth == guess, weights=balanced(targets, np.ones(len(truth)))))


def calibration_error(confidence: Floats, right: Array) -> float:
    """The expected gap between confidence and accuracy, in equal bins of confidence."""
    bins = (confidence * CALIBRATION_BINS).astype(int).clip(max=CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def summarise(truth: Array, probabilities: Floats, classes: tuple[str, ...]) -> dict[str, float]:
    """Precision, F and AUC are means over the classes in `truth`."""
    guess, present = np.array(classes)[probabilities.argmax(axis=1)], np.unique(truth)
    precision, recall, f, _ = precision_recall_fscore_support(
        truth, guess, labels=present, average="macro", zero_division=0
    )
    scores = {
        "files": len(truth),
        "accuracy": (truth == guess).mean(),
        "balanced_accuracy": recall,
        "precision": precision,
        "f": f,
        "calibration_error": calibration_error(probabilities.max(axis=1), truth == guess),
    }
    known = [name for name in present if name in classes]
    if len(present) > 1 and known:
        aucs = [
            roc_auc_score(truth == name, probabilities[:, classes.index(name)]) for name in known
        ]
        scores["auc"] = np.mean(aucs)
    return {name: round(np.asarray(value).item(), 4) for name, value in scores.items()}
