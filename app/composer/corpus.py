"""Labelled pieces, and the projection and the seed set that are learned from any of them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import numpy as np

from app.analysis.packing import Features
from app.arrays import Array, Ints
from app.composer import features
from app.composer.names import OTHER_MUSIC, UNKNOWN, UNNAMED
from app.composer.nonsense import nonsense
from app.composer.performance import as_heard, rescored
from app.composer.projection import PatternTable, as_views
from app.composer.sound import NO_SOUND
from app.errors import TooShortError
from app.learning.dataset import Dataset, stacked
from app.media.notes import Notes

HEARD_SHARE, RESCORED_SHARE = 0.35, 0.55  # Of the scores.
WRITTEN_SHARE = 0.35  # Of the pieces with two readings, for which the seed set keeps the first.
# The most scores of one class in a seed set. The time of every later fit grows with its square.
POOLED_SCORES, POOLED_UNNAMED_SCORES = 200, 900
NONSENSE_PIECES, NONSENSE_GROUP = 120, "nonsense "
Example: TypeAlias = tuple[Features, ...]
"""Readings of one file: as it is given, and perhaps in another scoring or as transcribed."""


def readings(written: Features, notes: Notes, seed: int) -> Example:
    """A score's features as written, and mostly those of one other reading."""
    rng = np.random.default_rng(seed)
    if (draw := rng.random()) < HEARD_SHARE + RESCORED_SHARE:
        with suppress(TooShortError):
            other = as_heard(notes, rng) if draw < HEARD_SHARE else rescored(notes, rng)
            return written, {**written, **features.extract(other)}
    return (written,)


@dataclass(frozen=True)
class Corpus:
    pieces: Sequence[Example]
    labels: Array
    groups: Array

    @cached_property
    def _readings(self) -> list[Features]:
        return [reading for piece in self.pieces for reading in piece]

    @cached_property
    def _table(self) -> PatternTable:
        """Most of the work, and free of labels, so the folds of an experiment share it."""
        return PatternTable.of(self._readings)

    def seed_set(self, pieces: Ints) -> tuple[dict[str, Array], Dataset]:
        """Learn the projection from all readings of these pieces, and keep one reading of most."""
        counts = np.array([len(piece) for piece in self.pieces])
        owner = np.repeat(np.arange(len(counts)), counts)
        rows = np.flatnonzero(np.isin(owner, pieces))
        projector, outputs = self._table.fit(
            rows, self.labels[owner[rows]], self.groups[owner[rows]]
        )
        pieces = self._thinned(pieces)
        written = np.random.default_rng(0).random(len(counts)) < WRITTEN_SHARE
        kept = (np.cumsum(counts) - np.where(written, counts, 1))[pieces]
        named = ("descriptors", "sound")
        views = stacked([{name: self._readings[row][name] for name in named} for row in kept])
        views |= as_views(projector, outputs[np.searchsorted(rows, kept)])
        seed_set = Dataset.of(views, self.labels[pieces], self.groups[pieces])
        if label := next((one for one in (OTHER_MUSIC, UNKNOWN) if one in seed_set.labels), None):
            seed_set = Dataset.joined([seed_set, _nonsense(projector, label)])
        return projector, seed_set

    def _thinned(self, pieces: Ints) -> Ints:
        """All recordings, and a random share of the scores of each large class."""
        pieces = np.random.default_rng(0).permutation(pieces)
        kept = np.array([self.pieces[piece][0]["sound"][0] > 0 for piece in pieces])
        labels = np.where(kept, "", self.labels[pieces])
        for name in np.unique(labels):
            most = POOLED_UNNAMED_SCORES if name in UNNAMED else POOLED_SCORES
            kept[np.flatnonzero(labels == name)[:most]] = True
        return np.sort(pieces[kept])


def _nonsense(projector: Features, label: str) -> Dataset:
    seeds = range(NONSENSE_PIECES)
    pieces = (features.extract(nonsense(seed)) | {"sound": NO_SOUND} for seed in seeds)
    views = stacked([features.views_of(projector, piece) for piece in pieces])
    return Dataset.of(views, [label] * len(seeds), [f"{NONSENSE_GROUP}{seed}" for seed in seeds])
