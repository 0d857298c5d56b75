"""What an analysis declares. Each package has one in its `analysis.py`; `app.analyses` lists them.

The API process and `--help` import these declarations, so one imports its numerical code only
inside the methods that need it. Those run in child processes.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from app.analysis.context import Context
from app.analysis.packing import Features
from app.analysis.source import Extractor, Source
from app.media.kinds import Kind
from app.vocabulary import plain
from app.weights import shipped, version_of

if TYPE_CHECKING:
    from app.analysis.answers import Classification, Prediction
    from app.analysis.packing import Stored
    from app.analysis.trainer import Trainer
    from app.arrays import Floats
    from app.learning.dataset import Views
    from app.learning.model import Model

Options = TypeVar("Options")


@dataclass(frozen=True)
class Version:
    """A model version whose file is on this machine's disk."""

    id: str
    path: Path
    extractors: tuple[Extractor, ...]


@dataclass(frozen=True)
class Shipped:
    """A model that comes with this release, as FILE.zip and FILE-pool.zip."""

    name: str
    file: str
    note: str

    @property
    def id(self) -> str:
        return version_of(self.name, f"{self.file}.zip")

    @property
    def path(self) -> Path:
        return shipped(f"{self.file}.zip")

    @property
    def seed_set_path(self) -> Path:
        return shipped(f"{self.file}-pool.zip")


class Analysis(ABC):
    """Something that is worked out from a file, and stored with its track."""

    name: ClassVar[str]
    kinds: ClassVar[frozenset[Kind]] = frozenset({Kind.AUDIO, Kind.MIDI})
    extractors: ClassVar[tuple[Extractor, ...]]
    """Stored for every track."""
    earlier: ClassVar[tuple[Extractor, ...]] = ()
    """Past generations, newest first. One still runs while the active version reads it."""
    on_demand: ClassVar[tuple[Extractor, ...]] = ()
    """Computed only when a training run or a version reads them, or before audio is discarded."""
    summarised: ClassVar[tuple[Extractor, ...]] = ()
    """Those of `extractors` that `summary` reads."""
    modules: ClassVar[tuple[str, ...]] = ()
    """Imported once, before the child processes are forked."""

    @property
    def all_extractors(self) -> tuple[Extractor, ...]:
        return (*self.extractors, *self.on_demand, *self.earlier)

    def extractors_named(self, names: Iterable[str]) -> tuple[Extractor, ...]:
        known = {extractor.name: extractor for extractor in self.all_extractors}
        return tuple(known[name] for name in names)

    def summary(self, stored: Stored) -> Mapping[str, float | str | None]:
        """Values for the columns of `tracks` that this analysis fills in; None without features.

        It runs in the API process, so it imports no numerical library.
        """
        return {}

    @abstractmethod
    def warm_up(self) -> None:
        """Load whatever the first request would otherwise wait for."""


class Classifier(Analysis, Generic[Options]):
    """An analysis with labels and model versions: a "task". It is served at POST /v1/NAME."""

    operation: ClassVar[str]
    """The call's name in OpenAPI and in generated clients. The class's docstring describes it."""
    options: type[Options]
    """A frozen dataclass with defaults, whose fields are the call's query parameters."""
    answer: ClassVar[type[Classification]]
    shipped: ClassVar[tuple[Shipped, ...]]
    """The default first."""
    title: ClassVar[str]
    label_help: ClassVar[str]
    labels: ClassVar[tuple[str, ...]] = ()
    """All that a track can have. Empty if any name is a label."""
    unnamed: ClassVar[tuple[str, ...]] = ()
    """Classes of its models that are never given as an answer."""
    context: ClassVar[Context] = Context()
    """How a stored track's text, its album and the catalogue change its prediction."""

    @property
    def field_name(self) -> str:
        """What forms, manifests and exports call its label."""
        return self.name.replace("-", "_")

    def label(self, typed: str) -> str:
        """A label as it is stored. Raises ValueError for one that it cannot be."""
        return " ".join(typed.split())

    def label_key(self, label: str) -> str:
        """The same for every spelling of one label."""
        return plain(label)

    def label_matches(self, typed: str, label: str) -> bool:
        """Whether a search for `typed` finds this label."""
        return self.label_key(typed) == self.label_key(label)

    def agrees(self, label: str, predicted: str | None) -> bool:
        """Whether a prediction is right for a track with this label."""
        return predicted is not None and self.label_key(predicted) == self.label_key(label)

    @abstractmethod
    def views(self, model: Model, features: Features) -> Mapping[str, Floats]:
        """One track's features as the vectors that the model's members read."""

    @abstractmethod
    def predict(self, model: Model, views: Views) -> list[Prediction]:
        """A prediction for each row of the views."""

    @abstractmethod
    def explain(
        self, model: Model, version_id: str, features: Features, options: Options
    ) -> Classification:
        """The full answer for one track."""

    def is_too_close(self, source: Source, features: Features, answer: Classification) -> bool:
        """Whether an answer from estimated features is worth computing the exact ones for."""
        return False

    @abstractmethod
    def trainer(self) -> Trainer[Any]: ...
