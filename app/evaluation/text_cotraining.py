"""Co-training as the service runs it, on catalogues without labels, judged on other artists."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from sklearn.metrics import roc_auc_score

from app.analysis.candidate import cotrain
from app.analysis.catalogue import Catalogue, Plan
from app.analysis.pseudo_labels import CATALOGUE_LABEL_WEIGHT
from app.arrays import Floats
from app.evaluation.releases import drawn
from app.evaluation.setup import Figures
from app.learning.dataset import Dataset
from app.learning.metrics import balanced_accuracy
from app.learning.model import Model
from app.live_studio.analysis import LiveStudio
from app.live_studio.text import read
from app.live_studio.text_cotraining import live_log_odds
from app.live_studio.training import LiveStudioTrainer
from app.vocabulary import LIVE, STUDIO

FOLDS, DRAWS = 4, 10


def figures(
    shipped: Model, pool: Dataset, whole: Catalogue, titled: float | None, live_share: float | None
) -> Figures:
    """Means over draws, by sound alone. `titled_tracks_only` shows what the untitled ones add."""
    trainer, truth = LiveStudioTrainer(), whole.data.labels
    artists = np.unique(whole.data.groups, return_inverse=True)[1]
    scores: dict[str, list[Floats]] = defaultdict(
        list, shipped=[live_log_odds(shipped, whole.data.views)]
    )
    passed = []
    for seed, (catalogue, kept) in enumerate(drawn(whole, titled, live_share, DRAWS)):
        fold_of = (np.random.default_rng(seed).permutation(artists.max() + 1) % FOLDS)[artists]
        found: dict[str, Floats] = defaultdict(lambda: np.zeros(len(truth)))
        for fold in np.unique(fold_of):
            test = fold_of == fold
            train = catalogue.without_labels(np.ones_like(kept))[np.flatnonzero(kept & ~test)]
            candidate = cotrain(LiveStudio(), shipped, pool, train, Plan())
            passed.append(candidate.gate.passed)
            said = np.array(
                [reading.label if reading else "" for reading in map(read, train.texts)]
            )
            told = replace(train.data, labels=said)[said != ""].weighted(CATALOGUE_LABEL_WEIGHT)
            alone = trainer.fit(shipped, Dataset.joined([pool, told]))
            for name, model in {"titled_tracks_only": alone, "cotrained": candidate.model}.items():
                found[name][test] = live_log_odds(model, whole.data[test].views)
        for name, log_odds in found.items():
            scores[name].append(log_odds)
    result: Figures = {"files": len(truth), "runs": len(passed)}
    for name, draws in scores.items():
        aucs = [roc_auc_score(truth == LIVE, one) for one in draws]
        right = [balanced_accuracy(truth, np.where(one >= 0, LIVE, STUDIO)) for one in draws]
        result[name] = {
            "auc": round(np.mean(aucs), 4),
            "balanced_accuracy": round(np.mean(right), 4),
        }
    return result | {"passed_the_gate": round(np.mean(passed), 4)}
