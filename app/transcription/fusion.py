"""Several transcriptions of one performance to one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from app.errors import DifferentPerformancesError
from app.media.notes import Notes
from app.transport.clocks import REACH_S, Clock, find_clock
from app.transport.note_barycenter import Span, barycenter
from app.transport.ptd import ptd

TAIL_S = 2.0
NO_NOTES = "it has no notes"
NO_WEIGHT = "its weight is 0"
DIFFERENT = "it is not the same performance as the others"


@dataclass(frozen=True)
class Part:
    """What became of one input: its clock and distance from the result, or why it was left out."""

    clock: Clock | None = None
    distance: float | None = None
    left_out: str | None = None


@dataclass(frozen=True)
class Fusion:
    notes: Notes
    parts: list[Part]
    notes_before_start: int = 0


def fuse(
    inputs: Sequence[Notes],
    weights: Sequence[float] | None = None,
    recorded_s: Sequence[float] = (),
) -> Fusion:
    """Answer on the clock of the first input that belongs to the performance.

    An input has a say until its recording ends, where that is known, or just after its last note.
    """
    weights = weights or [1.0] * len(inputs)
    clocks = _one_performance({i: notes for i, notes in enumerate(inputs) if len(notes)})
    voters = {i: clock.undo(inputs[i]) for i, clock in clocks.items() if weights[i] > 0}
    fused = Notes.of()
    if voters:
        spans = [_span(inputs[i], clocks[i], recorded_s[i] if recorded_s else 0) for i in voters]
        fused = barycenter(list(voters.values()), np.array([weights[i] for i in voters]), spans)

    def part(index: int) -> Part:
        if index not in clocks:
            return Part(left_out=DIFFERENT if len(inputs[index]) else NO_NOTES)
        if index not in voters:
            return Part(clocks[index], left_out=NO_WEIGHT)
        return Part(clocks[index], ptd(voters[index], fused) if len(fused) else None)

    parts = [part(index) for index in range(len(inputs))]
    kept = fused[fused.onset_s > -REACH_S]
    kept = replace(kept, onset_s=kept.onset_s.clip(0), offset_s=kept.offset_s.clip(REACH_S / 10))
    return Fusion(kept, parts, len(fused) - len(kept))


def _span(notes: Notes, clock: Clock, recorded_s: float = 0) -> Span:
    end_s = recorded_s or notes.end_s + TAIL_S
    whole = clock.undo(Notes.of([min(notes.onset_s[0], 0)], end_s, 0))
    return whole.onset_s[0], whole.offset_s[0]


def _one_performance(inputs: dict[int, Notes]) -> dict[int, Clock]:
    """The largest group of inputs that agree, with their clocks against its first member."""
    best: dict[int, Clock] = {}
    remaining = dict(inputs)
    while len(remaining) > len(best):
        first = next(iter(remaining))
        group, reference = {first: Clock()}, remaining.pop(first)
        for last_try in (False, True):
            for index in list(remaining):
                if clock := find_clock(reference, remaining[index]):
                    group[index] = clock
                    del remaining[index]
            if last_try or len(group) == 1 or not remaining:
                break
            # A poor first input may miss what the consensus of the others recognises.
            aligned = [clock.undo(inputs[index]) for index, clock in group.items()]
            spans = [_span(inputs[index], clock) for index, clock in group.items()]
            reference = barycenter(aligned, np.ones(len(aligned)), spans)
        best = max(best, group, key=len)
    if len(best) < min(2, len(inputs)):
        raise DifferentPerformancesError(
            "No two inputs share enough notes at any time offset up to 30 s."
        )
    return dict(sorted(best.items()))
