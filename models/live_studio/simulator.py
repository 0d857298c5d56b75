"""A simulated track: its opening, middle and ending, live or from a studio.

Both classes draw on the same songs, singers, found sounds, mastering and codecs, so that only an
audience and a venue tell them apart.
"""

from dataclasses import dataclass

import numpy as np
import soxr

from app.arrays import Floats
from app.evaluation.degradations import compressed, distorted, rms, with_reverb
from models import sounds
from models.live_studio.layers import LENGTH, SCENE_S, TIME_S, Layers
from models.live_studio.library import Library
from models.sounds import RATE_HZ, log_uniform, pick

FRAME = 2560  # Samples per frame of the network's output.
EXCERPT_SHARE = 0.15  # Of tracks that are a preview cut from the middle.


@dataclass(frozen=True)
class Scene:
    samples: Floats
    targets: Floats  # Of shape (3, frames): a crowd is audible, this is a venue, someone speaks.


def gain(level_db: float) -> float:
    return float(10 ** (level_db / 20))


def ramp(start_s: float, length_s: float) -> Floats:
    return np.asarray(((TIME_S - np.float32(start_s)) / np.float32(length_s)).clip(0, 1) ** 2)


class Track:
    def __init__(self, library: Library, rng: np.random.Generator, *, live: bool) -> None:
        self.rng, self.live, self.layers = rng, live, Layers(library, rng)
        sung = [song for song in library.songs if song.sung]
        self.song = pick(sung if rng.random() < 0.2 and len(sung) > 5 else library.songs, rng)
        self.excerpt = rng.random() < EXCERPT_SHARE
        self.singer = not self.song.sung and rng.random() < 0.6
        self.unaccompanied = self.singer and rng.random() < 0.12
        self.speed = float(np.exp(rng.normal(0, 0.07)))
        self.room = pick(library.rooms, rng)
        # Commercial live albums are mixed from the desk; the rest are heard from the hall.
        from_hall = live and rng.random() < 0.5
        self.wet_db = rng.uniform(-4, 12) if from_hall else rng.uniform(-20, -4)
        if not live:
            self.wet_db = rng.uniform(-24, -5) if rng.random() < 0.25 else -np.inf
        self.bed_db = rng.uniform(-42, -18) if from_hall else rng.uniform(-50, -22)
        self.crowd_db = rng.uniform(-20, 3)
        self.colour_db = rng.uniform(2, 5) if from_hall else rng.uniform(0, 4)
        self.tilt_db = rng.normal(-0.5 if from_hall else 0.3, 1.2)
        self.equipment = int(rng.integers(2**32))

    def scenes(self) -> list[Scene]:
        if self.excerpt:
            return [self._middle() for _ in range(3)]
        return [self._edge(ending=False), self._middle(), self._edge(ending=True)]

    def _middle(self) -> Scene:
        rng, layers = self.rng, self.layers
        music = self._performance(
            sounds.looped(pick(self.song.middles, rng), 2 * LENGTH, rng), 0.85
        )
        crowd: Floats = np.zeros(LENGTH, np.float32)
        if self.live and rng.random() < 0.3:
            swell = np.exp(-(((TIME_S - rng.uniform(0, SCENE_S)) / rng.uniform(1, 8)) ** 2))
            sound = layers.joining_in() if rng.random() < 0.45 else layers.ovation()
            crowd = sound * swell * gain(rng.uniform(-18, -2))
        return self._mixed(music, crowd, 0 * crowd, np.ones(LENGTH, np.float32))

    def _edge(self, *, ending: bool) -> Scene:
        """Built as an opening; an ending has the same envelopes backwards."""
        rng, layers = self.rng, self.layers
        way = slice(None, None, -1 if ending else 1)
        audience = self.live and rng.random() < (0.85 if ending else 0.62)
        talk = rng.random() < (0.3 if self.live else 0.08)
        found_sound = rng.random() < (0.08 if self.live else 0.25)
        lead_s = rng.uniform(0, 1) if self.live else 0
        if audience or talk or found_sound:
            lead_s = log_uniform(1.5, 14, rng) if ending else log_uniform(0.4, 12, rng)
        part = self.song.end[::-1] if ending else self.song.start
        if rng.random() < 0.3:
            part = pick(self.song.middles, rng)[way]
        music = self._performance(np.resize(part, 2 * LENGTH), 0.3, way)[way]
        music = np.pad(music, (int(lead_s * RATE_HZ), 0))[:LENGTH]
        fading = rng.random() < (0.35 if ending else 0.1) and not self.live
        music *= ramp(
            lead_s, rng.uniform(2, 12) if fading else log_uniform(0.02, 0.6 + ending, rng)
        )

        crowd: Floats = np.zeros(LENGTH, np.float32)
        speech = np.zeros_like(crowd)
        overlap_s = rng.exponential(1.5 if ending else 2.5) - 0.7
        before_music = 1 - ramp(lead_s + overlap_s - 0.5, log_uniform(0.4, 4, rng))
        if audience:
            crowd = layers.ovation() * before_music[way] * gain(self.crowd_db)
            crowd *= np.exp(0.35 * sounds.wander(LENGTH, 6, rng))
        if talk:
            speech = layers.with_effects(layers.in_turn(layers.library.speech, 1.2))
            speech *= (1 - ramp(lead_s + rng.uniform(-1, 1), 0.1))[way] * gain(rng.uniform(-14, 0))
        music = music[way]
        if found_sound:
            music = music + layers.confuser() * before_music[way] * gain(rng.uniform(-24, 0))
        fader = ramp(0, log_uniform(0.3, 6 if ending else 2, rng) if rng.random() < 0.5 else 1e-3)
        return self._mixed(music, crowd, speech, fader[way])

    def _performance(self, part: Floats, singing: float, way: slice = slice(None)) -> Floats:
        rng = self.rng
        music: Floats = soxr.resample(part, self.speed, 1, "QQ")[:LENGTH][way]
        if self.unaccompanied:
            music = self.layers.singing()
        elif self.singer and rng.random() < singing:
            music = music + self.layers.singing() * rms(music) * gain(rng.uniform(-8, 4))
        if rng.random() < 0.18:
            music = music + self.layers.confuser() * rms(music) * gain(rng.uniform(-18, -2))
        return music

    def _mixed(self, music: Floats, crowd: Floats, speech: Floats, fader: Floats) -> Scene:
        rng, layers = self.rng, self.layers
        stage = music + speech
        if np.isfinite(self.wet_db):
            stage = with_reverb(stage, self.room, self.wet_db) / np.hypot(1, gain(self.wet_db))
        mix = stage + crowd
        if self.live:
            rumble = sounds.at_level(sounds.coloured_noise(LENGTH, rng), rng.uniform(-10, 0))
            rustle = layers.scattered(layers.library.effects, 3) * gain(rng.uniform(-20, 0))
            murmur = layers.stretch(layers.library.murmurs) * gain(rng.uniform(-20, 0))
            mix = mix + layers.in_hall(rumble + rustle + murmur, 0, 10) * gain(self.bed_db)
        equipment = np.random.default_rng(self.equipment)
        hiss = sounds.at_level(sounds.coloured_noise(LENGTH, rng), equipment.uniform(-85, -36))
        samples = sounds.equalised(mix + hiss, self.colour_db, self.tilt_db, equipment)
        for effect, share in ((compressed, 0.3), (distorted, 0.15)):
            if equipment.random() < share:
                samples = effect(samples, RATE_HZ, equipment)
        samples = (samples * fader).astype(np.float32)
        if equipment.random() < 0.3:
            samples = sounds.at_level(
                sounds.through_codec(samples, equipment), 20 * np.log10(rms(samples))
            )
        heard = _share(crowd, mix, fader, -15), _share(speech, mix, fader, -8)
        return Scene(samples, np.stack([heard[0], np.full_like(heard[0], self.live), heard[1]]))


def _share(part: Floats, mix: Floats, fader: Floats, audible_db: float) -> Floats:
    """Per frame, from 0 where a part is masked or faded out to 1 where it is plain."""

    def level_db(samples: Floats) -> Floats:
        frames = np.pad(samples * fader, (0, -LENGTH % FRAME)).reshape(-1, FRAME)
        return np.asarray(10 * np.log10(np.square(frames).mean(axis=1) + 1e-12))

    above_db = level_db(part) - np.maximum(level_db(mix), -40) - audible_db
    return (0.5 + above_db / 10).clip(0, 1)
