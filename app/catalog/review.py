"""How much a person's label for a track would be worth, and why."""

from app.analysis.answers import Prediction
from app.live_studio.schema import Opinion, Sources
from app.live_studio.sources import CERTAIN_FROM

DISAGREEING_FROM = 0.6


def assess(
    prediction: Prediction, sources: Sources | None, label: str | None, *, reviewed: bool
) -> dict[str, object]:
    """The review columns of a prediction. A priority of 0 keeps it out of the queue."""
    reasons = {}
    heard, sureness = prediction.label, prediction.confidence
    if sources:
        heard, sureness = sources.audio.label, _sureness(sources.audio)
    sure = sureness >= CERTAIN_FROM if sources else not prediction.uncertain
    if label and not reviewed and sure and heard not in (label, None):
        reasons["label_contradicts_audio"] = 2 + sureness
    if not label:
        if sources and sources.text and sources.text.label != heard:
            reasons["title_contradicts_audio"] = 1 + sureness
        album = sources.album if sources else None
        if album and album.label != heard and (sure or prediction.label != heard):
            reasons["album_contradicts_audio"] = sureness
        if prediction.uncertain:
            reasons["uncertain"] = 1.25 - prediction.confidence
        # A concert's opening often sounds like a studio's. A second source settles that.
        others = (sources.text, sources.album) if sources else ()
        settled = not reasons and any(one and one.label == heard for one in others)
        if prediction.disagreement >= DISAGREEING_FROM and not settled:
            reasons["views_disagree"] = prediction.disagreement / 4
    return {"review_priority": round(sum(reasons.values()), 4), "review_reasons": list(reasons)}


def _sureness(opinion: Opinion) -> float:
    return max(opinion.live, 1 - opinion.live)
