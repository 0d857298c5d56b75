"""The sound screen: a last member, which moves only the odds that a recording is other music.

It is a logistic regression of other music against classical music on the measures of `sound`. Its
log odds count far more against a name than for one: drums rule out Chopin, but anyone may play a
piano.
"""

from dataclasses import replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from app.composer.names import OTHER_MUSIC, UNKNOWN
from app.learning.dataset import Dataset, balanced
from app.learning.ensemble import scaler_for
from app.learning.heads import Perceptron
from app.learning.model import Member, Merger, Model, Rule

FEWEST_RECORDINGS = 20  # Of each side.
INVERSE_PENALTY = 1.0
# The log odds of other music change by GAIN * max(the regression's, 0) - ALLOWANCE. Both were
# chosen on the real recordings that docs/methods/composer.md measures.
GAIN, ALLOWANCE = 4.0, 1.25


def with_screen(model: Model, data: Dataset) -> Model:
    """The model with a screen learned from the recordings in `data`, if there are enough."""
    if "sound" not in data.views:
        return model
    recorded = data[data.views["sound"][:, 0] > 0.5]
    label = OTHER_MUSIC if OTHER_MUSIC in model.classes else UNKNOWN
    other = (recorded.labels == label).astype(int)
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
    to_other = np.outer([GAIN, -ALLOWANCE], np.array(model.classes) == label)
    head = Perceptron(slopes, bias, to_other, np.zeros(len(model.classes)))
    return replace(
        model,
        members=(*model.members, Member("sound", ("sound",), scaler, head)),
        merger=Merger(Rule.PRODUCT, np.ones(2), base=model.merger),
    )
