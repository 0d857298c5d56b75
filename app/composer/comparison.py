"""A piece's named features beside their usual values for its composer and for the others."""

import math
import re
from collections.abc import Sequence

import numpy as np

from app.arrays import Array, Floats
from app.composer.names import UNNAMED
from app.composer.schema import Reason
from app.learning.model import Model

MEDIANS = "medians"  # In a model's projector: the descriptors' medians, a row for each class.
SHARE = re.compile("share of|use of the|time in the key|rate of|activity of|.*repetition")
SECONDS = re.compile("time between notes|note length|length of the piece")


def class_medians(descriptors: Floats, labels: Array, classes: Sequence[str]) -> Floats:
    return np.stack([np.median(descriptors[labels == name], axis=0) for name in classes])


def usual_values(model: Model, composer: str | None, means: Floats) -> tuple[Floats, Floats]:
    """The composer's medians, or NaN, and the median of the other composers' medians.

    `means` are those of all training pieces, for the descriptors and then any measures of sound.
    They stand in for the others' values where a version has no medians.
    """
    usual, others = np.full(len(means), np.nan), means.copy()
    if MEDIANS in model.projector:
        medians = model.projector[MEDIANS]
        rest, width = ~np.isin(model.classes, [*UNNAMED, composer or ""]), medians.shape[1]
        if rest.any():
            others[:width] = np.median(medians[rest], axis=0)
        if composer:
            usual[:width] = medians[model.classes.index(composer)]
    return usual, others


def compared(
    name: str, weight: float, composer: str | None, value: float, usual: float, others: float
) -> Reason:
    def shown(number: float) -> str:
        if SHARE.match(name):
            return f"{100 * number:.2g}%" if number < 0.1 else f"{number:.0%}"
        return f"{number:.{3 if abs(number) < 100 else 6}g}" + (" s" if SECONDS.match(name) else "")

    value, usual, others = (round(number, 4) for number in (value, usual, others))
    known = not math.isnan(usual)
    rest = (
        f", {shown(usual)} in {composer} and {shown(others)} in the other composers"
        if known
        else f" and {shown(others)} usually"
    )
    return Reason(
        name=name,
        level="high" if value > others else "low",
        weight=weight,
        value=value,
        usual_for_composer=usual if known else None,
        usual_for_others=others,
        summary=f"{name[0].upper()}{name[1:]}: {shown(value)} here{rest}.",
    )
