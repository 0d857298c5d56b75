"""The composer figures, from the votes of models that did not train on the pieces."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from app.analysis.predictors import views_for
from app.analysis.stored import Features
from app.arrays import Array, Bools, Floats
from app.composer.answer import UNKNOWN, familiarity
from app.learning.dataset import balanced
from app.learning.metrics import summarise
from app.learning.model import Model

FIVE = ("Bach", "Beethoven", "Haydn", "Mozart", "Schubert")
CAP, NAMED_SHARE = 70, 0.85


@dataclass
class Votes:
    """By method, the probabilities of each piece; NaN until some model has judged it."""

    classes: tuple[str, ...]
    methods: dict[str, Floats]
    named: Bools

    @classmethod
    def empty(cls, classes: Sequence[str], pieces: int) -> "Votes":
        return cls(tuple(classes), {}, np.zeros(pieces, bool))

    def add(self, model: Model, pieces: Array, features: Sequence[Features]) -> None:
        if not len(pieces):
            return
        votes = model.votes(views_for(model, features))
        merged = model.merger(votes)
        found = {member.name: vote for member, vote in zip(model.members, votes, strict=True)}
        for name, probabilities in (
            found | {"mean": votes.mean(axis=0), "barycenter": merged}
        ).items():
            table = self.methods.setdefault(
                name, np.full((len(self.named), len(self.classes)), np.nan)
            )
            table[pieces] = 1e-12
            table[pieces[:, None], [self.classes.index(c) for c in model.classes]] += probabilities
        self.named[pieces] = familiarity(merged, model.classes) >= model.threshold

    @property
    def judged(self) -> Bools:
        return ~np.isnan(self.methods["barycenter"][:, 0])

    def among(self, names: Sequence[str], rows: Bools, method: str = "barycenter") -> Floats:
        chosen = self.methods[method][rows][:, [self.classes.index(name) for name in names]]
        return np.asarray(chosen / chosen.sum(axis=1, keepdims=True))

    def scores(
        self, labels: Array, names: Sequence[str], rows: Bools, method: str = "barycenter"
    ) -> dict[str, float]:
        rows = rows & self.judged & np.isin(labels, names)
        return (
            summarise(labels[rows], self.among(names, rows, method), tuple(names))
            if rows.any()
            else {}
        )


def figures(votes: Votes, labels: Array) -> dict[str, Any]:
    composers, every = [name for name in votes.classes if name != UNKNOWN], votes.judged
    order = np.random.default_rng(0).permutation(len(labels))
    capped = np.isin(
        np.arange(len(labels)), np.concatenate([order[labels[order] == c][:CAP] for c in composers])
    )
    found: dict[str, Any] = {
        "all": {method: votes.scores(labels, composers, every, method) for method in votes.methods},
        f"at_most_{CAP}_each": votes.scores(labels, composers, capped),
    }
    if set(FIVE) < set(composers):
        found["five"] = {
            method: votes.scores(labels, FIVE, every, method) for method in votes.methods
        }
    known, other = every & np.isin(labels, composers), every & ~np.isin(labels, composers)
    if known.any() and other.any():
        even = balanced(np.unique(labels[known], return_inverse=True)[1], np.ones(known.sum()))
        score = familiarity(votes.methods["barycenter"], votes.classes)
        line = np.quantile(score[known], 1 - NAMED_SHARE)
        found["declining"] = {
            "other_pieces": int(other.sum()),
            "known_named": round(votes.named[known].mean(), 4),
            "known_named_balanced": round(np.average(votes.named[known], weights=even), 4),
            "others_declined": round(1 - votes.named[other].mean(), 4),
            "others_declined_if_85_percent_named": round((score[other] < line).mean(), 4),
        }
    return found
