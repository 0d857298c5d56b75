"""Audio and notes that the tests make for themselves."""

import io

import numpy as np

from app.learning.runtime import shipped
from app.media.encode import encode
from app.media.midi import write_midi
from app.media.notes import Notes
from app.media.recording import Recording

RATE_HZ = 16_000
CONCERT = shipped("sample/concert.mp3")


def tune(count=40, seed=0, step_s=0.3):
    """A seeded melody over a bass, in C major."""
    rng = np.random.default_rng(seed)
    scale = np.array([60, 62, 64, 65, 67, 69, 71, 72, 74, 76])
    onset_s = 0.3 + np.cumsum(rng.choice([1, 1, 2], count)) * step_s - step_s
    melody = Notes.of(onset_s, onset_s + 0.9 * step_s, rng.choice(scale, count), 80)
    below = onset_s[::4]
    return Notes.joined(
        [melody, Notes.of(below, below + step_s, rng.choice([43, 45, 50], len(below)), 80)]
    )


def dense(count, seed=0):
    """Random notes, eight a second."""
    rng = np.random.default_rng(seed)
    onset_s = 1 + np.cumsum(rng.exponential(1 / 8, count))
    notes = Notes.of(onset_s, onset_s + 0.2, rng.integers(40, 90, count))
    return notes[notes.ended_by_restrikes().duration_s > 0.1]


def render(notes, rate_hz=RATE_HZ, cents=0):
    """Struck strings with decaying partials."""
    mix = np.zeros(int((notes.end_s + 0.5) * rate_hz), np.float32)
    for onset_s, offset_s, pitch, velocity, _ in notes.rows():
        time_s = np.arange(int((offset_s - onset_s + 0.1) * rate_hz)) / rate_hz
        hz = 440 * 2 ** ((pitch - 69 + cents / 100) / 12)
        tone = sum(
            np.sin(2 * np.pi * k * hz * time_s + k * k) * np.exp(-time_s * (2 + k)) / k**1.3
            for k in range(1, 9)
            if k * hz < rate_hz / 2
        )
        tone *= np.minimum(time_s / 0.003, 1) * np.minimum((time_s[-1] - time_s) / 0.1, 1)
        start = int(onset_s * rate_hz)
        mix[start : start + len(tone)] += 0.15 * velocity / 80 * tone
    return mix


def opened(data, **options):
    return Recording(io.BytesIO(data), **options)


def concert():
    with Recording(CONCERT) as recording:
        return recording.read(RATE_HZ)


def wav(samples, rate_hz=RATE_HZ):
    return encode(samples, rate_hz)


def studio_wav(seed=0, count=12):
    return wav(render(tune(count, seed)))


def live_wav(seed=0):
    """A tune of its own, and then the sample's applause."""
    return wav(np.append(render(tune(12, seed)), concert()[-7 * RATE_HZ :]))


def midi(seed=0, count=200):
    return write_midi(tune(count, seed))
