"""Several recordings, transcriptions or scores of one piece to one set of notes."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress

import numpy as np

from app.arrays import Bools, Floats
from app.errors import DifferentPerformancesError
from app.media.notes import Notes, Score
from app.transcription.error_cues import InputKind
from app.transcription.fusion_evidence import heard_log_odds, snapped, with_scores
from app.transcription.reliability import LEAST_WEIGHT, can_be_rated, plans_to_rate, rate
from app.transport import note_barycenter
from app.transport.alignment import align_by_chords, align_by_clock, is_single_line
from app.transport.clocks import REACH_S, Clock
from app.transport.matching import match
from app.transport.note_barycenter import Measure, barycenter, union
from app.transport.ptd import ptd
from app.transport.time_maps import TimeMap

TAIL_S = 2.0  # A note file covers this much after its last note, having no length of its own.
# Transcribers of one recording place their onsets up to this far apart, or a voice's twice as far.
SAME_CLOCK_S = 0.025
NO_NOTES = "it has no pitched notes"
NO_WEIGHT = "its weight is 0"
DIFFERENT = "it is not the same piece as the others"
ALL_DIFFERENT = (
    "These files seem to be different pieces. No two of them play the same notes in the same "
    "order, at any tempo or in any key. Fuse only takes and scores of one piece."
)


@dataclass(frozen=True)
class Contribution:
    """What became of one input, or why it was left out.

    `missing` has the result's notes that the input lacks within its time, and `extra` the input's
    notes that the result lacks. Both are on the result's clock and in its key.
    """

    time_map: TimeMap | None = None
    weight: float = 0.0
    distance: float | None = None
    left_out: str | None = None
    missing: Notes = field(default_factory=Notes.of)
    extra: Notes = field(default_factory=Notes.of)


@dataclass(frozen=True)
class Fusion:
    notes: Notes
    inputs: list[Contribution]
    notes_before_start: int = 0
    weights_learned: bool = False


def fuse(inputs: Sequence[Score | Notes], weights: Sequence[float] | None = None) -> Fusion:
    """The barycenter of the inputs, on the clock of the first that belongs to the piece.

    Without weights, they are learned wherever the inputs in the first one's timing can tell which
    notes to trust: with a recording, three inputs, or confidences. Otherwise they are equal.
    """
    scores = [item if isinstance(item, Score) else Score(item) for item in inputs]
    scores = [replace(score, notes=score.notes.without_unisons()) for score in scores]
    maps = _one_piece({index: score for index, score in enumerate(scores) if len(score.notes)})
    voters = [index for index in maps if not weights or weights[index] > 0]
    kinds = [InputKind.of(scores[index]) for index in voters]
    in_time = np.array([maps[index].is_steady for index in voters], bool)
    is_learned = not weights and _can_be_learned(kinds, in_time)
    measures = _measures(scores, maps, expression=is_learned)
    voting = [measures[index] for index in voters]
    if is_learned:
        fused, used = _learned(voting, kinds, [maps[index] for index in voters])
    else:
        used = np.array([weights[index] if weights else 1 / len(voters) for index in voters])
        fused = barycenter(voting, used / used.max()) if voters else Notes.of()
    fused = fused.without_unisons().ended_by_restrikes()

    def contribution(index: int) -> Contribution:
        weight = weights[index] if weights else 0.0
        if index not in maps:
            why = DIFFERENT if len(scores[index].notes) else NO_NOTES
            return Contribution(weight=weight, left_out=why)
        missing, extra = _differences(fused, measures[index])
        compared = Contribution(maps[index], weight, missing=missing, extra=extra)
        if index not in voters:
            return replace(compared, left_out=NO_WEIGHT)
        return replace(
            compared,
            weight=weight or round(used[voters.index(index)].item(), 4),
            distance=ptd(measures[index].notes, fused) if len(fused) else None,
        )

    contributions = list(map(contribution, range(len(scores))))
    kept = _from_start(fused)
    return Fusion(kept, contributions, len(fused) - len(kept), is_learned)


def _from_start(notes: Notes) -> Notes:
    kept = notes[notes.onset_s > -REACH_S]
    return replace(kept, onset_s=kept.onset_s.clip(0), offset_s=kept.offset_s.clip(REACH_S / 10))


def _differences(fused: Notes, measure: Measure) -> tuple[Notes, Notes]:
    mine, theirs = match(fused, measure.notes, note_barycenter.REACH_S)
    is_missing, is_extra = measure.covers(fused.onset_s), np.ones(len(measure.notes), bool)
    is_missing[mine] = is_extra[theirs] = False
    return _from_start(fused[is_missing]), _from_start(measure.notes[is_extra])


def _can_be_learned(kinds: Sequence[InputKind], in_time: Bools) -> bool:
    own = list(compress(kinds, in_time))
    return can_be_rated(own) or (len(kinds) > 1 and any(kind.precision for kind in own))


def _learned(
    measures: Sequence[Measure], kinds: Sequence[InputKind], maps: Sequence[TimeMap]
) -> tuple[Notes, Floats]:
    """The barycenter under learned weights, and those weights.

    The inputs in the first one's timing are rated against one another. The others then add their
    evidence, and each weighs its share of the true notes against 1 for the former together.
    """
    in_time = np.array([time_map.is_steady for time_map in maps])
    own, other = list(compress(kinds, in_time)), list(compress(kinds, ~in_time))
    plans = plans_to_rate(measures, kinds)
    heard = plans.of_inputs(in_time)
    log_odds = heard_log_odds(heard, own).max(axis=0)
    weights, onset_weights = np.where(in_time, 1.0, 0.0), np.where(in_time, 1.0, LEAST_WEIGHT)
    if can_be_rated(own):
        claimed = np.flatnonzero(heard.claims.any(axis=0) | in_time.all())
        rated = rate(heard[claimed], own)
        log_odds[claimed] = rated.log_odds
        weights[in_time], onset_weights[in_time] = rated.weights, rated.onset_weights
    if other:
        log_odds, weights[~in_time] = with_scores(log_odds, plans.of_inputs(~in_time), other)
        weights = (weights / weights.sum()).clip(LEAST_WEIGHT)
    fused = plans.moved(weights, (log_odds >= 0) & plans.matched.any(axis=0), onset_weights)
    # An offset this small is a transcriber's bias, and the first input's is no truer than others.
    offset_s = np.array([time_map.line.offset_s for time_map in maps])
    is_soft = kinds[0].precision is not None and is_single_line(measures[0].notes)
    alike = onset_weights * in_time * (np.abs(offset_s) < SAME_CLOCK_S * (1 + is_soft))
    return fused.retimed(shift_s=float(alike @ offset_s / alike.sum())), weights


def _measures(
    scores: Sequence[Score], maps: Mapping[int, TimeMap], *, expression: bool
) -> dict[int, Measure]:
    """Every input on the first one's clock. One with other timing takes its partners' onsets."""
    measures = {index: _measure(scores[index], time_map) for index, time_map in maps.items()}
    in_time = [measures[index] for index in maps if maps[index].is_steady]
    if len(in_time) < len(maps):
        faint = Notes.joined([measure.faint for measure in in_time])
        performance = replace(in_time[0], notes=union(in_time), faint=faint)
        for index in (index for index in maps if not maps[index].is_steady):
            measures[index] = snapped(measures[index], performance, expression=expression)
    return measures


def _measure(score: Score, time_map: TimeMap) -> Measure:
    """An input covers its passages, or by a clock the time until its recording or its notes end."""
    if time_map.clock:
        end_s = score.recorded_s or score.notes.end_s + TAIL_S
        whole = time_map.clock.undo(Notes.of([min(score.notes.onset_s[0], 0)], end_s, 0))
        spans_s = np.column_stack([whole.onset_s, whole.offset_s])
    else:
        spans_s = np.array([passage.reference_s[[0, -1]] for passage in time_map.passages])
    faint = Notes.of() if score.faint is None else time_map.placed(score.faint)
    return Measure(time_map.placed(score.notes), spans_s, faint)


def _one_piece(inputs: dict[int, Score]) -> dict[int, TimeMap]:
    """The largest group of inputs that agree, with their time maps against its first member."""
    best: dict[int, TimeMap] = {}
    remaining = dict(inputs)
    while len(remaining) > len(best):
        first = next(iter(remaining))
        reference = remaining.pop(first).notes
        group, references = {first: TimeMap.by_clock(Clock(), reference)}, [reference]
        group |= _aligned(align_by_clock, reference, remaining)
        in_time = [_measure(inputs[i], each) for i, each in group.items() if each.is_steady]
        if remaining and len(in_time) > 1:
            # A poor first input may miss what the consensus of the others recognises.
            references.append(barycenter(in_time, np.ones(len(in_time))) or reference)
            group |= _aligned(align_by_clock, references[1], remaining)
        for each in references:
            group |= _aligned(align_by_chords, each, remaining)
        best = max(best, group, key=len)
    if len(best) < min(2, len(inputs)):
        raise DifferentPerformancesError(ALL_DIFFERENT)
    return dict(sorted(best.items()))


def _aligned(
    align: Callable[[Notes, Notes], TimeMap | None], reference: Notes, remaining: dict[int, Score]
) -> dict[int, TimeMap]:
    """The time maps of the remaining inputs that fit, which then no longer remain."""
    found = {i: fit for i, score in remaining.items() if (fit := align(reference, score.notes))}
    for index in found:
        del remaining[index]
    return found
