"""Spectra in runs of frames that fit in the processor's cache, with frames as the last axis.

A sparse filter bank reads that layout as it is, and would have to transpose the usual one.
"""

from collections.abc import Sequence

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from app.arrays import Floats
from app.media.spectra import TILE_FRAMES


def magnitude_tiles(samples: Floats, window: Floats, *, hop: int, size: int) -> list[Floats]:
    """The values of `spectra.magnitudes`, as tiles of shape (frequencies, up to TILE_FRAMES)."""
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
