"""Stored tracks' live/studio predictions: by sound, album and text, at the estimated share."""

import numpy as np

from app.analysis.catalogue import Catalogue
from app.analysis.decisions import Decider
from app.compute.prediction import model_at
from app.evaluation.examples import read_examples
from app.evaluation.releases import as_catalogue, drawn, rates
from app.evaluation.setup import Figures, Setup
from app.learning.model import Model
from app.live_studio.analysis import LiveStudio
from app.vocabulary import LIVE

DRAWS = 100


def run(setup: Setup) -> Figures:
    task = LiveStudio()
    whole = as_catalogue(read_examples(setup, task))
    return figures(model_at(task.shipped[0].path), whole, setup.titled, setup.live_share)


def figures(model: Model, whole: Catalogue, titled: float | None, share: float | None) -> Figures:
    """Means over the draws."""
    found = []
    for catalogue, kept in drawn(whole, titled, share, DRAWS):
        stored = catalogue.without_labels(np.ones_like(kept))[np.flatnonzero(kept)]
        decider, live = Decider(LiveStudio(), model, stored), whole.data.labels[kept] == LIVE
        shares = {"live_share": live.mean(), "estimated_share": decider.point["live_share"]}
        found.append(shares | rates(live, decider.labels() == LIVE))
    means = {name: round(float(np.mean([one[name] for one in found])), 4) for name in found[0]}
    return {"files": len(whole), "draws": len(found)} | means
