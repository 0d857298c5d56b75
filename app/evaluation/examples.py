"""A manifest's labelled files as a trainer's examples."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from app.analyses import Task
from app.analysis.source import Source
from app.arrays import Array
from app.evaluation.manifest import Entry
from app.evaluation.setup import Setup
from app.learning.dataset import Dataset
from app.learning.model import Model
from app.learning.overlap import file_marks
from app.media.limits import Limits


@dataclass(frozen=True)
class Examples:
    task: Task
    entries: Sequence[Entry]
    items: Sequence[Any]

    def column(self, name: str) -> Array:
        return np.array([entry.get(name, "") for entry in self.entries])

    def train(self) -> tuple[Model, Dataset]:
        trainer = self.task.trainer()
        model, seed_set = trainer.train(self.items, self.column("label"), self.column("group"))
        return replace(model, pool_files=file_marks(map(_digest, self.entries))), seed_set


def read_examples(setup: Setup, task: Task) -> Examples:
    read = partial(_example, task, setup.settings.limits)
    return Examples(task, *setup.each(read, setup.labelled(task)))


def _example(task: Task, limits: Limits, entry: Entry) -> Any:
    with Source(Path(entry["file"]), limits) as source:
        return task.trainer().example(source, seed=int(entry["line"]))


def _digest(entry: Entry) -> str:
    with Path(entry["file"]).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
