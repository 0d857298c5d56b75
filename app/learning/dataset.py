"""Rows of features with their labels."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from app.arrays import Array, Bools, Floats, Ints

Views = Mapping[str, Floats]  # Each of shape (rows, features).


@dataclass(frozen=True)
class Dataset:
    """`groups` names the artist or work, whose rows must stay on one side of any split."""

    views: Views
    labels: Array
    groups: Array
    weights: Floats

    @classmethod
    def of(cls, views: Views, labels: Sequence[str] | Array, groups: Sequence[str] | Array) -> Self:
        return cls(views, np.array(labels, str), np.array(groups, str), np.ones(len(labels)))

    @classmethod
    def joined(cls, parts: "Sequence[Dataset]") -> Self:
        parts = [part for part in parts if len(part)]
        shared = [name for name in parts[0].views if all(name in part.views for part in parts)]
        return cls(
            {name: np.concatenate([part.views[name] for part in parts]) for name in shared},
            np.concatenate([part.labels for part in parts]),
            np.concatenate([part.groups for part in parts]),
            np.concatenate([part.weights for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: Ints | Bools) -> "Dataset":
        views = {name: view[rows] for name, view in self.views.items()}
        return Dataset(views, self.labels[rows], self.groups[rows], self.weights[rows])

    def weighted(self, weight: float) -> Self:
        return replace(self, weights=np.full(len(self), weight))


def stacked(rows: Sequence[Views]) -> dict[str, Floats]:
    return {name: np.stack([row[name] for row in rows]) for name in rows[0]} if rows else {}


def balanced(targets: Ints, weights: Floats) -> Floats:
    """Weights under which every class counts the same, with the same total."""
    totals = np.bincount(targets, weights)
    return np.asarray(weights / totals[targets] * weights.sum() / np.count_nonzero(totals))


def folds(labels: Array, groups: Array, count: int, seed: int = 0) -> Iterator[tuple[Ints, Ints]]:
    """Training and test rows. Each class's groups are dealt out evenly, largest first."""
    _, first, group, sizes = np.unique(
        groups, return_index=True, return_inverse=True, return_counts=True
    )
    classes, target = np.unique(labels[first], return_inverse=True)
    load, fold = np.zeros((len(classes), count)), np.zeros(len(sizes), int)
    noise = np.random.default_rng(seed).uniform(0.6, 1.4, len(sizes))
    for index in np.argsort(-sizes * noise):
        fold[index] = np.argmin(load[target[index]] + 1e-6 * load.sum(axis=0))
        load[target[index], fold[index]] += sizes[index]
    for number in np.unique(fold):
        yield np.flatnonzero(fold[group] != number), np.flatnonzero(fold[group] == number)
