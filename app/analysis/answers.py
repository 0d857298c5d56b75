"""What every analysis's answer has. Answers are also the API's schemas, described by `about`."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from typing import Any


def about(description: str | None = None, example: object = None) -> dict[str, object]:
    """A field's metadata, which pydantic reads into the OpenAPI document."""
    found = {"description": description, "examples": None if example is None else [example]}
    return {name: value for name, value in found.items() if value is not None}


@dataclass(frozen=True, kw_only=True)
class Answer:
    model_version: str
    warnings: tuple[str, ...] = field(metadata=about(example=[]))


@dataclass(frozen=True, kw_only=True)
class Classification(Answer, ABC):
    """A classifier's full answer. Each names its label's field in its own terms."""

    confidence: float = field(metadata=about("The highest of the probabilities.", 0.97))
    probabilities: Mapping[str, float]
    uncertain: bool = field(metadata=about("True where a person should check.", False))

    @property
    @abstractmethod
    def predicted(self) -> str | None:
        """The label, or None if the classifier gives none."""

    @property
    def label_probability(self) -> float:
        """That the likeliest label is right, with the chance that none applies counted."""
        return self.confidence

    def in_context(self, stored: "Prediction", sources: Mapping[str, Any]) -> dict[str, Any]:
        """The answer's fields for a stored track, whose prediction weighs more than its file."""
        names = ("label", "confidence", "probabilities", "uncertain")
        return asdict(self) | {name: getattr(stored, name) for name in names} | {"sources": sources}


@dataclass(frozen=True)
class Prediction:
    """As much of an answer as the catalogue keeps for each track."""

    label: str | None
    confidence: float
    probabilities: Mapping[str, float]
    uncertain: bool
    disagreement: float  # The widest gap between two members' probabilities.
    warnings: tuple[str, ...] = ()
    details: Mapping[str, Any] = field(default_factory=dict)  # JSON, for the task's own context.
