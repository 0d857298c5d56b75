"""Simple pieces whose bars and key are known."""

import numpy as np

from app.media.bars import Bars, Key, Metre
from app.media.notes import Notes

MAJOR, MINOR = (0, 2, 4, 5, 7, 9, 11), (0, 2, 3, 5, 7, 8, 11)
ROOTS = (0, 3, 4, 0, 5, 3, 4, 0)


def dance(metre, key, *, bars=16, beat_s=0.5, start_s=0.5, rubato=0.0):
    """The notes and bars of a tune over a bass on each downbeat and chords on the other beats."""
    metre, key, rng = Metre.named(metre), Key.named(key), np.random.default_rng(0)
    scale, rows = MINOR if key.minor else MAJOR, []

    def pitch(degree, octave):
        return 12 * (octave + degree // 7) + (key.tonic + 5) % 12 - 5 + scale[degree % 7]

    for bar in range(bars):
        root, first = ROOTS[bar % len(ROOTS)], bar * metre.beats
        rows.append((first, first + 0.9, pitch(root, 3), 85))
        for beat in range(first, first + metre.beats):
            if beat > first:
                rows += [(beat, beat + 0.6, pitch((root + tone) % 7, 4), 60) for tone in (0, 2, 4)]
            parts = 3 if metre.beat_units == 3 else 1 + (beat > first and rng.random() < 0.6)
            top = root + rng.choice([0, 2, 4])
            rows += [
                (beat + n / parts, beat + (n + 0.9) / parts, pitch(top + n, 6), 85)
                for n in range(parts)
            ]
    number = np.arange(bars * metre.beats + 1)
    beats_s = start_s + beat_s * (number + 4 * rubato * np.sin(number / 4))
    onset, offset, pitches, velocity = np.array(rows).T
    notes = Notes.of(*np.interp([onset, offset], number, beats_s), pitches, velocity)
    return notes, Bars(beats_s[:-1], number[:-1] % metre.beats == 0, metre, key)
