"""Which chord of another input each chord of a reference plays, whatever their tempos and repeats.

The path j(i) through the other input's chords maximises, by the Viterbi algorithm,

    sum_i  shared(i, j(i)) - skipped(j(i-1), j(i)) - timing(i)

where `shared` is a log-likelihood ratio for the pitches of two chords, `skipped` prices the chords
without a partner, and `timing` is the misfit of the two time intervals at the local tempo. As in
local sequence alignment, the path may stop for free, and pays JUMP_COST to resume at any chord.
That one rule covers repeats, cuts and excerpts.

Each block of reference chords considers a bounded number of the other's: those near the best paths
so far, and those with similar pitch histograms. So time and memory are linear in the notes.

Costs are in nats. They were set on the development pairs of docs/methods/fusion.md.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.ndimage import median_filter

from app.arrays import Array, Floats, Ints
from app.media.notes import Notes

NOWHERE = -1
CHORD_GAP_S, LONGEST_CHORD_S = 0.035, 0.12
SPREAD_S, SPREAD_SHARE = 0.09, 0.6  # A chord also holds this share of a neighbour that near.
PITCHES = 128
BLOCK = 32  # Chords.
SIMILAR_PLACES, BEAM_BLOCKS = 6, 4
MOST_SEMITONES, SAMPLED_BLOCKS, SAMPLED_PLACES = 24, 6, 24  # In the search for a transposition.
LONGEST_STEP = 4  # Chords. A longer one is a jump.
# What a chord without a partner costs, by its distance from the next: a near one is an ornament.
SKIP_GAPS_S, SKIP_COSTS = (0.04, 0.2), (0.15, 0.7)
JUMP_COST = 16.0
OPENING_DISCOUNT = 6.0  # Most performances and many repeats start at the first chord.
UNSHARED_COST = 1.0
RAREST_PITCH = 0.08  # No pitch counts as less likely than this to be in a chord by chance.
TIMING_S, TIMING_SHARE, MOST_TIMING_COST = 0.04, 0.25, 3.0  # An interval's deviation, and its cap.
TEMPO_SPAN, TEMPO_WINDOW = 4, 21  # Tempo is the median of spans this long, in a window of chords.
JUMPED = LONGEST_STEP + 1  # In a trace of steps.


@dataclass(frozen=True, eq=False)
class Chords:
    """Notes that start together. `roll` has shape (chords, PITCHES), and `of_note` (notes,)."""

    time_s: Floats
    roll: Array
    of_note: Ints

    @classmethod
    def of(cls, notes: Notes) -> Self:
        opens = np.diff(notes.onset_s, prepend=-np.inf) > CHORD_GAP_S
        since_s = notes.onset_s - notes.onset_s[opens][np.cumsum(opens) - 1]
        opens |= np.diff(since_s // LONGEST_CHORD_S, prepend=0) > 0
        of_note = np.cumsum(opens) - 1
        roll = np.zeros((of_note[-1] + 1, PITCHES), bool)
        roll[of_note, notes.pitch] = True
        return cls(np.bincount(of_note, notes.onset_s) / np.bincount(of_note), roll, of_note)

    def __len__(self) -> int:
        return len(self.time_s)

    @property
    def blocks(self) -> int:
        return -(-len(self) // BLOCK)

    @property
    def skip_cost(self) -> Floats:
        gap_s = np.diff(self.time_s, prepend=-np.inf, append=np.inf)
        return np.interp(np.minimum(gap_s[:-1], gap_s[1:]), SKIP_GAPS_S, SKIP_COSTS)

    @property
    def backwards(self) -> "Chords":
        return Chords(-self.time_s[::-1], self.roll[::-1], len(self) - 1 - self.of_note)

    @property
    def histograms(self) -> Floats:
        """How often each block has each pitch."""
        starts = np.arange(0, len(self), BLOCK)
        return np.asarray(np.add.reduceat(self.roll, starts, dtype=np.uint8), np.float32)


@dataclass(frozen=True, eq=False)
class Run:
    """A path between two jumps: reference chords in a row, and the chord that each one plays.

    `score` is its part of the total, less the cost of the jump to it.
    """

    rows: Ints
    chords: Ints
    score: float


def find_runs(reference: Chords, other: Chords) -> list[Run]:
    """A first pass by pitch alone gives the tempo, and a second one near it uses timing too."""
    rough = _viterbi(reference, other, _search(reference, other, [0], SIMILAR_PLACES))
    visited = np.full(len(reference), NOWHERE)
    for run in rough:
        visited[run.rows] = run.chords // BLOCK

    def near_rough(block: int, _: Ints) -> Ints:
        around = visited[max(block - 1, 0) * BLOCK : (block + 2) * BLOCK]
        near = np.add.outer(around[around != NOWHERE], [-1, 0, 1])
        return np.unique(np.append(near, 0).clip(0, other.blocks - 1))

    return _viterbi(reference, other, near_rough, tempo=_tempo(reference, other, rough))


def find_transposition(reference: Chords, other: Chords) -> tuple[int, float]:
    """How many semitones higher the other input is, by samples of the shorter one.

    Also the score by pitch alone for each sampled note, which is a quick test of any likeness.
    """
    if len(other) < len(reference):
        semitones, score = find_transposition(other, reference)
        return -semitones, score
    sampled = np.linspace(0, reference.blocks - 1, SAMPLED_BLOCKS).round()
    rows = np.flatnonzero(np.isin(np.arange(len(reference)) // BLOCK, sampled))
    sample = Chords(reference.time_s[rows], reference.roll[rows], rows[:0])
    shifts = sorted(range(-MOST_SEMITONES, MOST_SEMITONES + 1), key=abs)
    scores = np.zeros(len(shifts))
    for run in _viterbi(sample, other, _search(sample, other, shifts, SAMPLED_PLACES), shifts):
        scores[run.chords[0] // BLOCK // other.blocks] += run.score + JUMP_COST
    return shifts[scores.argmax()], float(scores.max() / sample.roll.sum())


# From a block of the reference and the blocks with the best paths so far, the blocks to consider.
# The other input's blocks are numbered on through one copy of it for each transposition.
Candidates = Callable[[int, Ints], Ints]


def _search(reference: Chords, other: Chords, shifts: Sequence[int], places: int) -> Candidates:
    """A place is two blocks in a row, since the blocks of two inputs do not start together."""
    mine, theirs = np.sqrt(reference.histograms), other.histograms
    theirs[:-1] += theirs[1:].copy()
    theirs = np.sqrt(theirs / theirs.sum(axis=1, keepdims=True))
    moved = (np.arange(PITCHES) - np.array(shifts)[:, None]) % PITCHES

    def candidates(block: int, leading: Ints) -> Ints:
        likeness = (mine[block, moved] @ theirs.T).ravel()
        similar = np.argpartition(-likeness, min(places, len(likeness) - 1))[:places]
        ahead = np.add.outer(leading, [0, 1, 2]).ravel()
        openings = other.blocks * np.arange(1 if block else len(shifts))
        found = np.concatenate([openings, similar, similar + 1, ahead])
        return np.unique(found.clip(max=len(likeness) - 1))

    return candidates


class _End(NamedTuple):
    """The last step of the best path so far, from which any later row may jump."""

    row: int
    state: int
    score: float


def _viterbi(
    reference: Chords,
    other: Chords,
    candidates: Candidates,
    shifts: Sequence[int] = (0,),
    tempo: Floats | None = None,
) -> list[Run]:
    """A state is a chord of the other input at one transposition. Each keeps its best path's score,
    and the time at which that path entered it, so that a false note does not upset the timing.
    """
    rarity = -np.log(other.roll.mean(axis=0).clip(RAREST_PITCH)).astype(np.float32)
    insertion_cost, skip_cost = reference.skip_cost, other.skip_cost
    states, score, entered_s = np.zeros(0, np.int64), np.zeros(0), np.zeros(0)
    ends, trace = [_End(NOWHERE, NOWHERE, 0.0)], []
    for block in range(reference.blocks):
        rows = np.arange(block * BLOCK, min((block + 1) * BLOCK, len(reference)))
        leading = np.argsort(-score.reshape(-1, BLOCK).max(axis=1), kind="stable")[:BEAM_BLOCKS]
        blocks = candidates(block, states[::BLOCK][leading] // BLOCK)
        earlier, states = states, np.add.outer(blocks * BLOCK, np.arange(BLOCK)).ravel()
        _, was, stays = np.intersect1d(earlier, states, assume_unique=True, return_indices=True)
        scores, entries_s = _behind(np.full(len(states), -np.inf)), _behind(np.zeros(len(states)))
        scores[0, stays], entries_s[0, stays] = score[was], entered_s[was]
        score, entered_s = scores[0], entries_s[0]

        copy, chord = np.divmod(states, other.blocks * BLOCK)
        exists, chord = chord < len(other), chord.clip(max=len(other) - 1)
        shared, added = _shared(reference, rows, other, chord, np.array(shifts)[copy], rarity)
        shared[:, ~exists] = added[:, ~exists] = -np.inf
        passed = _behind(skip_cost[chord]).cumsum(axis=0)
        follows = states - _behind(states) == np.arange(JUMPED)[:, None]
        # What each step to each state adds at each row, and then the totals: (rows, steps, states).
        totals = np.empty((len(rows), JUMPED + 1, len(states)))
        totals[:, 0] = added - insertion_cost[rows, None]
        totals[:, 1:JUMPED] = shared[:, None] - np.where(
            follows[1:], passed[:-1] - passed[0], np.inf
        )
        totals[:, JUMPED] = shared - JUMP_COST + OPENING_DISCOUNT * (chord == 0)
        interval_s = np.abs(other.time_s[chord] - _behind(other.time_s[chord])[1:])

        for row, total in zip(rows.tolist(), totals, strict=True):
            end, now_s = ends[-1], reference.time_s[row]
            total[:JUMPED] += scores
            total[JUMPED] += end.score
            if tempo is not None:
                total[1:JUMPED] -= _timing_cost(now_s - entries_s[1:], tempo[row] * interval_s)
            total.max(axis=0, out=score)
            if tempo is not None:
                entered_s[score > total[0]] = now_s
            top = score.argmax()
            ends.append(_End(row, states[top], score[top]) if score[top] > end.score else end)
        trace.append((blocks, totals.argmax(axis=1).astype(np.uint8)))
    return _traced_back(trace, ends)


def _behind(values: Array) -> Array:
    """Row k holds each state's value k states earlier. A write to row 0 shows in all the rows."""
    padded = np.concatenate([np.full(LONGEST_STEP, values[0]), values])
    shape, size = (LONGEST_STEP + 1, len(values)), padded.itemsize
    return np.ndarray(shape, padded.dtype, padded, LONGEST_STEP * size, (-size, size))


def _traced_back(trace: Sequence[tuple[Ints, Array]], ends: Sequence[_End]) -> list[Run]:
    """`trace` has each block's candidates and best steps, and `ends[i]` the best before row i."""
    runs, end = [], ends[-1]
    while end.row != NOWHERE:
        row, path = end.row, [int(end.state)]
        while True:
            blocks, steps = trace[row // BLOCK]
            block, within = divmod(path[-1], BLOCK)
            step = int(steps[row % BLOCK, blocks.searchsorted(block) * BLOCK + within])
            if step == JUMPED:
                break
            path.append(path[-1] - step)
            row -= 1
        score = float(end.score - ends[row].score)
        runs.append(Run(np.arange(row, end.row + 1), np.array(path[::-1]), score))
        end = ends[row]
    return runs[::-1]


def _shared(
    reference: Chords, rows: Ints, other: Chords, chord: Ints, shift: Ints, rarity: Floats
) -> tuple[Floats, Floats]:
    """The evidence that rows play chords, and that they add to a chord begun by the row before.

    A shared pitch earns the log of its rarity. Only the smaller chord's unshared pitches cost
    anything, so that one part can be followed through an ensemble.
    """
    mine = reference.roll[rows]
    pitches = np.flatnonzero(mine.any(axis=0))
    theirs = (pitches + shift[:, None]) % PITCHES
    held = other.roll[chord[:, None], theirs].astype(np.float32)
    for beside in ((chord - 1).clip(0), (chord + 1).clip(max=len(other) - 1)):
        near = np.flatnonzero(np.abs(other.time_s[beside] - other.time_s[chord]) < SPREAD_S)
        spread = SPREAD_SHARE * other.roll[beside[near, None], theirs[near]]
        held[near] = np.maximum(held[near], spread)
    fewer = np.minimum.outer(mine.sum(axis=1), other.roll[chord].sum(axis=1)).astype(np.float32)
    new = mine & ~reference.roll[rows - 1]
    shared = mine[:, pitches] @ (held * (rarity[theirs] + UNSHARED_COST)).T - UNSHARED_COST * fewer
    return shared, new[:, pitches] @ (held * rarity[theirs]).T


def _timing_cost(taken_s: Floats, expected_s: Floats) -> Floats:
    deviations = (taken_s - expected_s) / (TIMING_S + TIMING_SHARE / 2 * (taken_s + expected_s))
    return np.asarray(np.minimum(deviations * deviations / 2, MOST_TIMING_COST))


def _tempo(reference: Chords, other: Chords, runs: Sequence[Run]) -> Floats:
    """At each reference chord, its seconds for each of the other's."""
    middles, ratios = [], []
    for run in runs:
        chords, first = np.unique(run.chords, return_index=True)
        if span := min(TEMPO_SPAN, len(chords) - 1):
            rows = run.rows[first]
            mine_s, theirs_s = reference.time_s[rows], other.time_s[chords]
            middles.append((rows[span:] + rows[:-span]) / 2)
            ratios.append((mine_s[span:] - mine_s[:-span]) / (theirs_s[span:] - theirs_s[:-span]))
    if not ratios:
        return np.ones(len(reference))
    ratio = np.concatenate(ratios)
    smooth = median_filter(ratio, min(TEMPO_WINDOW, len(ratio)), mode="mirror")
    return np.asarray(np.interp(np.arange(len(reference)), np.concatenate(middles), smooth))
