"""Short-time spectra, and the overlapping chunks in which long audio is analysed."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from app.arrays import Floats

SILENCE = 1e-4  # Peak amplitude, 80 dB below full scale: three steps of 16-bit audio.
TILE_FRAMES = 64  # Their spectra fit in the processor's cache, where work is a third faster.


@dataclass(frozen=True)
class Chunk:
    """Samples, of which only the frames in `core` are this chunk's to report."""

    samples: Floats
    first_frame: int
    core: slice


def chunks(blocks: Iterable[Floats], *, hop: int, frames: int, margin: int) -> Iterator[Chunk]:
    """Regroup a stream so that each frame is in one core, with `margin` frames on either side."""
    held, first_frame = [np.zeros(margin * hop, np.float32)], -margin
    size, full = margin * hop, (frames + 2 * margin) * hop
    for block in blocks:
        held.append(block)
        size += len(block)
        while size >= full:
            samples = np.concatenate(held)
            yield Chunk(samples[:full], first_frame, slice(margin, margin + frames))
            held, size = [samples[frames * hop :]], size - frames * hop
            first_frame += frames
    samples = np.concatenate([*held, np.zeros(margin * hop, np.float32)])
    yield Chunk(samples, first_frame, slice(margin, -(-size // hop)))


def magnitude_tiles(samples: Floats, window: Floats, *, hop: int, size: int) -> list[Floats]:
    """Amplitude spectra in tiles of shape (size // 2 + 1, up to TILE_FRAMES).

    Frame i is centred on sample i * hop. A sparse filter bank reads this layout as it is, and
    would have to transpose the usual one.
    """
    padded = np.pad(samples, len(window) // 2)
    frames = sliding_window_view(padded, len(window))[: len(samples) : hop]
    scaled = (2 * window / window.sum()).astype(np.float32)
    windowed, tiles = np.zeros((TILE_FRAMES, size), np.result_type(samples, scaled)), []
    for start in range(0, len(frames) or 1, TILE_FRAMES):
        part = frames[start : start + TILE_FRAMES]
        np.multiply(part, scaled, out=windowed[: len(part), : len(window)])
        tiles.append(np.abs(scipy.fft.rfft(windowed[: len(part)].T, axis=0)))
    return tiles


def by_frame(tiles: Sequence[Floats]) -> Floats:
    """Tiles of shape (bins, frames) as one array (frames, bins) in row order."""
    joined = np.empty((sum(tile.shape[1] for tile in tiles), len(tiles[0])), tiles[0].dtype)
    return np.concatenate([tile.T for tile in tiles], out=joined)


def decibels(amplitude: Floats) -> Floats:
    return np.asarray(20 * np.log10(amplitude + np.float32(1e-10)))
