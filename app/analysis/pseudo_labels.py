"""Co-training by rounds of pseudo-labels, for any classifier and strategy."""

from dataclasses import replace
from typing import Any

import numpy as np

from app.analysis.catalogue import Catalogue, CurvePoint, Fitted, Fold, Plan, Use
from app.analysis.trainer import Trainer
from app.arrays import Array, Bools
from app.learning.cotraining import DEFAULT_ROUNDS, cotrain
from app.learning.dataset import Dataset
from app.learning.ensemble import present
from app.learning.holdout import hold_out
from app.learning.metrics import held_out_score
from app.learning.model import Model
from app.vocabulary import Role, Strategy

# Stated, not fitted. A platform's labels say more about its catalogue than the seed set's do.
CATALOGUE_LABEL_WEIGHT = 3.0
MOST_PSEUDO_LABELS = 20_000  # Together they never outweigh the true labels, so more add nothing.


def fit_with_pseudo_labels(
    trainer: Trainer[Any],
    active: Model,
    seed_set: Dataset,
    catalogue: Catalogue,
    held_out: Bools,
    plan: Plan,
) -> Fitted:
    """Learn from the seed set, the catalogue's labels and weak labels, and the views' own labels.

    Without held-out labels the gate needs a first fit, from which some artists are left out.
    """
    weak = catalogue.weak_labels if plan.strategy is Strategy.CONSENSUS else ""
    labels = np.where(catalogue.data.labels != "", catalogue.data.labels, weak)
    folds = []
    if not held_out.any() and (labels != catalogue.data.labels).any():
        known = catalogue.seen | (catalogue.learned_from & (labels != ""))
        if (hidden := hold_out(labels, catalogue.data.groups, known)).any():
            first = _fit(trainer, active, seed_set, catalogue, labels, hidden, plan)
            folds.append(Fold(first.model, np.flatnonzero(hidden), labels[hidden]))
    return replace(_fit(trainer, active, seed_set, catalogue, labels, held_out, plan), folds=folds)


def _fit(
    trainer: Trainer[Any],
    active: Model,
    seed_set: Dataset,
    catalogue: Catalogue,
    labels: Array,
    held_out: Bools,
    plan: Plan,
) -> Fitted:
    data, strategy = replace(catalogue.data, labels=labels), plan.strategy
    rounds, usable = plan.rounds or DEFAULT_ROUNDS[strategy], ~catalogue.same_artists(held_out)
    test, labelled = data[held_out], usable & (labels != "")
    own = replace(data[labelled], from_catalogue=np.ones(labelled.sum(), bool))
    known = Dataset.joined([seed_set, own.weighted(CATALOGUE_LABEL_WEIGHT)])
    unlabelled, start = np.flatnonzero(usable & ~labelled)[:MOST_PSEUDO_LABELS], None
    if len(unlabelled):
        start = active.probabilities(data[unlabelled].views)
        if set(known.labels) <= set(active.classes):
            teachable = trainer.teachable(active, start)
            unlabelled, start = unlabelled[teachable], start[teachable]
        if tuple(np.unique(known.labels)) != active.classes:
            start = None
    curve, specs = [], present(trainer.members(active, strategy), known.views)
    for last in cotrain(
        strategy, specs, known, data[unlabelled], rounds, start, trainer.min_confidence
    ):
        score = held_out_score(last.model, test)
        curve.append(CurvePoint(last.number, len(last.rows), last.threshold, score))
        plan.report("co-training", last.number, rounds + 1, curve)

    plan.report("fitting the model", rounds, rounds + 1, curve)
    if strategy is Strategy.CONSENSUS:
        model = trainer.fit(active, known, last.pseudo)
    else:
        extractors = trainer.extractors(active, strategy)
        model = replace(
            last.model, task=active.task, extractors=extractors, projector=active.projector
        )
    by_text = np.flatnonzero(labelled & (catalogue.data.labels == "")).tolist()
    by_views = zip(unlabelled[last.rows], last.pseudo.labels.tolist(), last.confidence, strict=True)
    uses = [Use(row, Role.MODEL_LABELLED, str(labels[row])) for row in by_text] + [
        Use(int(row), Role.MODEL_LABELLED, label, round(float(confidence), 4))
        for row, label, confidence in by_views
    ]
    return Fitted(model, uses, curve)
