"""A recording's mel frames, decoded as they are asked for."""

import math
from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np

from app.arrays import Floats
from app.listening import mel
from app.listening.describer import FRAME_S, STRIDE
from app.media.recording import Recording
from app.media.spectra import SILENCE

PIECE_SAMPLES = 58_000  # 3.6 s. Shorter pieces cost more in Python than in arithmetic.
HALF_WINDOW = np.zeros((2, len(mel.WINDOW) // 2), np.float32)
# The end of a file gives the same frames as the start of digital silence.
AFTER_END = np.zeros((2, len(mel.WINDOW) + mel.HOP), np.float32)


class Spectrogram:
    """Mel power of the mid and the side, of shape (2, bands, frames).

    Frame 0 is centred on the first sample that is not digital silence, so that added silence
    changes no frame. `from_start` gives the frames in pieces, until `between` is called.
    """

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        silent, blocks = _after_silence(recording.rough_blocks(0, math.inf, mel.RATE_HZ))
        self.start_s = silent / mel.RATE_HZ
        self.from_start = _frames(blocks, HALF_WINDOW)

    def frame_at(self, time_s: float) -> int:
        """The nearest frame that starts one of the describer's."""
        return STRIDE * max(round((time_s - self.start_s) / FRAME_S), 0)

    def time_s(self, frame: int) -> float:
        return self.start_s + frame * mel.HOP_S

    def between(self, first: int, stop: int | None = None) -> Floats:
        """The frames from `first`, which is above 0, up to `stop` or the end."""
        half_s = HALF_WINDOW.shape[1] / mel.RATE_HZ
        end_s = math.inf if stop is None else self.time_s(stop) + half_s
        blocks = self._recording.rough_blocks(self.time_s(first) - half_s, end_s, mel.RATE_HZ)
        power = np.concatenate(list(_frames(blocks, HALF_WINDOW[:, :0])), axis=2)
        return power if stop is None else power[..., : stop - first]


def _frames(blocks: Iterable[Floats], rest: Floats) -> Iterator[Floats]:
    """From blocks of left and right. `rest` is the mid and side that come before them."""
    held = [rest]
    for block in blocks:
        held.append(mel.MID_AND_SIDE @ block)
        if sum(part.shape[1] for part in held) >= PIECE_SAMPLES:
            yield (power := mel.mel_power(samples := np.hstack(held)))
            held = [samples[:, power.shape[2] * mel.HOP :]]
    yield mel.mel_power(np.hstack([*held, AFTER_END]))


def _after_silence(blocks: Iterator[Floats]) -> tuple[int, Iterator[Floats]]:
    """The number of digitally silent samples at the start, and the blocks from there on."""
    silent = 0
    for block in blocks:
        if (sounding := (np.abs(block) > SILENCE).any(axis=0)).any():
            first = int(sounding.argmax())
            return silent + first, chain([block[:, first:]], blocks)
        silent += block.shape[1]
    return silent, blocks
