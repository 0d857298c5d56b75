"""The member that votes with the ridge regression's own scores, each standardised.

It fits no weights between the projection's classes, so it stays sound for a composer with few
pieces. A class that a platform added has no score, and gets one by ridge regression on all views.
So does other music, whose random notes the projection never saw.
"""

from collections.abc import Mapping
from functools import partial

import numpy as np
import scipy.linalg

from app.arrays import Floats, Ints
from app.composer.names import OTHER_MUSIC
from app.learning.dataset import Dataset
from app.learning.ensemble import Spec
from app.learning.heads import Linear

PENALTY = 3.0  # On views of unit total variance. Stated, not fitted.


def ridge_member(data: Dataset) -> Spec:
    """The view `patterns` has a score for each of the seed set's classes, ordered by name."""
    classes = np.unique(data.labels)
    pooled = np.unique(data.labels[~data.from_catalogue]).tolist()
    if len(pooled) != data.views["patterns"].shape[1]:
        pooled = []
    scored = {
        classes.tolist().index(name): column
        for column, name in enumerate(pooled)
        if name != OTHER_MUSIC
    }
    return Spec("ridge", ("patterns", "descriptors", "style"), partial(_scores, scored))


def _scores(scored: Mapping[int, int], x: Floats, y: Ints, weights: Floats) -> Linear:
    targets = np.eye(y.max() + 1, dtype=np.float32)[y]
    scatter = (x.T @ x).astype(float) + PENALTY * np.eye(x.shape[1])
    slopes = scipy.linalg.solve(scatter, x.T @ (targets - targets.mean(axis=0)), assume_a="pos")
    slopes[:, list(scored)] = np.eye(x.shape[1])[:, list(scored.values())]
    return Linear(slopes / ((x @ slopes).std(axis=0) + 1e-9), np.zeros(y.max() + 1))
