"""What is laid over the music: audiences, singers, and studio sounds that resemble a crowd."""

from collections.abc import Callable
from functools import partial

import numpy as np
import scipy.signal
import soxr

from app.arrays import Floats
from app.evaluation.degradations import noise_tail, with_reverb
from models.live_studio.library import Library
from models.sounds import (
    RATE_HZ,
    add_at,
    at_level,
    coloured_noise,
    equalised,
    log_uniform,
    looped,
    pick,
    wander,
)

SCENE_S = 10
LENGTH = SCENE_S * RATE_HZ
TIME_S = np.arange(LENGTH, dtype=np.float32) / RATE_HZ


class Layers:
    """Each method returns one scene's length of sound at 0 dB."""

    def __init__(self, library: Library, rng: np.random.Generator) -> None:
        self.library, self.rng = library, rng

    def stretch(self, options: list[Floats], spread: float = 0.12) -> Floats:
        speed = float(np.exp(self.rng.normal(0, spread)))
        sound = looped(pick(options, self.rng), int(LENGTH * speed) + 8, self.rng)
        return at_level(soxr.resample(sound, speed, 1, "QQ")[:LENGTH], 0)

    def scattered(self, options: list[Floats], count: int, spread_db: float = 6) -> Floats:
        mix = np.zeros(LENGTH, np.float32)
        for _ in range(count):
            sound = pick(options, self.rng) * 10 ** (self.rng.normal(0, spread_db) / 20)
            add_at(mix, sound, int(self.rng.integers(-len(sound) // 2, LENGTH)))
        return at_level(mix, 0)

    def in_turn(self, options: list[Floats], pause_s: float) -> Floats:
        """Phrases of one voice, one after another."""
        mix, start = np.zeros(LENGTH, np.float32), int(self.rng.integers(-RATE_HZ, RATE_HZ))
        index = int(self.rng.integers(len(options)))
        while start < LENGTH:
            phrase = options[(index := index + 1) % len(options)]
            add_at(mix, phrase, start)
            start += len(phrase) + int(self.rng.exponential(pause_s) * RATE_HZ)
        return at_level(mix, 0)

    def unison(self, voice: Floats, people: int, loose_s: float) -> Floats:
        """Several people singing along with one line."""
        mix, index = np.zeros(LENGTH, np.float32), np.arange(LENGTH)
        for _ in range(people):
            late = loose_s * RATE_HZ * (wander(LENGTH, 14, self.rng) + self.rng.normal())
            mix += np.interp(index + late, index, voice).astype(np.float32)
        return at_level(mix, 0)

    def clapping(self, people: int, beat_s: float | None = None, loose_s: float = 0) -> Floats:
        """Applause, or with `beat_s` clapping in time."""
        rng, mix = self.rng, np.zeros(LENGTH, np.float32)
        for _ in range(min(people, 7)):
            hands = np.zeros(LENGTH, np.float32)
            for _ in range(max(people // 7, 1)):
                period_s = beat_s or rng.uniform(0.17, 0.4)
                times_s = np.arange(0 if beat_s else -rng.random(), SCENE_S, period_s)
                times_s += rng.normal(0, loose_s or 0.015, len(times_s))
                gains = np.exp(rng.normal(0, 0.6) + rng.normal(0, 0.3, len(times_s)))
                hands[(times_s * RATE_HZ).astype(int) % LENGTH] += gains
            clap = soxr.resample(pick(self.library.claps, rng), rng.uniform(0.6, 1.4), 1, "QQ")
            mix += scipy.signal.oaconvolve(hands, at_level(clap, 0))[:LENGTH]
        return at_level(mix, 0)

    def whistling(self) -> Floats:
        rng, whistles = self.rng, []
        for _ in range(4):
            along = np.linspace(0, 1, int(rng.uniform(0.25, 1.5) * RATE_HZ))
            arc = 1 - rng.uniform(0.1, 0.4) * np.exp(-along * 10) - rng.uniform(0, 0.4) * along**5
            pitch_hz = rng.uniform(1700, 3400) * arc * (1 + 0.02 * wander(len(along), 8, rng))
            tone = np.sin(2 * np.pi * np.cumsum(pitch_hz) / RATE_HZ) * np.hanning(len(along)) ** 0.4
            whistles.append(tone.astype(np.float32))
        return self.scattered(whistles, int(rng.integers(2, 9)))

    def ovation(self) -> Floats:
        """An audience of any size, from recordings and from single claps and calls."""
        rng, library = self.rng, self.library
        size = int(log_uniform(4, 200, rng))
        makers: tuple[Callable[[], Floats], ...] = (
            lambda: self.stretch(library.cheers),
            lambda: self.clapping(size),
            lambda: self.scattered(library.whoops, 2 * size),
        )
        mix = makers[rng.choice(3, p=(0.62, 0.26, 0.12))]()
        makers += (self.whistling, partial(self.scattered, library.whoops, 5))
        for maker in makers:
            if rng.random() < 0.25:
                mix = mix + maker() * log_uniform(0.15, 1, rng)
        return self.in_hall(mix, -10, 8)

    def joining_in(self) -> Floats:
        rng = self.rng
        if rng.random() < 0.5:
            return self.in_hall(
                self.clapping(60, rng.uniform(0.4, 1), rng.uniform(0.02, 0.04)), 0, 10
            )
        crowd = self.unison(self.in_turn(self.library.phrases, 0.5), 8, 0.07)
        return self.in_hall(crowd + 0.4 * self.scattered(self.library.whoops, 25), 4, 14)

    def singing(self) -> Floats:
        """A lead singer, sometimes doubled or with a choir, through studio effects."""
        rng = self.rng
        voice = self.in_turn(self.library.phrases, rng.uniform(0.2, 1.5))
        if rng.random() < 0.3:
            for _ in range(rng.integers(3)):
                voice = voice + self.in_turn(self.library.phrases, 0.3)
            voice = self.unison(voice, int(rng.integers(2, 6)), 0.015)
        if rng.random() < 0.12:
            voice = voice + self.scattered(self.library.whoops, 2) * 0.7
        if rng.random() < 0.2:
            voice = np.tanh(voice * rng.uniform(0.5, 3))
        return self.with_effects(voice)

    def confuser(self) -> Floats:
        """Weather, risers, cymbals, hand claps, vinyl and found sounds."""
        rng, library = self.rng, self.library
        makers: tuple[Callable[[], Floats], ...] = (
            lambda: self.stretch(library.weather),
            lambda: self.stretch(library.drums),
            lambda: self.stretch(library.effects),
            lambda: self.scattered(library.effects, 6),
            lambda: self.clapping(int(rng.integers(1, 7)), rng.uniform(0.25, 1.1), 0.006),
            lambda: coloured_noise(LENGTH, rng) * np.exp(1.2 * wander(LENGTH, 5, rng)),
            lambda: (rng.standard_normal(LENGTH) ** 7 * (rng.random(LENGTH) < 0.01)).astype(
                np.float32
            ),
        )
        return self.with_effects(
            makers[rng.choice(7, p=(0.18, 0.17, 0.25, 0.1, 0.1, 0.15, 0.05))]()
        )

    def in_hall(self, sound: Floats, driest_db: float, wettest_db: float) -> Floats:
        wet_db = self.rng.uniform(driest_db, wettest_db)
        sound = with_reverb(sound, pick(self.library.rooms, self.rng), wet_db)
        return at_level(equalised(sound, 3, self.rng.uniform(-2.5, 1), self.rng), 0)

    def with_effects(self, sound: Floats) -> Floats:
        rng = self.rng
        if rng.random() < 0.7:
            plate = noise_tail(log_uniform(0.4, 4, rng), RATE_HZ, rng)
            room = plate if rng.random() < 0.65 else pick(self.library.rooms, rng)
            sound = with_reverb(sound, room, rng.uniform(-18, 1))
        return at_level(equalised(sound, 3, rng.uniform(-1, 2), rng), 0)
