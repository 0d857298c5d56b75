"""The labels that a model would give a catalogue's tracks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from app.analysis.catalogue import Catalogue, Fold
from app.analysis.protocol import Classifier
from app.arrays import Array
from app.learning.dataset import batches
from app.learning.model import Model


@dataclass(frozen=True)
class Decider:
    task: Classifier[Any]
    model: Model
    catalogue: Catalogue

    def without_text(self, folds: Sequence[Fold]) -> Array:
        """The label of each fold's rows in turn, by that fold's model."""
        default = self.task.trainer().default_label
        return np.array(
            [
                prediction.label or default
                for fold in folds
                for views in batches(self.catalogue.data.views, fold.rows)
                for prediction in self.task.predict(fold.model, views)
            ]
        )
