"""How live/studio models are fitted."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from app.analysis.catalogue import Catalogue, Fitted, Plan
from app.analysis.protocol import Features
from app.analysis.source import Source
from app.analysis.trainer import Trainer, Wording
from app.arrays import Array, Bools
from app.learning import learners
from app.learning.dataset import Dataset, stacked
from app.learning.ensemble import Spec, fit_ensemble
from app.learning.model import Calibration, Model, Rule
from app.live_studio.analysis import FIRST_LISTENING, LISTENING, PAPER, LiveStudio
from app.live_studio.text_cotraining import live_log_odds, taught_by_text, without_doubtful_claims
from app.live_studio.views import PARTS
from app.vocabulary import LIVE, STUDIO, Strategy

# Both generations of the listening extractor have these views.
MEMBERS = tuple(Spec(view, (view, f"{view} sound"), learners.logistic) for view in PARTS)
FEWEST_TO_MATCH = 20  # Tracks of the catalogue. Below that, two models are matched on the pool.
COTRAINING = {
    Strategy.CONSENSUS: tuple(replace(spec, learner=learners.discriminant) for spec in MEMBERS),
    Strategy.FEATURE_VIEWS: (
        Spec("mfcc", ("mfcc",), learners.linear_svm),
        Spec("beat", ("beat",), learners.linear_svm),
    ),
    Strategy.CLASSIFIER_VIEWS: (
        Spec("svm", ("mfcc",), learners.linear_svm),
        Spec("tree", ("mfcc",), learners.decision_tree),
        Spec("bayes", ("mfcc",), learners.naive_bayes),
    ),
}


def fit(data: Dataset, pseudo: Dataset | None = None, members: Sequence[Spec] = MEMBERS) -> Model:
    """The parts of a track are separate evidence, so their odds multiply."""
    model = fit_ensemble(LiveStudio.name, members, Rule.PRODUCT, data, pseudo)[0]
    return replace(model, extractors=(LISTENING.name,))


def _on_scale_of(parent: Model, model: Model, labelled: Dataset, pseudo: Dataset) -> Model:
    """The model with the mean and spread of its parent's log odds on the catalogue.

    The pool may be simulated, and only the parent knows how far to trust it on real recordings.
    """
    views = (pseudo if len(pseudo) >= FEWEST_TO_MATCH else labelled).views
    wanted, own = live_log_odds(parent, views), live_log_odds(model, views)
    scale = float(wanted.std() / (own.std() + 1e-9))
    shift = (wanted.mean() - scale * own.mean()) * (np.array(model.classes) == LIVE)
    old = model.merger.calibration
    calibration = Calibration(scale * old.scale, scale * old.bias + shift)
    return replace(model, merger=replace(model.merger, calibration=calibration))


class LiveStudioTrainer(Trainer[Features]):
    max_unlabelled = 200_000
    default_label = STUDIO
    wording = Wording("live tracks", "other tracks called live", "titles")

    def example(self, source: Source, seed: int) -> Features:
        features = source.features(*LiveStudio.extractors)
        return {name: view for name, view in features.items() if view.ndim == 1}

    def train(
        self, examples: Sequence[Features], labels: Array, groups: Array
    ) -> tuple[Model, Dataset]:
        pool = Dataset.of(stacked(examples), labels, groups)
        return fit(pool), pool

    def fit(self, parent: Model, labelled: Dataset, pseudo: Dataset | None = None) -> Model:
        listening = FIRST_LISTENING if FIRST_LISTENING.name in parent.extractors else LISTENING
        if pseudo is None:
            return replace(fit(labelled), extractors=(listening.name,))
        # Embeddings that the parent leaves unread would be learned from a simulated pool.
        read = {member.name: member.views for member in parent.members}
        members = [replace(spec, views=read.get(spec.name, spec.views)) for spec in MEMBERS]
        model = replace(fit(labelled, pseudo, members), extractors=(listening.name,))
        own_labels = labelled.from_catalogue.sum()  # Enough set a scale themselves.
        return (
            model
            if own_labels >= FEWEST_TO_MATCH
            else _on_scale_of(parent, model, labelled, pseudo)
        )

    def members(self, parent: Model, strategy: Strategy) -> Sequence[Spec]:
        return COTRAINING[strategy]

    def prepare(self, active: Model, catalogue: Catalogue) -> Catalogue:
        return without_doubtful_claims(active, catalogue)

    def fit_with_text(
        self, active: Model, catalogue: Catalogue, held_out: Bools, plan: Plan
    ) -> Fitted | None:
        return taught_by_text(active, catalogue, held_out, plan)

    def extractors(self, parent: Model, strategy: Strategy) -> tuple[str, ...]:
        listening = tuple(name for name in parent.extractors if name != PAPER.name)
        return listening if strategy is Strategy.CONSENSUS else (*listening, PAPER.name)
