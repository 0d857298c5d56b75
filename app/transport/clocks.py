"""The offset and drift between two recordings of one performance, found from their notes."""

from dataclasses import dataclass

import numpy as np

from app.arrays import Floats, Ints
from app.media.notes import Notes
from app.transport.matching import match

MAX_OFFSET_S = 30.5
MAX_DRIFT = 0.003
BIN_S = 0.04
ANCHORS = 300
PARTNERS = 400  # Per anchor, which bounds the work on files with one pitch repeated endlessly.
REACH_S = 0.05
# Unrelated pieces agree on about a tenth of their notes at their best offset.
MIN_AGREEMENT = 0.33
MIN_SHARED_NOTES = 8
# Tunes of one key, tempo and chord pattern agree far more, but nearly as well a bar to either side.
# Of the notes that such rival offsets leave unmatched, one performance matches at least this share.
# Tuned on 22 folk tunes and noisy copies of them.
MIN_LEAD = 0.3
MOST_RIVAL_AGREEMENT = 0.32  # Music that loops is its own rival, and must still pass.
RIVAL_WINDOW_S, RIVAL_BANDS = 6.0, 6


@dataclass(frozen=True)
class Clock:
    """What happens at time t on the reference happens here at `offset_s + (1 + drift) * t`."""

    offset_s: float = 0.0
    drift: float = 0.0

    def undo(self, notes: Notes) -> Notes:
        scale = 1 / (1 + self.drift)
        return notes.retimed(scale=scale, shift_s=-self.offset_s * scale)


def find_clock(reference: Notes, other: Notes) -> Clock | None:
    """The other's clock, or None if it is not the same performance."""
    clock = _vote(reference, other)
    for reach_s in (2 * REACH_S, REACH_S):
        mine, theirs = match(reference, clock.undo(other), reach_s)
        if not len(mine):
            return None
        clock = _fit(reference.onset_s[mine], other.onset_s[theirs])
    aligned = clock.undo(other)
    fewer = min(len(reference), len(other))
    sparse, full = sorted([_within(reference, aligned), _within(aligned, reference)], key=len)
    rival = min(_rival_agreement(sparse, full), MOST_RIVAL_AGREEMENT)
    share = max(MIN_AGREEMENT, rival + MIN_LEAD * (1 - rival))
    needed = max(share * max(len(sparse), fewer / 2), min(MIN_SHARED_NOTES, 0.7 * fewer))
    return clock if len(mine) >= needed else None


def _within(notes: Notes, span: Notes) -> Notes:
    start_s, end_s = span.onset_s[0] - REACH_S, span.onset_s[-1] + REACH_S
    return notes[(notes.onset_s >= start_s) & (notes.onset_s <= end_s)]


def _rival_agreement(notes: Notes, aligned: Notes) -> float:
    """The share of notes with a partner at the best wrong offset of a band, averaged over bands."""
    if not len(notes):
        return 0.0
    anchors = _anchors(notes)
    late_s = _partners(anchors, aligned, RIVAL_WINDOW_S)[1]
    bins = round(2 * RIVAL_WINDOW_S / BIN_S)
    window_s = -RIVAL_WINDOW_S, RIVAL_WINDOW_S
    votes = np.histogram(late_s[np.abs(late_s) > 3 * REACH_S], bins, window_s)[0]
    best = (votes + np.append(votes[1:], 0)).reshape(RIVAL_BANDS, -1).max(axis=1)
    # A shifted copy of a short piece overlaps it only in part.
    overlap = max(1 - RIVAL_WINDOW_S / 2 / (np.ptp(anchors.onset_s) + BIN_S), 0.5)
    return float(best.mean() / len(anchors) / overlap)


def _anchors(notes: Notes) -> Notes:
    return notes[np.unique(np.linspace(0, len(notes) - 1, ANCHORS).astype(int))]


def _vote(reference: Notes, other: Notes) -> Clock:
    """Every two notes of one pitch vote for the clocks that would make them one note."""
    anchors = _anchors(reference)
    span_s = float(anchors.onset_s[-1] - anchors.onset_s[0])
    window_s = MAX_OFFSET_S + MAX_DRIFT * float(anchors.onset_s[-1])
    anchor, late_s = _partners(anchors, other, window_s)
    since_s = anchors.onset_s[anchor] - anchors.onset_s[0]
    steps = min(int(MAX_DRIFT * span_s / BIN_S / 1.5), 600)
    best_votes, best = 0.0, Clock()
    for drift in sorted(np.arange(-steps, steps + 1) * MAX_DRIFT / max(steps, 1), key=abs):
        bins = np.floor((late_s - drift * since_s + 2 * window_s) / BIN_S).astype(np.intp)
        votes = np.bincount(bins, minlength=2)
        votes = votes[1:] + votes[:-1]
        if votes.max() > best_votes:
            offsets_s = (np.flatnonzero(votes == votes.max()) + 1) * BIN_S - 2 * window_s
            offset_s = min(offsets_s, key=abs) - drift * anchors.onset_s[0]
            best_votes, best = votes.max(), Clock(float(offset_s), float(drift))
    return best


def _partners(anchors: Notes, other: Notes, window_s: float) -> tuple[Ints, Floats]:
    """Each anchor's index and lateness, for the other's notes of its pitch within the window."""
    stride_s = 4 * (max(other.end_s, anchors.end_s) + window_s)
    line, at = (
        np.sort(other.pitch * stride_s + other.onset_s),
        anchors.pitch * stride_s + anchors.onset_s,
    )
    first, last = np.searchsorted(line, [at - window_s, at + window_s])
    excess = (last - first - PARTNERS).clip(0)
    first, counts = first + excess // 2, last - first - excess
    anchor = np.repeat(np.arange(len(at)), counts)
    partner = first[anchor] + np.arange(len(anchor)) - (np.cumsum(counts) - counts)[anchor]
    return anchor, line[partner] - at[anchor]


def _fit(reference_s: Floats, other_s: Floats) -> Clock:
    """Least squares, with a drift only where it stands out from the jitter."""
    late_s, centred_s = other_s - reference_s, reference_s - reference_s.mean()
    spread = centred_s @ centred_s + 1e-9
    drift = float(np.clip(centred_s @ late_s / spread, -MAX_DRIFT, MAX_DRIFT))
    if abs(drift) * np.sqrt(spread) <= 3 * (late_s - drift * centred_s).std() + 1e-3:
        drift = 0.0
    return Clock(float(late_s.mean() - drift * reference_s.mean()), drift)
