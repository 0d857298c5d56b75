"""Generated tunes with plain accompaniments, of which the scores have few."""

from collections.abc import Iterator

import numpy as np

from app.media.notes import Notes
from models.beats.pieces import Piece
from models.sounds import log_uniform, pick
from models.transcription import scores

BEATS = 144
STYLES = ("oom-pah", "oom-pah", "oom-pah", "broken", "broken", "chords", "held", "bass")
Row = tuple[float, float, int, int]  # Onset and offset in beats, pitch and velocity.


def dance(rng: np.random.Generator) -> Piece:
    compound = rng.random() < 0.22
    length = pick([2, 2, 2, 3, 4] if compound else [2, 3, 3, 3, 4, 4, 4], rng)
    style, low, legato = pick(STYLES, rng), int(rng.integers(34, 48)), rng.uniform(0.4, 1)
    parts = 3 if compound else pick([2, 2, 2, 4], rng)
    busy, sparse, has_tune = rng.uniform(0, 1.1), rng.uniform(-0.4, 0.4), rng.random() < 0.85
    rows: list[Row] = []
    top = int(rng.integers(66, 82))
    for bar, chord in enumerate(scores.harmony(BEATS // length, rng)):
        bass = low + (chord[0] - low) % 12
        tones = [low + 14 + (tone - low - 14) % 12 for tone in chord]
        for start, beats, pitches in _accompaniment(style, length, compound, bass, sorted(tones)):
            onset = bar * length + start
            rows += [
                (onset, onset + legato * beats, pitch, 65 + 15 * (start == 0)) for pitch in pitches
            ]
        for beat in range(length * has_tune):
            count = parts if rng.random() < busy * (1 if beat else 0.6) else 1
            for part in range(count * (beat == 0 or rng.random() > sparse)):
                top = int(np.clip(top + rng.integers(-4, 5), 64, 88))
                top += 0 if part else min(((tone - top + 6) % 12 - 6 for tone in chord), key=abs)
                onset = bar * length + beat + part / count
                rows.append((onset, onset + 0.95 / count, top, 80))
    beat_s = log_uniform(0.5, 1, rng) if compound else log_uniform(0.35, 0.85, rng)
    notes = Notes.of(*np.array(rows).T)
    downbeats = np.arange(0, BEATS, length)
    return Piece(
        notes, Notes.of(), downbeats, beat_s, length, compound, is_band=False, is_plain=True
    )


def _accompaniment(
    style: str, length: int, compound: bool, bass: int, tones: list[int]
) -> Iterator[tuple[float, float, list[int]]]:
    """One bar's strokes: the start and length of each in beats, and its pitches."""
    if style == "held":
        yield 0, length, [bass, *tones]
    elif style == "broken":
        parts, figure = (3, (0, 1, 2)) if compound else (2, (0, 2, 1, 2))
        for step in range(parts * length):
            yield step / parts, 1 / parts, [tones[figure[step % len(figure)]] if step else bass]
    else:
        for beat in range(length):
            others = {"oom-pah": tones, "chords": [bass, *tones], "bass": [bass + 7]}[style]
            yield beat, 1, others if beat or style == "chords" else [bass]
