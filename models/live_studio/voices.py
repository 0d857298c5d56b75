"""Singing and shouting made from recorded speech, with the WORLD vocoder."""

import numpy as np
import pyworld
from scipy.ndimage import gaussian_filter1d

from app.arrays import Floats
from app.transcription.pitch_axis import hertz
from models.sounds import RATE_HZ, at_level, pick, wander
from models.transcription.scores import SCALE

FRAMES_PER_S = 200


class Speaker:
    def __init__(self, speech: Floats) -> None:
        samples = speech.astype(np.float64)
        pitch_hz, times_s = pyworld.dio(samples, RATE_HZ)
        self.voiced = pitch_hz > 0
        self.envelope = pyworld.cheaptrick(samples, pitch_hz, times_s, RATE_HZ)
        self.breath = pyworld.d4c(samples, pitch_hz, times_s, RATE_HZ)

    def sing(self, rng: np.random.Generator) -> Floats:
        """The words to a random tune, with the vowels drawn out."""
        slowness = np.where(self.voiced, rng.uniform(1.5, 3.5), 1.1)
        ends = np.cumsum(slowness)
        frames = np.searchsorted(ends, np.arange(ends[-1] - 1))
        note = np.cumsum(rng.random(len(frames)) < rng.uniform(1.5, 4) / FRAMES_PER_S)
        degree = np.cumsum(rng.integers(-2, 3, note.max() + 1)).clip(-4, 6)[note]
        tune = rng.uniform(48, 70) + SCALE[degree % 7] + 12 * (degree // 7)
        cycles = np.arange(len(frames)) * rng.uniform(4.5, 6.5) / FRAMES_PER_S
        tune = gaussian_filter1d(tune, 5) + rng.uniform(0, 0.6) * np.sin(2 * np.pi * cycles)
        return self._voice(frames, tune, rng)

    def whoop(self, rng: np.random.Generator) -> Floats:
        """One loud vowel on a high arc, as someone in a crowd calls it."""
        loud = np.argsort(self.envelope.sum(axis=1) * self.voiced)[-40:]
        count = int(rng.uniform(0.4, 2.2) * FRAMES_PER_S)
        along = np.linspace(0, 1, count)
        arc = -rng.uniform(2, 9) * np.exp(-along * 9) - rng.uniform(1, 10) * along ** rng.uniform(
            2, 6
        )
        frames = np.full(count, pick(loud.tolist(), rng))
        sound = self._voice(frames, rng.uniform(58, 86) + arc, rng)
        return np.asarray(
            sound * np.sin(np.linspace(0, np.pi, len(sound), dtype=np.float32)).clip(0) ** 0.6
        )

    def _voice(self, frames: np.ndarray, pitch: Floats, rng: np.random.Generator) -> Floats:
        pitch_hz = hertz(pitch + 0.15 * wander(len(frames), len(frames) // 8, rng))
        size = self.envelope.shape[1]
        throat = (np.arange(size) * rng.uniform(0.8, 1.1)).astype(int).clip(max=size - 1)
        envelope = np.ascontiguousarray(self.envelope[frames][:, throat])
        sound = pyworld.synthesize(
            pitch_hz * self.voiced[frames], envelope, self.breath[frames], RATE_HZ
        )
        return at_level(sound.astype(np.float32), 0)
