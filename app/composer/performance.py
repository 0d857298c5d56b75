"""A score as it comes back from a performance and its transcription."""

import numpy as np

from app.media.notes import Notes

PEDAL_SHARE = 0.6


def played(notes: Notes, rng: np.random.Generator) -> Notes:
    """Bend the tempo, loosen the timing and articulation, and perhaps add pedal."""
    knots_s = np.linspace(0, notes.end_s + 1, int(notes.end_s / 0.8) + 2)
    slowness = np.exp(rng.normal(0, 0.12) + rng.normal(0, rng.uniform(0.03, 0.15), len(knots_s)))
    bent_s = np.cumsum(slowness) * knots_s[1]
    onset_s, offset_s = (np.interp(times_s, knots_s, bent_s) for times_s in notes.columns[:2])
    length_s = (offset_s - onset_s) * np.exp(rng.normal(-0.1, 0.3, len(notes)))
    onset_s += rng.normal(0, rng.uniform(0.004, 0.014), len(notes))
    offset_s = onset_s + length_s.clip(0.05, 4)
    if rng.random() < PEDAL_SHARE:
        lift = np.searchsorted(bent_s, offset_s).clip(max=len(bent_s) - 1)
        down = rng.random(len(bent_s)) < rng.uniform(0.1, 0.7)
        offset_s = np.where(down[lift], np.maximum(bent_s[lift], offset_s), offset_s)
    return Notes.of(onset_s, offset_s, notes.pitch)


def misheard(notes: Notes, rng: np.random.Generator) -> Notes:
    """Lose some notes and invent others an octave or a twelfth away."""
    kept = notes[rng.random(len(notes)) > rng.uniform(0, 0.14)]
    ghosts = notes[rng.random(len(notes)) < rng.uniform(0, 0.05)]
    pitch = (ghosts.pitch + rng.choice([12, 12, 19, -12], len(ghosts))).clip(21, 108)
    return Notes.joined([kept, Notes.of(ghosts.onset_s, ghosts.onset_s + 0.15, pitch)])
