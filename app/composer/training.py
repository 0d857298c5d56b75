"""How composer models are fitted: from a corpus, or again from a pool and a platform's labels."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import logit, softmax

from app.analysis.source import Source
from app.analysis.trainer import Trainer
from app.arrays import Array, Bools, Floats
from app.composer import names
from app.composer.answer import familiarity, is_named
from app.composer.corpus import NONSENSE_GROUP, Corpus, Example, readings
from app.composer.extractors import PATTERNS_2, SOUND, TASK
from app.composer.names import UNKNOWN
from app.composer.screen import with_screen
from app.learning import learners
from app.learning.dataset import Dataset, balanced
from app.learning.ensemble import Spec, fit_ensemble
from app.learning.model import Model, Rule
from app.media.kinds import Kind
from app.transcription.analysis import NOTES_2, notes_of
from app.vocabulary import Strategy

EVERYTHING = ("descriptors", "patterns", "style")
MEMBERS = (
    Spec("svm", EVERYTHING, learners.kernel_svm),
    Spec("xgboost", EVERYTHING, learners.boosted_trees),
    Spec("mlp", EVERYTHING, learners.perceptron),
    Spec("ridge", ("patterns",), learners.logistic),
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
UNKNOWN_PRIOR = 0.98  # Most of a catalogue is by none of the composers, and a wrong name is costly.
# Shares of the pool's known pieces that may be taken for other music, and declined in all. Many are
# short excerpts, so far fewer whole pieces are. Chosen on held-out works and the docs' recordings.
MISTAKEN_SHARE, DECLINED_SHARE = 0.15, 0.18
HIGHEST_THRESHOLD = 0.4  # Where composers are easy to tell apart, there is no share to fill.
ADDED_MARGIN = 2.0  # In log odds. A name must not only beat `unknown`, but stand out.
OWN_SHARE, OWN_WEIGHT_LIMIT = 0.2, 30  # What a platform's labels count for within their class.
NEW_CLASS_PIECES = 8


def fit(data: Dataset, pseudo: Dataset | None = None) -> Model:
    """The ensemble, its prior for `unknown`, the threshold for naming, and the sound screen."""
    model, held, probabilities = fit_ensemble(TASK, MEMBERS, Rule.BARYCENTER, data, pseudo)
    known = held.labels != UNKNOWN
    if known.any():
        labels, probabilities = held.labels[known], probabilities[known]
        added = ~np.isin(labels, data.labels[data.weights <= 1])
        shift = _prior_shift(model.classes, probabilities, labels, added)
        calibration = replace(model.merger.calibration, bias=model.merger.calibration.bias + shift)
        scores = familiarity(softmax(np.log(probabilities + 1e-300) + shift, axis=1), model.classes)
        model = replace(
            model,
            merger=replace(model.merger, calibration=calibration),
            threshold=min(_quantile(scores, labels, DECLINED_SHARE), HIGHEST_THRESHOLD),
        )
    return with_screen(model, data)


def _quantile(values: Floats, labels: Array, share: float) -> float:
    """With every label counting the same."""
    even = balanced(np.unique(labels, return_inverse=True)[1], np.ones(len(labels)))
    return float(np.quantile(values, share, weights=even, method="inverted_cdf"))


def _prior_shift(
    classes: Sequence[str], probabilities: Floats, labels: Array, added: Bools
) -> Floats:
    """Log odds by class that raise `unknown` from an equal prior towards UNKNOWN_PRIOR.

    They stop short where too many known pieces would be taken for other music: of all composers,
    or of those that a platform `added`, whom the frozen projection has not learned to set apart.
    """
    other = np.array(classes) == UNKNOWN
    room = -logit(probabilities[:, other].sum(axis=1).clip(1e-12, 1 - 1e-12))
    limits = [
        logit(UNKNOWN_PRIOR) + np.log(len(classes) - 1),
        _quantile(room, labels, MISTAKEN_SHARE),
    ]
    if added.any():
        limits.append(_quantile(room[added], labels[added], MISTAKEN_SHARE) - ADDED_MARGIN)
    return np.asarray(other * max(min(limits), 0))


def _heeded(data: Dataset) -> Dataset:
    """Weigh a platform's own rows, which come heavier than the pool's, up to OWN_SHARE of a class.

    A dozen corrections would otherwise vanish among thousands of pool rows labelled `unknown`.
    """
    targets, own = np.unique(data.labels, return_inverse=True)[1], data.weights > 1
    pool_rows, own_rows = (np.bincount(targets, rows)[targets] for rows in (~own, own))
    wanted = OWN_SHARE / (1 - OWN_SHARE) * pool_rows / own_rows.clip(1)
    raised = np.maximum(data.weights, wanted.clip(max=OWN_WEIGHT_LIMIT))
    return replace(data, weights=np.where(own, raised, data.weights))


def train_on(corpus: Corpus, pieces: Array) -> tuple[Model, Dataset]:
    projector, pool = corpus.pool(pieces)
    return replace(fit(pool), projector=projector, extractors=(PATTERNS_2.name, SOUND.name)), pool


class ComposerTrainer(Trainer[Example]):
    max_unlabelled = 3000
    min_confidence = 0.8

    def example(self, source: Source, seed: int) -> Example:
        given = source.features(PATTERNS_2, SOUND)
        return (
            readings(given, notes_of(source, NOTES_2), seed)
            if source.kind is Kind.MIDI
            else (given,)
        )

    def train(
        self, examples: Sequence[Example], labels: Array, groups: Array
    ) -> tuple[Model, Dataset]:
        labels = np.array([name if names.is_one_person(name) else UNKNOWN for name in labels])
        return train_on(Corpus(examples, labels, groups), np.arange(len(labels)))

    def fit(self, parent: Model, labelled: Dataset, pseudo: Dataset | None = None) -> Model:
        model = fit(_heeded(labelled), pseudo)
        return replace(model, projector=parent.projector, extractors=parent.extractors)

    def lessons(self, parent: Model, labels: Array, reviewed: Bools) -> Array:
        """A new name becomes a class only if somebody meant it to; credits teach `unknown`.

        It was meant if it has enough pieces, is one person's, and is a bare surname or was given
        in a review. A shared credit that may be for a known composer's music teaches nothing.
        """
        typed, place = np.unique(labels, return_inverse=True)
        keys = [names.name_key(name) for name in typed.tolist()]
        _, first, person = np.unique(keys, return_index=True, return_inverse=True)
        pieces, reviews = np.bincount(person[place]), np.bincount(person[place], reviewed)
        taught = []
        for name, number in zip(typed[first].tolist(), range(len(first)), strict=True):
            name = names.canonical(name)
            meant = reviews[number] > 0 or names.is_surname(name)
            if known := names.match(name, parent.classes):
                taught.append(known)
            elif not names.is_one_person(name):
                taught.append("" if names.mentions(name, parent.classes) else UNKNOWN)
            else:
                taught.append(name if meant and pieces[number] >= NEW_CLASS_PIECES else UNKNOWN)
        return np.asarray(np.array(taught, str)[person[place]])

    def members(self, parent: Model, strategy: Strategy) -> Sequence[Spec]:
        return COTRAINING[strategy]

    def teachable(self, parent: Model, probabilities: Floats) -> Bools:
        """Most of a catalogue is by none of the composers, and must not be forced on one."""
        return is_named(parent, probabilities)

    def unsupervised(self, pool: Dataset) -> Dataset:
        pieces = pool[~np.char.startswith(pool.groups, NONSENSE_GROUP)]
        return replace(pieces, views={k: v for k, v in pieces.views.items() if k != "patterns"})
