"""How live/studio models are fitted."""

from collections.abc import Sequence
from dataclasses import replace

from app.analysis.catalogue import Catalogue, Fitted, Plan
from app.analysis.packing import Features
from app.analysis.source import Source
from app.analysis.trainer import Trainer, Wording
from app.arrays import Array, Bools
from app.learning import learners
from app.learning.dataset import Dataset, stacked
from app.learning.ensemble import Spec, fit_ensemble, present
from app.learning.model import Model, Rule
from app.live_studio.extractors import HIDDEN, LISTENING, NAME, PAPER
from app.live_studio.text_cotraining import fit_head, with_weak_labels
from app.live_studio.views import PARTS
from app.vocabulary import STUDIO, Strategy

PAPER_MEMBERS = {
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


def fit(data: Dataset, pseudo: Dataset | None = None, members: Sequence[Spec] = ()) -> Model:
    """The parts of a track are separate evidence, so their odds multiply."""
    members = members or present(_members(learners.logistic), data.views)
    model = fit_ensemble(NAME, members, Rule.PRODUCT, data, pseudo)[0]
    embedded = any("hidden" in member.views for member in members)
    return replace(model, extractors=(LISTENING.name, *[HIDDEN.name] * embedded))


def _members(learner: learners.Learner) -> list[Spec]:
    """One for each part of a track, and one for all of it. No generation has all these views."""
    parts = [Spec(part, (part, f"{part} sound"), learner) for part in PARTS]
    return [*parts, Spec("whole", ("hidden",), learner)]


def _with_embedding(extractors: Sequence[str]) -> tuple[str, ...]:
    """Earlier generations have their embeddings among their other features."""
    embedding = [HIDDEN.name] if LISTENING.name in extractors else []
    return tuple(dict.fromkeys([*extractors, *embedding]))


class LiveStudioTrainer(Trainer[Features]):
    max_unlabelled = 200_000
    default_label = STUDIO
    presumes_default = True
    wording = Wording(
        "live tracks",
        "other tracks called live",
        "titles",
        caveat="Some of those may be live tracks that no title marks.",
    )

    def example(self, source: Source, seed: int) -> Features:
        features = source.features(LISTENING, HIDDEN, PAPER)
        return {name: view for name, view in features.items() if view.ndim == 1}

    def train(
        self, examples: Sequence[Features], labels: Array, groups: Array
    ) -> tuple[Model, Dataset]:
        seed_set = Dataset.of(stacked(examples), labels, groups)
        return fit(seed_set), seed_set

    def fit(self, parent: Model, labelled: Dataset, pseudo: Dataset | None = None) -> Model:
        model = fit(labelled, pseudo)
        return replace(model, extractors=(*parent.extractors[:1], *model.extractors[1:]))

    def members(self, parent: Model, strategy: Strategy) -> Sequence[Spec]:
        return PAPER_MEMBERS.get(strategy) or _members(learners.discriminant)

    def prepare(self, active: Model, catalogue: Catalogue) -> Catalogue:
        return with_weak_labels(active, catalogue)

    def fit_with_text(
        self, active: Model, catalogue: Catalogue, held_out: Bools, plan: Plan
    ) -> Fitted | None:
        start = replace(active, extractors=_with_embedding(active.extractors))
        return fit_head(start, catalogue, held_out, plan)

    def extractors(self, parent: Model, strategy: Strategy) -> tuple[str, ...]:
        if strategy is Strategy.CONSENSUS:
            return _with_embedding(parent.extractors)
        return tuple(dict.fromkeys([*parent.extractors, PAPER.name]))
