"""A co-trained head learns from whole tracks, and a label request hears only windows of one."""

from dataclasses import replace

import numpy as np

from app.learning.model import Model
from app.vocabulary import LIVE

# Statistics of a few windows score about this much higher than the whole track's, in standard
# deviations of the studio tracks' scores. Chosen on released recordings.
WINDOW_BIAS = 1.3
# What is left of the difference has a standard deviation of about 0.7 in log odds. An answer that
# close to even odds is given from the whole track, unless decoding it would take seconds.
CLOSE_LOG_ODDS, LONGEST_WHOLE_S = 1.0, 600


def for_windows(model: Model) -> Model:
    """The model with that bias taken off its log odds of live."""
    if not (weight := model.extras.get("head_weight")):
        return model
    old = model.merger.calibration
    bias = old.bias - WINDOW_BIAS * weight * (np.array(model.classes) == LIVE)
    return replace(model, merger=replace(model.merger, calibration=replace(old, bias=bias)))
