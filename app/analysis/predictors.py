"""What differs between the two tasks, behind one interface."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from app.analysis.stored import Features
from app.arrays import Floats
from app.composer import answer as composer_answer
from app.composer import features as composer_features
from app.composer import training as composer_training
from app.learning.dataset import Dataset, Views, stacked
from app.learning.ensemble import Spec
from app.learning.files import load_model
from app.learning.model import Model
from app.live_studio import answer as live_answer
from app.live_studio import training as live_training
from app.vocabulary import Strategy, Task


@dataclass(frozen=True)
class Predictor:
    views: Callable[[Model, Features], dict[str, Floats]]
    answers: Callable[[Model, Views], list[dict[str, Any]]]
    fit: Callable[[Dataset, Dataset | None], Model]
    cotraining: Mapping[Strategy, Sequence[Spec]]
    max_unlabelled: int


PREDICTORS = {
    Task.LIVE_STUDIO: Predictor(
        lambda _, features: {name: view for name, view in features.items() if view.ndim == 1},
        live_answer.answers,
        live_training.fit,
        live_training.COTRAINING,
        max_unlabelled=200_000,
    ),
    Task.COMPOSER: Predictor(
        lambda model, features: composer_features.views_of(model.front, features),
        composer_answer.answers,
        composer_training.fit,
        composer_training.COTRAINING,
        max_unlabelled=3000,
    ),
}


@lru_cache(maxsize=6)
def model_at(path: Path) -> Model:
    """Model files are named by their content and never change."""
    return load_model(path.read_bytes())


def views_for(model: Model, rows: Sequence[Features]) -> dict[str, Floats]:
    return stacked([PREDICTORS[Task(model.task)].views(model, features) for features in rows])


def full_answer(model: Model, features: Features, candidates: Sequence[str] = ()) -> dict[str, Any]:
    """One answer with its evidence or explanation."""
    views = views_for(model, [features])
    if model.task == Task.COMPOSER:
        return composer_answer.answers(model, views, candidates, explained=True)[0]
    evidence = live_answer.evidence(features["evidence"])
    return live_answer.answers(model, views)[0] | {"evidence": evidence}
