"""How a classifier weighs a stored track's text, its album and the catalogue as a whole.

Each hook of `Context` does nothing by default. They run in the API process and inside
transactions, so they import no numerical library and read only their arguments.
"""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeAlias

from app.analysis.answers import Prediction
from app.analysis.text import TrackText

Settings: TypeAlias = Mapping[str, Any]
"""What an admin has asked of a task, such as a `precision` to hold. It is stored as JSON."""
Point: TypeAlias = Mapping[str, Any]
"""An operating point: all that the catalogue as a whole adds to a prediction. Also JSON."""
DISAGREEING_FROM = 0.6  # The gap between two members' probabilities. Stated, not fitted.


@dataclass(frozen=True)
class TrackInContext:
    prediction: Prediction  # The model's own, for the file alone.
    text: TrackText = field(default_factory=TrackText)
    album: Hashable | None = None  # Equal for one album's tracks.
    model: Mapping[str, Any] = field(default_factory=dict)  # The version's `classes` and extras.
    label: str | None = None
    reviewed: bool = False  # A person chose the label. Any other is a supplier's claim.


Album: TypeAlias = Sequence[TrackInContext]
"""One album's tracks, or a single track."""


@dataclass(frozen=True)
class Judgement:
    """The prediction that users get, and a dataclass of what each source of evidence said."""

    prediction: Prediction
    sources: Any = None


@dataclass(frozen=True)
class Sample:
    """Whole albums from which an operating point is estimated."""

    albums: Sequence[Album]  # Drawn at random, or all of them.
    labelled: Sequence[Album]  # With a label. Of a large catalogue, only for a `precision`.


class Context:
    reads_albums: ClassVar[bool] = False
    """Whether a track's prediction depends on its album's other tracks."""
    has_operating_point: ClassVar[bool] = False
    has_album_verdict: ClassVar[bool] = False
    """Albums have one `verdict`, so only one task may set this."""
    sources: ClassVar[type | None] = None
    """The dataclass of `Judgement.sources`, which the API shows."""

    def operating_point(self, sample: Sample, settings: Settings, previous: Point | None) -> Point:
        """The point for a catalogue. Any change to it has every stored track judged again.

        `previous` is given for a catalogue that is larger than its sample. Keep it unless the
        estimate has moved far, and keep a point that was estimated from the same sample.
        """
        return {}

    def combine(self, album: Album, point: Point) -> list[Judgement]:
        """Judge each track. No result may depend on their order, or on their labels."""
        return [Judgement(track.prediction) for track in album]

    def review_reasons(self, track: TrackInContext, judgement: Judgement) -> dict[str, float]:
        """Why a person's label would help, each reason with what it adds to the priority."""
        own, final, reasons = track.prediction, judgement.prediction, {}
        if track.label:
            if not (track.reviewed or own.uncertain or own.label in (track.label, None)):
                reasons["label_contradicts_audio"] = 2 + own.confidence
            return reasons
        if final.uncertain:
            reasons["uncertain"] = 1.25 - final.confidence
        if own.disagreement >= DISAGREEING_FROM:
            reasons["views_disagree"] = own.disagreement / 4
        return reasons

    def album_verdict(self, labels: Collection[str]) -> str | None:
        """An album's verdict, given the distinct verdicts of its tracks."""
        return None
