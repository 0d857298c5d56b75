"""Scores of a classifier."""

from typing import Any

import numpy as np
from sklearn.metrics import precision_recall_fscore_support, recall_score, roc_auc_score

from app.arrays import Array, Floats
from app.learning.dataset import Dataset
from app.learning.model import Model

CALIBRATION_BINS = 10


def balanced_accuracy(truth: Array, guess: Array) -> float:
    """The mean recall of the classes in `truth`."""
    return float(recall_score(truth, guess, labels=np.unique(truth), average="macro"))


def held_out_score(model: Model, test: Dataset) -> float | None:
    """The model's balanced accuracy by itself, for a learning curve."""
    return round(balanced_accuracy(test.labels, model.labels(test.views)), 4) if len(test) else None


def calibration_error(confidence: Floats, right: Array) -> float:
    """The expected gap between confidence and accuracy, in equal bins of confidence."""
    bins = (confidence * CALIBRATION_BINS).astype(int).clip(max=CALIBRATION_BINS - 1)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def summarise(truth: Array, probabilities: Floats, classes: tuple[str, ...]) -> dict[str, Any]:
    """Scores of probabilities (rows, classes). "Macro" and AUC are means over true labels."""
    guess, present = np.array(classes)[probabilities.argmax(axis=1)], np.unique(truth)
    precision, recall, f, files = precision_recall_fscore_support(
        truth, guess, labels=present, zero_division=0
    )
    scores = {
        "files": len(truth),
        "accuracy": (truth == guess).mean(),
        "balanced_accuracy": recall.mean(),
        "macro_precision": precision.mean(),
        "macro_f": f.mean(),
        "calibration_error": calibration_error(probabilities.max(axis=1), truth == guess),
    }
    known = [name for name in present if name in classes]
    if len(present) > 1 and known:
        aucs = [
            roc_auc_score(truth == name, probabilities[:, classes.index(name)]) for name in known
        ]
        scores["auc"] = np.mean(aucs)
    columns = zip(present.tolist(), precision.round(4), recall.round(4), files, strict=True)
    labels = {
        name: {"precision": float(right), "recall": float(found), "files": int(count)}
        for name, right, found, count in columns
    }
    rounded = {name: round(np.asarray(value).item(), 4) for name, value in scores.items()}
    return rounded | {"labels": labels}
