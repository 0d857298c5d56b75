"""Fitted classifiers as plain arrays. Each maps (rows, features) to logits of (rows, classes)."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from app.arrays import Array, Floats, Ints

if TYPE_CHECKING:
    from xgboost import Booster


@dataclass(frozen=True)
class Linear:
    """`weights` has shape (features, classes)."""

    weights: Floats
    bias: Floats

    def __call__(self, x: Floats) -> Floats:
        return x @ self.weights + self.bias


@dataclass(frozen=True)
class Perceptron:
    """One hidden layer of rectified linear units."""

    hidden_weights: Floats
    hidden_bias: Floats
    weights: Floats
    bias: Floats

    def __call__(self, x: Floats) -> Floats:
        return np.maximum(x @ self.hidden_weights + self.hidden_bias, 0) @ self.weights + self.bias


@dataclass(frozen=True)
class Kernel:
    """An RBF machine on the leading principal components."""

    components: Floats
    support: Floats
    weights: Floats
    bias: Floats

    def __call__(self, x: Floats) -> Floats:
        return rbf(x @ self.components, self.support) @ self.weights + self.bias


@dataclass(frozen=True)
class Bayes:
    """Gaussian naive Bayes with equal priors. Both fields have shape (classes, features)."""

    means: Floats
    deviations: Floats

    def __call__(self, x: Floats) -> Floats:
        pairs = zip(self.means, self.deviations, strict=True)
        return np.stack([-(((x - m) / d) ** 2 / 2 + np.log(d)).sum(axis=1) for m, d in pairs], 1)


@dataclass(frozen=True)
class Tree:
    """A decision tree. A row goes to the second child if its feature is above the threshold."""

    children: Ints  # Of shape (nodes, 2); -1 at a leaf.
    feature: Ints
    threshold: Floats
    logits: Floats

    def __call__(self, x: Floats) -> Floats:
        node = np.zeros(len(x), int)
        while len(rows := np.flatnonzero(self.children[node, 0] >= 0)):
            at = node[rows]
            node[rows] = self.children[at, 1 * (x[rows, self.feature[at]] > self.threshold[at])]
        return self.logits[node]


@dataclass(frozen=True)
class Boosted:
    """Gradient-boosted trees, as the bytes of XGBoost's own format, which holds no code."""

    ubjson: Array

    @cached_property
    def _booster(self) -> "Booster":
        from xgboost import Booster

        return Booster({"nthread": 1}, model_file=bytearray(self.ubjson))

    def __call__(self, x: Floats) -> Floats:
        return np.asarray(self._booster.inplace_predict(x, predict_type="margin"))


Head = Linear | Perceptron | Kernel | Bayes | Tree | Boosted


def rbf(a: Floats, b: Floats) -> Floats:
    """exp(-squared distance) between each row of `a` and each row of `b`."""
    kernel = (2 * a) @ b.T
    kernel -= np.einsum("ij,ij->i", a, a)[:, None]
    kernel -= np.einsum("ij,ij->i", b, b)
    return np.exp(kernel, out=kernel)
