"""Rows of features with their labels."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from app.arrays import Array, Bools, Floats, Ints

Views = Mapping[str, Floats]  # Each of shape (rows, features).
BATCH_ROWS = 2000  # 16 MB of the widest view.


@dataclass(frozen=True)
class Dataset:
    """`groups` names the artist or work, whose rows must stay on one side of any split."""

    views: Views
    labels: Array
    groups: Array
    weights: Floats
    from_catalogue: Bools  # The row is a platform's labelled track, and not the seed set's.

    @classmethod
    def of(cls, views: Views, labels: Sequence[str] | Array, groups: Sequence[str] | Array) -> Self:
        rows = len(labels)
        labels, groups = np.array(labels, str), np.array(groups, str)
        return cls(views, labels, groups, np.ones(rows), np.zeros(rows, bool))

    @classmethod
    def joined(cls, parts: "Sequence[Dataset]") -> Self:
        parts = [part for part in parts if len(part)]
        shared = [name for name in parts[0].views if all(name in part.views for part in parts)]
        return cls(
            {name: np.concatenate([part.views[name] for part in parts]) for name in shared},
            np.concatenate([part.labels for part in parts]),
            np.concatenate([part.groups for part in parts]),
            np.concatenate([part.weights for part in parts]),
            np.concatenate([part.from_catalogue for part in parts]),
        )

    def __len__(self) -> int:
        return len(self.labels)

    def __getitem__(self, rows: Ints | Bools) -> "Dataset":
        views, labels, groups = selected(self.views, rows), self.labels[rows], self.groups[rows]
        return Dataset(views, labels, groups, self.weights[rows], self.from_catalogue[rows])

    def weighted(self, weight: float) -> Self:
        return replace(self, weights=np.full(len(self), weight))


def selected(views: Views, rows: Ints | Bools) -> Views:
    return {name: view[rows] for name, view in views.items()}


def batches(views: Views, rows: Ints | None = None) -> Iterator[Views]:
    """The rows, or all of them, a few at a time: a large catalogue's views are never copied."""
    rows = np.arange(len(next(iter(views.values())))) if rows is None else rows
    return (selected(views, rows[at : at + BATCH_ROWS]) for at in range(0, len(rows), BATCH_ROWS))


def stacked(rows: Sequence[Views]) -> dict[str, Floats]:
    """Single tracks' vectors as views of shape (rows, features)."""
    return {name: np.stack([row[name] for row in rows]) for name in rows[0]} if rows else {}


def balanced(targets: Ints, weights: Floats) -> Floats:
    """Weights under which every class counts the same, with the same total."""
    totals = np.bincount(targets, weights)
    return np.asarray(weights / totals[targets] * weights.sum() / np.count_nonzero(totals))


def folds(labels: Array, groups: Array, count: int) -> list[tuple[Ints, Ints]]:
    """Training and test rows of up to `count` stratified folds, which split no group."""
    from sklearn.model_selection import StratifiedGroupKFold  # Serving must not wait for it.

    count = min(count, len(set(groups.tolist())), np.unique(labels, return_counts=True)[1].max())
    if count < 2:
        return [(np.arange(0), np.arange(len(labels)))]
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # Of rare classes.
        splits = list(StratifiedGroupKFold(count).split(labels, labels, groups))
    return [(train, test) for train, test in splits if len(test)]
