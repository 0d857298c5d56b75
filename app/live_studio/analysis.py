"""The live/studio analysis."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from app.analysis.answers import about
from app.analysis.packing import Features
from app.analysis.protocol import Classifier, Shipped
from app.live_studio.context import LiveStudioContext
from app.live_studio.extractors import (
    FIRST_LISTENING,
    HIDDEN,
    LISTENING,
    NAME,
    PAPER,
    SECOND_LISTENING,
)
from app.live_studio.schema import LiveStudioAnswer
from app.live_studio.share import logit
from app.live_studio.sources import at_odds
from app.media.kinds import Kind
from app.segments.analysis import SEGMENTS
from app.vocabulary import LIVE, STUDIO, match_name

if TYPE_CHECKING:
    from app.analysis.answers import Classification, Prediction
    from app.analysis.source import Source
    from app.analysis.trainer import Trainer
    from app.arrays import Floats
    from app.learning.dataset import Views
    from app.learning.model import Model


@dataclass(frozen=True)
class LiveStudioOptions:
    live_share: float | None = field(
        default=None,
        metadata=about("The share of live ones among such tracks, such as 0.05. By default half.")
        | {"gt": 0, "lt": 1},
    )


class LiveStudio(Classifier[LiveStudioOptions]):
    """Say whether a recording was performed before an audience, and where it sounds so."""

    name = NAME
    kinds = frozenset({Kind.AUDIO})
    extractors = (LISTENING, HIDDEN, SEGMENTS)  # One pass over the audio gives all three.
    on_demand = (PAPER,)
    earlier = (SECOND_LISTENING, FIRST_LISTENING)
    modules = ("app.live_studio.answer", "app.live_studio.windows")
    operation = "label_live_or_studio"
    options = LiveStudioOptions
    answer = LiveStudioAnswer
    shipped = (
        Shipped(
            "live-studio",
            "live_studio/model",
            "Trained on concerts and studio tracks simulated from openly licensed sounds.",
        ),
    )
    title = "Live or studio"
    label_help = "`live` or `studio`"
    labels = (LIVE, STUDIO)
    context = LiveStudioContext()

    def warm_up(self) -> None:
        from app.listening import describer

        describer.network()

    def label(self, typed: str) -> str:
        if label := match_name(typed, (LIVE, STUDIO)):
            return label
        raise ValueError("the label must be live or studio")

    def views(self, model: Model, features: Features) -> Mapping[str, Floats]:
        return {name: view for name, view in features.items() if view.ndim == 1}

    def predict(self, model: Model, views: Views) -> list[Prediction]:
        from app.live_studio.answer import predict

        return predict(model, views)

    def explain(
        self, model: Model, version_id: str, features: Features, options: LiveStudioOptions
    ) -> LiveStudioAnswer:
        from app.learning.dataset import stacked
        from app.live_studio.answer import explain
        from app.live_studio.window_bias import for_windows

        model = for_windows(model) if "from_windows" in features else model
        views = stacked([self.views(model, features)])
        answer = explain(model, version_id, views, features["evidence"])
        if options.live_share is None:
            return answer
        return at_odds(answer, logit(answer.probabilities[LIVE]) + logit(options.live_share))

    def is_too_close(self, source: Source, features: Features, answer: Classification) -> bool:
        from app.live_studio.window_bias import CLOSE_LOG_ODDS, LONGEST_WHOLE_S

        close = abs(logit(answer.probabilities[LIVE])) < CLOSE_LOG_ODDS
        short = source.recording.duration_s <= LONGEST_WHOLE_S
        return "from_windows" in features and close and short

    def trainer(self) -> Trainer[Any]:
        from app.live_studio.training import LiveStudioTrainer

        return LiveStudioTrainer()
