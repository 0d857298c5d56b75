"""Several transcriptions of one performance to one."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from app.arrays import Floats
from app.errors import DifferentPerformancesError
from app.media.notes import Notes, Score
from app.transcription.error_cues import Source
from app.transcription.reliability import judge, plans_to_judge
from app.transport.clocks import REACH_S, Clock, find_clock
from app.transport.note_barycenter import Measure, barycenter
from app.transport.ptd import ptd

TAIL_S = 2.0
SAME_CLOCK_S = 0.025  # Transcribers of one recording place their onsets up to this far apart.
NO_NOTES = "it has no pitched notes"
NO_WEIGHT = "its weight is 0"
DIFFERENT = "it is not the same performance as the others"
ALL_DIFFERENT = (
    "These files seem to be different performances. No two of them play the same notes with the "
    "same timing. Fuse only recordings or transcriptions of one performance that start within 30 "
    "seconds of each other; to compare a live and a studio version, analyse each by itself."
)


@dataclass(frozen=True)
class Part:
    """What became of one input: its clock, weight and distance, or why it was left out."""

    clock: Clock | None = None
    weight: float = 0.0
    distance: float | None = None
    left_out: str | None = None


@dataclass(frozen=True)
class Fusion:
    notes: Notes
    parts: list[Part]
    notes_before_start: int = 0
    weights_learned: bool = False


def fuse(inputs: Sequence[Score | Notes], weights: Sequence[float] | None = None) -> Fusion:
    """The barycenter of the inputs, on the clock of the first that belongs to the performance.

    Without weights, they are learned wherever the inputs can tell which is better: with a
    recording, with three inputs, or with confidences. Otherwise they are equal.
    """
    scores = [item if isinstance(item, Score) else Score(item) for item in inputs]
    scores = [replace(score, notes=score.notes.without_unisons()) for score in scores]
    clocks = _one_performance({i: score for i, score in enumerate(scores) if len(score.notes)})
    voters = [index for index in clocks if not weights or weights[index] > 0]
    measures = [_measure(scores[index], clocks[index]) for index in voters]
    sources = [Source.of(scores[index]) for index in voters]
    is_learned = not weights and _can_be_judged(sources)
    if is_learned:
        fused, used = _learned(measures, sources, [clocks[index] for index in voters])
    else:
        used = np.array([weights[index] if weights else 1 / len(voters) for index in voters])
        fused = barycenter(measures, used / used.max()) if voters else Notes.of()
    fused = fused.without_unisons().ended_by_restrikes()

    def part(index: int) -> Part:
        if index not in voters:
            why = NO_WEIGHT if index in clocks else DIFFERENT
            left_out = why if len(scores[index].notes) else NO_NOTES
            return Part(clocks.get(index), weights[index] if weights else 0.0, left_out=left_out)
        row = voters.index(index)
        distance = ptd(measures[row].notes, fused) if len(fused) else None
        return Part(
            clocks[index], weights[index] if weights else round(used[row].item(), 4), distance
        )

    kept = fused[fused.onset_s > -REACH_S]
    kept = replace(kept, onset_s=kept.onset_s.clip(0), offset_s=kept.offset_s.clip(REACH_S / 10))
    return Fusion(kept, list(map(part, range(len(scores)))), len(fused) - len(kept), is_learned)


def _can_be_judged(sources: Sequence[Source]) -> bool:
    return len(sources) >= (2 if any(source.precision for source in sources) else 3)


def _learned(
    measures: Sequence[Measure], sources: Sequence[Source], clocks: Sequence[Clock]
) -> tuple[Notes, Floats]:
    """The barycenter under learned weights, and those weights."""
    plans = plans_to_judge(measures, sources)
    verdict = judge(plans, sources)
    fused = plans.moved(verdict.weights, verdict.kept, verdict.onset_weights)
    # An offset this small is a transcriber's bias, and the first input's is no truer than others.
    offset_s = np.array([clock.offset_s for clock in clocks])
    alike = verdict.onset_weights * (np.abs(offset_s) < SAME_CLOCK_S)
    return fused.retimed(shift_s=float(alike @ offset_s / alike.sum())), verdict.weights


def _measure(score: Score, clock: Clock) -> Measure:
    """An input covers the time until its recording ends, or until just after its last note."""
    end_s = score.recorded_s or score.notes.end_s + TAIL_S
    whole = clock.undo(Notes.of([min(score.notes.onset_s[0], 0)], end_s, 0))
    faint = Notes.of() if score.faint is None else clock.undo(score.faint)
    return Measure(clock.undo(score.notes), whole.onset_s[0], whole.offset_s[0], faint)


def _one_performance(inputs: dict[int, Score]) -> dict[int, Clock]:
    """The largest group of inputs that agree, with their clocks against its first member."""
    best: dict[int, Clock] = {}
    remaining = dict(inputs)
    while len(remaining) > len(best):
        first = next(iter(remaining))
        group, reference = {first: Clock()}, remaining.pop(first).notes
        for last_try in (False, True):
            for index in list(remaining):
                if clock := find_clock(reference, remaining[index].notes):
                    group[index] = clock
                    del remaining[index]
            if last_try or len(group) == 1 or not remaining:
                break
            # A poor first input may miss what the consensus of the others recognises.
            measures = [_measure(inputs[index], clock) for index, clock in group.items()]
            reference = barycenter(measures, np.ones(len(measures)))
        best = max(best, group, key=len)
    if len(best) < min(2, len(inputs)):
        raise DifferentPerformancesError(ALL_DIFFERENT)
    return dict(sorted(best.items()))
