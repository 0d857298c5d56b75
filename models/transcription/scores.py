"""What the training clips play: excerpts of free scores, and generated lines and chords."""

from dataclasses import replace

import numpy as np

from app.media.notes import Notes
from models.sounds import log_uniform, pick, wander

SCALE = np.array([0, 2, 4, 5, 7, 9, 11])
GUITAR_STRINGS = (40, 45, 50, 55, 59, 64)


def excerpt(pieces: list[Notes], length_s: float, rng: np.random.Generator) -> Notes:
    """Part of a piece in another key and tempo, sometimes doubled in octaves."""
    piece = pick(pieces, rng).retimed(scale=log_uniform(0.42, 1.4, rng))
    start_s = rng.uniform(0, max(piece.end_s - length_s, 0))
    notes = piece[(piece.onset_s > start_s - 1) & (piece.onset_s < start_s + length_s)]
    notes = replace(notes.retimed(shift_s=-start_s), pitch=notes.pitch + rng.integers(-9, 10))
    if len(notes) and rng.random() < 0.3:
        low, high = np.quantile(notes.pitch, [0.25, 0.75])
        outer = notes[(notes.pitch <= low) | ((notes.pitch >= high) & (rng.random() < 0.6))]
        doubled = replace(outer, pitch=outer.pitch + np.where(outer.pitch <= low, -12, 12))
        notes = Notes.joined([notes, doubled])
    return notes


def scatter(length_s: float, rng: np.random.Generator) -> Notes:
    """Random chords and runs over the whole keyboard, which no score would teach."""
    steps_s = rng.exponential(log_uniform(0.04, 0.5, rng), 200) + 0.05
    times_s = np.cumsum(steps_s)
    centre = (rng.uniform(40, 90) + 14 * wander(200, 30, rng)).round()
    event = np.repeat(np.arange(200), 1 + rng.poisson(rng.uniform(0, 12) * steps_s.clip(0, 0.3)))
    pitch = centre[event] + rng.normal(0, rng.uniform(3, 14), len(event)).round()
    end_s = times_s[event] + steps_s[event] * rng.uniform(0.5, 3, len(event))
    notes = Notes.of(times_s[event], end_s, pitch)
    return notes[notes.onset_s < length_s]


def performed(notes: Notes, low: int, high: int, rng: np.random.Generator) -> Notes:
    """Keep what the instrument can play, and add a player's timing and touch."""
    notes = notes[(notes.pitch >= low) & (notes.pitch <= high)]
    count = len(notes)
    onset_s = notes.onset_s + rng.normal(0, rng.uniform(0.002, 0.016), count)
    length_s = notes.duration_s * rng.uniform(0.45, 1.15) * rng.uniform(0.7, 1.1, count)
    touch = rng.uniform(45, 85) + 14 * wander(count, 4, rng) + 0.25 * (notes.pitch - 60)
    velocity = (touch + rng.normal(0, rng.uniform(5, 14), count)).clip(15, 124)
    notes = Notes.of(onset_s, onset_s + length_s.clip(0.03, 6), notes.pitch, velocity)
    cut = notes.ended_by_restrikes()
    return notes[
        (cut.duration_s == notes.duration_s) | (cut.duration_s > 0.06)
    ].ended_by_restrikes()


def pedalled(notes: Notes, rng: np.random.Generator) -> Notes:
    """Hold released notes until the next change of pedal, which comes with a new note."""
    if len(notes) == 0:
        return notes
    wanted_s = np.cumsum(rng.uniform(0.5, 1.5, 60) * log_uniform(0.35, 2.5, rng)) - 1
    following = np.searchsorted(notes.onset_s, wanted_s).clip(max=len(notes) - 1)
    late_s = rng.uniform(-0.04, 0.1) + rng.normal(0, 0.03, len(following))
    lifts_s = np.sort(np.append(notes.onset_s[following] + late_s, notes.end_s + 3))
    presses_s = np.append(-99, lifts_s[:-1]) + rng.uniform(0.05, 0.25, len(lifts_s))
    bar = np.searchsorted(lifts_s, notes.offset_s)
    down = rng.random(len(lifts_s)) < rng.uniform(0.5, 1.2)
    held = down[bar] & (notes.offset_s > presses_s[bar])
    offset_s = np.where(held, lifts_s[bar], notes.offset_s)
    return replace(notes, offset_s=offset_s).ended_by_restrikes()


def harmony(beats: int, rng: np.random.Generator) -> list[list[int]]:
    """The pitch classes of a chord for each beat, in one key."""
    key, degree, chords = rng.integers(12), 0, []
    for _ in range(beats):
        degree += pick([0, 0, 3, 3, 4, 1, 5], rng)
        tones = degree + np.array([0, 2, 4, 6][: 3 + (rng.random() < 0.2)])
        chords.append(((SCALE[tones % 7] + key) % 12).tolist())
    return chords


def line(
    chords: list[list[int]], beat_s: float, low: int, high: int, rng: np.random.Generator
) -> Notes:
    """One voice that follows the chords, with passing notes, repeats, ties and rests."""
    rows: list[list[float]] = []
    pitch, busy, gap_s = int(rng.integers(low, high)), rng.uniform(0, 0.6), rng.uniform(0, 0.07)
    for beat, chord in enumerate(chords):
        aim = pitch + rng.normal(0, 2.5)
        tones = [tone for tone in range(low, high + 1) if tone % 12 in chord]
        before, pitch = pitch, min(tones, key=lambda tone: abs(tone - aim))
        if rng.random() < 0.1:
            continue
        if rows and pitch == before == rows[-1][2] and rng.random() < 0.4:
            rows[-1][1] = (beat + 1) * beat_s - gap_s
            continue
        parts = pick([2, 2, 3, 4], rng) if rng.random() < busy else 1
        parts = min(parts, max(int(beat_s / 0.1), 1))
        for part in range(parts):
            start_s = (beat + part / parts) * beat_s
            repeated = rows and rows[-1][2] == pitch
            if repeated:
                rows[-1][1] = min(rows[-1][1], start_s - rng.uniform(0.02, 0.08))
            rows.append([start_s, start_s + max(beat_s / parts - gap_s, 0.085), pitch])
            pitch = int(np.clip(pitch + pick([-2, -1, 0, 1, 2], rng) * (parts > 1), low, high))
    onset_s, offset_s, pitches = np.array(rows or [[0, beat_s, pitch]]).T
    late_s = rng.normal(0, 0.015, len(onset_s))
    offset_s = np.maximum(offset_s + np.append(late_s[1:], 0), onset_s + late_s + 0.04)
    velocity = rng.uniform(60, 100) + rng.normal(0, 7, len(onset_s))
    return Notes.of(onset_s + late_s, offset_s, pitches, velocity.clip(30, 124))


def strummed(chords: list[list[int]], beat_s: float, rng: np.random.Generator) -> Notes:
    """Guitar chords, strummed or picked, in which each string rings until it is next played."""
    rows = []
    fret, sweep_s = rng.integers(0, 9), log_uniform(0.002, 0.03, rng)
    played, held = rng.uniform(0.25, 0.95), log_uniform(0.4, 3, rng)
    for step in range(2 * len(chords)):
        chord, direction = chords[step // 4 * 2], 1 - 2 * (step % 2)
        if rng.random() < 0.25:
            continue
        for order, string in enumerate(GUITAR_STRINGS[::direction]):
            pitch = next(p for p in range(string + fret, 99) if p % 12 in chord)
            if rng.random() < played:
                start_s = step * beat_s / 2 + order * sweep_s
                end_s = min(start_s + held * beat_s / 2, (step // 4 + 1) * 2 * beat_s)
                rows.append((start_s, end_s, pitch))
    return Notes.of(*np.array(rows or [(0, beat_s, 52)]).T)
