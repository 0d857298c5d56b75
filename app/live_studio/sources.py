"""What a stored track's sound, album and text each say, and the prediction that they give."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, TypeVar

from app.analysis.answers import Prediction
from app.live_studio.schema import (
    AlbumOpinion,
    AudioOpinion,
    LiveStudioAnswer,
    Sources,
    TextOpinion,
)
from app.live_studio.share import OperatingPoint, expit, logit
from app.live_studio.text import Reading
from app.live_studio.weighing import TrackEvidence, weigh
from app.vocabulary import LIVE, STUDIO

CERTAIN_FROM = 0.8
Judged = TypeVar("Judged", Prediction, LiveStudioAnswer)


def at_odds(own: Judged, log_odds: float) -> Judged:
    """A prediction or answer with other log odds of live."""
    label, live = _shown(log_odds)
    confidence = max(live, round(1 - live, 4))
    return replace(
        own,
        label=label,
        confidence=confidence,
        probabilities={LIVE: live, STUDIO: round(1 - live, 4)},
        uncertain=confidence < CERTAIN_FROM,
    )


def combine(
    album: Sequence[tuple[Prediction, Reading | None]], point: OperatingPoint
) -> list[tuple[Prediction, Sources]]:
    """For one album's tracks, or a single track, each with its sound's prediction and its text."""
    evidence = [
        TrackEvidence(logit(one.probabilities[LIVE]), text, bool(one.details.get("runs_on")))
        for one, text in album
    ]
    combined = []
    for (own, text), track, posterior in zip(album, evidence, weigh(evidence, point), strict=True):
        others = posterior.album
        sources = Sources(
            audio=AudioOpinion(*_shown(track.sound), track.runs_on),
            album=None if others is None else AlbumOpinion(*_shown(others), len(album) - 1),
            text=TextOpinion(*_shown(text.log_odds), text.words, text.field) if text else None,
        )
        combined.append((at_odds(own, posterior.log_odds), sources))
    return combined


def _shown(log_odds: float) -> tuple[Literal["live", "studio"], float]:
    """The label, and a probability of live that is rounded and never certain."""
    live = min(max(round(expit(log_odds), 4), 0.0001), 0.9999)
    return "live" if live >= 0.5 else "studio", live
