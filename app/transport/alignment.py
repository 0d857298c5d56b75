"""An input's time map against a reference, or None if they are different pieces.

The thresholds were set on ASAP performances, folk tunes, pop songs, sung clips and single parts of
quartets, each beside its own notes and beside another's (see docs/methods/fusion.md).
"""

from collections.abc import Sequence
from itertools import zip_longest

import numpy as np
from scipy.ndimage import binary_opening, uniform_filter1d
from scipy.optimize import isotonic_regression

from app.arrays import Ints
from app.media.notes import Notes
from app.transport.chord_path import (
    CHORD_GAP_S,
    SPREAD_S,
    Chords,
    Run,
    find_runs,
    find_transposition,
)
from app.transport.clocks import MAX_DRIFT, Clock, find_clock
from app.transport.matching import match
from app.transport.time_maps import Passage, TimeMap, transposed

REACH_S = 0.2  # How far a spread chord or a grace note may lie from its place in the time map.
# Scores of a path, in nats for each note. A faithful performance has about 2.2.
LEAST_SAMPLE_SCORE = 0.6  # By pitch alone. Most other pieces are refused by this, which is quick.
SURE_SCORE = 1.6
LEAST_LEAD = 0.4  # Below SURE_SCORE: over the other input played backwards, a piece in its style.
LEAST_RUN_SHARE = 0.5  # Of the best run's score for each note. Weaker runs are chance likenesses.
BRIDGED_CHORDS = 8  # Two runs this near in the other input are one, broken by an ornament.
# A passage ends where the reference inserts this many chords, and this much time beyond its tempo.
INSERTED_CHORDS, INSERTED_S = 8, 2.5
CLOSEST_KNOTS_S = 0.005
STEADY_S, STEADY_SHARE = (
    0.05,
    0.95,
)  # Timing is steady if so many pairs lie so near a straight line.
STEADY_MARGIN_S = 1.0
# A clock lapses where the share that it matches of this many notes stays that far below its best.
LAPSE_NOTES, LAPSE_DEPTH, LAPSE_REACH_S, RECOVERED_SHARE = 24, 0.55, 0.1, 0.4
MOST_IN_CHORDS = 0.1  # Of a single line's notes.
LEAST_IN_TUNE = 0.2  # A line with fewer notes on the reference's own keys is transposed.


def align_by_clock(reference: Notes, other: Notes) -> TimeMap | None:
    """For an input of the same performance, which may start up to 30 s apart and drift a little.

    A clock may also fit only a part, as before a cut. Then the chords give the time map, if they
    make good much of what the clock loses, or show a speed that is beyond a clock's.
    """
    if not (clock := find_clock(reference, other) or _clock_between_keys(reference, other)):
        return None
    placed = clock.undo(other)
    partners, matched = match(reference, placed, LAPSE_REACH_S)
    is_matched = np.isin(np.arange(len(other)), matched)
    overlap = np.arange(*np.searchsorted(placed.onset_s, reference.onset_s[[0, -1]]))
    rate = uniform_filter1d(is_matched[overlap], LAPSE_NOTES, output=float)
    usual = np.quantile(rate, 0.9) if len(rate) else 0
    lapses = overlap[binary_opening(rate < usual - LAPSE_DEPTH, np.ones(LAPSE_NOTES // 2))]
    at_s = reference.onset_s[partners]
    since_s = at_s - at_s.sum() / max(len(at_s), 1)
    drift = since_s @ (other.onset_s[matched] - at_s) / (since_s @ since_s + 1)
    if (len(lapses) or abs(drift) > 2 * MAX_DRIFT) and (
        followed := align_by_chords(reference, other)
    ):
        if followed.is_steady and abs(followed.line.drift) > 2 * MAX_DRIFT:
            return followed
        pairs = (_pairs(reference, other, each, LAPSE_REACH_S) for each in followed.passages)
        gained = np.isin(overlap, np.concatenate([theirs for _, theirs in pairs])).sum()
        gained -= is_matched[overlap].sum()
        by_chance = min(LAPSE_NOTES, len(overlap) / 10)
        if (
            gained >= max(RECOVERED_SHARE * usual * len(lapses), by_chance)
            and not followed.transposition
        ):
            return followed
    return TimeMap.by_clock(clock, other)


def align_by_chords(reference: Notes, other: Notes) -> TimeMap | None:
    """For an input of the same piece, in any tempo, key and order of passages."""
    mine = Chords.of(reference)
    semitones, sample_score = find_transposition(mine, Chords.of(other))
    if sample_score < LEAST_SAMPLE_SCORE:
        return None
    for shift in dict.fromkeys([semitones, 0]):
        notes = transposed(other, -shift)
        if len(notes) and (runs := _runs_of_one_piece(mine, theirs := Chords.of(notes))):
            rough = (passage for run in runs for passage in _through_chords(mine, theirs, run))
            refined = (_through_notes(reference, notes, theirs, passage) for passage in rough)
            if passages := _without_overlaps(list(filter(None, refined))):
                steady = (
                    _straightened(reference, notes, passages[0]) if len(passages) == 1 else None
                )
                return TimeMap((steady,) if steady else passages, shift)
    return None


def is_single_line(notes: Notes) -> bool:
    """Whether the notes are a voice's or a solo instrument's, with hardly any chords."""
    in_chords = np.count_nonzero(np.diff(notes.onset_s) < CHORD_GAP_S)
    return bool(in_chords < MOST_IN_CHORDS * len(notes))


def _clock_between_keys(reference: Notes, other: Notes) -> Clock | None:
    """A voice between two keys is written on the lower by one input, the upper by another."""
    if is_single_line(reference) and is_single_line(other):
        for step in (1, -1):
            if clock := find_clock(Notes.joined([reference, transposed(reference, step)]), other):
                in_tune = match(reference, clock.undo(other), LAPSE_REACH_S)[0]
                return clock if len(in_tune) >= LEAST_IN_TUNE * len(other) else None
    return None


def _runs_of_one_piece(mine: Chords, theirs: Chords) -> list[Run]:
    """The runs that stand out from chance, if they cover about half of the shorter input."""
    if not (runs := find_runs(mine, theirs)):
        return []
    my_sizes, their_sizes = np.bincount(mine.of_note), np.bincount(theirs.of_note)
    scores = np.array([run.score for run in runs])
    played = np.array([my_sizes[run.rows].sum() for run in runs])
    written = np.array([their_sizes[run.chords[0] : run.chords[-1] + 1].sum() for run in runs])
    kept = scores / played >= LEAST_RUN_SHARE * (scores / played)[scores.argmax()]
    half = min(my_sizes.sum(), their_sizes.sum()) / 2
    if scores[kept].sum() < SURE_SCORE * max(played[kept].sum(), half):
        lead = scores.sum() - sum(run.score for run in find_runs(mine, theirs.backwards))
        if lead < LEAST_LEAD * max(np.minimum(played, written)[kept].sum(), half):
            return []
    return _bridged([run for run, keep in zip(runs, kept, strict=True) if keep])


def _bridged(runs: Sequence[Run]) -> list[Run]:
    joined = [runs[0]]
    for run in runs[1:]:
        last = joined[-1]
        if 0 <= run.chords[0] - last.chords[-1] <= BRIDGED_CHORDS:
            rows, chords = np.append(last.rows, run.rows), np.append(last.chords, run.chords)
            joined[-1] = Run(rows, chords, last.score + run.score)
        else:
            joined.append(run)
    return joined


def _through_chords(mine: Chords, theirs: Chords, run: Run) -> list[Passage]:
    """Each chord at the time of the first row that shares the most pitches with it."""
    shared = (mine.roll[run.rows] & theirs.roll[run.chords]).sum(axis=1)
    best_first = np.argsort(-shared, kind="stable")[: np.count_nonzero(shared)]
    chords, first = np.unique(run.chords[best_first], return_index=True)
    if len(chords) < 2:
        return []
    rows = run.rows[best_first[first]]
    input_s, reference_s = theirs.time_s[chords], mine.time_s[rows]
    tempo = np.median(np.diff(reference_s) / np.diff(input_s))
    surplus_s = np.diff(reference_s) - tempo * np.diff(input_s)
    ends = np.flatnonzero((np.diff(rows) > INSERTED_CHORDS) & (surplus_s > INSERTED_S)) + 1
    parts = zip(np.split(input_s, ends), np.split(reference_s, ends), strict=True)
    return [Passage(*part) for part in parts if len(part[0]) > 1]


def _through_notes(
    reference: Notes, other: Notes, theirs: Chords, rough: Passage
) -> Passage | None:
    """Each chord at the median onset of its notes' partners, made to increase."""
    partners, notes = _pairs(reference, other, rough, REACH_S)
    order = np.lexsort((partners, theirs.of_note[notes]))
    onset_s = reference.onset_s[partners[order]]
    chords, first, size = np.unique(
        theirs.of_note[notes[order]], return_index=True, return_counts=True
    )
    median_s = (onset_s[first + (size - 1) // 2] + onset_s[first + size // 2]) / 2
    time_s = isotonic_regression(median_s, weights=size).x if len(size) else median_s
    apart = np.diff(time_s, prepend=-np.inf) > CLOSEST_KNOTS_S
    return Passage(theirs.time_s[chords[apart]], time_s[apart]) if apart.sum() > 1 else None


def _without_overlaps(passages: Sequence[Passage]) -> tuple[Passage, ...]:
    """Where one spread chord ends a passage and starts the next, only the next keeps it."""
    kept = []
    for passage, following in zip_longest(passages, passages[1:]):
        own = passage.reference_s < (following.reference_s[0] - SPREAD_S if following else np.inf)
        if own.sum() > 1:
            kept.append(Passage(passage.input_s[own], passage.reference_s[own]))
    return tuple(kept)


def _straightened(reference: Notes, other: Notes, passage: Passage) -> Passage | None:
    """The passage as a straight line, if it is one but for the jitter of the onsets."""
    partners, notes = _pairs(reference, other, passage, STEADY_S)
    if len(np.unique(notes)) < 2 or not np.ptp(other.onset_s[notes]):
        return None
    line = np.polynomial.Polynomial.fit(other.onset_s[notes], reference.onset_s[partners], 1)
    is_near = np.abs(line(other.onset_s[notes]) - reference.onset_s[partners]) < STEADY_S
    if is_near.mean() < STEADY_SHARE:
        return None
    input_s = passage.input_s[[0, -1]] + [-STEADY_MARGIN_S, STEADY_MARGIN_S]
    input_s = input_s.clip(other.onset_s[0], other.onset_s[-1])
    return Passage(input_s, line(input_s))


def _pairs(reference: Notes, other: Notes, passage: Passage, reach_s: float) -> tuple[Ints, Ints]:
    """The indices of the notes that a passage brings together."""
    held = passage.holds(other)
    first, last = np.searchsorted(
        reference.onset_s, passage.reference_s[[0, -1]] + [-reach_s, reach_s]
    )
    mine, theirs = match(reference[first:last], passage.placed(other[held]), reach_s)
    return first + mine, held[theirs]
