"""A composer model's probabilities as an answer: a name, or none and the reason."""

from collections.abc import Sequence

import numpy as np

from app.analysis.answers import Prediction
from app.analysis.packing import Features
from app.arrays import Bools, Floats
from app.composer import explanation
from app.composer.features import views_of
from app.composer.names import OTHER_MUSIC, UNKNOWN, UNNAMED, match
from app.composer.naming import NAMED_ABOVE, is_uncertain
from app.composer.schema import ComposerAnswer, Declined, Vote
from app.errors import InvalidRequestError
from app.learning.dataset import Views, stacked
from app.learning.model import Model

DOUBT_WEIGHT = 10  # The thresholds in versions from 0.2.0 and before were learned with this.
UNLISTED_PRIOR = 0.01  # Of a known composer whom the caller did not list, against one who is.


def composers(model: Model) -> list[str]:
    return [name for name in model.classes if name not in UNNAMED]


def none_probability(model: Model, probabilities: Floats, names: Sequence[str]) -> Floats:
    """That each row is by none of `names`. The fewer are listed, the higher each one's prior.

    With a share s of the composers listed, the odds of the unnamed classes are multiplied by
    sqrt(s): halfway, in log odds, to giving the listed ones the prior of all composers.
    """
    listed, unnamed = np.isin(model.classes, names), np.isin(model.classes, UNNAMED)
    against = np.where(unnamed, np.sqrt(listed.sum() / (~unnamed).sum()), UNLISTED_PRIOR) * ~listed
    return np.asarray(probabilities @ against / (probabilities @ (against + listed)))


def is_named(model: Model, probabilities: Floats, candidates: Sequence[str] = ()) -> Bools:
    """Whether the likeliest composer is more likely right than wrong.

    A version that stores a threshold also keeps to that, unless there are candidates.
    """
    names = candidates or composers(model)
    none = none_probability(model, probabilities, names)
    best = _among(model, names, probabilities).max(axis=1) * (1 - none)
    clear = best / (1 + DOUBT_WEIGHT * none) >= (0 if candidates else model.threshold)
    return np.asarray((best > NAMED_ABOVE) & clear)


def predict(model: Model, views: Views) -> list[Prediction]:
    votes = model.votes(views)
    return predictions(model, votes, model.merger(votes))


def predictions(
    model: Model, votes: Floats, merged: Floats, candidates: Sequence[str] = ()
) -> list[Prediction]:
    """For votes of shape (members, rows, classes). `candidates` are among the model's classes."""
    names = candidates or composers(model)
    named, none = is_named(model, merged, candidates), none_probability(model, merged, names)
    other_music = merged @ np.isin(model.classes, [OTHER_MUSIC])
    merged, votes = _among(model, names, merged), _among(model, names, note_votes(model, votes))
    return [
        Prediction(
            label=names[best] if named[row] else None,
            confidence=round(float(merged[row, best]), 6),
            probabilities=_ranked(names, merged[row]),
            uncertain=is_uncertain(
                float(merged[row, best] * (1 - none[row])), float(none[row]), named=named[row]
            ),
            # Members that agree on nobody have no quarrel over which name is least wrong.
            disagreement=round(float(np.ptp(votes[:, row, best]) * (1 - none[row])), 4),
            details={
                "none": round(float(none[row]), 6),
                "other_music": round(float(other_music[row]), 6),
            },
        )
        for row, best in enumerate(merged.argmax(axis=1))
    ]


def note_votes(model: Model, votes: Floats) -> Floats:
    """Those of the members that choose between composers: all but the sound screen."""
    return votes[: len((model.merger.base or model.merger).weights)]


def explain(
    model: Model, version_id: str, features: Features, candidates: Sequence[str] = ()
) -> ComposerAnswer:
    candidates = _known(model, candidates)
    names, views = candidates or composers(model), stacked([views_of(model.projector, features)])
    votes = model.votes(views)
    merged = model.merger(votes)
    (prediction,) = predictions(model, votes, merged, candidates)

    def log_odds(probabilities: Floats) -> Floats:
        """Of the answer that is given."""
        none = none_probability(model, probabilities, names)
        share = _among(model, names, probabilities)[:, names.index(prediction.label or names[0])]
        chance = ((1 - none) * share if prediction.label else none).clip(1e-15, 1 - 1e-15)
        return np.asarray(np.log(chance / (1 - chance)))

    reasons, patterns = explanation.weigh(model, features, views, log_odds, prediction.label)
    rankings = [_ranked(names, v) for v in _among(model, names, note_votes(model, votes)[:, 0])]
    return ComposerAnswer(
        model_version=version_id,
        warnings=(),
        composer=prediction.label,
        declined=None if prediction.label else _declined(model, votes, merged, candidates),
        none_probability=round(float(none_probability(model, merged, names)[0]), 6),
        confidence=prediction.confidence,
        probabilities=prediction.probabilities,
        uncertain=prediction.uncertain,
        votes={
            member.name: Vote(next(iter(ranking)), ranking)
            for member, ranking in zip(model.members, rankings, strict=False)
        },
        features=reasons,
        patterns=patterns,
    )


def _declined(model: Model, votes: Floats, merged: Floats, candidates: Sequence[str]) -> Declined:
    by_notes = model.merger.base(note_votes(model, votes)) if model.merger.base else merged
    if is_named(model, by_notes, candidates)[0]:
        return Declined.OTHER_SOUND
    if none_probability(model, merged, composers(model))[0] >= 0.5:
        shares = dict(zip(model.classes, merged[0], strict=True))
        classical = shares.get(UNKNOWN, 0) > shares.get(OTHER_MUSIC, 1)
        return Declined.OTHER_COMPOSER if classical else Declined.OTHER_MUSIC
    if candidates and none_probability(model, merged, candidates)[0] >= 0.5:
        return Declined.NO_CANDIDATE_FITS
    return Declined.NO_CLEAR_COMPOSER


def _among(model: Model, names: Sequence[str], probabilities: Floats) -> Floats:
    """Probabilities along the last axis, given that the composer is one of `names`."""
    chosen = probabilities[..., [model.classes.index(name) for name in names]] + 1e-30
    return np.asarray(chosen / chosen.sum(axis=-1, keepdims=True))


def _ranked(names: Sequence[str], probabilities: Floats) -> dict[str, float]:
    return {names[i]: round(float(probabilities[i]), 6) for i in np.argsort(-probabilities)}


def _known(model: Model, candidates: Sequence[str]) -> list[str]:
    """The classes that were meant. A comma is part of a name if it can be, else it parts names."""
    known, chosen = composers(model), set()
    for text in candidates:
        for typed in [text] if match(text, known) else filter(str.strip, text.split(",")):
            if (name := match(typed, known)) is None:
                raise InvalidRequestError(
                    f"This model does not know the candidate {text.strip()!r}. "
                    f"It knows {', '.join(known)}."
                )
            chosen.add(name)
    return sorted(chosen)
