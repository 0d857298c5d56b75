"""The composer analysis."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from app.analysis.answers import about
from app.analysis.packing import Features
from app.analysis.protocol import Classifier, Shipped
from app.composer import names
from app.composer.context import ComposerContext
from app.composer.extractors import PATTERNS_1, PATTERNS_2, PATTERNS_3, SOUND, TASK
from app.composer.schema import ComposerAnswer

if TYPE_CHECKING:
    from app.analysis.answers import Prediction
    from app.analysis.trainer import Trainer
    from app.arrays import Floats
    from app.learning.dataset import Views
    from app.learning.model import Model


@dataclass(frozen=True)
class ComposerOptions:
    candidates: tuple[str, ...] = field(
        default=(), metadata=about("Choose only among these composers.")
    )


class Composer(Classifier[ComposerOptions]):
    """Name the composer of a MIDI file, or of a recording by way of its transcription."""

    name = TASK
    extractors = (PATTERNS_3, SOUND)
    earlier = (PATTERNS_2, PATTERNS_1)
    modules = ("app.composer.answer", "app.composer.features", "xgboost")
    operation = "name_composer"
    options = ComposerOptions
    answer = ComposerAnswer
    shipped = (
        Shipped(
            "composer",
            "composer/model",
            "Trained on public MIDI collections, some marked for research or non-commercial use.",
        ),
        Shipped(
            "composer-free",
            "composer/free",
            "Trained only on music whose licence allows any use. Less accurate.",
        ),
    )
    title = "Composer"
    label_help = "A composer's name, or `unknown` for anyone else"
    unnamed = names.UNNAMED
    context = ComposerContext()

    def label(self, typed: str) -> str:
        return names.canonical(typed)

    def label_key(self, label: str) -> str:
        return names.name_key(label)

    def label_matches(self, typed: str, label: str) -> bool:
        """By any spelling of the whole name, or by the surname alone."""
        key = names.person_key(typed)
        return key in (names.person_key(label), names.surname_key(label))

    def agrees(self, label: str, predicted: str | None) -> bool:
        """No name is the right answer for a track by anyone else, whatever its credit says."""
        if predicted is None:
            return not names.is_shipped(label)
        return names.person_key(label) == names.person_key(predicted)

    def warm_up(self) -> None:
        """Its only network is the transcriber's."""

    def views(self, model: Model, features: Features) -> Mapping[str, Floats]:
        from app.composer.features import views_of

        return views_of(model.projector, features)

    def predict(self, model: Model, views: Views) -> list[Prediction]:
        from app.composer.answer import predict

        return predict(model, views)

    def explain(
        self, model: Model, version_id: str, features: Features, options: ComposerOptions
    ) -> ComposerAnswer:
        from app.composer.answer import explain

        return explain(model, version_id, features, options.candidates)

    def trainer(self) -> Trainer[Any]:
        from app.composer.training import ComposerTrainer

        return ComposerTrainer()
