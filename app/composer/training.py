"""How composer models are fitted: from a corpus, or from a seed set and a platform's labels."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from app.analysis.catalogue import Catalogue
from app.analysis.source import Source
from app.analysis.trainer import Trainer, Wording
from app.arrays import Array, Bools, Floats
from app.composer import names
from app.composer.answer import is_named
from app.composer.comparison import MEDIANS, class_medians
from app.composer.corpus import NONSENSE_GROUP, Corpus, Example, readings
from app.composer.credits import prepared
from app.composer.extractors import PATTERNS_3, SOUND, TASK
from app.composer.names import OTHER_MUSIC, UNKNOWN, UNNAMED
from app.composer.ridge import ridge_member
from app.composer.screen import with_screen
from app.learning import learners
from app.learning.dataset import Dataset
from app.learning.ensemble import Spec, fit_ensemble
from app.learning.model import Model, Rule
from app.media.kinds import Kind
from app.transcription.analysis import NOTES_3, notes_of
from app.vocabulary import Strategy

EVERYTHING = ("descriptors", "patterns", "style")
MEMBERS = (
    Spec("svm", EVERYTHING, learners.kernel_svm),
    Spec("xgboost", EVERYTHING, learners.boosted_trees),
    Spec("mlp", EVERYTHING, learners.perceptron),
)
WHITENED = partial(learners.discriminant, whiten=True)
COTRAINING = {
    Strategy.CONSENSUS: (
        Spec("descriptors", ("descriptors",), WHITENED),
        Spec("ngrams", ("patterns", "style"), WHITENED),
    ),
    Strategy.FEATURE_VIEWS: (
        Spec("descriptors", ("descriptors",), learners.linear_svm),
        Spec("ngrams", ("patterns", "style"), learners.linear_svm),
    ),
    Strategy.CLASSIFIER_VIEWS: (
        Spec("svm", ("patterns", "style"), learners.linear_svm),
        Spec("tree", ("patterns", "style"), learners.decision_tree),
        Spec("bayes", ("patterns", "style"), learners.naive_bayes),
    ),
}
# The prior, chosen on the held-out works and the recordings of docs/methods/composer.md. A
# composer's share grows slowly with their pieces. The other two are odds against all composers.
PRIOR_EXPONENT, UNKNOWN_ODDS, OTHER_MUSIC_ODDS = 0.25, 1.5, 1.0
# A composer whom a platform adds is likelier there than the average one, and was among the unknown,
# whose odds fall, by half at most. Both were chosen on the benchmark that leaves three out.
ADDED_ODDS, UNKNOWN_PER_ADDED = 1.7, 0.9
# Weights learned within a corpus underrate the member that holds up best outside it.
LEAST_RIDGE_WEIGHT = 0.5
MOST_PSEUDO_LABELS = 2000  # In the final fit, whose time grows with the square of its rows.
OWN_SHARE, OWN_WEIGHT_LIMIT = 0.2, 30  # What a platform's labels count for within their class.


def fit(data: Dataset, pseudo: Dataset | None = None) -> Model:
    """The ensemble, at the prior that its answers assume, and the sound screen."""
    model = fit_ensemble(TASK, (*MEMBERS, ridge_member(data)), Rule.BARYCENTER, data, pseudo)[0]
    # The ensemble is calibrated for equally likely classes, so Bayes' rule adds the log prior.
    calibration = model.merger.calibration
    calibration = replace(calibration, bias=calibration.bias + np.log(prior(data)))
    others = model.merger.weights[:-1]
    others = others * min(1, (1 - LEAST_RIDGE_WEIGHT) / others.sum())
    weights = np.append(others, 1 - others.sum())
    merger = replace(model.merger, weights=weights, calibration=calibration)
    return with_screen(replace(model, merger=merger), data)


def prior(data: Dataset) -> Floats:
    """Each class's odds against all of the seed set's composers together."""
    classes, targets = np.unique(data.labels, return_inverse=True)
    named, pooled = ~np.isin(classes, UNNAMED), np.bincount(targets, ~data.from_catalogue) > 0
    odds, added = np.bincount(targets) ** PRIOR_EXPONENT * named * pooled, named & ~pooled
    odds /= odds.sum() or 1
    odds[added] = ADDED_ODDS / (np.count_nonzero(odds) or 1)
    odds[classes == UNKNOWN] = UNKNOWN_ODDS * max(UNKNOWN_PER_ADDED ** added.sum(), 0.5)
    odds[classes == OTHER_MUSIC] = OTHER_MUSIC_ODDS
    if OTHER_MUSIC not in classes:
        odds[classes == UNKNOWN] += OTHER_MUSIC_ODDS
    return np.asarray(odds)


def _with_other_music(parent: Model, data: Dataset) -> Dataset:
    """A platform has one label for anyone else. The parent tells which of that is not classical."""
    rows = np.flatnonzero(data.from_catalogue & (data.labels == UNKNOWN))
    if OTHER_MUSIC not in parent.classes or not len(rows):
        return data
    labels, unknown = data.labels.astype(object), data[rows]
    other = parent.probabilities(unknown.views)[:, parent.classes.index(OTHER_MUSIC)]
    labels[rows[other > 0.5]] = OTHER_MUSIC
    return replace(data, labels=labels.astype(str))


def _heeded(data: Dataset) -> Dataset:
    """Weigh a platform's own rows up to OWN_SHARE of a class.

    A dozen corrections would otherwise vanish among thousands of seed set rows labelled `unknown`.
    """
    targets, own = np.unique(data.labels, return_inverse=True)[1], data.from_catalogue
    seed_rows, own_rows = (np.bincount(targets, rows)[targets] for rows in (~own, own))
    wanted = OWN_SHARE / (1 - OWN_SHARE) * seed_rows / own_rows.clip(1)
    raised = np.maximum(data.weights, wanted.clip(max=OWN_WEIGHT_LIMIT))
    return replace(data, weights=np.where(own, raised, data.weights))


def train_on(corpus: Corpus, pieces: Array) -> tuple[Model, Dataset]:
    projector, seed_set = corpus.seed_set(pieces)
    model = fit(seed_set)
    written = np.stack([corpus.pieces[piece][0]["descriptors"] for piece in pieces])
    projector[MEDIANS] = class_medians(written, corpus.labels[pieces], model.classes)
    return replace(model, projector=projector, extractors=(PATTERNS_3.name, SOUND.name)), seed_set


class ComposerTrainer(Trainer[Example]):
    max_unlabelled = 20_000
    min_confidence = 0.8
    default_label = UNKNOWN
    wording = Wording("tracks by known composers", "wrong names", "credits", "works")

    def example(self, source: Source, seed: int) -> Example:
        given = source.features(PATTERNS_3, SOUND)
        return (
            readings(given, notes_of(source, NOTES_3), seed)
            if source.kind is Kind.MIDI
            else (given,)
        )

    def train(
        self, examples: Sequence[Example], labels: Array, groups: Array
    ) -> tuple[Model, Dataset]:
        labels = np.array([name if names.is_one_person(name) else UNKNOWN for name in labels])
        return train_on(Corpus(examples, labels, groups), np.arange(len(labels)))

    def fit(self, parent: Model, labelled: Dataset, pseudo: Dataset | None = None) -> Model:
        data = _heeded(_with_other_music(parent, labelled))
        if pseudo:  # Most of a catalogue is by none of the composers, and the seed set shows that.
            pseudo = pseudo[np.flatnonzero(~np.isin(pseudo.labels, UNNAMED))[:MOST_PSEUDO_LABELS]]
        model = fit(data, pseudo)
        # The seed set holds altered readings, so the parent's medians are better, if it has any.
        medians = class_medians(data.views["descriptors"], data.labels, model.classes)
        for name, row in zip(parent.classes, parent.projector.get(MEDIANS, ()), strict=False):
            if name in model.classes and name in data.labels[~data.from_catalogue]:
                medians[model.classes.index(name)] = row
        projector = {**parent.projector, MEDIANS: medians}
        return replace(model, projector=projector, extractors=parent.extractors)

    def prepare(self, active: Model, catalogue: Catalogue) -> Catalogue:
        return prepared(active, catalogue)

    def members(self, parent: Model, strategy: Strategy) -> Sequence[Spec]:
        return COTRAINING[strategy]

    def teachable(self, parent: Model, probabilities: Floats) -> Bools:
        """Most of a catalogue is by none of the composers, and must not be forced on one."""
        return is_named(parent, probabilities)

    def unsupervised(self, seed_set: Dataset) -> Dataset:
        pieces = seed_set[~np.char.startswith(seed_set.groups, NONSENSE_GROUP)]
        return replace(pieces, views={k: v for k, v in pieces.views.items() if k != "patterns"})
