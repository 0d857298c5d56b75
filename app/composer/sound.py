"""What a recording's sound tells that its notes do not: drums, amplifiers and a voice's consonants.

A few windows are measured up to 7 kHz, which every common format keeps. The measures say whether
the sound is that of other music; they never choose between composers. A steady beat is not among
them, since classical music has one too when a sequencer plays it.
"""

import numpy as np
from scipy.ndimage import maximum_filter1d, uniform_filter1d

from app.arrays import Floats, Ints
from app.media.recording import Recording
from app.media.spectra import SILENCE, by_frame, magnitude_tiles

RATE_HZ, N_FFT, HOP = 16_000, 1024, 256
WINDOWS, WINDOW_S = 4, 6.0
FREQUENCY_HZ = np.fft.rfftfreq(N_FFT, 1 / RATE_HZ)
BANDS_HZ = {"bass": (30, 120), "middle": (250, 1500), "treble": (1500, 3500), "top": (4000, 7000)}
BANDS = {name: slice(*np.searchsorted(FREQUENCY_HZ, edges)) for name, edges in BANDS_HZ.items()}
FLOOR_DB = 55  # Below the loudest band: hiss and a codec's holes count for nothing.
SMOOTHING_BINS, LAG_FRAMES = 15, 4
GLIDES_SEMITONES = (0.07, 0.25)  # In two frames: more than a piano's partials wander, and a slide.
NAMES = (
    *(f"level of the {band}" for band in ("bass", "treble", "top")),
    *(f"bursts in the {band}" for band in BANDS),
    *(f"tonality of the {band}" for band in ("middle", "treble", "top")),
    *(f"steadiness of the {band}" for band in ("middle", "treble", "top")),
    "independence of the top",
    "notes in tune",
    "gliding pitch",
    "fast gliding pitch",
    "range of loudness",
)
NO_SOUND = np.zeros(1 + len(NAMES), np.float32)


def describe_sound(recording: Recording) -> Floats:
    """A 1 and then the mean of each of NAMES over the windows; NO_SOUND if all are silent."""
    count = int(np.clip(recording.duration_s // WINDOW_S, 1, WINDOWS))
    centres_s = (np.arange(count) + 0.5) / count * recording.duration_s
    starts_s = np.maximum(centres_s - WINDOW_S / 2, 0)
    windows = (recording.excerpt(start_s, start_s + WINDOW_S, RATE_HZ) for start_s in starts_s)
    rows = [measure(w) for w in windows if len(w) >= RATE_HZ and np.abs(w).max() > SILENCE]
    return np.append(1, np.mean(rows, axis=0)).astype(np.float32) if rows else NO_SOUND


def measure(samples: Floats) -> Floats:
    """NAMES for a second or more of mono samples at RATE_HZ. None depends on the gain."""
    spectra = by_frame(
        magnitude_tiles(samples - samples.mean(), np.hanning(N_FFT), hop=HOP, size=N_FFT)
    )
    power = np.square(spectra[2:-2]) + np.float32(1e-20)
    energy = {name: power[:, band].sum(axis=1) for name, band in BANDS.items()}
    total = np.sum(list(energy.values()), axis=0)
    floor = total.mean() * 10 ** (-FLOOR_DB / 10)
    level_db = {name: 10 * np.log10(band + floor) for name, band in energy.items()}
    log_power = 10 * np.log10(power + floor / 300)
    # What is left after the spectral envelope is taken out: the partials.
    fine = log_power - uniform_filter1d(log_power, SMOOTHING_BINS, axis=1)
    upper = ("middle", "treble", "top")
    return np.array(
        [
            *(
                10 * np.log10((energy[b].mean() + floor) / total.mean())
                for b in ("bass", "treble", "top")
            ),
            *(
                np.abs(level[LAG_FRAMES:] - level[:-LAG_FRAMES]).mean()
                for level in level_db.values()
            ),
            *(np.average(fine[:, BANDS[b]].std(axis=1), weights=energy[b]) for b in upper),
            *(_steadiness(fine[:, BANDS[b]], energy[b]) for b in upper),
            np.std(level_db["top"] - level_db["treble"]),
            *_intonation(power, fine),
            np.std(uniform_filter1d(10 * np.log10(total + floor), 30)),
        ]
    )


def _steadiness(fine: Floats, energy: Floats) -> float:
    """The correlation of the partials with those LAG_FRAMES later, where the band is loud."""
    unit = fine / (np.linalg.norm(fine, axis=1, keepdims=True) + 1e-6)
    alike = (unit[LAG_FRAMES:] * unit[:-LAG_FRAMES]).sum(axis=1)
    return float(np.average(alike, weights=energy[:-LAG_FRAMES]))


def _intonation(power: Floats, fine: Floats) -> Floats:
    """How near the partials lie to one grid of semitones, and the shares that glide, and fast."""
    band = slice(BANDS["middle"].start, BANDS["treble"].stop)
    peaks = (power == maximum_filter1d(power, 5, axis=1)) & (fine > 6)
    frame, peak = np.nonzero(peaks[:-2, band])
    peak += band.start

    def semitones(frames: Ints, bins: Ints) -> Floats:
        below, at, above = (np.log(power[frames, bins + step]) for step in (-1, 0, 1))
        shift = (above - below) / (2 * (2 * at - above - below).clip(1e-6))
        return np.asarray(12 * np.log2(bins + shift.clip(-1, 1)))

    nearby = power[frame[:, None] + 2, peak[:, None] + np.arange(-2, 3)]
    pitch = semitones(frame, peak)
    glide = np.abs(semitones(frame + 2, peak + nearby.argmax(axis=1) - 2) - pitch)
    weights = power[frame, peak] ** 0.25
    weights /= weights.sum() + 1e-20
    in_tune = abs(weights @ np.exp(2j * np.pi * pitch))
    return np.array([in_tune, *(weights @ (glide > step) for step in GLIDES_SEMITONES)])
