"""The beat network's outputs for each moment, as columns of logits."""

import numpy as np

PERIODS_S = np.geomspace(0.2, 3.2, 25)  # Six to an octave.
BAR_LENGTHS = (2, 3, 4)
PHASES = 12  # Enough for halves, thirds and quarters of a beat.

BEAT, DOWNBEAT, COMPOUND, STEADY = range(4)  # Each is a yes or no.
BAR_LENGTH = slice(4, 4 + len(BAR_LENGTHS))
PERIOD = slice(BAR_LENGTH.stop, BAR_LENGTH.stop + len(PERIODS_S))
PHASE = slice(PERIOD.stop, PERIOD.stop + PHASES)
OUTPUTS = PHASE.stop
