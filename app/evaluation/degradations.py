"""The four degradations of Jin et al.: filter, reverb, dynamics and distortion."""

from collections.abc import Callable

import numpy as np
import scipy.signal

from app.arrays import Floats


def filtered(samples: Floats, rate_hz: int, rng: np.random.Generator) -> Floats:
    """A band-pass from 150-400 Hz to 1.5-4 kHz."""
    band_hz = rng.uniform(150, 400), rng.uniform(1500, 4000)
    sections = scipy.signal.butter(2, band_hz, "bandpass", fs=rate_hz, output="sos")
    return np.asarray(scipy.signal.sosfilt(sections, samples), np.float32)


def noise_tail(decay_s: float, rate_hz: int, rng: np.random.Generator) -> Floats:
    """An artificial reverb of unit energy that falls by 60 dB in `decay_s`, highs first."""
    time_s = np.arange(int(decay_s * rate_hz)) / rate_hz
    noise = rng.standard_normal(len(time_s))
    lows = scipy.signal.sosfilt(scipy.signal.butter(1, 1500, fs=rate_hz, output="sos"), noise)
    fall = 10 ** (-3 * time_s / decay_s)
    tail = lows * fall + (noise - lows) * fall ** rng.uniform(1, 3)
    return np.asarray(tail / np.linalg.norm(tail), np.float32)


def with_reverb(samples: Floats, response: Floats, wet_db: float) -> Floats:
    """Add the samples' convolution with a response, at a level relative to theirs."""
    wet: Floats = scipy.signal.oaconvolve(samples, response)[: len(samples)]
    return samples + wet * np.float32(10 ** (wet_db / 20) * rms(samples) / rms(wet))


def reverberant(samples: Floats, rate_hz: int, rng: np.random.Generator) -> Floats:
    """A hall of 1-2.5 s, about as loud as the direct sound."""
    return with_reverb(samples, noise_tail(rng.uniform(1, 2.5), rate_hz, rng), rng.uniform(-3, 3))


def compressed(samples: Floats, rate_hz: int, rng: np.random.Generator) -> Floats:
    """A compressor with a ratio of 3-10 from 6 dB below the mean level."""
    pole = np.exp(-1 / (rng.uniform(0.01, 0.08) * rate_hz))
    level = np.sqrt(scipy.signal.lfilter([1 - pole], [1, -pole], samples**2))
    over = np.maximum(2 * level / rms(samples), 1)
    return np.asarray(samples * over ** (1 / rng.uniform(3, 10) - 1), np.float32)


def distorted(samples: Floats, rate_hz: int, rng: np.random.Generator) -> Floats:
    """Soft clipping at 1-2.5 times the mean level."""
    ceiling = np.float32(rng.uniform(1, 2.5) * rms(samples))
    return np.asarray(np.tanh(samples / ceiling) * ceiling)


def rms(samples: Floats) -> float:
    return float(np.sqrt(np.mean(np.square(samples)))) + 1e-9


DEGRADATIONS: dict[str, Callable[[Floats, int, np.random.Generator], Floats]] = {
    "filter": filtered,
    "reverb": reverberant,
    "dynamics": compressed,
    "distortion": distorted,
}
