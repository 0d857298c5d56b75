"""A live/studio model's probabilities as predictions and answers."""

from dataclasses import replace

import numpy as np

from app.analysis.answers import Prediction
from app.arrays import Floats
from app.learning.dataset import Views
from app.learning.model import Model
from app.live_studio.extractors import LISTENING
from app.live_studio.reasons import reasons_for_live
from app.live_studio.schema import Evidence, LiveReason, LiveStudioAnswer
from app.live_studio.sources import CERTAIN_FROM
from app.vocabulary import LIVE, STUDIO

# Real recordings surprise a model of simulated ones at least this often.
SURPRISE = 0.005
# Without its ends, a live track from the desk sounds like a studio's.
EXCERPT_STUDIO_CEILING = 0.78
EXCERPT_WARNING = (
    "The recording is short. If it is an excerpt, its missing ends might change the label."
)


def predict(model: Model, views: Views) -> list[Prediction]:
    return _predictions(model, views, model.votes(views))


def explain(model: Model, version_id: str, views: Views, evidence: Floats) -> LiveStudioAnswer:
    """For views of one row, with `evidence` rows that start (start_s, end_s, crowd, venue)."""
    votes = model.votes(views)
    (prediction,) = _predictions(model, views, votes)
    live = votes[:, 0, model.classes.index(LIVE)].round(4).tolist()
    has_cues = LISTENING.name in model.extractors  # Earlier generations have other cues.
    reasons = reasons_for_live(model, views, evidence) if has_cues else ()
    stretches = [_evidence(*row) for row in evidence[:, :4].tolist()]
    if reasons and prediction.label == LIVE:
        stretches = _with_reason(stretches, reasons[0], prediction.probabilities[LIVE])
    return LiveStudioAnswer(
        model_version=version_id,
        warnings=prediction.warnings,
        label="live" if prediction.label == LIVE else "studio",
        confidence=prediction.confidence,
        probabilities=prediction.probabilities,
        uncertain=prediction.uncertain,
        votes={member.name: vote for member, vote in zip(model.members, live, strict=True)},
        reasons=reasons,
        evidence=tuple(stretches),
    )


def _predictions(model: Model, views: Views, votes: Floats) -> list[Prediction]:
    column = model.classes.index(LIVE)
    live = SURPRISE + (1 - 2 * SURPRISE) * model.merger(votes)[:, column]
    doubtful = (views["excerpt"][:, 0] > 0) & (live < 0.5)
    live = np.where(doubtful, 0.5 - (0.5 - live) * (2 * EXCERPT_STUDIO_CEILING - 1), live).round(4)
    spread = np.ptp(votes[:, :, column], axis=0).round(4)
    runs_on = views["excerpt"][:, 1:].sum(axis=1) > 0  # The first generation does not tell.
    return [
        Prediction(
            label=LIVE if p >= 0.5 else STUDIO,
            confidence=max(p, round(1 - p, 4)),
            probabilities={LIVE: p, STUDIO: round(1 - p, 4)},
            uncertain=max(p, 1 - p) < CERTAIN_FROM,
            disagreement=disagreement,
            warnings=(EXCERPT_WARNING,) if short else (),
            details={"runs_on": gapless},
        )
        for p, disagreement, short, gapless in zip(
            live.tolist(), spread.tolist(), doubtful, runs_on.tolist(), strict=True
        )
    ]


def _evidence(start_s: float, end_s: float, crowd: float, venue: float) -> Evidence:
    live = max(crowd, (crowd + venue) / 2)
    return Evidence(
        round(start_s, 2), round(end_s, 2), round(live, 3), round(crowd, 3), round(venue, 3)
    )


def _with_reason(stretches: list[Evidence], reason: LiveReason, live: float) -> list[Evidence]:
    """A cut-off ending has no crowd or venue to show, and would otherwise score as studio."""
    within = [one for one in stretches if reason.start_s <= one.start_s < reason.end_s]
    best = max(within, key=lambda one: one.live, default=None)
    raised = round(live, 3)
    return [replace(one, live=max(one.live, raised)) if one is best else one for one in stretches]
