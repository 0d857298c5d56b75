"""One streamed pass of the describer over a whole recording.

The network's input is relative to the recording's loud frames, which are known only afterwards. So
mel frames wait until there are SECTION_FRAMES of them: a song is one section, and each section of
a longer recording is set against all that has been heard so far. Beyond that, the pass keeps only
the describer's scores, at about 7 MB an hour.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from app.arrays import Bools, Floats
from app.listening import mel
from app.listening.describer import SCORES, STRIDE, Description, HiddenStatistics, describe
from app.listening.silence import DIGITAL_FLOOR, INAUDIBLE, Silence
from app.listening.spectrogram import Spectrogram
from app.listening.stretch import (
    BLOCKS_PER_FRAME,
    HOPS_PER_BLOCK,
    Stretch,
    block_amplitudes,
    lasting_amplitudes,
    peaks_db,
    whole_frames,
)
from app.media.recording import Recording

# In mel frames of 16 ms, and multiples of STRIDE.
SECTION_FRAMES = 2**15  # 8.7 minutes, and 17 MB.
RUN_FRAMES = 2**12  # Given to the network at once.
CONTEXT_FRAMES = 168  # On either side of a run: as far as the network reaches.
LOUD_QUANTILE = 0.98  # Of a track's blocks: about the loudest in a few seconds from its middle.


@dataclass(frozen=True)
class Hearing:
    stretch: Stretch  # From the first sample that is not digital silence to the last. May be empty.
    audible: Bools  # For each of its blocks.
    hidden: Floats  # The hidden layers' statistics over its audible frames.


def hear_whole(recording: Recording) -> Hearing:
    frames = Spectrogram(recording)
    return hear_spectrogram(frames.from_start, frames.start_s)


def hear_spectrogram(powers: Iterable[Floats], start_s: float) -> Hearing:
    """From successive pieces of mel power, of shape (mid and side, bands, frames)."""
    scores, statistics = [np.empty((SCORES, 0), np.float32)], HiddenStatistics()
    amplitudes = peaks = np.empty(0, np.float32)
    for power, core in _sections(powers):
        own = block_amplitudes(power[..., core])
        amplitudes = np.append(amplitudes, own)
        peaks = np.append(peaks, peaks_db(power[..., core])[::HOPS_PER_BLOCK][: len(own)])
        audible = audible_blocks(amplitudes)
        reference_db = mel.loud_db(peaks[audible]) if audible.any() else 0
        counted = by_frame(audible[len(audible) - len(own) :]).astype(np.float32)
        for frames, described, hidden in _runs(power, core, reference_db):
            scores.append(described)
            statistics.add(hidden, counted[frames])
    stretch = Stretch(start_s, Description(np.hstack(scores)), amplitudes)
    return Hearing(stretch, audible_blocks(amplitudes), statistics.vector())


def by_frame(blocks: Bools) -> Bools:
    """Whether each of the describer's frames has a block that is true."""
    padded = np.pad(blocks, (0, -len(blocks) % BLOCKS_PER_FRAME))
    return np.asarray(padded.reshape(-1, BLOCKS_PER_FRAME).any(axis=1))


def _sections(powers: Iterable[Floats]) -> Iterator[tuple[Floats, slice]]:
    """Mel power as the network takes it, and the frames in it that are not only context."""
    held: list[Floats] = []
    first = count = 0
    for power in powers:
        held.append(power)
        count += power.shape[2]
        if count >= first + SECTION_FRAMES + CONTEXT_FRAMES:
            joined, stop = np.concatenate(held, axis=2), first + SECTION_FRAMES
            held = [joined[..., stop - CONTEXT_FRAMES :].copy()]
            yield mel.without_faint_side(mel.upright(joined)), slice(first, stop)
            first, count = CONTEXT_FRAMES, held[0].shape[2]
    last = mel.upright(np.concatenate(held, axis=2))
    sounding = np.flatnonzero(block_amplitudes(last) > DIGITAL_FLOOR)
    if len(sounding) and (stop := HOPS_PER_BLOCK * int(sounding[-1] + 1)) > first:
        yield mel.without_faint_side(last[..., :stop]), slice(first, stop)


def _runs(
    power: Floats, core: slice, reference_db: float
) -> Iterator[tuple[slice, Floats, list[Floats]]]:
    """For each run: its place among the core's frames, its scores and its hidden layers."""
    for start in range(core.start, core.stop, RUN_FRAMES):
        first, stop = max(start - CONTEXT_FRAMES, 0), min(start + RUN_FRAMES, core.stop)
        run = whole_frames(power[..., first : stop + CONTEXT_FRAMES])
        described, hidden = describe(run, reference_db)
        own = slice((start - first) // STRIDE, -((first - stop) // STRIDE))
        done = (start - core.start) // STRIDE
        place = slice(done, done + own.stop - own.start)
        yield place, described.rows[:SCORES, own].copy(), [layer[:, own] for layer in hidden]


def audible_blocks(amplitudes: Floats, silence: Silence = INAUDIBLE) -> Bools:
    if not len(amplitudes):
        return np.zeros(0, bool)
    lasting = lasting_amplitudes(amplitudes)
    sounding = lasting[lasting >= silence.floor(float(lasting.max()))]
    loud = float(np.quantile(sounding, LOUD_QUANTILE)) if len(sounding) else 0
    return np.asarray(lasting > silence.floor(loud))
