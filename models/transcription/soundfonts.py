"""General MIDI instruments, played by FluidSynth."""

from pathlib import Path

import numpy as np
import soxr

from app.arrays import Array, Floats
from app.media.notes import Notes
from models.sounds import RATE_HZ, pick

DRUM_CHANNEL, DRUM_BANK = 9, 128
MODULATION, ALL_SOUND_OFF = 1, 120
BEND_PER_CENT = 8192 / 200


class Soundfonts:
    def __init__(self, folder: Path) -> None:
        import fluidsynth  # It needs a system library, which only rendering does.

        options = {"synth.reverb.active": 0, "synth.chorus.active": 0}
        self._synth = fluidsynth.Synth(gain=0.5, samplerate=2 * RATE_HZ, **options)
        self._fonts = [self._synth.sfload(str(path)) for path in sorted(folder.rglob("*.sf2"))]

    def __len__(self) -> int:
        return len(self._fonts)

    def has(self, font: int, program: int, *, drums: bool = False) -> bool:
        bank = DRUM_BANK if drums else 0
        return self._synth.sfpreset_name(self._fonts[font], bank, program) is not None

    def note(
        self, font: int, program: int, key: int, length: int, *, drums: bool = False
    ) -> Floats:
        """One key of one bank, held for `length` samples, on the scale of 16-bit audio."""
        synth = self._synth
        synth.cc(0, ALL_SOUND_OFF, 0)
        synth.get_samples(256)
        synth.program_select(0, self._fonts[font], DRUM_BANK if drums else 0, program)
        synth.noteon(0, key, 100)
        return _mono(synth.get_samples(2 * length))

    def play(
        self, program: int | None, notes: Notes, length: int, cents: float, rng: np.random.Generator
    ) -> Floats:
        """Play a program, or a drum kit for None, from a bank chosen at random."""
        synth, channel = self._synth, DRUM_CHANNEL if program is None else 0
        synth.cc(channel, ALL_SOUND_OFF, 0)
        bank = DRUM_BANK if program is None else 0
        synth.program_select(channel, pick(self._fonts, rng), bank, program or 0)
        sustained = program is not None and program >= 40
        synth.cc(channel, MODULATION, int(rng.integers(45)) if sustained else 0)
        # A transposed key that is bent back plays another recording of the same instrument.
        borrowed = 0 if program is None else int(rng.integers(-1, 2))
        synth.pitch_bend(channel, round((cents - 100 * borrowed) * BEND_PER_CENT))
        start_s = notes.onset_s.min(initial=0)
        events = sorted(
            event
            for onset_s, offset_s, pitch, velocity, _ in notes.rows()
            for event in ((onset_s, velocity, pitch), (offset_s - 1e-3, 0, pitch))
        )
        parts, done = [], 0
        for time_s, velocity, pitch in [*events, (length / RATE_HZ, 0, 0)]:
            due = round((min(time_s, length / RATE_HZ) - start_s) * 2 * RATE_HZ)
            if due > done:
                parts.append(synth.get_samples(due - done))
                done = due
            synth.noteon(channel, pitch + borrowed, velocity)
        synth.cc(channel, ALL_SOUND_OFF, 0)
        return _mono(np.concatenate(parts)[-4 * length :])[:length]


def _mono(interleaved: Array) -> Floats:
    """FluidSynth's stereo at twice RATE_HZ, as mono at RATE_HZ."""
    mono = interleaved.astype(np.float32).reshape(-1, 2).sum(axis=1)
    return np.asarray(soxr.resample(mono, 2, 1), np.float32)
