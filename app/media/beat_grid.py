"""Beats as a MIDI file's grid: whole bars from tick 0, through the lead-in and every pause."""

from itertools import pairwise

import numpy as np

from app.arrays import Floats
from app.media.bars import Bars

AT_ONCE_S = 0.01  # A first downbeat this early is the start of the file.
PAUSE_S = 4.0  # A longer time between beats is filled with beats of about the usual length.


def whole_bars(bars: Bars, length: int) -> tuple[Floats, list[int]]:
    """The time of every beat from 0 s on, and the beats in each bar, of which the last repeats.

    There must be two beats or more. `length` is the number in a usual bar.
    """
    given_s = bars.beats_s
    usual_s = min(float(np.median(np.diff(given_s))), PAUSE_S)
    lacking = -int(bars.is_downbeat.argmax()) % length
    lead = lacking + length * max(round((given_s[0] / usual_s - lacking) / length), 0)
    if lead == 0 and given_s[0] > AT_ONCE_S:
        lead = length
    is_pause = np.diff(given_s) > max(PAUSE_S, 2 * usual_s)
    steps = np.where(is_pause, np.rint(np.diff(given_s) / usual_s), 1)
    number = lead + np.append(0, np.cumsum(steps)).astype(np.int64)
    knots = np.append(0, number[number > 0]), np.append(0, given_s[number > 0].clip(1e-3))
    beats_s = np.interp(np.arange(number[-1] + 1), *knots)

    lengths = []
    for start, end in pairwise(np.unique([0, *number[bars.is_downbeat]]).tolist()):
        whole = max((end - start) // length - 1, 0)
        lengths += [length] * whole + [end - start - whole * length]
    return beats_s, [*lengths, length]
