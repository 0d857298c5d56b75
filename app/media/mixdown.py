"""Decoded frames of any layout and rate to mono blocks at one rate."""

from collections.abc import Iterable, Iterator
from itertools import groupby

import av
import numpy as np
import soxr

from app.arrays import Floats
from app.errors import DamagedFileError

BATCH_SAMPLES = 2**16  # Converting frame by frame would cost more in Python than decoding does.
OPPOSED_CORRELATION = -0.5
MAX_AMPLITUDE = 1e10  # Float files may hold integer-scaled samples; more overflows their power.


def mono_blocks(frames: Iterable[av.AudioFrame], rate_hz: int) -> Iterator[Floats]:
    """Yield float32 blocks. The rate and the channels may change along the way."""
    for (source_hz, _, _), run in groupby(frames, _shape):
        resampler = soxr.ResampleStream(source_hz, rate_hz, 1, quality="MQ")
        covariance: Floats | float = 0.0
        for channels in _batches(run):
            if not np.abs(channels).max() < MAX_AMPLITUDE:
                raise DamagedFileError("The audio holds NaN or infinite samples.")
            covariance = covariance + (channels @ channels.T).astype(np.float64)
            yield resampler.resample_chunk(_gains(np.asarray(covariance)) @ channels)
        yield resampler.resample_chunk(np.empty(0, np.float32), last=True)


def _shape(frame: av.AudioFrame) -> tuple[int, str, int]:
    return frame.sample_rate, frame.format.name, frame.layout.nb_channels


def _batches(frames: Iterable[av.AudioFrame]) -> Iterator[Floats]:
    """Join frames of one shape into arrays of shape (channels, samples)."""
    queue = av.AudioFifo()
    for frame in frames:
        frame.pts = None
        queue.write(frame)
        if queue.samples >= BATCH_SAMPLES and (batch := queue.read()):
            yield _as_floats(batch)
    if batch := queue.read():
        yield _as_floats(batch)


def _as_floats(frame: av.AudioFrame) -> Floats:
    raw = frame.to_ndarray()
    channels = raw if frame.format.is_planar else raw.reshape(-1, frame.layout.nb_channels).T
    if raw.dtype.kind == "f":
        return np.ascontiguousarray(channels, np.float32)
    scaled = channels.astype(np.float32, order="C") * np.float32(2.0 ** (1 - frame.format.bits))
    return np.asarray(scaled - np.float32(raw.dtype.kind == "u"))


def _gains(covariance: Floats) -> Floats:
    """Average the channels, turning over any that would cancel the loudest."""
    power = np.diag(covariance)
    loudest = power.argmax()
    opposed = covariance[loudest] < OPPOSED_CORRELATION * np.sqrt(power * power[loudest])
    signs = np.where(opposed, -1.0, 1.0)
    # The first channel keeps its sign, so that the mix does not flip when another gets loudest.
    gains: Floats = (signs * signs[0] / len(signs)).astype(np.float32)
    return gains
