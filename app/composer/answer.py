"""A composer model's probabilities as an answer."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from app.arrays import Floats
from app.composer.descriptors import describe
from app.composer.events import events_of
from app.errors import InvalidRequestError
from app.learning.dataset import Views
from app.learning.heads import Linear, Perceptron
from app.learning.model import Model
from app.media.notes import Notes
from app.vocabulary import match_name

UNKNOWN = "unknown"  # The label of music by anyone else. It is learned, and never given.
CERTAIN_FROM = 0.7
CANDIDATES_FIT_FROM = 0.01
REASONS = 5


def composers(model: Model) -> list[str]:
    return [name for name in model.classes if name != UNKNOWN]


def familiarity(probabilities: Floats, classes: Sequence[str]) -> Floats:
    """High when one composer stands out and the piece is unlike those by other people."""
    other = np.array(classes) == UNKNOWN
    doubt = probabilities[:, other].sum(axis=1)
    return np.asarray(probabilities[:, ~other].max(axis=1) / (1 + 10 * doubt))


def answers(
    model: Model, views: Views, candidates: Sequence[str] = (), *, explained: bool = False
) -> list[dict[str, Any]]:
    names = _chosen(model, candidates)
    columns = [model.classes.index(name) for name in names]
    votes = model.votes(views)
    merged = model.merger(votes)
    # A caller who names candidates expects one of them, unless none fits at all.
    fits = (
        merged[:, columns].sum(axis=1) >= CANDIDATES_FIT_FROM
        if candidates
        else familiarity(merged, model.classes) >= model.threshold
    )
    merged, votes = (p[..., columns] + 1e-12 for p in (merged, votes))
    merged, votes = (p / p.sum(axis=-1, keepdims=True) for p in (merged, votes))

    def ranked(probabilities: Floats) -> dict[str, float]:
        return {names[i]: round(float(probabilities[i]), 6) for i in np.argsort(-probabilities)}

    results = []
    for row, best in enumerate(merged.argmax(axis=1)):
        result: dict[str, Any] = {
            "composer": names[best] if fits[row] else None,
            "confidence": round(float(merged[row, best]), 6),
            "probabilities": ranked(merged[row]),
            "uncertain": bool(not fits[row] or merged[row, best] < CERTAIN_FROM),
            "disagreement": round(float(np.ptp(votes[:, row, best])), 4),
        }
        if explained:
            result["votes"] = {
                member.name: {"composer": names[vote.argmax()], "probabilities": ranked(vote)}
                for member, vote in zip(model.members, votes[:, row], strict=True)
            }
            result["features"] = _reasons(model, views, row, columns[best])
        results.append(result)
    return results


def _chosen(model: Model, candidates: Sequence[str]) -> list[str]:
    known, chosen = composers(model), []
    for candidate in candidates:
        if (name := match_name(candidate, known)) is None:
            raise InvalidRequestError(
                f"This model does not know the candidate {candidate!r}. "
                f"It knows {', '.join(known)}."
            )
        chosen.append(name)
    return sorted(set(chosen)) or known


def _reasons(model: Model, views: Views, row: int, target: int) -> list[dict[str, Any]]:
    """The named features that pushed a member most towards the answer: slope times value."""
    for member in model.members:
        if member.views[0] == "descriptors" and isinstance(member.head, Linear | Perceptron):
            inputs, names = member.inputs(views)[row], _feature_names()
            slopes = member.head.slopes(inputs)
            push = (inputs * (slopes[:, target] - slopes.mean(axis=1)))[: len(names)].clip(0)
            return [
                {
                    "name": names[index],
                    "level": "high" if inputs[index] > 0 else "low",
                    "weight": round(float(push[index] / (push.sum() + 1e-9)), 4),
                }
                for index in np.argsort(-push)[:REASONS]
            ]
    return []


@cache
def _feature_names() -> list[str]:
    steps = np.arange(32)
    return list(describe(events_of(Notes.of(steps, steps + 1, 60 + steps))))
