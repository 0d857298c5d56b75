"""What an answer rests on, by occlusion.

Each named feature, and each kind of pattern, is put back to what is typical of the training pieces.
Its weight is how far the whole model's log odds of the answer then fall, as a share of all the
falls. So it holds for the merged answer, not for one member.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from app.analysis.packing import Features
from app.arrays import Floats
from app.composer import patterns, projection, sound
from app.composer.comparison import compared, usual_values
from app.composer.descriptors import describe, in_units
from app.composer.events import Events, events_of
from app.composer.schema import PatternKind, Reason
from app.learning.dataset import Views
from app.learning.model import Merger, Model, Rule
from app.media.notes import Notes

REASONS = 5
SHORTLIST = 16  # The product rule ranks all the features; the barycenter then weighs this many.
KINDS = tuple(patterns.Kind)


@cache
def _any_piece() -> Events:
    steps = np.arange(32)
    return events_of(Notes.of(steps, steps + 1, 60 + steps))


@cache
def _names() -> dict[str, list[str]]:
    return {
        "descriptors": list(describe(_any_piece())),
        "sound": ["", *(f"{name} (sound)" for name in sound.NAMES)],
    }


@cache
def _kinds_of_families() -> Floats:
    """Of shape (kinds, families)."""
    kinds = [kind for kind, _ in patterns.families(_any_piece())]
    return np.array([[kind is wanted for kind in kinds] for wanted in KINDS], np.float32)


def _typical(model: Model, views: Views) -> dict[str, Floats]:
    """The training mean of each view of named features that a member reads."""
    read = {member.views[0]: member.scaler.mean for member in model.members}
    names = (
        ["descriptors", "sound"] if "sound" in views and views["sound"][0, 0] else ["descriptors"]
    )
    return {name: read[name][: views[name].shape[1]] for name in names if name in read}


def _as_product(merger: Merger) -> Merger:
    if merger.base:
        return replace(merger, base=_as_product(merger.base))
    return replace(merger, rule=Rule.PRODUCT) if merger.rule is Rule.BARYCENTER else merger


def weigh(
    model: Model,
    features: Features,
    views: Views,
    log_odds: Callable[[Floats], Floats],
    composer: str | None,
) -> tuple[tuple[Reason, ...], tuple[PatternKind, ...]]:
    """The named features and the kinds of pattern that speak most for the answer, in order.

    `views` have one row. `log_odds` maps the model's probabilities to those of the answer.
    """
    typical = _typical(model, views)
    cells = [(view, index) for view, means in typical.items() for index in range(len(means))]
    # The first row is the piece as it is, then come the kinds of pattern and the named features.
    first = 1 + len(KINDS)
    rows = {name: view.repeat(first + len(cells), axis=0) for name, view in views.items()}
    for row, (view, index) in enumerate(cells, first):
        rows[view][row, index] = typical[view][index]
    kernel = projection.kernel_scores(model.projector, rows["descriptors"])
    rows["patterns"] += kernel - kernel[0]
    by_family = projection.family_scores(model.projector, features)
    by_kind = _kinds_of_families()[:, : len(by_family)] @ by_family
    for name, scores in projection.as_views(model.projector, by_kind).items():
        rows[name][1:first] -= scores

    votes = model.votes(rows)
    rough = log_odds(_as_product(model.merger)(votes))
    falls = rough[0] - rough
    value = np.concatenate([views[view][0] for view in typical])
    usual, others = usual_values(model, composer, np.concatenate(list(typical.values())))
    # A feature is a reason only where the piece lies on the composer's side of the others.
    telling = (value != others) & ~((value - others) * (usual - others) <= 0)
    ranked = np.argsort(-falls[first:])
    exact = np.append(np.arange(first), first + ranked[telling[ranked]][:SHORTLIST])
    merged = log_odds(model.merger(votes[:, exact]))
    falls[exact] = merged[0] - merged
    weights = (falls.clip(0) / (falls.clip(0).sum() + 1e-12)).round(4)
    order = [row for row in exact[np.argsort(-falls[exact])].tolist() if falls[row] > 0]

    def reason(row: int) -> Reason:
        view, index = cells[row - first]
        stored = (float(one[row - first]) for one in (value, usual, others))
        name = _names()[view][index]
        shown = [in_units(name, one) if view == "descriptors" else one for one in stored]
        return compared(name, float(weights[row]), composer, *shown)

    return (
        tuple(reason(row) for row in order if row >= first)[:REASONS],
        tuple(
            PatternKind(KINDS[row - 1].value, float(weights[row])) for row in order if row < first
        ),
    )
