"""The models that come with this release."""

import hashlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from app.learning.runtime import shipped
from app.vocabulary import Task


@dataclass(frozen=True)
class Shipped:
    task: Task
    name: str
    file: str
    note: str
    default: bool = True

    @property
    def path(self) -> Path:
        return shipped(f"{self.file}.zip")

    @property
    def pool_path(self) -> Path:
        return shipped(f"{self.file}-pool.zip")

    @cached_property
    def id(self) -> str:
        return f"{self.name}-{hashlib.sha256(self.path.read_bytes()).hexdigest()[:8]}"


SHIPPED = (
    Shipped(
        Task.LIVE_STUDIO,
        "live-studio",
        "live_studio/model",
        "Trained on concerts and studio tracks simulated from openly licensed sounds.",
    ),
    Shipped(
        Task.COMPOSER,
        "composer-free",
        "composer/free",
        "Trained only on Mutopia and OpenScore, which allow any use. Less accurate.",
        default=False,
    ),
    Shipped(
        Task.COMPOSER,
        "composer",
        "composer/model",
        "Trained on public MIDI collections, some marked for research or non-commercial use.",
    ),
)


def default_model(task: Task) -> Shipped:
    return next(model for model in SHIPPED if model.task == task and model.default)
