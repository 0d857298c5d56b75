"""The labels that users would get for a catalogue's tracks, if a model were active."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from app.analysis import judging
from app.analysis.catalogue import Catalogue, Fold
from app.analysis.context import Point, TrackInContext
from app.analysis.protocol import Classifier
from app.analysis.text import TrackText
from app.arrays import Array, Ints
from app.learning.dataset import batches
from app.learning.model import Model


class Decider:
    """Judges a catalogue's tracks at the operating point that `model` would have there."""

    def __init__(self, task: Classifier[Any], model: Model, catalogue: Catalogue) -> None:
        self._task, self._model, self._catalogue = task, model, catalogue

    @cached_property
    def _tracks(self) -> list[TrackInContext]:
        return self._in_context(self._model, np.arange(len(self._catalogue)))

    @cached_property
    def point(self) -> Point:
        if not self._task.context.has_operating_point:
            return {}
        return judging.estimate(self._task.context, self._tracks, self._catalogue.settings)

    def labels(self) -> Array:
        """For every track, as the service would store it."""
        return self._judged(self._tracks)

    def without_text(self, folds: Sequence[Fold]) -> Array:
        """For each fold's rows in turn, by that fold's model and with all text hidden."""
        labels, albums = [], self._catalogue.albums
        for fold in folds:
            rows = np.flatnonzero(np.isin(albums, albums[fold.rows]))  # Albums are judged whole.
            tracks = [replace(one, text=TrackText()) for one in self._in_context(fold.model, rows)]
            labels.append(self._judged(tracks)[np.searchsorted(rows, fold.rows)])
        return np.concatenate(labels)

    def _in_context(self, model: Model, rows: Ints) -> list[TrackInContext]:
        catalogue, about = self._catalogue, {"classes": list(model.classes), **model.extras}
        views = batches(catalogue.data.views, rows)
        own = (prediction for batch in views for prediction in self._task.predict(model, batch))
        return [
            TrackInContext(
                prediction,
                catalogue.texts[row],
                int(catalogue.albums[row]),
                about,
                str(catalogue.data.labels[row]) or None,
                bool(catalogue.reviewed[row]),
            )
            for row, prediction in zip(rows.tolist(), own, strict=True)
        ]

    def _judged(self, tracks: Sequence[TrackInContext]) -> Array:
        default = self._task.trainer().default_label
        judged = judging.judge(self._task.context, tracks, self.point)
        return np.array([one.prediction.label or default for one in judged], str)
