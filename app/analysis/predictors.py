"""How each task turns stored features into answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from app.analysis.stored import Features
from app.arrays import Floats
from app.composer import answer as composer_answer
from app.composer import features as composer_features
from app.learning.dataset import Views, stacked
from app.learning.files import load_model
from app.learning.model import Model
from app.live_studio import answer as live_answer
from app.vocabulary import Task


@dataclass(frozen=True)
class Predictor:
    views: Callable[[Model, Features], dict[str, Floats]]
    answers: Callable[[Model, Views], list[dict[str, Any]]]


PREDICTORS = {
    Task.LIVE_STUDIO: Predictor(
        lambda _, features: {name: view for name, view in features.items() if view.ndim == 1},
        live_answer.answers,
    ),
    Task.COMPOSER: Predictor(
        lambda model, features: composer_features.views_of(model.front, features),
        composer_answer.answers,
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
