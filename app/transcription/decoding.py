"""Evidence per frame and key to notes. Every engine ends here."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from app.arrays import Bools, Floats
from app.media.notes import Notes
from app.media.spectra import Chunk
from app.transcription.pitch_axis import KEYS, LOWEST_PITCH

RESTRIKE_S = 0.06  # A key is not struck twice within this time.
SHORTEST_S = 0.06
VELOCITY_DB = 60  # Over this range of levels, velocity changes tenfold.


@dataclass(frozen=True)
class Evidence:
    """Arrays of shape (frames, KEYS) for one chunk. `onset` and `velocity` run from 0 to 1."""

    chunk: Chunk
    onset: Floats
    sounding: Bools
    velocity: Floats


def decode(evidence: Iterable[Evidence], *, frame_s: float, threshold: float) -> Notes:
    """A note starts at a peak of `onset` and lasts until its key stops sounding or is restruck."""
    return candidates(evidence, frame_s=frame_s, threshold=threshold).ended_by_restrikes()


def candidates(evidence: Iterable[Evidence], *, frame_s: float, threshold: float) -> Notes:
    """A note for each peak of `onset`, which lasts until its key stops sounding."""
    onsets, endings, frames = [Notes.of()], [np.empty((0, 2), np.int64)], 0
    for part in evidence:
        core, first = part.chunk.core, part.chunk.first_frame
        onsets.append(_onsets(part, frame_s, threshold))
        stops = part.sounding[core.start - 1 : core.stop - 1] & ~part.sounding[core]
        frame, key = np.divmod(np.flatnonzero(stops), KEYS)
        endings.append(np.column_stack([first + core.start + frame, key]))
        frames = first + core.stop
    notes, ends = Notes.joined(onsets), np.concatenate(endings)
    # One sorted list of (key, frame) finds every note's next ending at once.
    span = frames + 1
    ends_at = np.sort(np.append(ends[:, 1] * span + ends[:, 0], np.arange(1, KEYS + 1) * span - 1))
    key_at = (notes.pitch - LOWEST_PITCH) * span
    earliest = np.minimum(np.round((notes.onset_s + SHORTEST_S) / frame_s), frames)
    end_s = (ends_at[np.searchsorted(ends_at, key_at + earliest)] - key_at) * frame_s
    offset_s = np.where(np.isinf(notes.offset_s), end_s, 0).clip(notes.onset_s + SHORTEST_S)
    return Notes.of(notes.onset_s, offset_s, *notes.columns[2:])


def _onsets(part: Evidence, frame_s: float, threshold: float) -> Notes:
    """The chunk's notes. Those that go on sounding have an infinite offset."""
    onset, core = part.onset, part.chunk.core
    frame, key = np.divmod(np.flatnonzero(onset[core] >= threshold), KEYS)
    frame, reach = frame + core.start, round(RESTRIKE_S / frame_s - 0.5)
    around = onset[frame + np.arange(-reach, reach + 1)[:, None], key]
    is_peak = (around[reach] == around.max(axis=0)) & (around[reach] > around[reach - 1])
    frame, key = frame[is_peak], key[is_peak]
    before, top, after = (onset[frame + step, key].astype(float) for step in (-1, 0, 1))
    # The apex of the symmetric triangle through the three values, in frames from the middle one.
    between = (after - before) / (2 * (top - np.minimum(before, after)))
    onset_s = ((part.chunk.first_frame + frame + between) * frame_s).clip(0)
    held_at = np.round((onset_s + SHORTEST_S) / frame_s).astype(int) - part.chunk.first_frame
    velocity = (127 * part.velocity[frame, key]).round().clip(1, 127)
    offset_s = np.where(part.sounding[held_at, key], np.inf, 0)
    return Notes.of(onset_s, offset_s, key + LOWEST_PITCH, velocity, top.clip(max=1))
