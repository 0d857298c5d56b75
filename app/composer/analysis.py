"""The composer analysis."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

from app.analysis.answers import about
from app.analysis.protocol import Classifier, Extractor, Features, Shipped
from app.composer import names
from app.composer.schema import ComposerAnswer
from app.media.kinds import Kind
from app.transcription.analysis import EARLIER_NOTES, NOTES, notes_of

if TYPE_CHECKING:
    from app.analysis.answers import Prediction
    from app.analysis.source import Source
    from app.analysis.trainer import Trainer
    from app.arrays import Floats
    from app.learning.dataset import Views
    from app.learning.model import Model


def _patterns(notes: Extractor, groups: int, source: Source) -> Features:
    from app.composer.features import extract
    from app.composer.patterns import GROUPS

    return extract(notes_of(source, notes), GROUPS[:groups])


def _sound(source: Source) -> Features:
    from app.composer.sound import NO_SOUND, describe_sound

    return {"sound": NO_SOUND if source.kind is Kind.MIDI else describe_sound(source.recording)}


def _generation(name: str, notes: Extractor, groups: int) -> Extractor:
    """The named features and the leading groups of pattern families, over some stored notes."""
    return Extractor(name, partial(_patterns, notes, groups), inputs=(notes,))


PATTERNS = _generation("composer-2", NOTES, groups=5)
FIRST_PATTERNS = _generation("composer-1", (NOTES, *EARLIER_NOTES)[-1], groups=1)
SOUND = Extractor("sound-1", _sound)


@dataclass(frozen=True)
class ComposerOptions:
    candidates: tuple[str, ...] = field(
        default=(), metadata=about("Choose only among these composers.")
    )


class Composer(Classifier[ComposerOptions]):
    """Name the composer of a MIDI file, or of a recording by way of its transcription."""

    name = "composer"
    extractors = (PATTERNS, SOUND)
    earlier = (FIRST_PATTERNS,)
    modules = ("app.composer.answer", "app.composer.features", "app.learning.boosting")
    operation = "name_composer"
    options = ComposerOptions
    verdict = ComposerAnswer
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
    label_help = "A composer's name, or `unknown` for anyone else"

    def label(self, typed: str) -> str:
        return names.canonical(typed)

    def label_key(self, label: str) -> str:
        return names.name_key(label)

    def agrees(self, label: str, predicted: str | None) -> bool:
        """No name is the right answer for a track by anyone else, whatever its credit says."""
        return super().agrees(label, predicted) if predicted else not names.is_famous(label)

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
