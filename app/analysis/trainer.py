"""How a classifier's models are fitted. Only child processes and recipes import this."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Generic, TypeVar

import numpy as np

from app.analysis.catalogue import Catalogue, Fitted, Plan
from app.analysis.source import Source
from app.arrays import Array, Bools, Floats
from app.learning.dataset import Dataset
from app.learning.ensemble import Spec
from app.learning.model import Model
from app.vocabulary import Strategy

Example = TypeVar("Example")


@dataclass(frozen=True)
class Wording:
    """A task's terms for the gate's answer, as plural noun phrases."""

    targets: str = "labelled tracks"  # Those that have another class than the default.
    false_alarms: str = "wrong labels"
    evidence: str = "titles"  # What its weak labels are read from.
    groups: str = "artists"  # What a test keeps on one side.
    caveat: str = ""  # A sentence on how to read the false alarms of a test against text.


class Trainer(ABC, Generic[Example]):
    """A `parent` may be of any generation of features, and its child is of the same one.

    `app.analysis.candidate` runs co-training by calling these methods, and none calls it back.
    """

    max_unlabelled: ClassVar[int]
    min_confidence: ClassVar[float] = 0.0
    """Below this probability a row never gets a pseudo-label."""
    default_label: ClassVar[str] = ""
    """The class of a track in which nothing is found. A withheld label counts as this one."""
    presumes_default: ClassVar[bool] = False
    """Whether a test against text takes a track that no text marks to have that class."""
    wording: ClassVar[Wording] = Wording()

    @abstractmethod
    def example(self, source: Source, seed: int) -> Example:
        """What `train` needs of one file. Files are read side by side, in other processes."""

    @abstractmethod
    def train(
        self, examples: Sequence[Example], labels: Array, groups: Array
    ) -> tuple[Model, Dataset]:
        """A model on today's features from labelled files alone, and its seed set."""

    @abstractmethod
    def fit(self, parent: Model, labelled: Dataset, pseudo: Dataset | None = None) -> Model:
        """A model of the parent's kind, fitted afresh."""

    @abstractmethod
    def members(self, parent: Model, strategy: Strategy) -> Sequence[Spec]:
        """The views that label tracks for each other in a strategy's rounds."""

    def prepare(self, active: Model, catalogue: Catalogue) -> Catalogue:
        """The catalogue with its labels as classes, and the weak labels that its text gives."""
        return catalogue

    def fit_with_text(
        self, active: Model, catalogue: Catalogue, held_out: Bools, plan: Plan
    ) -> Fitted | None:
        """A task's own method for `consensus`, or None for rounds of pseudo-labels.

        It must learn nothing from the labels or the text of the `held_out` rows' artists.
        """
        return None

    def extractors(self, parent: Model, strategy: Strategy) -> tuple[str, ...]:
        """Those whose features a run reads."""
        return parent.extractors

    def teachable(self, parent: Model, probabilities: Floats) -> Bools:
        """Which unlabelled rows may get a pseudo-label, given the parent's probabilities."""
        return np.ones(len(probabilities), bool)

    def unsupervised(self, seed_set: Dataset) -> Dataset:
        """A seed set without what was learned from its labels, for experiments that hide them."""
        return seed_set
