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
from app.listening.silence import CLICK_BLOCKS, DIGITAL_FLOOR, INAUDIBLE, without_clicks
from app.listening.stretch import (
    BLOCKS_PER_FRAME,
    HOPS_PER_BLOCK,
    Stretch,
    block_amplitudes,
    peaks_db,
    whole_frames,
)
from app.media.recording import Recording
from app.media.spectra import SILENCE

# In mel frames of 16 ms, and multiples of STRIDE.
SECTION_FRAMES = 2**15  # 8.7 minutes, and 17 MB.
RUN_FRAMES = 2**12  # Given to the network at once.
CONTEXT_FRAMES = 128  # On either side of a run: 2 s of the 2.5 s that the network can reach.
LOUD_QUANTILE = 0.98  # Of a track's blocks: about the loudest in a few seconds from its middle.


@dataclass(frozen=True)
class Hearing:
    stretch: Stretch  # From the first sample that is not digital silence to the last. May be empty.
    audible: Bools  # For each of its blocks.
    hidden: Floats  # The hidden layers' statistics over its audible frames.


def hear_whole(recording: Recording) -> Hearing:
    transform = mel.transform_for(recording.rate_hz)
    blocks = (block.T for block in recording.blocks(transform.rate_hz, stereo=True))
    silent, sounding = _after_silence(blocks)
    return hear_spectrogram(
        _spectrogram(sounding, transform), silent / transform.rate_hz, transform.hop_s
    )


def hear_spectrogram(powers: Iterable[Floats], start_s: float, hop_s: float) -> Hearing:
    """From successive pieces of mel power, of shape (mid and side, bands, frames)."""
    scores, statistics = [np.empty((SCORES, 0), np.float32)], HiddenStatistics()
    amplitudes = peaks = np.empty(0, np.float32)
    for power, core in _sections(powers):
        own = block_amplitudes(power[..., core])
        amplitudes = np.append(amplitudes, own)
        peaks = np.append(peaks, peaks_db(power[..., core])[::HOPS_PER_BLOCK][: len(own)])
        audible = _audible(amplitudes)
        reference_db = mel.loud_db(peaks[audible]) if audible.any() else 0
        counted = by_frame(audible[len(audible) - len(own) :]).astype(np.float32)
        for frames, described, hidden in _runs(power, core, reference_db):
            scores.append(described)
            statistics.add(hidden, counted[frames])
    stretch = Stretch(start_s, STRIDE * hop_s, Description(np.hstack(scores)), amplitudes)
    return Hearing(stretch, _audible(amplitudes), statistics.vector())


def by_frame(blocks: Bools) -> Bools:
    """Whether each of the describer's frames has a block that is true."""
    padded = np.pad(blocks, (0, -len(blocks) % BLOCKS_PER_FRAME))
    return np.asarray(padded.reshape(-1, BLOCKS_PER_FRAME).any(axis=1))


def _after_silence(blocks: Iterator[Floats]) -> tuple[int, Iterator[Floats]]:
    """The number of digitally silent samples at the start, and the blocks from there on.

    Frames are counted from that sample, so that added silence changes none of them.
    """

    def resumed(first: Floats) -> Iterator[Floats]:
        yield first
        yield from blocks

    silent = 0
    for block in blocks:
        if (sounding := (np.abs(block) > SILENCE).any(axis=0)).any():
            first = int(sounding.argmax())
            return silent + first, resumed(block[:, first:])
        silent += block.shape[1]
    return silent, blocks


def _spectrogram(blocks: Iterable[Floats], transform: mel.Transform) -> Iterator[Floats]:
    """Mel power of the mid and the side, from blocks of left and right."""
    half = np.zeros((2, len(transform.window) // 2), np.float32)
    rest = half
    for block in blocks:
        if block.shape[1]:
            samples = np.empty((2, rest.shape[1] + block.shape[1]), np.float32)
            samples[:, : rest.shape[1]], new = rest, samples[:, rest.shape[1] :]
            np.matmul(mel.MID_AND_SIDE, block, out=new)
            new -= new.mean(axis=1, keepdims=True)  # A DC offset would fill the lowest bands.
            yield (power := transform(samples))
            rest = samples[:, power.shape[2] * transform.hop :]
    yield transform(np.hstack([rest, half]))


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
            yield _upright(joined), slice(first, stop)
            first, count = CONTEXT_FRAMES, held[0].shape[2]
    last = _upright(np.concatenate(held, axis=2))
    sounding = np.flatnonzero(block_amplitudes(last) > DIGITAL_FLOOR)
    if len(sounding) and (stop := HOPS_PER_BLOCK * int(sounding[-1] + 1)) > first:
        yield last[..., :stop], slice(first, stop)


def _upright(power: Floats) -> Floats:
    """With the mid and the side exchanged if one channel is inverted, and with the side's floor."""
    mid, side = power.sum(axis=(1, 2))
    return mel.with_side_floor(power[::-1] if side > mel.OPPOSED_POWER * mid else power)


def _runs(
    power: Floats, core: slice, reference_db: float
) -> Iterator[tuple[slice, Floats, Floats]]:
    """For each run: its place among the core's frames, its scores and its hidden layers."""
    for start in range(core.start, core.stop, RUN_FRAMES):
        first, stop = max(start - CONTEXT_FRAMES, 0), min(start + RUN_FRAMES, core.stop)
        run = whole_frames(power[..., first : stop + CONTEXT_FRAMES])
        described, hidden = describe(run, reference_db)
        own = slice((start - first) // STRIDE, -((first - stop) // STRIDE))
        done = (start - core.start) // STRIDE
        place = slice(done, done + own.stop - own.start)
        yield place, described.rows[:SCORES, own].copy(), hidden[..., own]


def _audible(amplitudes: Floats) -> Bools:
    if not len(amplitudes):
        return np.zeros(0, bool)
    lasting = without_clicks(amplitudes, CLICK_BLOCKS + 1)  # Mel frames overlap, and smear a click.
    sounding = lasting[lasting >= INAUDIBLE.floor(float(lasting.max()))]
    loud = float(np.quantile(sounding, LOUD_QUANTILE)) if len(sounding) else 0
    return np.asarray(lasting > INAUDIBLE.floor(loud))
