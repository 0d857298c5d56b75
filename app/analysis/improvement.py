"""A candidate model from the active one, its labelled pool and a platform's tracks."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from app.analysis.trainers import TRAINERS
from app.arrays import Bools
from app.composer.answer import familiarity
from app.learning import gate
from app.learning.cotraining import DEFAULT_ROUNDS, cotrain
from app.learning.dataset import Dataset
from app.learning.metrics import balanced_accuracy, summarise
from app.learning.model import Model
from app.vocabulary import Extractor, Strategy, Task

OWN_LABEL_WEIGHT = 3.0  # A platform's labels say more about its catalogue than the pool's do.
Curve = list[dict[str, Any]]


@dataclass(frozen=True)
class Improvement:
    model: Model
    held_out: Bools
    pseudo_labels: list[tuple[int, str, float]]  # Row of the unlabelled, label, confidence.
    curve: Curve
    verdict: gate.Verdict


def improve(
    active: Model,
    pool: Dataset,
    labelled: Dataset,
    unlabelled: Dataset,
    *,
    strategy: Strategy = Strategy.CONSENSUS,
    rounds: int | None = None,
    trained_on: Collection[str] = (),
    report: Callable[[str, int, int, Curve], object] = lambda *_: None,
) -> Improvement:
    task, rounds = Task(active.task), rounds or DEFAULT_ROUNDS[strategy]
    held = gate.hold_out(labelled, trained_on) if len(labelled) else np.zeros(0, bool)
    test, known = labelled[held], Dataset.joined([pool, labelled[~held].weighted(OWN_LABEL_WEIGHT)])
    usable = np.flatnonzero(~np.isin(unlabelled.groups, test.groups))
    start = None
    if len(usable):
        start = active.probabilities(unlabelled[usable].views)
        if task is Task.COMPOSER and set(known.labels) <= set(active.classes):
            # Most of a catalogue is by none of the composers, and must not be forced on one.
            familiar = familiarity(start, active.classes) >= active.threshold
            usable, start = usable[familiar], start[familiar]
        if tuple(np.unique(known.labels)) != active.classes:
            start = None
    curve: Curve = []
    specs = TRAINERS[task].cotraining[strategy]
    for last in cotrain(strategy, specs, known, unlabelled[usable], rounds, start):
        point = {"round": last.number, "pseudo_labels": len(last.rows), "threshold": last.threshold}
        score = balanced_accuracy(test.labels, last.model.labels(test.views)) if len(test) else None
        curve.append(point | {"balanced_accuracy": score and round(score, 4)})
        report("co-training", last.number, rounds + 1, curve)

    report("fitting the model", rounds, rounds + 1, curve)
    if strategy is Strategy.CONSENSUS:
        model = TRAINERS[task].fit(known, last.pseudo)
    else:
        on_paper = (
            (Extractor.LISTENING, Extractor.PAPER)
            if task is Task.LIVE_STUDIO
            else active.extractors
        )
        model = replace(last.model, task=task, extractors=on_paper)
    model, verdict = replace(model, front=active.front), gate.Verdict(False, gate.NEEDED)
    if len(test):
        verdict = gate.judge(test, active.labels(test.views), model.labels(test.views))
        scores = summarise(test.labels, model.probabilities(test.views), model.classes)
        model = replace(model, metrics={**model.metrics, "held_out": scores})
    given = zip(
        usable[last.rows].tolist(),
        last.pseudo.labels.tolist(),
        last.confidence.round(4).tolist(),
        strict=True,
    )
    return Improvement(model, held, list(given), curve, verdict)
