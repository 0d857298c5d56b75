"""A run of the describer's frames, with their times and loudness."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from app.arrays import Floats
from app.listening import mel
from app.listening.describer import FRAME_S, STRIDE, Description
from app.listening.silence import CLICK_BLOCKS, without_clicks

HOPS_PER_BLOCK = 2  # Mel frames in a block of silence.BLOCK_S.
BLOCKS_PER_FRAME = STRIDE // HOPS_PER_BLOCK
# The bands' summed power over the samples' mean square: 2, since a spectrum's peak is a sinusoid's
# amplitude, times the Hann window's noise bandwidth in bins.
BAND_POWER_GAIN = 2 * 1.5 * mel.DFT / len(mel.WINDOW)


@dataclass(frozen=True)
class Stretch:
    start_s: float
    described: Description
    amplitudes: Floats  # Of the mid, BLOCKS_PER_FRAME to a frame. The last frame may have fewer.

    def __len__(self) -> int:
        return len(self.described)

    @property
    def end_s(self) -> float:
        """Never past the sound, although the last block's windows may only just touch it."""
        return self.start_s + max(len(self.amplitudes) - 1.5, 0) * FRAME_S / BLOCKS_PER_FRAME

    def until_block(self, stop: int) -> Self:
        frames = self.part(0, -(-stop // BLOCKS_PER_FRAME))
        return replace(frames, amplitudes=self.amplitudes[:stop])

    def part(self, first: int, stop: int) -> Self:
        """The frames from `first` up to `stop`."""
        return type(self)(
            self.start_s + first * FRAME_S,
            Description(self.described.rows[:, first:stop]),
            self.amplitudes[first * BLOCKS_PER_FRAME : stop * BLOCKS_PER_FRAME],
        )


def frames_in(length_s: float) -> int:
    """How many of the describer's frames last about this long."""
    return max(round(length_s / FRAME_S), 1)


def block_amplitudes(power: Floats) -> Floats:
    """The mid's RMS in each whole block, from mel power of shape (channels, bands, frames)."""
    total = power[0, :, : power.shape[2] // HOPS_PER_BLOCK * HOPS_PER_BLOCK].sum(axis=0)
    return np.asarray(np.sqrt(total.reshape(-1, HOPS_PER_BLOCK).mean(axis=1) / BAND_POWER_GAIN))


def lasting_amplitudes(amplitudes: Floats) -> Floats:
    """Without lone clicks, which overlapping mel frames spread over one more block."""
    return without_clicks(amplitudes, CLICK_BLOCKS + 1) if len(amplitudes) else amplitudes


def peaks_db(power: Floats) -> Floats:
    """Each mel frame's loudest band, with the mid and the side together."""
    return mel.decibels(power.sum(axis=0).max(axis=0))


def whole_frames(power: Floats) -> Floats:
    """Mel power with its last frame repeated, so that the describer leaves none out."""
    missing = -power.shape[2] % STRIDE
    return np.pad(power, ((0, 0), (0, 0), (0, missing)), "edge") if missing else power
