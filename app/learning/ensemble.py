"""Fit members, then learn their calibration and their merger from out-of-fold votes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, softmax

from app.arrays import Floats, Ints
from app.errors import InvalidRequestError
from app.learning.dataset import Dataset, Views, balanced, folds
from app.learning.learners import Learner
from app.learning.metrics import summarise
from app.learning.model import FLOOR, Calibration, Member, Merger, Model, Rule, Scaler
from app.transport.class_barycenter import MAX_ITERATIONS, largest_reg

# These are stated, not fitted.
INNER_FOLDS = 3
TUNING_ROWS = 1500  # For the search over the members' weights.
UNEVEN_PENALTY = 0.002  # Keeps those weights near each other when rows are few.
LEAST_COST = 0.2  # Between two classes. Much nearer ones would allow almost no regularisation.
REG_SHARES = (
    0.6,
    0.8,
    1.0,
)  # Of the largest regularisation under which the barycenter is well posed.


@dataclass(frozen=True)
class Spec:
    """A member to be fitted: its name, the views that it reads, and how it learns."""

    name: str
    views: tuple[str, ...]
    learner: Learner


def present(specs: Sequence[Spec], views: Views) -> list[Spec]:
    """The members with only those of their views that there are, if any."""
    kept = (replace(spec, views=tuple(filter(views.__contains__, spec.views))) for spec in specs)
    return [spec for spec in kept if spec.views]


def scaler_for(views: Views, names: Sequence[str]) -> Scaler:
    """Standardises these views side by side, and gives each a total variance of 1."""
    x = np.hstack([views[name] for name in names])
    x = x.astype(np.promote_types(x.dtype, np.float32))  # Sums overflow in half precision.
    widths = [views[name].shape[1] for name in names]
    return Scaler(x.mean(axis=0), x.std(axis=0) + 1e-3, np.repeat(np.power(widths, -0.5), widths))


def fit_member(spec: Spec, data: Dataset, scaler: Scaler | None = None) -> Member:
    scaler = scaler or scaler_for(data.views, spec.views)
    x = scaler(np.hstack([data.views[name] for name in spec.views]))
    targets = np.unique(data.labels, return_inverse=True)[1]
    return Member(spec.name, spec.views, scaler, spec.learner(x, targets, data.weights))


def plain_model(task: str, members: Sequence[Member], data: Dataset, rule: Rule) -> Model:
    """Members with equal weights and no calibration."""
    merger = Merger(rule, np.full(len(members), 1 / len(members)))
    return Model(task, tuple(np.unique(data.labels).tolist()), tuple(members), merger)


def fit_ensemble(
    task: str, specs: Sequence[Spec], rule: Rule, data: Dataset, extra: Dataset | None = None
) -> tuple[Model, Dataset, Floats]:
    """Returns the model, the rows that could be held out, and their out-of-fold probabilities.

    Those come from members, calibrations and a merger that were all fitted on other folds.
    `extra` holds pseudo-labels: members learn from them, but nothing is calibrated on them.
    """
    classes, targets = np.unique(data.labels, return_inverse=True)
    if len(classes) < 2:
        raise InvalidRequestError("Training needs files with at least two different labels.")
    extras = [extra] if extra else []
    logits, fold = _held_out_logits(specs, data, extras)
    everything = Dataset.joined([data, *extras])
    members = [fit_member(spec, everything) for spec in specs]
    held = fold >= 0
    if len(set(fold[held])) < 2:
        none = np.zeros(len(data), bool)
        return plain_model(task, members, data, Rule.SUM), data[none], np.empty((0, len(classes)))

    logits, fold, targets, weights = logits[:, held], fold[held], targets[held], data.weights[held]
    merged = np.empty(logits.shape[1:])
    for number in np.unique(fold):
        rest = fold != number
        calibrations, merger = _fit_stack(rule, logits[:, rest], targets[rest], weights[rest])
        merged[~rest] = merger(_votes(calibrations, logits[:, ~rest]))
    calibrations, merger = _fit_stack(rule, logits, targets, weights)
    members = [replace(m, calibration=fix) for m, fix in zip(members, calibrations, strict=True)]
    names = tuple(classes.tolist())
    metrics = {"out_of_fold": summarise(data.labels[held], merged, names)}
    model = Model(
        task, names, tuple(members), merger, metrics=metrics, trained_on={"pool": len(data)}
    )
    return model, data[held], merged


def _held_out_logits(
    specs: Sequence[Spec], data: Dataset, extras: Sequence[Dataset]
) -> tuple[Floats, Ints]:
    """Logits of shape (members, rows, classes), and each row's fold, or -1 if it has none."""
    classes, targets = np.unique(data.labels, return_inverse=True)
    logits, fold = np.zeros((len(specs), len(data), len(classes))), np.full(len(data), -1)
    # A class with a single group cannot be held out, so it stays in training.
    lone = np.array([len(set(data.groups[targets == t])) < 2 for t in range(len(classes))])[targets]
    for number, (_, test) in enumerate(folds(data.labels, data.groups, INNER_FOLDS)):
        test = test[~lone[test]]
        train = data[np.setdiff1d(np.arange(len(data)), test)]
        if len(test) and len(set(train.labels)) == len(classes):
            train, fold[test] = Dataset.joined([train, *extras]), number
            for row, spec in enumerate(specs):
                member = fit_member(spec, train)
                logits[row, test] = member.head(member.inputs(data[test].views))
    return logits, fold


def _votes(calibrations: Sequence[Calibration], logits: Floats) -> Floats:
    return np.stack([fix(x) for fix, x in zip(calibrations, logits, strict=True)])


def _fit_stack(
    rule: Rule, logits: Floats, targets: Ints, weights: Floats
) -> tuple[list[Calibration], Merger]:
    """Each member's calibration and their merger, with every class counting the same."""
    weights = balanced(targets, weights)
    calibrations = [calibrate(member_logits, targets, weights) for member_logits in logits]
    return calibrations, fit_merger(rule, _votes(calibrations, logits), targets, weights)


def calibrate(logits: Floats, targets: Ints, weights: Floats) -> Calibration:
    """The inverse temperature s and class biases b that minimise

    sum_i w_i CE(y_i, softmax(s * logits_i + b))  +  |b|^2 / n,    with w summing to 1.
    """
    wanted = np.eye(logits.shape[1])[targets]
    # Platt's softened targets keep a small, separable sample from giving certainty.
    wanted += (1 / logits.shape[1] - wanted) * 2 / (len(targets) + 2)
    share, seen = weights[:, None] / weights.sum(), np.isin(np.arange(logits.shape[1]), targets)
    penalty = 2 / len(targets)

    def loss(p: Floats) -> tuple[float, Floats]:
        log_p = log_softmax(p[0] * logits + p[1:], axis=1)
        error = share * (np.exp(log_p) - wanted)
        slope = np.append((error * logits).sum(), seen * (error.sum(axis=0) + penalty * p[1:]))
        return -(share * wanted * log_p).sum() + penalty * p[1:] @ p[1:] / 2, slope

    bounds = [(0.02, 50)] + [(None, None)] * logits.shape[1]
    start = np.append(1, np.zeros(logits.shape[1]))
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return Calibration(float(best[0]), best[1:])


def confusion_cost(probabilities: Floats, targets: Ints) -> Floats:
    """A ground cost from 0 to 1 under which classes that get confused are near each other."""
    membership = np.eye(probabilities.shape[1])[targets]
    confusion = membership.T @ probabilities / membership.sum(axis=0).clip(1)[:, None]
    likeness = confusion + confusion.T + 1e-3
    cost = -np.log(likeness / np.sqrt(np.outer(np.diag(likeness), np.diag(likeness)))).clip(
        max=-0.1
    )
    return np.asarray((cost / cost.max()).clip(LEAST_COST) * (1 - np.eye(len(cost))))


def fit_merger(rule: Rule, votes: Floats, targets: Ints, weights: Floats) -> Merger:
    """The members' weights with the least log loss on their votes, and a last calibration.

    A barycenter takes the weights of the product rule, which is its limit as `reg` goes to 0,
    and then the best of a few values of `reg`.
    """
    rows = np.random.default_rng(0).choice(len(targets), TUNING_ROWS, p=weights / weights.sum())
    searched = Rule.PRODUCT if rule is Rule.BARYCENTER else rule

    def log_loss(merger: Merger, scale: float) -> float:
        chosen = softmax(scale * merger.logits(votes[:, rows]), axis=1)
        return float(-np.log(chosen[np.arange(TUNING_ROWS), targets[rows]] + FLOOR).mean())

    def loss(p: Floats) -> float:
        return float(
            log_loss(Merger(searched, softmax(p[1:])), p[0]) + UNEVEN_PENALTY * p[1:] @ p[1:]
        )

    start = np.append(1, np.zeros(len(votes)))
    best = minimize(loss, start, method="L-BFGS-B", options={"maxiter": 10, "eps": 1e-5}).x
    merger = Merger(rule, softmax(best[1:]))
    if rule is Rule.BARYCENTER:
        cost = confusion_cost(votes.mean(axis=0), targets)
        regs = largest_reg(cost) * np.array(REG_SHARES)
        options = (
            replace(merger, cost=cost, reg=reg, iterations=MAX_ITERATIONS) for reg in regs.tolist()
        )
        merger = min(options, key=lambda option: log_loss(option, best[0]))
    return replace(merger, calibration=calibrate(merger.logits(votes), targets, weights))
