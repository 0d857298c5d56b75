"""Loading, placing and colouring sounds: what both audio recipes share."""

import io
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeVar

import numpy as np
import scipy.fft

from app.arrays import Floats
from app.evaluation.degradations import DEGRADATIONS, noise_tail, rms, with_reverb
from app.media.encode import encode
from app.media.recording import Recording

RATE_HZ = 16_000
CODECS = [("mp3", "libmp3lame"), ("mp3", "libmp3lame"), ("ogg", "libopus"), ("mp4", "aac")]
T = TypeVar("T")


def load(path: Path, rate_hz: int = RATE_HZ) -> Floats:
    with Recording(path) as recording:
        return recording.read(rate_hz)


def load_all(paths: Iterable[Path]) -> list[Floats]:
    return [load(path) for path in sorted(paths)]


def pick(options: Sequence[T], rng: np.random.Generator) -> T:
    return options[int(rng.integers(len(options)))]


def log_uniform(low: float, high: float, rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def at_level(samples: Floats, level_db: float) -> Floats:
    return samples * np.float32(10 ** (level_db / 20) / rms(samples))


def looped(sound: Floats, length: int, rng: np.random.Generator) -> Floats:
    """A stretch from anywhere in a sound, which repeats if it is too short."""
    start = rng.integers(len(sound) - length if len(sound) > length else len(sound))
    return sound.take(np.arange(start, start + length), mode="wrap")


def add_at(mix: Floats, sound: Floats, start: int) -> None:
    """Add whatever part of the sound falls inside the mix."""
    first, last = max(start, 0), min(start + len(sound), len(mix))
    if first < last:
        mix[first:last] += sound[first - start : last - start]


def wander(length: int, points: int, rng: np.random.Generator) -> Floats:
    """A random curve of about unit size through `points` points."""
    points = max(points, 2)
    curve = np.interp(np.linspace(0, points - 1, length), range(points), rng.normal(size=points))
    return curve.astype(np.float32)


def equalised(samples: Floats, depth_db: float, tilt_db: float, rng: np.random.Generator) -> Floats:
    """A random smooth frequency response, plus a slope in dB per octave."""
    size = scipy.fft.next_fast_len(len(samples), real=True)
    spectrum = scipy.fft.rfft(samples, size)
    octave = np.log2(np.linspace(20, RATE_HZ / 2, len(spectrum), dtype=np.float32) / 20)
    curve_db = np.interp(
        octave, range(10), rng.normal(0, depth_db, 10) + tilt_db * np.arange(-5, 5)
    )
    gains = np.exp(curve_db.astype(np.float32) * np.float32(np.log(10) / 20))
    return np.asarray(scipy.fft.irfft(spectrum * gains, size)[: len(samples)], np.float32)


def coloured_noise(length: int, rng: np.random.Generator) -> Floats:
    return equalised(rng.standard_normal(length, np.float32), 4, rng.uniform(-7, 0), rng)


def recorded(samples: Floats, rooms: Sequence[Floats], rng: np.random.Generator) -> Floats:
    """Dry samples in a random room, through random equipment."""
    if rng.random() < 0.85:
        made_up = noise_tail(log_uniform(0.15, 2.2, rng), RATE_HZ, rng)
        room = pick(rooms, rng) if rooms and rng.random() < 0.55 else made_up
        samples = with_reverb(samples, room, rng.uniform(-16, 7))
    for degrade in DEGRADATIONS.values():
        if rng.random() < 0.05:
            samples = degrade(samples, RATE_HZ, rng)
    noise = coloured_noise(len(samples), rng)
    samples = at_level(samples, -20) + at_level(noise, -20 - rng.uniform(18, 65))
    return through_codec(samples, rng) if rng.random() < 0.15 else samples


def through_codec(samples: Floats, rng: np.random.Generator) -> Floats:
    container, codec = pick(CODECS, rng)
    data = encode(
        samples * np.float32(0.9 / (np.abs(samples).max() + 1e-9)),
        RATE_HZ,
        container=container,
        codec=codec,
        bit_rate=pick([24_000, 32_000, 48_000, 64_000], rng),
        codec_options={
            "compression_level": "7" if container == "mp3" else "1",
            "aac_coder": "fast",
        },
    )
    with Recording(io.BytesIO(data)) as recording:
        decoded = recording.read(RATE_HZ)
    return np.pad(decoded, (0, len(samples)))[: len(samples)]
