"""One training clip: who plays what, in which room, through which equipment."""

from pathlib import Path

import numpy as np

from app.arrays import Floats
from app.evaluation.degradations import DEGRADATIONS, noise_tail, with_reverb
from app.media.notes import Notes
from models import sounds
from models.sounds import RATE_HZ, at_level, log_uniform, pick
from models.transcription import scores
from models.transcription.sampler import load_pianos, play_piano
from models.transcription.soundfonts import Soundfonts
from models.transcription.synthesis import play_line

CLIP_S = 8
LENGTH = CLIP_S * RATE_HZ
PIANOS = (0, 0, 0, 0, 0, 1, 1, 2)
OTHER_KEYBOARDS = (4, 5, 6, 11, 12, 46)
GUITARS = (24, 24, 25, 25, 25, 26, 27)
# A range of pitches, and the General MIDI programs that play in it.
VOICES = (
    (58, 88, (40, 40, 40, 73, 68, 56, 64, 71)),
    (52, 78, (71, 71, 41, 65, 69, 40, 53)),
    (45, 70, (66, 66, 65, 42, 60, 57, 71, 52)),
    (34, 62, (70, 70, 42, 42, 67, 57, 32, 33)),
)
DRUMS = (35, 36, 36, 38, 38, 40, 42, 42, 42, 44, 46, 49, 51, 39, 41, 45, 48, 54, 62, 64, 70)
Take = tuple[Floats, Notes]


class Studio:
    def __init__(self, instruments: Path, ambience: Path, scores_manifest: Path) -> None:
        self.pieces = scores.load_pieces(scores_manifest)
        self.pianos = load_pianos(instruments)
        self.banks = Soundfonts(instruments / "soundfonts")
        self.rooms = sounds.load_rooms(ambience)
        self.noises = [
            sounds.load(path)
            for kind in ("crowd", "other-noise")
            for path in sounds.ambience_files(ambience, kind)
        ]

    def clip(self, rng: np.random.Generator) -> Take:
        players = (self.piano, self.guitar, self.ensemble, self.solo, self.nobody)
        player = players[rng.choice(len(players), p=(0.53, 0.1, 0.2, 0.14, 0.03))]
        samples, notes = player(float(rng.normal(0, 8)), rng)
        if len(notes) and rng.random() < 0.06:
            samples = at_level(samples, 0) + self.nobody(0, rng)[0] * log_uniform(0.1, 0.8, rng)
        return self.recorded(samples, rng), notes

    def piano(self, cents: float, rng: np.random.Generator) -> Take:
        free = rng.random() < 0.15
        notes = scores.scatter(CLIP_S, rng) if free else scores.excerpt(self.pieces, CLIP_S, rng)
        notes = scores.performed(notes, 21, 108, rng)
        if rng.random() < 0.7:
            notes = scores.pedalled(notes, rng)
        return self.on_piano(notes, LENGTH, cents, rng), notes

    def on_piano(self, notes: Notes, length: int, cents: float, rng: np.random.Generator) -> Floats:
        if rng.random() < 0.68:
            return play_piano(pick(self.pianos, rng), notes, length, cents, rng)
        program = pick(PIANOS if rng.random() < 0.88 else OTHER_KEYBOARDS, rng)
        return self.banks.play(program, notes, length, cents, rng)

    def guitar(self, cents: float, rng: np.random.Generator) -> Take:
        chords, beat_s = self._progression(rng)
        styles = (
            scores.strummed(chords, beat_s, rng),
            scores.line(chords, beat_s, 42, 80, rng),
            scores.excerpt(self.pieces, CLIP_S, rng),
        )
        notes = scores.performed(styles[rng.choice(3, p=(0.5, 0.25, 0.25))], 40, 84, rng)
        return self.banks.play(pick(GUITARS, rng), notes, LENGTH, cents, rng), notes

    def ensemble(self, cents: float, rng: np.random.Generator) -> Take:
        chords, beat_s = self._progression(rng)
        voices = rng.permutation(len(VOICES))[: pick([2, 3, 4, 4, 4], rng)]
        takes = [self._voice(voice, chords, beat_s, cents, rng) for voice in voices]
        if rng.random() < 0.15:
            takes[1:] = [pick([self.piano, self.guitar], rng)(cents, rng)]
        mix = np.sum([at_level(samples, rng.normal(0, 3)) for samples, _ in takes], axis=0)
        return mix, Notes.joined([notes for _, notes in takes])

    def solo(self, cents: float, rng: np.random.Generator) -> Take:
        return self._voice(int(rng.integers(len(VOICES))), *self._progression(rng), cents, rng)

    def nobody(self, cents: float, rng: np.random.Generator) -> Take:
        """Drums, a crowd or weather, none of which has notes."""
        if rng.random() < 0.5:
            return at_level(sounds.looped(pick(self.noises, rng), LENGTH, rng), 0), Notes.of()
        return self.drums(rng), Notes.of()

    def drums(self, rng: np.random.Generator) -> Floats:
        onset_s = rng.integers(0, 64, 60) * rng.uniform(0.12, 0.25)
        hits = Notes.of(onset_s, onset_s + 0.1, rng.choice(DRUMS, 60), rng.integers(50, 120, 60))
        return at_level(self.banks.play(None, hits, LENGTH, 0, rng), 0)

    def recorded(self, samples: Floats, rng: np.random.Generator) -> Floats:
        if rng.random() < 0.85:
            made_up = noise_tail(log_uniform(0.15, 2.2, rng), RATE_HZ, rng)
            room = pick(self.rooms, rng) if rng.random() < 0.55 else made_up
            samples = with_reverb(samples, room, rng.uniform(-16, 7))
        for degrade in DEGRADATIONS.values():
            if rng.random() < 0.05:
                samples = degrade(samples, RATE_HZ, rng)
        noise = sounds.coloured_noise(len(samples), rng)
        samples = at_level(samples, -20) + at_level(noise, -20 - rng.uniform(18, 65))
        return sounds.through_codec(samples, rng) if rng.random() < 0.15 else samples

    def _progression(self, rng: np.random.Generator) -> tuple[list[list[int]], float]:
        beat_s = log_uniform(0.3, 1.1, rng)
        return scores.harmony(int(CLIP_S / beat_s) + 1, rng), beat_s

    def _voice(
        self,
        voice: int,
        chords: list[list[int]],
        beat_s: float,
        cents: float,
        rng: np.random.Generator,
    ) -> Take:
        low, high, programs = VOICES[voice]
        notes = scores.line(chords, beat_s, low, high, rng)
        if rng.random() < 0.5:
            cents += rng.normal(0, 7)
            return self.banks.play(pick(programs, rng), notes, LENGTH, cents, rng), notes
        sung = voice > 0 and rng.random() < 0.45
        return play_line(notes, LENGTH, cents, rng, sung=sung), notes
