"""Mel spectrograms of the mid and the side, and the networks' input made of them."""

from functools import cache

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from safetensors.numpy import load_file
from scipy.ndimage import uniform_filter1d

from app.arrays import Array, Floats
from app.weights import shipped

FILTERS_FILE = "live_studio/mel.safetensors"
RATE_HZ = 16_000
DFT, HOP = 512, 256
HOP_S = HOP / RATE_HZ
# Scaled so that the peak of a sinusoid's spectrum is its amplitude.
WINDOW = (2 * np.hanning(400) / np.hanning(400).sum()).astype(np.float32)
OFFSET_SPECTRUM = scipy.fft.rfft(WINDOW / WINDOW.sum(), DFT)[:24]  # The rest is below -85 dB.
BANDS = 64
TOP_HZ = 7600  # Codecs cut into the 400 Hz above.
TILE_FRAMES = 96  # Transformed at once. More would not fit in the processor's cache.
NO_POWER = np.float32(1e-16)  # Added to every band, so that it has a level.
SIDE_FLOOR_DB = -30  # Against the mid. A weaker side is mostly a codec's noise.
SIDE_FLOOR = np.float32(10 ** (SIDE_FLOOR_DB / 10))
# From no side to all of it. Near-mono concerts at 96 kbit/s have theirs at -20 to -27 dB.
FAINT_SIDE_DB, FAINT_SIDE_FRAMES = (-20, -14), 32
OPPOSED_POWER = 3  # A side this much stronger than the mid means that one channel is inverted.
MID_AND_SIDE = np.array([[0.5, 0.5], [0.5, -0.5]], np.float32)  # From left and right.


@cache
def filters() -> Floats:
    """librosa's mel filters, of shape (bins, BANDS), which come with the networks' weights.

    Importing librosa to make them would double the time and memory of a command's start.
    """
    return load_file(shipped(FILTERS_FILE))["filters"]


def mel_power(channels: Floats, hop: int = HOP, *, keep_offset: bool = False) -> Floats:
    """Power of shape (channels, BANDS, frames), for each window that lies within the samples."""
    if channels.shape[1] < len(WINDOW):
        return np.empty((len(channels), BANDS, 0), np.float32)
    frames = sliding_window_view(channels, len(WINDOW), axis=1)[:, ::hop]
    power = np.empty((*frames.shape[:2], BANDS), np.float32)
    windowed = np.zeros((len(channels), TILE_FRAMES, DFT), np.float32)
    for first in range(0, frames.shape[1], TILE_FRAMES):
        tile = frames[:, first : first + TILE_FRAMES]
        count = tile.shape[1]
        np.multiply(tile, WINDOW, out=windowed[:, :count, : len(WINDOW)])
        spectra = scipy.fft.rfft(windowed[:, :count])
        if not keep_offset:
            _remove_offset(spectra)
        amplitudes = np.abs(spectra)
        power[:, first : first + count] = np.square(amplitudes, out=amplitudes) @ filters()
    return np.asarray(np.add(power.mT, NO_POWER, order="C"))


def _remove_offset(spectra: Array) -> None:
    """A DC offset would fill the lowest bands. A frame loses no more than it has: silence stays."""
    sums = spectra[..., 0].real
    median = np.sort(sums, axis=1)[:, sums.shape[1] // 2, None]
    offsets = np.minimum(np.maximum(sums, np.minimum(median, 0)), np.maximum(median, 0))
    spectra[..., : len(OFFSET_SPECTRUM)] -= offsets[..., None] * OFFSET_SPECTRUM


def upright(power: Floats) -> Floats:
    """With the mid and the side exchanged if one channel is inverted."""
    mid, side = power.sum(axis=(1, 2))
    return power[::-1] if side > OPPOSED_POWER * mid else power


def with_side_floor(power: Floats) -> Floats:
    return np.asarray(np.maximum(power, power[0] * SIDE_FLOOR))


def without_faint_side(power: Floats) -> Floats:
    """With the side's floor, and with the side turned down to it wherever it is faint for a while.

    A faint side is mostly a codec's noise, which the describer takes for a studio's reverb: it
    then misses applause that it is sure of in mono.
    """
    bands = slice(None, None, 4)  # These are enough, at a quarter of the logarithms.
    ratio_db = decibels(power[1, bands] / power[0, bands]).clip(SIDE_FLOOR_DB).mean(axis=0)
    gain = np.interp(uniform_filter1d(ratio_db, FAINT_SIDE_FRAMES), FAINT_SIDE_DB, (0, 1)) ** 2
    side = np.maximum(power[1] * gain.astype(np.float32), power[0] * SIDE_FLOOR)
    return np.stack([power[0], side])


def decibels(power: Floats) -> Floats:
    return np.asarray(10 * np.log10(power))


def loud_db(peaks_db: Floats) -> float:
    """How loud the loud frames are, from each frame's loudest band. A click does not change it."""
    return float(np.quantile(peaks_db, 0.95))


def network_input(levels_db: Floats, reference_db: float, range_db: float) -> Floats:
    """Levels from `range_db` below the reference upwards, scaled to about ±2."""
    return np.asarray(np.maximum(levels_db - np.float32(reference_db), -range_db) / 18 + 2)
