"""The sound screen: a last member, which moves only the odds that a recording is by nobody.

It is a logistic regression of `unknown` against all composers on the measures of `sound`. Its log
odds count far more against a name than for one: drums rule out Chopin, but anyone may play a piano.
"""

from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from app.composer.names import UNKNOWN
from app.learning.dataset import Dataset, balanced
from app.learning.ensemble import scaler_for
from app.learning.heads import Perceptron
from app.learning.model import Member, Merger, Model, Rule

FEWEST_RECORDINGS = 20  # Of each side.
INVERSE_PENALTY = 1.0
# The log odds of `unknown` change by GAIN * max(the regression's, 0) - CREDIT. Both were chosen
# on the real recordings that docs/composer.md measures.
GAIN, CREDIT = 4.0, 1.25


def with_screen(model: Model, data: Dataset) -> Model:
    """The model with a screen learned from the recordings in `data`, if there are enough."""
    if "sound" not in data.views:
        return model
    recorded = data[data.views["sound"][:, 0] > 0.5]
    other = (recorded.labels == UNKNOWN).astype(int)
    if np.bincount(other, minlength=2).min() < FEWEST_RECORDINGS:
        return model
    scaler = scaler_for(recorded.views, ("sound",))
    regression = LogisticRegression(C=INVERSE_PENALTY, max_iter=500).fit(
        scaler(recorded.views["sound"]), other, balanced(other, recorded.weights)
    )
    # The first input is 0 for a recording and at its lowest for MIDI, where it silences both units.
    slopes = np.column_stack([regression.coef_[0], np.zeros(len(scaler.mean))])
    bias = np.append(regression.intercept_, 1)
    slopes[0] = np.abs(slopes).sum(axis=0) + np.abs(bias) / scaler.emphasis[0]
    to_unknown = np.outer([GAIN, -CREDIT], np.array(model.classes) == UNKNOWN)
    head = Perceptron(slopes, bias, to_unknown, np.zeros(len(model.classes)))
    return replace(
        model,
        members=(*model.members, Member("sound", ("sound",), scaler, head)),
        merger=Merger(Rule.PRODUCT, np.ones(2), base=model.merger),
    )
