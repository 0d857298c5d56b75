"""The co-training protocol of Auguin and Fung: 15 labels, 10 folds, 5 draws."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from app.analyses import TASKS
from app.arrays import Array, Ints
from app.compute.prediction import model_at
from app.errors import InvalidRequestError
from app.evaluation import plots, text_cotraining
from app.evaluation.examples import read_examples
from app.evaluation.releases import as_catalogue
from app.evaluation.setup import Figures, Setup
from app.learning.cotraining import DEFAULT_ROUNDS, cotrain
from app.learning.dataset import Dataset, folds
from app.learning.ensemble import Spec, present
from app.learning.files import load_seed_set
from app.learning.metrics import balanced_accuracy
from app.live_studio.analysis import LiveStudio
from app.vocabulary import LIVE, STUDIO, Strategy

LABELS, FOLDS, DRAWS = 15, 10, 5
PAPER_SIZE = {LIVE: 378, STUDIO: 688}


def run(setup: Setup) -> Figures:
    """The paper's protocol. For recordings, also the service's own run, under `service`."""
    task, service = TASKS[setup.task], {}
    shipped = task.shipped[0]
    model, seed_set = model_at(shipped.path), load_seed_set(shipped.seed_set_path.read_bytes())
    if not isinstance(task, LiveStudio):
        model, data = read_examples(setup, task).train()
    elif setup.manifest:
        whole = as_catalogue(examples := read_examples(setup, task))
        service["service"] = text_cotraining.figures(
            model, seed_set, whole, examples.column("language"), setup.titled, setup.live_share
        )
        data = whole.data
    else:
        rows = [
            np.flatnonzero(seed_set.labels == name)[:count] for name, count in PAPER_SIZE.items()
        ]
        data = seed_set[np.concatenate(rows)]
    trainer = task.trainer()
    strategies = {one: trainer.members(model, one) for one in Strategy}
    figures = run_protocol(trainer.unsupervised(data), strategies)
    if setup.plot:
        plots.draw_learning_curves(figures, setup.plot)
    return figures | service


def run_protocol(
    data: Dataset, strategies: Mapping[Strategy, Sequence[Spec]], draws: int = DRAWS
) -> dict[str, Any]:
    """Balanced accuracy per round, pooled over folds by group and averaged over draws."""
    splits, classes = list(folds(data.labels, data.groups, FOLDS)), np.unique(data.labels)
    if len(classes) < 2 or any(len(set(data.labels[train])) < len(classes) for train, _ in splits):
        raise InvalidRequestError(
            "The protocol needs two or more labels, each with two or more groups."
        )
    figures: dict[str, Any] = {"files": len(data)}
    for strategy, specs in strategies.items():
        specs = present(specs, data.views)
        guesses = np.empty((draws, DEFAULT_ROUNDS[strategy] + 1, len(data)), data.labels.dtype)
        fully = np.empty_like(data.labels)
        for fold, (train, test) in enumerate(splits):
            fully[test] = next(cotrain(strategy, specs, data[train], data[train[:0]])).model.labels(
                data[test].views
            )
            for draw in range(draws):
                known = train[_drawn(data.labels[train], np.random.default_rng([fold, draw]))]
                rest = data[np.setdiff1d(train, known)]
                hidden = replace(rest, labels=np.full(len(rest), ""))
                for step in cotrain(strategy, specs, data[known], hidden):
                    guesses[draw][step.number :, test] = step.model.labels(data[test].views)
        curve = np.mean(
            [[balanced_accuracy(data.labels, row) for row in rows] for rows in guesses], axis=0
        )
        ceiling = balanced_accuracy(data.labels, fully)
        figures[strategy] = {
            "few_labels": round(curve[0], 4),
            "cotrained": round(curve[-1], 4),
            "all_labels": round(ceiling, 4),
            "gap_closed": round((curve[-1] - curve[0]) / (ceiling - curve[0]), 2)
            if ceiling > curve[0]
            else None,
            "curve": curve.round(4).tolist(),
        }
    return figures


def _drawn(labels: Array, rng: np.random.Generator) -> Ints:
    """A random few that include two of each class."""
    order = rng.permutation(len(labels))
    firsts = np.concatenate([order[labels[order] == name][:2] for name in np.unique(labels)])
    return np.append(firsts, order[~np.isin(order, firsts)][: max(LABELS - len(firsts), 0)])
