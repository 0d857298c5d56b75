"""Live/studio's `consensus`: text and crowd sounds teach a head, and the sound teaches words."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import expit, logit
from sklearn.metrics import roc_auc_score
from sklearn.utils.extmath import randomized_svd

from app.analysis.catalogue import Catalogue, CurvePoint, Fitted, Fold, Plan, Use
from app.arrays import Array, Bools, Floats
from app.learning.cotraining import DEFAULT_ROUNDS
from app.learning.dataset import Views, batches, selected
from app.learning.heads import Linear
from app.learning.metrics import held_out_score
from app.learning.model import FLOOR, Calibration, Member, Merger, Model, Rule, UnitScaler
from app.live_studio.context import admins_words
from app.live_studio.learned_words import learn_words
from app.live_studio.positive_unlabelled import (
    CROWD_LOG_ODDS,
    FOLDS,
    Head,
    Tracks,
    artist_folds,
    rounds,
)
from app.live_studio.text import read
from app.vocabulary import LIVE, STUDIO, Role

MEMBER = "catalogue"
EMBEDDINGS = (  # What the head reads in each generation of features, newest first.
    ("hidden",),
    ("track sound", "peak sound", "venue sound"),
    ("opening sound", "middle sound", "ending sound"),
)
COMPONENTS = 512  # Principal components. On released recordings, 384 do as well as all 2,048.
COMPONENT_ROWS = 10_000  # The tracks that those are found from.


def with_weak_labels(active: Model, catalogue: Catalogue) -> Catalogue:
    """With the labels that its text gives, and without a supplier's doubtful claims of `studio`.

    Such a claim is often a form's default, so a title or a plain crowd outranks it. `live` stays
    whatever the sound says: a track without a crowd is what the model has to learn.
    """
    weak = _text_labels(catalogue, active.extras.get("words", {}))
    doubtful = (catalogue.data.labels == STUDIO) & ~catalogue.reviewed
    if doubtful.any():
        crowd = live_log_odds(_starting_model(active), catalogue.data.views) > CROWD_LOG_ODDS
        doubtful &= crowd | (weak == LIVE)
    return replace(catalogue.without_labels(doubtful), weak_labels=weak)


def fit_head(active: Model, catalogue: Catalogue, held_out: Bools, plan: Plan) -> Fitted:
    """The active model's starting point, with one more head and the catalogue's own words.

    For the gate, it is fitted again with each fold's text and labels hidden. Those tracks stay in
    the catalogue, so the test shows what becomes of a concert that nobody has titled.
    """
    data, base = catalogue.data, _starting_model(active)
    usable, sound = ~catalogue.same_artists(held_out), live_log_odds(base, data.views)
    artists = np.unique(data.groups, return_inverse=True)[1]
    rows = np.flatnonzero(usable & (_text_labels(catalogue, {}) == ""))
    texts = [catalogue.texts[row] for row in rows.tolist()]
    words = learn_words(texts, artists[rows], sound[rows])
    marks = np.where(data.labels != "", data.labels, _text_labels(catalogue, words))
    live, studio, embedding = marks == LIVE, marks == STUDIO, Embedding.of(data.views)
    tracks = Tracks(embedding.inputs, sound, live, studio, usable, artists, catalogue.albums)
    fold = artist_folds(artists, live & usable)
    testable = 0 < live[usable].sum() < usable.sum()
    hidden = [usable & (fold == number) for number in range(FOLDS) if testable]
    runs = [rounds(tracks)] + [
        rounds(replace(tracks, marked_live=live & ~one, marked_studio=studio & ~one))
        for one in hidden
    ]
    test, tested = data[held_out], sound.copy()

    def point(number: int, model: Model, model_labelled: int) -> CurvePoint:
        auc = round(float(roc_auc_score(live[usable], tested[usable])), 4) if testable else None
        score = held_out_score(model, test)
        return CurvePoint(number, model_labelled, None, score, {"text_auc": auc})

    curve, count = [point(0, base, 0)], plan.rounds or DEFAULT_ROUNDS[plan.strategy]
    for number in range(1, count + 1):
        plan.report("co-training", number, count + 1, curve)
        head, *others = map(next, runs)
        for one, other in zip(hidden, others, strict=True):
            tested[one] = other.log_odds(sound, embedding.inputs)[one]
        model, used = embedding.model(base, head), (head.positive | head.negative)
        curve.append(point(number, model, int((used & (data.labels == "")).sum())))
    words = learn_words(texts, artists[rows], head.out_of_fold[rows]) | words
    folds = [
        Fold(embedding.model(base, other), np.flatnonzero(one), np.where(live[one], LIVE, STUDIO))
        for one, other in zip(hidden, others, strict=True)
    ]
    uses = _uses(head, used & (data.labels == ""), marks != "")
    extras = {"words": words, "head_weight": round(head.weight, 4)}
    return Fitted(replace(model, extras=extras), uses, curve, folds)


def live_log_odds(model: Model, views: Views) -> Floats:
    read = {name: views[name] for member in model.members for name in member.views}
    live = [model.probabilities(batch)[:, model.classes.index(LIVE)] for batch in batches(read)]
    return np.asarray(logit(np.concatenate(live).clip(FLOOR, 1 - FLOOR)))


@dataclass(frozen=True)
class Embedding:
    """A catalogue's embeddings, scaled to unit length and projected on their main components."""

    views: tuple[str, ...]
    scaler: UnitScaler
    components: Floats  # Of shape (features, components).
    inputs: Floats  # Of shape (tracks, components).

    @classmethod
    def of(cls, views: Views) -> Self:
        names = next(names for names in EMBEDDINGS if views.keys() >= set(names))
        views, tracks = {name: views[name] for name in names}, len(views[names[0]])
        rows = np.random.default_rng(0).permutation(tracks)[:COMPONENT_ROWS]
        sample = np.hstack(list(selected(views, rows).values()))
        scaler = UnitScaler.of(sample)
        count = min(COMPONENTS, *sample.shape)
        components = randomized_svd(scaler(sample), count, n_iter=2, random_state=0)[2].T
        inputs = [scaler(np.hstack(list(batch.values()))) @ components for batch in batches(views)]
        return cls(names, scaler, components, np.concatenate(inputs))

    def model(self, base: Model, head: Head) -> Model:
        sides = np.array([0.5 if name == LIVE else -0.5 for name in base.classes])
        linear = Linear(np.outer(self.components @ head.slopes, sides), head.offset * sides)
        merger = Merger(
            Rule.PRODUCT,
            np.array([head.base_weight, 1]),
            calibration=Calibration(1, head.bias * sides),
            base=base.merger,
        )
        members = (*base.members, Member(MEMBER, self.views, self.scaler, linear))
        return replace(base, members=members, merger=merger, metrics={})


def _text_labels(catalogue: Catalogue, words: Mapping[str, float]) -> Array:
    own = admins_words(catalogue.settings)
    readings = (read(text, words, own) for text in catalogue.texts)
    return np.array([reading.label if reading else "" for reading in readings], str)


def _starting_model(model: Model) -> Model:
    """Without an earlier run's head, which would otherwise be learned a second time."""
    if model.merger.base is None or model.members[-1].name != MEMBER:
        return model
    return replace(model, members=model.members[:-1], merger=model.merger.base, extras={})


def _uses(head: Head, model_labelled: Bools, by_text: Bools) -> list[Use]:
    """A label from the sound has its probability at even prior odds. One from text has none."""
    confidence = expit(np.where(head.positive, 1, -1) * head.out_of_fold).round(4).tolist()
    return [
        Use(
            row,
            Role.MODEL_LABELLED,
            LIVE if head.positive[row] else STUDIO,
            None if by_text[row] else confidence[row],
        )
        for row in np.flatnonzero(model_labelled).tolist()
    ]
