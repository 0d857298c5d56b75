"""What a co-training run is given, and what a trainer gives back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from app.analysis.context import Settings
from app.analysis.text import TrackText
from app.arrays import Array, Bools, Ints
from app.learning.dataset import Dataset
from app.learning.model import Model
from app.vocabulary import Role, Strategy


@dataclass(frozen=True)
class Catalogue:
    """Stored tracks, one to a row. An unlabelled one has the label ""; groups are artists."""

    data: Dataset
    texts: Sequence[TrackText]
    albums: Ints  # Equal for one album's tracks. A track on none has a number of its own.
    reviewed: Bools  # A person chose the label. Any other is a supplier's claim.
    seen: Bools  # The active version trained on a label of this artist, so it is no fair test.
    learned_from: Bools  # The active version trained on this track, with or without a label.
    weak_labels: Array  # The class that the text gives, or "". `Trainer.prepare` fills them in.
    settings: Settings = field(default_factory=dict)  # What an admin has asked of the task.

    @classmethod
    def of(cls, data: Dataset) -> Self:
        """Tracks of which nothing is known but their features, labels and artists."""
        rows, none = len(data), np.zeros(len(data), bool)
        texts, reviewed = [TrackText()] * rows, data.labels != ""
        return cls(data, texts, np.arange(rows), reviewed, none, none, np.full(rows, ""))

    def __len__(self) -> int:
        return len(self.data)

    def __getitem__(self, rows: Ints) -> "Catalogue":
        return Catalogue(
            self.data[rows],
            [self.texts[row] for row in rows],
            self.albums[rows],
            self.reviewed[rows],
            self.seen[rows],
            self.learned_from[rows],
            self.weak_labels[rows],
            self.settings,
        )

    def without_labels(self, rows: Bools) -> Self:
        return replace(self, data=replace(self.data, labels=np.where(rows, "", self.data.labels)))

    def same_artists(self, rows: Bools) -> Bools:
        """These rows, and all others of their groups."""
        return np.isin(self.data.groups, np.unique(self.data.groups[rows]))


@dataclass(frozen=True)
class CurvePoint:
    round: int
    pseudo_labels: int
    threshold: float | None = None
    balanced_accuracy: float | None = None  # On held-out labels.
    extras: Mapping[str, float | None] = field(default_factory=dict)  # A task's own scores.


@dataclass(frozen=True)
class Plan:
    strategy: Strategy = Strategy.CONSENSUS
    rounds: int | None = None
    report: Callable[[str, int, int, Sequence[CurvePoint]], object] = lambda *_: None


@dataclass(frozen=True)
class Use:
    """What one track was to a run."""

    row: int
    role: Role
    label: str
    confidence: float | None = None


@dataclass(frozen=True)
class Fold:
    """A model that was fitted with the text and the labels of `rows` hidden."""

    model: Model
    rows: Ints
    reference: Array  # For each of the rows, the class that was hidden, or the presumed one.


@dataclass(frozen=True)
class Fitted:
    """A new model, before the gate has tested it."""

    model: Model
    model_labelled: Sequence[Use]
    curve: Sequence[CurvePoint]
    folds: Sequence[Fold] = ()  # For the gate's test against the text.
