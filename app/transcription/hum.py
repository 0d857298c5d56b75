"""Mains hum: steady lines at multiples of 50 or 60 Hz, which would pass for a held bass note.

The lines, of amplitudes a, are found in the floor of a chunk's long-window spectra. Each line's
complex amplitude z is then measured in short frames, and z / (1 + (|z| / 4a)^8) of it is taken out.
So it goes wherever it is alone, and stays where music at its frequency is louder and masks it.
Unlike a notch filter, this does not ring after a note.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view

from app.arrays import Floats
from app.media.spectra import Chunk

MAINS_HZ = (50, 60)
MAINS_TOLERANCE = 0.004  # Grids stay within 0.2 Hz. The nearest key is five times as far away.
WINDOW_S = 2.048  # Its lobe is narrow enough to tell 50 Hz from G1, at 49 Hz.
FRAME_S = 0.2  # A whole number of periods of either mains, which keeps the lines orthogonal.
HIGHEST_HZ, LOW_RATE_HZ = 4000, 1000
LOW_HARMONICS = 3  # Hum has one of these, and none of them is within 35 cents of a key.
NEIGHBOURS = np.arange(-12, 13)  # The bins that a line is compared with.
PROMINENCE = 5  # Of a line over the floor around it. Noise alone reaches about 3.
QUIETEST, LOUDEST = 1e-5, 0.05  # Amplitudes. A louder steady tone is meant to be heard.
LEAKAGE_SHARE = 0.2  # Of the highest bin nearby. A lower line may be the side lobe of a held note.
RESIDUE_SHARE = 0.03  # Of the hum. A chunk with no more than this left in it is silence.
MARGIN = 4  # The floor underrates a line, above all one that wanders. Chosen on simulated hum.


@dataclass(frozen=True, eq=False)
class _Lines:
    """Arrays of shape (lines,)."""

    frequency_hz: Floats
    amplitude: Floats


def without_hum(chunks: Iterable[Chunk], rate_hz: int) -> Iterator[Chunk]:
    """A chunk that is too short to show its own hum is taken to have that of the one before."""
    lines = None
    for chunk in chunks:
        heard = chunk.samples != 0  # The padding at a recording's ends has no hum.
        span = slice(heard.argmax(), len(heard) - heard[::-1].argmax())
        lines = _found(chunk.samples[span], rate_hz) or lines
        if lines and len(lines.amplitude) and span.stop - span.start > FRAME_S * rate_hz:
            samples = chunk.samples.copy()
            hum = _hum(samples[span], lines, rate_hz)
            samples[span] -= hum
            samples *= samples[span].std() > RESIDUE_SHARE * hum.std()
            yield replace(chunk, samples=samples)
        else:
            yield chunk


def _found(samples: Floats, rate_hz: int) -> _Lines | None:
    """Most music has no hum, which its lowest frequencies show at a tenth of the cost."""
    factor = rate_hz // LOW_RATE_HZ
    low = samples[: len(samples) // factor * factor].reshape(-1, factor) @ np.full(
        factor, 1 / factor, np.float32
    )
    lines = _searched(low, LOW_RATE_HZ)
    return _searched(samples, rate_hz) if lines and len(lines.amplitude) else lines


def _searched(samples: Floats, rate_hz: int) -> _Lines | None:
    size = round(WINDOW_S * rate_hz)
    if len(samples) < 1.5 * size:
        return None
    window = np.hanning(size).astype(np.float32)
    frames = sliding_window_view(samples, size)[:: size // 2] * (2 * window / window.sum())
    spectra = np.abs(scipy.fft.rfft(frames, overwrite_x=True)[:, : round(HIGHEST_HZ * WINDOW_S)])
    spectra = spectra[spectra.max(axis=1) > QUIETEST]
    if len(spectra) < 2:
        return None
    floor = np.sort(spectra, axis=0)[len(spectra) // 8]
    return max((_lines(floor, hz) for hz in MAINS_HZ), key=lambda lines: lines.amplitude.sum())


def _lines(floor: Floats, mains_hz: int) -> _Lines:
    """All harmonics if a low one stands out of the floor, since even the faint ones add up."""
    harmonic = np.arange(1, int(len(floor) / WINDOW_S) // mains_hz - 1)
    tried_hz = mains_hz * (1 + MAINS_TOLERANCE * np.linspace(-1, 1, 81))
    places = np.outer(tried_hz, harmonic) * WINDOW_S
    near = np.rint(places.mean(axis=0, keepdims=True).T).astype(np.int64) + NEIGHBOURS
    around = np.maximum(np.median(floor[near], axis=1), QUIETEST)
    prominence = np.interp(places, np.arange(len(floor)), floor) / around
    best = (np.log(prominence.clip(2)) / harmonic**0.5).sum(axis=1).argmax()
    below, at, above = (floor[np.rint(places[best]).astype(np.int64) + step] for step in (-1, 0, 1))
    amplitude = np.maximum(at, np.maximum(below, above))
    is_line = (at > 0.8 * amplitude) & (at > PROMINENCE * around) & (at < LOUDEST)
    is_line &= at > LEAKAGE_SHARE * floor[near].max(axis=1)
    if not (strongest := (amplitude * is_line)[:LOW_HARMONICS].max()):
        return _Lines(np.empty(0), np.empty(0))
    return _Lines(tried_hz[best] * harmonic, amplitude.clip(QUIETEST, strongest))


def _hum(samples: Floats, lines: _Lines, rate_hz: int) -> Floats:
    """By overlap-add of frames that lie wholly inside the samples, so that the ends are exact."""
    size = round(FRAME_S * rate_hz)
    window = np.hanning(size + 2)[1:-1].astype(np.float32)
    phase = (2 * np.pi / rate_hz * np.outer(lines.frequency_hz, range(size))).astype(np.float32)
    waves = np.stack([np.cos(phase), np.sin(phase)])
    starts = np.append(np.arange(0, len(samples) - size, size // 2), len(samples) - size)
    frames = sliding_window_view(samples, size)[starts] * (2 * window / window.sum())
    parts = frames @ waves.transpose(0, 2, 1)
    parts /= 1 + (np.hypot(*parts) / (MARGIN * lines.amplitude)).clip(max=100) ** 8
    hum, weight = np.zeros((2, len(samples)), np.float32)
    for start, frame in zip(starts, (parts @ waves).sum(axis=0), strict=True):
        hum[start : start + size] += window * frame
        weight[start : start + size] += window
    return np.asarray(hum / weight)
