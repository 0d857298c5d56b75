"""Decoded frames of any layout and rate to mono or stereo blocks at one rate."""

from collections.abc import Iterable, Iterator
from itertools import chain, groupby

import av
import numpy as np
import soxr

from app.arrays import Floats
from app.errors import DamagedFileError

BATCH_SAMPLES = 2**16  # Converting frame by frame would cost more in Python than decoding does.
RATE_RANGE_HZ = (4_000, 3_072_000)  # DSD512 decodes at 2.8 MHz.
OPPOSED_CORRELATION = -0.5
MAX_ENERGY = 1e25  # Of a batch. Float files may hold samples scaled as 32-bit integers.
# For FFmpeg's resampler. It lets aliases through at -45 dB and dulls the top fifth of the band by
# up to 6 dB, which matters to a listener and not to the levels of wide bands.
ROUGH_FILTER = {"filter_size": "12", "kaiser_beta": "4", "cutoff": "1"}
HALF_POWER = 0.5**0.5
# Each speaker's gain to the left and the right, after ITU-R BS.775. Any other goes to both.
FOLD_DOWN = {
    "FL": (1.0, 0.0),
    "FR": (0.0, 1.0),
    "LFE": (0.0, 0.0),
    **dict.fromkeys(("BL", "SL", "FLC", "TFL", "TBL"), (HALF_POWER, 0.0)),
    **dict.fromkeys(("BR", "SR", "FRC", "TFR", "TBR"), (0.0, HALF_POWER)),
}


def mixed_blocks(
    frames: Iterable[av.AudioFrame], rate_hz: int, *, stereo: bool = False, rough: bool = False
) -> Iterator[Floats]:
    """Yield float32 blocks of shape (samples,), or (2, samples) for stereo.

    The rate and the channels of the frames may change along the way. `rough` resamples at half the
    cost, with ROUGH_FILTER.
    """
    batches: Iterator[av.AudioFrame] = map(_checked, _batches(frames))
    if rough:
        batches = _roughly_resampled(batches, rate_hz)
    for (source_hz, count), run in groupby(batches, _shape):
        mixes = (_stereo_mixes if stereo else _mono_mixes)(run)
        if source_hz != rate_hz:
            mixes = _resampled(mixes, source_hz, rate_hz, min(count, 2) if stereo else 1)
        for rows in mixes:
            yield (rows if len(rows) == 2 else rows[[0, 0]]) if stereo else rows[0]


def _checked(batch: av.AudioFrame) -> av.AudioFrame:
    if not RATE_RANGE_HZ[0] <= batch.sample_rate <= RATE_RANGE_HZ[1]:
        raise DamagedFileError(f"A sample rate of {batch.sample_rate} Hz is not usable.")
    return batch


def _roughly_resampled(batches: Iterable[av.AudioFrame], rate_hz: int) -> Iterator[av.AudioFrame]:
    for _, run in groupby(batches, lambda one: (one.sample_rate, one.format.name, one.layout.name)):
        resampler = av.AudioResampler("fltp", rate=rate_hz, options=ROUGH_FILTER, threads=1)
        for batch in chain(run, [None]):
            yield from resampler.resample(batch)


def _resampled(
    mixes: Iterable[Floats], source_hz: int, rate_hz: int, count: int
) -> Iterator[Floats]:
    """Blocks of (count, samples), row by row: interleaving them would cost a third more."""
    streams = [soxr.ResampleStream(source_hz, rate_hz, 1, quality="MQ") for _ in range(count)]
    for mix in mixes:
        yield np.stack([one.resample_chunk(row) for one, row in zip(streams, mix, strict=True)])
    yield np.stack([one.resample_chunk(no_samples(stereo=False), last=True) for one in streams])


def _mono_mixes(batches: Iterable[av.AudioFrame]) -> Iterator[Floats]:
    covariance: Floats | float = 0.0
    for channels in map(_as_floats, batches):
        covariance = covariance + (channels @ channels.T).astype(np.float64)
        yield (_mono_gains(np.asarray(covariance)) @ channels)[None]


def _stereo_mixes(batches: Iterable[av.AudioFrame]) -> Iterator[Floats]:
    """Mono and stereo stay as they are, and more channels are folded down."""
    for batch in batches:
        channels = _as_floats(batch)
        yield channels if len(channels) <= 2 else _fold_down_gains(batch.layout) @ channels


def no_samples(*, stereo: bool) -> Floats:
    return np.empty((2, 0) if stereo else 0, np.float32)


def _shape(frame: av.AudioFrame) -> tuple[int, int]:
    return frame.sample_rate, frame.layout.nb_channels


def _batches(frames: Iterable[av.AudioFrame]) -> Iterator[av.AudioFrame]:
    """Join frames into longer ones, as far as their rate, format and layout stay the same."""
    queue = av.AudioFifo()
    for frame in frames:
        frame.pts = None
        try:
            queue.write(frame)
        except ValueError:
            if batch := queue.read():
                yield batch
            queue = av.AudioFifo()
            queue.write(frame)
        if queue.samples >= BATCH_SAMPLES and (batch := queue.read()):
            yield batch
    if batch := queue.read():
        yield batch


def _as_floats(frame: av.AudioFrame) -> Floats:
    """Samples of shape (channels, samples), with full scale at 1."""
    raw = frame.to_ndarray()
    channels = raw if frame.format.is_planar else raw.reshape(-1, frame.layout.nb_channels).T
    samples: Floats = np.ascontiguousarray(channels, np.float32)
    if raw.dtype.kind == "f":
        with np.errstate(all="ignore"):
            if not np.vdot(samples, samples) < MAX_ENERGY:
                raise DamagedFileError("The audio holds NaN or infinite samples.")
        return samples
    samples *= np.float32(2.0 ** (1 - frame.format.bits))
    return samples - np.float32(1) if raw.dtype.kind == "u" else samples


def _mono_gains(covariance: Floats) -> Floats:
    """Average the channels, turning over any that would cancel the loudest."""
    power = np.diag(covariance)
    loudest = power.argmax()
    opposed = covariance[loudest] < OPPOSED_CORRELATION * np.sqrt(power * power[loudest])
    signs = np.where(opposed, -1.0, 1.0)
    # The first channel keeps its sign, so that the mix does not flip when another gets loudest.
    gains: Floats = (signs * signs[0] / len(signs)).astype(np.float32)
    return gains


def _fold_down_gains(layout: av.AudioLayout) -> Floats:
    """Of shape (2, channels)."""
    # Many files name no speakers; then the first two channels are left and right.
    names = [channel.name for channel in layout.channels]
    names = names if "FL" in names else ["FL", "FR", *names[2:]]
    gains = np.array([FOLD_DOWN.get(name, (HALF_POWER, HALF_POWER)) for name in names], np.float32)
    return np.asarray(gains / gains.sum(axis=0).max()).T
