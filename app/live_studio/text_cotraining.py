"""Co-training with text as a view: it teaches the sound, and the sound teaches it new words."""

from dataclasses import replace

import numpy as np
from scipy.special import logit
from sklearn.metrics import roc_auc_score

from app.analysis.catalogue import Catalogue, CurvePoint, Fitted, Fold, Plan, Use
from app.arrays import Bools, Floats, Ints
from app.learning.cotraining import DEFAULT_ROUNDS
from app.learning.dataset import Views
from app.learning.heads import Linear
from app.learning.metrics import held_out_score
from app.learning.model import FLOOR, Calibration, Member, Merger, Model, Rule, Scaler
from app.live_studio.own_words import learn_words
from app.live_studio.share import likeliest_share
from app.live_studio.teaching import FOLDS, Lesson, Taught, Teacher
from app.live_studio.text import Reading, read
from app.live_studio.weighing import OperatingPoint, Witness, weigh
from app.vocabulary import LIVE, STUDIO, Role

MEMBER = "catalogue"
FEWEST_LIVE, FEWEST_ARTISTS = 8, 5  # Told live. Fewer cannot show whether a head helps.
NOT_HEARD = ("mfcc", "beat", "excerpt")  # The paper's views, which a request does not compute.
PART_EMBEDDINGS = ("opening sound", "middle sound", "ending sound", "venue sound")
PLAINLY_LIVE = 2.2  # Log odds: a probability of 0.9.
BATCH = 5000


def without_doubtful_claims(active: Model, catalogue: Catalogue) -> Catalogue:
    """Drop a supplier's `studio` where a crowd is plainly heard.

    `live` stays whatever the sound says: a track without a crowd is what the model has to learn.
    """
    claimed = (catalogue.data.labels == STUDIO) & ~catalogue.reviewed
    if not claimed.any():
        return catalogue
    heard = live_log_odds(active, catalogue.data.views) >= PLAINLY_LIVE
    return catalogue.without_labels(claimed & heard)


def taught_by_text(active: Model, catalogue: Catalogue, held: Bools, plan: Plan) -> Fitted | None:
    """The active model's starting point with one more head, or None if too little is told."""
    data, base = catalogue.data, _starting_model(active)
    artists = np.unique(data.groups, return_inverse=True)[1]
    test, usable = data[held], ~np.isin(data.groups, data.groups[held])
    sound, rows = live_log_odds(base, data.views), np.flatnonzero(usable)
    texts = [catalogue.texts[row] for row in rows.tolist()]
    learned = learn_words(texts, artists[rows], sound[rows])
    readings = [read(text, learned) for text in catalogue.texts]
    told = np.array([np.sign(one.log_odds) if one else 0 for one in readings], int)
    # A claim of `studio` is often just a form's default, so a title outranks it.
    told[(data.labels == STUDIO) & (catalogue.reviewed | (told <= 0))] = -1
    told[data.labels == LIVE] = 1
    live = usable & (told > 0)
    if live.sum() < FEWEST_LIVE or len(set(artists[live])) < FEWEST_ARTISTS or live[usable].all():
        return None

    names = _heard_views(data.views)
    scaler, inputs = _standardised(data.views, names)
    certain, album = catalogue.reviewed & (data.labels != ""), _albums(catalogue, sound, readings)
    teacher = Teacher(Lesson(inputs, sound, told, certain, album, artists), usable)
    runs = [teacher.rounds(), *(teacher.rounds([fold]) for fold in range(FOLDS) if not len(test))]
    rounds = plan.rounds or DEFAULT_ROUNDS[plan.strategy]
    fair, unseen = usable & ~catalogue.seen, sound.copy()
    by_text = not len(test) and 0 < live[fair].sum() < fair.sum()

    def point(number: int, model: Model) -> CurvePoint:
        auc = round(float(roc_auc_score(live[fair], unseen[fair])), 4) if by_text else None
        taught = int((usable & (data.labels == "")).sum()) if number else 0
        return CurvePoint(number, taught, None, held_out_score(model, test), {"text_auc": auc})

    curve = [point(0, base)]
    for number in range(1, rounds + 1):
        plan.report("co-training", number, rounds + 1, curve)
        taught, *partial = map(next, runs)
        for fold, one in zip(teacher.folds, partial, strict=False):
            unseen[fold] = one.log_odds(sound[fold], inputs[fold])
        model = _with_head(base, names, scaler, taught)
        curve.append(point(number, model))
    learned = learn_words(texts, artists[rows], unseen[rows]) | learned
    folds = [
        Fold(_with_head(base, names, scaler, one), fold, np.where(live[fold], LIVE, STUDIO))
        for fold, one in zip(teacher.folds, partial, strict=False)
    ]
    model = replace(model, extras={"words": learned})
    return Fitted(model, _uses(taught, data.labels == ""), curve, folds)


def live_log_odds(model: Model, views: Views) -> Floats:
    rows = len(next(iter(views.values())))
    batches = (
        model.probabilities({name: view[at : at + BATCH] for name, view in views.items()})
        for at in range(0, rows, BATCH)
    )
    live = np.concatenate([batch[:, model.classes.index(LIVE)] for batch in batches])
    return np.asarray(logit(live.clip(FLOOR, 1 - FLOOR)))


def _starting_model(model: Model) -> Model:
    """Without an earlier run's head, which would otherwise be learned a second time."""
    if model.merger.base is None or model.members[-1].name != MEMBER:
        return model
    return replace(model, members=model.members[:-1], merger=model.merger.base, extras={})


def _heard_views(views: Views) -> tuple[str, ...]:
    """The whole track's embeddings stand in for each part's: better on released recordings."""
    left_out = NOT_HEARD + (PART_EMBEDDINGS if "track sound" in views else ())
    return tuple(name for name in views if name not in left_out)


def _standardised(views: Views, names: tuple[str, ...]) -> tuple[Scaler, Floats]:
    """Rows of total variance 1, which the views share equally. Built in batches, to save memory."""
    widths = [views[name].shape[1] for name in names]
    scaler = Scaler(
        np.concatenate([views[name].mean(axis=0, dtype=float) for name in names]),
        np.concatenate([views[name].std(axis=0) for name in names]) + 1e-3,
        np.repeat(np.power(widths, -0.5), widths) / np.sqrt(len(names)),
    )
    inputs = np.empty((len(views[names[0]]), sum(widths)), np.float32)
    for at in range(0, len(inputs), BATCH):
        inputs[at : at + BATCH] = scaler(np.hstack([views[n][at : at + BATCH] for n in names]))
    return scaler, inputs


def _albums(catalogue: Catalogue, sound: Floats, readings: list[Reading | None]) -> Floats:
    share = likeliest_share(sound.tolist())
    point, album = OperatingPoint(share, share), np.zeros(len(sound))
    order = np.argsort(catalogue.albums, kind="stable")
    members: list[Ints] = np.split(order, np.flatnonzero(np.diff(catalogue.albums[order])) + 1)
    for rows in (rows for rows in members if len(rows) > 1):
        weighed = weigh([Witness(float(sound[row]), readings[row]) for row in rows], point)
        album[rows] = [one.album for one in weighed]
    return album


def _with_head(base: Model, names: tuple[str, ...], scaler: Scaler, taught: Taught) -> Model:
    sides = np.array([0.5 if name == LIVE else -0.5 for name in base.classes])
    head = Linear(np.outer(taught.slopes, sides), np.zeros(2))
    merger = Merger(
        Rule.PRODUCT,
        np.array([taught.base_weight, 1]),
        calibration=Calibration(1, taught.bias * sides),
        base=base.merger,
    )
    members = (*base.members, Member(MEMBER, names, scaler, head))
    return replace(base, members=members, merger=merger, metrics={})


def _uses(taught: Taught, unlabelled: Bools) -> list[Use]:
    return [
        Use(
            row, Role.MODEL_LABELLED, LIVE if live >= 0.5 else STUDIO, round(max(live, 1 - live), 4)
        )
        for row, live in zip(taught.rows.tolist(), taught.posterior.tolist(), strict=True)
        if unlabelled[row]
    ]
