"""Co-training as the service runs it, on catalogues without labels, scored against the truth."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import roc_auc_score

from app.analysis.candidate import Candidate, cotrain
from app.analysis.catalogue import Catalogue, Plan
from app.analysis.decisions import Decider
from app.analysis.gate import TOLERANCE
from app.arrays import Array, Bools, Floats
from app.evaluation.releases import drawn, rates
from app.evaluation.setup import Figures
from app.learning.dataset import Dataset, selected
from app.learning.model import Model
from app.live_studio.analysis import LiveStudio
from app.live_studio.text_cotraining import live_log_odds
from app.vocabulary import LIVE

FOLDS, DRAWS = 4, 10
SIZES = (1 / 8, 1 / 4, 1 / 2, 1)  # Further catalogues for the gate, as shares of the artists.
FEWEST_PER_LANGUAGE = 10  # Of each class.


@dataclass(frozen=True)
class Run:
    candidate: Candidate
    gain: float  # In the balanced accuracy of its own catalogue's stored labels.


def figures(
    shipped: Model,
    seed_set: Dataset,
    whole: Catalogue,
    languages: Array,
    titled: float | None,
    live_share: float | None,
    draws: int = DRAWS,
) -> Figures:
    """The scores by sound on artists left out, as means over draws, and how the gate did."""
    live, runs, left_out = whole.data.labels == LIVE, [], []
    artists = np.unique(whole.data.groups, return_inverse=True)[1]
    for seed, (catalogue, kept) in enumerate(drawn(whole, titled, live_share, draws)):
        places = np.random.default_rng(seed).permutation(artists.max() + 1)
        fold, log_odds = (places % FOLDS)[artists], np.zeros(len(live))
        for number in np.unique(fold):
            runs.append(run(shipped, seed_set, catalogue, kept & (fold != number)))
            views = selected(whole.data.views, fold == number)
            log_odds[fold == number] = live_log_odds(runs[-1].candidate.model, views)
        left_out.append(log_odds)
        subsets = (kept & (places[artists] < size * len(places)) for size in SIZES)
        runs += [
            run(shipped, seed_set, catalogue, one) for one in subsets if len(set(live[one])) > 1
        ]
    return {
        "files": len(live),
        "shipped": _by_sound(live, languages, [live_log_odds(shipped, whole.data.views)]),
        "cotrained": _by_sound(live, languages, left_out),
        "gate": gate_figures(runs),
    }


def run(shipped: Model, seed_set: Dataset, labelled: Catalogue, rows: Bools) -> Run:
    """Co-train on some rows, with their labels hidden."""
    task, live = LiveStudio(), labelled.data.labels[rows] == LIVE
    stored = labelled.without_labels(np.ones_like(rows))[np.flatnonzero(rows)]
    candidate = cotrain(task, shipped, seed_set, stored, Plan())
    before, after = (
        rates(live, Decider(task, model, stored).labels() == LIVE)["balanced_accuracy"]
        for model in (shipped, candidate.model)
    )
    return Run(candidate, after - before)


def gate_figures(runs: Sequence[Run]) -> Figures:
    promoted = np.array([one.gain for one in runs if one.candidate.gate.passed])
    return {
        "runs": len(runs),
        "good": sum(one.gain > TOLERANCE for one in runs),
        "harmful": sum(one.gain < -TOLERANCE for one in runs),
        "promoted": len(promoted),
        "good_promoted": int((promoted > TOLERANCE).sum()),
        "harmful_promoted": int((promoted < -TOLERANCE).sum()),
        "least_gain_promoted": round(float(promoted.min()), 4) if len(promoted) else None,
    }


def _by_sound(live: Bools, languages: Array, draws: Sequence[Floats]) -> Figures:
    def aucs(rows: Bools) -> Floats:
        return np.array([roc_auc_score(live[rows], one[rows]) for one in draws])

    spoken = {name: languages == name for name in np.unique(languages).tolist() if name}
    right, overall = [rates(live, one >= 0) for one in draws], aucs(np.ones_like(live))
    return {
        "auc": _mean(overall),
        "lowest_auc": round(float(overall.min()), 4),
        "balanced_accuracy": _mean([one["balanced_accuracy"] for one in right]),
        "auc_by_language": {
            name: _mean(aucs(rows))
            for name, rows in spoken.items()
            if np.bincount(live[rows], minlength=2).min() >= FEWEST_PER_LANGUAGE
        },
    }


def _mean(values: Sequence[float] | Floats) -> float:
    return round(float(np.mean(values)), 4)
