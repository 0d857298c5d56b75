"""Which tracks a model's pool already holds, and so cannot be a fair test of it."""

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


def in_pool(model: Model, pool: Dataset, digests: Sequence[str], views: Views) -> Bools:
    """By a file's hash, or else by its features, which a change of tags leaves as they were."""
    found = np.isin([digest[:DIGITS] for digest in digests], model.pool_files)
    name = max(views.keys() & pool.views.keys(), key=lambda one: (views[one].shape[1], one))
    if views[name].shape[1] < COMPARED:
        return found
    pooled, own = pool.views[name][:, :COMPARED], views[name][:, :COMPARED]
    step = np.ptp(pooled, axis=0) / 255 + 1e-6  # The pool's resolution.
    distance = KDTree(pooled / step).query(own / step, p=np.inf, distance_upper_bound=2)[0]
    return np.asarray(found | np.isfinite(distance))
