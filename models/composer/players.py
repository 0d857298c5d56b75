"""Notes as sound: orchestras, organs, choirs and soloists for classical music, bands for the rest.

Training transcribes these clips, and so learns what the transcriber makes of each kind of sound.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from app.arrays import Floats
from app.evaluation.degradations import noise_tail, with_reverb
from app.media.notes import Notes
from models.sounds import RATE_HZ, at_level, equalised, log_uniform, pick, recorded
from models.transcription.bank import Speech
from models.transcription.soundfonts import Soundfonts
from models.transcription.voices import sing

# General MIDI programs. The tuples of four give the choices for each register, from the top.
PIANO, HARPSICHORD, CHURCH_ORGAN, NYLON_GUITAR, TIMPANI, STRING_SECTION = 0, 6, 19, 24, 47, 48
QUARTET = ((40,), (40, 41), (41, 42), (42,))
WINDS = ((73, 73, 68, 56), (68, 71, 71, 56), (60, 60, 71, 57), (70, 70, 57, 58))
CHOIRS, BASSES, BAND_CHORDS = (52, 52, 53), (32, 33, 34, 38), (0, 0, 4, 16, 24, 25, 27, 29, 30, 89)
# Keys of the General MIDI drum kit.
KICK, SNARE, HI_HAT, CRASH, RIDE, TAMBOURINE, TRIANGLE = 36, 38, 42, 49, 51, 54, 81
Player = Callable[[Notes, int], Floats]


def _registers(notes: Notes) -> list[Notes]:
    """Four parts, from the top."""
    register = 3 - np.digitize(notes.pitch, np.quantile(notes.pitch, (0.25, 0.5, 0.75)))
    return [notes[register == number] for number in range(4)]


def _line(notes: Notes, *, top: bool = True) -> Notes:
    """The highest or lowest note of each chord, one at a time."""
    chord = np.cumsum(np.diff(notes.onset_s, prepend=-1) > 0.06)
    order = np.lexsort((notes.pitch if top else -notes.pitch, chord))
    line = notes[order[np.diff(chord[order], append=-1) != 0]]
    return replace(line, offset_s=np.minimum(line.offset_s, np.append(line.onset_s[1:], np.inf)))


def _transposed(notes: Notes, semitones: int) -> Notes:
    return replace(notes, pitch=notes.pitch + semitones)


class Players:
    """Each method takes notes and a length in samples, and gives mono samples at RATE_HZ."""

    def __init__(
        self, banks: Soundfonts, voices: Sequence[Speech], rng: np.random.Generator
    ) -> None:
        self.banks, self.voices, self.rng = banks, voices, rng

    def classical(self, *, baroque: bool) -> Player:
        """Forces at random, so that no composer is known by them, but for those of a period."""
        shares: dict[Player, float] = {
            self.orchestra: 3 if baroque else 10,
            self.quartet: 2,
            self.choir: 2,
            self.organ: 4 if baroque else 1,
            self.plucked: 2 if baroque else 0.3,
            self.piano: 1 if baroque else 3,
        }
        weights = np.array(list(shares.values()))
        return list(shares)[self.rng.choice(len(shares), p=weights / weights.sum())]

    def orchestra(self, notes: Notes, length: int) -> Floats:
        """Strings, doubled in some phrases by winds and basses, and half the time by percussion."""
        rng, parts = self.rng, _registers(notes)
        mix = self._part(STRING_SECTION, notes, length, 0)
        mix += self._part(
            pick([42, 43, STRING_SECTION], rng), _transposed(parts[3], -12), length, -7
        )
        for register in rng.permutation(4)[: rng.integers(1, 4)]:
            part = parts[register]
            playing = rng.random(length // RATE_HZ + 1) < 0.65
            part = part[playing[(part.onset_s // 5).astype(int).clip(0)]]
            mix += self._part(pick(WINDS[register], rng), part, length, rng.uniform(-9, 0))
        if rng.random() < 0.5:
            mix += self._percussion(parts[3], length)
        return self._hall(mix, 1.3, 2.6)

    def quartet(self, notes: Notes, length: int) -> Floats:
        parts = zip(pick([QUARTET, QUARTET, WINDS], self.rng), _registers(notes), strict=True)
        sounds = [self._part(pick(programs, self.rng), part, length, 0) for programs, part in parts]
        return recorded(np.sum(sounds, axis=0), (), self.rng)

    def organ(self, notes: Notes, length: int) -> Floats:
        """With stops at other octaves and the twelfth, in a church."""
        notes = replace(notes, velocity=np.full(len(notes), 90))
        stops = [_transposed(notes, step) for step in (12, 19, 24) if self.rng.random() < 0.35]
        mix = self._part(CHURCH_ORGAN, notes, length, 0)
        added = Notes.joined([_transposed(_registers(notes)[3], -12), *stops])
        mix += self._part(CHURCH_ORGAN, added, length, self.rng.uniform(-10, -2))
        return self._hall(mix, 2, 5)

    def choir(self, notes: Notes, length: int) -> Floats:
        """Sampled vowels and singers of words, alone or with an orchestra or an organ."""
        rng, sung = self.rng, notes[(notes.pitch >= 40) & (notes.pitch <= 81)]
        mix = self._part(pick(CHOIRS, rng), sung, length, 0)
        for part in _registers(sung)[:2] if len(sung) else ():
            mix += self._singer(_line(part), length, rng.uniform(-12, -4))
        if rng.random() < 0.6:
            mix += self._part(pick([STRING_SECTION, CHURCH_ORGAN], rng), notes, length, -3)
        return self._hall(mix, 1.6, 4)

    def plucked(self, notes: Notes, length: int) -> Floats:
        program = pick([HARPSICHORD, HARPSICHORD, NYLON_GUITAR], self.rng)
        return recorded(self._part(program, notes, length, 0), (), self.rng)

    def piano(self, notes: Notes, length: int) -> Floats:
        return recorded(self._part(PIANO, notes, length, 0), (), self.rng)

    def song(self, notes: Notes, length: int) -> Floats:
        """A singer close to the microphone, with a piano or a guitar, or with bass and drums."""
        rng, parts, band = self.rng, _registers(notes), self.rng.random() < 0.4
        program = pick(BAND_CHORDS if band else (PIANO, PIANO, PIANO, NYLON_GUITAR, 25), rng)
        mix = self._part(program, notes, length, 0)
        tune = _line(Notes.joined(parts[:2]))
        octaves = round((rng.uniform(52, 67) - float(np.median(tune.pitch))) / 12)
        mix += self._singer(_transposed(tune, 12 * octaves), length, rng.uniform(-2, 7))
        if band:
            mix += self._part(pick(BASSES, rng), _line(parts[3], top=False), length, -2)
            mix += self._drum_kit(length)
        return recorded(mix, (), rng)

    def _part(self, program: int | None, notes: Notes, length: int, level_db: float) -> Floats:
        """In its own tuning, and a little late."""
        notes = notes[(notes.pitch >= 22) & (notes.pitch <= 108)]
        if not len(notes):
            return np.zeros(length, np.float32)
        # The bank starts at the first note, so the silence before it is put back.
        start = int((max(notes.onset_s.min(), 0) + self.rng.uniform(0, 0.03)) * RATE_HZ)
        notes = notes.retimed(shift_s=-notes.onset_s.min())
        cents = 0 if program is None else self.rng.normal(0, 6)
        played = self.banks.play(program, notes, max(length - start, RATE_HZ), cents, self.rng)
        samples = np.pad(played, (start, length))[:length]
        return at_level(samples, level_db + self.rng.normal(0, 1.5))

    def _singer(self, line: Notes, length: int, level_db: float) -> Floats:
        line = line[
            (line.duration_s > 0.1) & (line.onset_s > 0) & (line.offset_s < length / RATE_HZ)
        ]
        if len(line) < 2:
            return np.zeros(length, np.float32)
        return at_level(sing(pick(self.voices, self.rng), line, length, self.rng).samples, level_db)

    def _percussion(self, bass: Notes, length: int) -> Floats:
        """Timpani on some of the bass notes, and cymbals and drums on fewer."""
        rng = self.rng
        struck = bass[rng.random(len(bass)) < rng.uniform(0.1, 0.5)]
        timpani = replace(struck, pitch=38 + (struck.pitch - 38) % 12)
        onset_s = struck.onset_s[rng.random(len(struck)) < rng.uniform(0.1, 0.8)]
        keys = rng.choice([CRASH, CRASH, KICK, SNARE, TRIANGLE, TAMBOURINE], len(onset_s))
        hits = Notes.of(onset_s, onset_s + 1, keys, rng.integers(60, 120, len(keys)))
        return self._part(TIMPANI, timpani, length, rng.uniform(-12, -4)) + self._part(
            None, hits, length, rng.uniform(-20, -6)
        )

    def _drum_kit(self, length: int) -> Floats:
        rng, quaver_s = self.rng, log_uniform(0.18, 0.4, self.rng)
        step = np.arange(int(length / RATE_HZ / quaver_s))
        kicks = (step % 8 == 0) | (rng.random(8) < 0.3)[step % 8]
        hits = {pick([HI_HAT, HI_HAT, RIDE], rng): step, KICK: step[kicks], SNARE: step[2::4]}
        onset_s = np.concatenate(list(hits.values())) * quaver_s
        keys = np.repeat(list(hits), [len(steps) for steps in hits.values()])
        notes = Notes.of(onset_s, onset_s + 0.1, keys, rng.integers(70, 120, len(keys)))
        return self._part(None, notes, length, rng.uniform(-6, 2))

    def _hall(self, mix: Floats, shortest_s: float, longest_s: float) -> Floats:
        """Mostly reflected sound, with the swells of an ensemble's dynamics."""
        rng = self.rng
        swell_db = np.interp(np.linspace(0, 8, len(mix)), range(9), rng.normal(0, 4, 9))
        mix = mix * 10 ** (swell_db.astype(np.float32) / 20)
        tail = noise_tail(rng.uniform(shortest_s, longest_s), RATE_HZ, rng)
        mix = equalised(with_reverb(mix, tail, rng.uniform(-3, 9)), 2.5, rng.uniform(-2, 1), rng)
        noise = rng.standard_normal(len(mix), np.float32)
        return at_level(mix, -20) + at_level(noise, -20 - rng.uniform(35, 65))
