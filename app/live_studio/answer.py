"""A live/studio model's probabilities as an answer."""

from typing import Any

import numpy as np

from app.arrays import Floats
from app.learning.dataset import Views
from app.learning.model import Model
from app.vocabulary import LIVE, STUDIO

CERTAIN_FROM = 0.8
# Real recordings surprise a model of simulated ones at least this often.
SURPRISE = 0.005
EXCERPT_STUDIO_CEILING = (
    0.78  # Without its ends, a live track from the desk sounds like a studio's.
)
EXCERPT_WARNING = (
    "The recording is short. If it is an excerpt, its missing ends might change the label."
)


def answers(model: Model, views: Views) -> list[dict[str, Any]]:
    column, votes = model.classes.index(LIVE), model.votes(views)
    live = SURPRISE + (1 - 2 * SURPRISE) * model.merger(votes)[:, column]
    doubtful = (views["excerpt"][:, 0] > 0) & (live < 0.5)
    live = np.where(doubtful, 0.5 - (0.5 - live) * (2 * EXCERPT_STUDIO_CEILING - 1), live).round(4)
    names = [member.name for member in model.members]
    return [
        {
            "label": LIVE if p >= 0.5 else STUDIO,
            "confidence": max(p, round(1 - p, 4)),
            "probabilities": {LIVE: p, STUDIO: round(1 - p, 4)},
            "uncertain": max(p, 1 - p) < CERTAIN_FROM,
            "votes": dict(zip(names, own, strict=True)),
            "disagreement": round(max(own) - min(own), 4),
            "warnings": [EXCERPT_WARNING] if short else [],
        }
        for p, own, short in zip(
            live.tolist(), votes[:, :, column].T.round(4).tolist(), doubtful, strict=True
        )
    ]


def evidence(rows: Floats) -> list[dict[str, float]]:
    return [
        {
            "start_s": round(start_s, 2),
            "end_s": round(end_s, 2),
            "live": round(max(crowd, (crowd + venue) / 2), 3),
            "crowd": round(crowd, 3),
            "venue": round(venue, 3),
        }
        for start_s, end_s, crowd, venue in rows.tolist()
    ]
