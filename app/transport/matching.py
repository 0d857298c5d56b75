"""Partial optimal transport between two sets of notes.

Each note is a unit of mass. Moving one costs the square of the time moved, moving it to another
pitch is forbidden, and leaving a pair unmatched costs `reach_s` squared.
"""

import numpy as np
import ot

from app.arrays import Ints
from app.media.notes import Notes

BATCH_NOTES = 400  # POT's solver is faster per note on short lines.


def match(a: Notes, b: Notes, reach_s: float) -> tuple[Ints, Ints]:
    """The indices in `a` and in `b` of the pairs that the optimal plan moves."""
    onset_s, pitch = np.append(a.onset_s, b.onset_s), np.append(a.pitch, b.pitch)
    order = np.lexsort((onset_s, pitch))
    # On one line, with pitches apart, no mass crosses a gap wider than the reach: the blocks
    # between such gaps are separate problems, and most are a single note or a single pair.
    gaps = np.diff(onset_s[order], prepend=-np.inf) / reach_s
    opens = (gaps > 1) | (np.diff(pitch[order], prepend=-1) != 0)
    block, in_b = np.cumsum(opens) - 1, order >= len(a)
    from_b = np.bincount(block, in_b)[block]
    from_a = np.bincount(block)[block] - from_b
    paired = (from_a == 1) & (from_b == 1)
    found_a, found_b = [order[paired & ~in_b]], [order[paired & in_b]]

    crowded = np.flatnonzero((from_a > 0) & (from_b > 0) & ~paired)
    batch = np.maximum.accumulate(np.where(opens[crowded], np.arange(len(crowded)), 0))
    for members in np.split(crowded, np.flatnonzero(np.diff(batch // BATCH_NOTES)) + 1):
        if len(members):
            line, side = np.cumsum(np.where(opens[members], 3, gaps[members])), in_b[members]
            left, right, costs = ot.partial.partial_wasserstein_1d(line[~side], line[side], p=2)
            worthwhile = np.asarray(costs) <= 1
            found_a.append(order[members[~side]][np.sort(left[worthwhile])])
            found_b.append(order[members[side]][np.sort(right[worthwhile])])
    return np.concatenate(found_a), np.concatenate(found_b) - len(a)
