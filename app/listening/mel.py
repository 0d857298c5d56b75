"""Mel spectrograms of the mid and the side, and the networks' input made of them.

The networks learned at 16 kHz. A window and a DFT of the same duration give nearly the same bands
at any higher rate, and cost less than resampling does.
"""

from dataclasses import dataclass
from functools import cache

import librosa.filters
import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from app.arrays import Floats
from app.media.spectra import TILE_FRAMES, tiles

RATE_HZ = 16_000
WINDOW, DFT, HOP = 400, 512, 256  # In samples at RATE_HZ.
BANDS = 64
TOP_HZ = 7600  # Codecs cut into the 400 Hz above.
NATIVE_RATES_HZ = (16_000, 22_050, 24_000, 32_000, 44_100, 48_000)
SIDE_FLOOR_DB = -30  # Against the mid. A weaker side is mostly a codec's noise.
OPPOSED_POWER = 3  # A side this much stronger than the mid means that one channel is inverted.
MID_AND_SIDE = np.array([[0.5, 0.5], [0.5, -0.5]], np.float32)  # From left and right.


@cache
def mel_filters(rate_hz: int, size: int, bands: int = BANDS, top_hz: float = TOP_HZ) -> Floats:
    """Triangles of height 1 on the HTK mel scale, of shape (bands, size // 2 + 1).

    librosa's `norm=None` gives the same, but has numba compile for ten seconds first.
    """
    unit_area = librosa.filters.mel(sr=rate_hz, n_fft=size, n_mels=bands, fmax=top_hz, htk=True)
    edges_hz = librosa.mel_frequencies(bands + 2, fmax=top_hz, htk=True)
    return np.asarray(unit_area * (edges_hz[2:] - edges_hz[:-2])[:, None] / 2, np.float32)


@dataclass(frozen=True)
class Transform:
    """The mel transform at one sample rate."""

    rate_hz: int
    hop: int
    size: int  # Of the DFT.
    window: Floats  # Scaled so that a sinusoid's peak is its amplitude.
    filters: Floats  # Of shape (the bins below TOP_HZ, BANDS).

    @property
    def hop_s(self) -> float:
        return self.hop / self.rate_hz

    def centred(self, channels: Floats) -> Floats:
        """As a call, with frame i centred on sample i * hop."""
        half = len(self.window) // 2
        return self(np.pad(channels, ((0, 0), (half, len(self.window) - half - 1))))

    def __call__(self, channels: Floats) -> Floats:
        """Power of shape (channels, BANDS, frames), for each window that lies in the samples."""
        length = len(self.window)
        if channels.shape[1] < length:
            return np.empty((len(channels), BANDS, 0), np.float32)
        frames = sliding_window_view(channels, length, axis=1)[:, :: self.hop]
        power = np.empty((*frames.shape[:2], BANDS), np.float32)
        padded = np.zeros((len(channels), TILE_FRAMES, self.size), np.float32)
        for tile in tiles(frames.shape[1]):
            windowed = padded[:, : frames[:, tile].shape[1]]
            np.multiply(frames[:, tile], self.window, out=windowed[..., :length])
            spectra = np.abs(scipy.fft.rfft(windowed)[..., : len(self.filters)])
            np.matmul(np.square(spectra, out=spectra), self.filters, out=power[:, tile])
        return np.asarray(power.mT + np.float32(1e-16), order="C")


@cache
def transform_at(rate_hz: int, hop: int = HOP) -> Transform:
    scale = rate_hz / RATE_HZ
    size = scipy.fft.next_fast_len(round(DFT * scale), real=True)
    window = np.hanning(round(WINDOW * scale))
    filters = mel_filters(rate_hz, size).T[: int(TOP_HZ * size / rate_hz) + 1]
    scaled = (2 * window / window.sum()).astype(np.float32)
    return Transform(rate_hz, round(hop * scale), size, scaled, np.ascontiguousarray(filters))


def transform_for(rate_hz: int) -> Transform:
    """For a file of this sample rate: at that rate if it is a usual one, and else at RATE_HZ."""
    return transform_at(rate_hz if rate_hz in NATIVE_RATES_HZ else RATE_HZ)


def with_side_floor(power: Floats) -> Floats:
    return np.asarray(np.maximum(power, power[0] * np.float32(10 ** (SIDE_FLOOR_DB / 10))))


def decibels(power: Floats) -> Floats:
    return np.asarray(10 * np.log10(power))


def loud_db(peaks_db: Floats) -> float:
    """How loud the loud frames are, from each frame's loudest band. A click does not change it."""
    return float(np.quantile(peaks_db, 0.95))


def network_input(levels_db: Floats, reference_db: float, range_db: float) -> Floats:
    """Levels from `range_db` below the reference upwards, scaled to about ±2."""
    return np.asarray(np.maximum(levels_db - np.float32(reference_db), -range_db) / 18 + 2)
