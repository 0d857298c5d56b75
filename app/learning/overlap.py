"""Which tracks a model's seed set already holds, and so cannot be a fair test of it."""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.spatial import KDTree

from app.arrays import Bools
from app.learning.dataset import Dataset, Views
from app.learning.model import Model

DIGITS = 12
COMPARED = 24  # Values of a view: more than can agree by chance.


def file_marks(digests: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted({digest[:DIGITS] for digest in digests}))


def in_seed_set(model: Model, seed_set: Dataset, digests: Sequence[str], views: Views) -> Bools:
    """By a file's hash, or else by its features, which a change of tags leaves as they were."""
    found = np.isin([digest[:DIGITS] for digest in digests], model.pool_files)
    name = max(views.keys() & seed_set.views.keys(), key=lambda one: (views[one].shape[1], one))
    if views[name].shape[1] < COMPARED:
        return found
    seeds, own = seed_set.views[name][:, :COMPARED], views[name][:, :COMPARED]
    step = np.ptp(seeds, axis=0) / 255 + 1e-6  # The seed set's resolution.
    distance = KDTree(seeds / step).query(own / step, p=np.inf, distance_upper_bound=2)[0]
    return np.asarray(found | np.isfinite(distance))
