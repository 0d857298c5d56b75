"""A model: members that each read some views, and the rule that merges their votes."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Self

import numpy as np
from scipy.special import softmax

from app.arrays import Array, Floats
from app.learning.dataset import Views
from app.learning.heads import Head
from app.transport.class_barycenter import class_barycenter

CLIP_DEVIATIONS = 5  # So that one outlying feature cannot decide a vote.
FLOOR = 1e-6  # Added to a probability before its logarithm is taken.


@dataclass(frozen=True)
class Scaler:
    """Standardises features so that each view, wide or narrow, has the same total variance."""

    mean: Floats
    deviation: Floats
    emphasis: Floats

    def __call__(self, x: Floats) -> Floats:
        standard = ((x - self.mean) / self.deviation).clip(-CLIP_DEVIATIONS, CLIP_DEVIATIONS)
        return np.asarray((standard * self.emphasis).astype(np.float32))


@dataclass(frozen=True)
class UnitScaler:
    """Standardises the features' signed square roots, and scales each row to unit length.

    A network's activations are skewed, and an unusual track is far out in all of them at once.
    """

    mean: Floats
    deviation: Floats

    @classmethod
    def of(cls, x: Floats) -> Self:
        roots = _signed_roots(x)
        return cls(roots.mean(axis=0), roots.std(axis=0) + 1e-3)

    def __call__(self, x: Floats) -> Floats:
        standard = (_signed_roots(x) - self.mean) / self.deviation
        standard = standard.clip(-CLIP_DEVIATIONS, CLIP_DEVIATIONS)
        return np.asarray(standard / (np.linalg.norm(standard, axis=1, keepdims=True) + 1e-6))


def _signed_roots(x: Floats) -> Floats:
    x = x.astype(np.float32)
    return np.asarray(np.copysign(np.sqrt(np.abs(x)), x))


@dataclass(frozen=True)
class Calibration:
    """Temperature scaling with a bias for each class: softmax(scale * logits + bias)."""

    scale: float = 1.0
    bias: Floats = field(default_factory=lambda: np.zeros(1))

    def __call__(self, logits: Floats) -> Floats:
        return np.asarray(softmax(self.scale * logits.astype(float) + self.bias, axis=-1))


@dataclass(frozen=True)
class Member:
    """One head on some views. Its vote is a probability for each row and class."""

    name: str
    views: tuple[str, ...]
    scaler: Scaler | UnitScaler
    head: Head
    calibration: Calibration = field(default_factory=Calibration)

    def inputs(self, views: Views) -> Floats:
        return self.scaler(np.hstack([views[name] for name in self.views]))

    def vote(self, views: Views) -> Floats:
        return self.calibration(self.head(self.inputs(views)))


class Rule(StrEnum):
    SUM = "sum"
    PRODUCT = "product"
    BARYCENTER = "barycenter"


@dataclass(frozen=True)
class Merger:
    """Merges votes of shape (members, rows, classes) into probabilities of (rows, classes).

    With a `base`, that merges the leading members, and its result counts here as the first vote.
    """

    rule: Rule
    weights: Floats
    cost: Floats = field(default_factory=lambda: np.zeros(0))
    reg: float = 1.0  # The barycenter's entropic regularisation, in the units of `cost`.
    calibration: Calibration = field(default_factory=Calibration)
    base: "Merger | None" = None
    iterations: int = 40  # The barycenter's most. Files without this field were calibrated at 40.

    def logits(self, votes: Floats) -> Floats:
        if self.base:
            leading = len(self.base.weights)
            votes = np.concatenate([self.base(votes[:leading])[None], votes[leading:]])
        if self.rule is Rule.PRODUCT:
            return np.tensordot(self.weights, np.log(votes + FLOOR), 1)
        if self.rule is Rule.SUM:
            return np.asarray(np.log(np.tensordot(self.weights, votes, 1) + FLOOR))
        merged = class_barycenter(votes, self.weights, self.cost, self.reg, self.iterations)
        return np.asarray(np.log(merged + FLOOR))

    def __call__(self, votes: Floats) -> Floats:
        return self.calibration(self.logits(votes))


@dataclass(frozen=True)
class Model:
    task: str
    classes: tuple[str, ...]
    members: tuple[Member, ...]
    merger: Merger
    extractors: tuple[str, ...] = ()
    projector: Mapping[str, Array] = field(default_factory=dict)  # Maps features to views.
    threshold: float = 0.0  # The confidence below which the task holds back.
    metrics: Mapping[str, Any] = field(default_factory=dict)
    trained_on: Mapping[str, int] = field(default_factory=dict)
    extras: Mapping[str, Any] = field(default_factory=dict)  # JSON that only its task reads.
    pool_files: tuple[str, ...] = ()  # The start of the SHA-256 of each file behind its seed set.

    def votes(self, views: Views) -> Floats:
        """Probabilities of shape (members, rows, classes)."""
        return np.stack([member.vote(views) for member in self.members])

    def probabilities(self, views: Views) -> Floats:
        return self.merger(self.votes(views))

    def labels(self, views: Views) -> Array:
        return np.asarray(np.array(self.classes)[self.probabilities(views).argmax(axis=1)])
