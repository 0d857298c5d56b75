"""How live/studio models are fitted."""

from dataclasses import replace

from app.learning import learners
from app.learning.dataset import Dataset
from app.learning.ensemble import Spec, fit_ensemble
from app.learning.model import Model, Rule
from app.live_studio.listening import VIEWS
from app.vocabulary import Extractor, Strategy, Task

MEMBERS = tuple(Spec(view, (view, f"{view} sound"), learners.logistic) for view in VIEWS)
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


def fit(data: Dataset, pseudo: Dataset | None = None) -> Model:
    """The parts of a track are separate evidence, so their odds multiply."""
    model = fit_ensemble(Task.LIVE_STUDIO, MEMBERS, Rule.PRODUCT, data, pseudo)[0]
    return replace(model, extractors=(Extractor.LISTENING,))
