"""How each task's models are fitted. Apart from `predictors`, which so imports no scikit-learn."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from app.composer import training as composer
from app.learning.dataset import Dataset
from app.learning.ensemble import Spec
from app.learning.model import Model
from app.live_studio import training as live_studio
from app.vocabulary import Strategy, Task


@dataclass(frozen=True)
class Trainer:
    fit: Callable[[Dataset, Dataset | None], Model]
    cotraining: Mapping[Strategy, Sequence[Spec]]
    max_unlabelled: int


TRAINERS = {
    Task.LIVE_STUDIO: Trainer(live_studio.fit, live_studio.COTRAINING, max_unlabelled=200_000),
    Task.COMPOSER: Trainer(composer.fit, composer.COTRAINING, max_unlabelled=3000),
}
