"""A piece as a transcriber might hear it played: rubato, touch, pedal, drums and wrong notes.

Nothing is rendered. The ranges are guesses at real playing, kept wide.
"""

from dataclasses import dataclass, replace

import numpy as np

from app.arrays import Floats
from app.media.notes import Notes, together
from app.transcription.attacks import BANDS, NO_ATTACKS, Attacks
from models.beats.pieces import Piece
from models.sounds import log_uniform, pick, wander

STEPS = 12  # Of the tempo curve, to a beat.
MOST_NOTES = 2500
FIGURED_SHARE, DRUMS_ALONE_SHARE = 0.25, 0.1
BEAT_RANGE_S = (0.24, 2.8)
# The rise in each of the attacks' bands, for General MIDI's drum keys.
DRUM_RISES = np.tile([0.05, 0.35, 0.35], (128, 1))
DRUM_RISES[[35, 36]] = (1, 0.35, 0.25)
DRUM_RISES[[38, 39, 40]] = (0.25, 1, 1)
DRUM_RISES[[41, 43, 45, 47, 48, 50]] = (0.6, 0.6, 0.25)
DRUM_RISES[[42, 44, 46, 51, 53, 54, 59, 69, 70]] = (0.02, 0.08, 0.5)
DRUM_RISES[[49, 52, 55, 57]] = (0.05, 0.3, 0.9)


@dataclass(frozen=True, eq=False)
class Performance:
    notes: Notes
    attacks: Attacks
    beats_s: Floats
    downbeats_s: Floats
    steady: bool


def performed(piece: Piece, rng: np.random.Generator, *, whole: bool = False) -> Performance:
    """Some of the piece in any key, or the `whole` of it in its own."""
    first = int(rng.integers(max(len(piece.notes) - MOST_NOTES, 0) + 1)) * (rng.random() < 0.7)
    notes = piece.notes if whole else piece.notes[first : first + MOST_NOTES]
    if not (piece.is_band or piece.is_plain or whole) and rng.random() < FIGURED_SHARE:
        notes = _figured(notes, piece, rng)
    steady = rng.random() < (0.9 if piece.is_band else 0.6 if piece.is_plain else 0.12)
    sequenced = steady and rng.random() < (0.2 if piece.is_band else 0.6)
    clock_s = _clock(piece, notes, steady, rng)

    def timed(written: Notes) -> Notes:
        onset_s, offset_s = np.interp(
            np.array(written.columns[:2]), np.arange(len(clock_s)) / STEPS, clock_s
        )
        return replace(written, onset_s=onset_s, offset_s=offset_s)

    beats_s = clock_s[::STEPS]
    downbeats_s = beats_s[piece.downbeats[piece.downbeats < len(beats_s)]]
    notes = timed(replace(notes, pitch=notes.pitch + rng.integers(-6, 7) * (not whole)))
    played = notes if sequenced else _touched(notes, beats_s, piece.is_band, rng)
    if sequenced and rng.random() < 0.5:
        played = replace(played, velocity=np.full(len(played), 80))
    if not (piece.is_band or sequenced):
        played = _ornamented(played, rng)
        if rng.random() < 0.65:
            played = _pedalled(played, beats_s, downbeats_s, rng)
    drums = timed(piece.drums)
    drums = drums[(drums.onset_s > notes.onset_s[0] - 4) & (drums.onset_s < notes.onset_s[-1])]
    has_attacks = rng.random() < 0.85
    attacks = (
        _attacks(played, drums[: len(drums) * (rng.random() < 0.85)], rng)
        if has_attacks
        else NO_ATTACKS
    )
    heard = played if sequenced and rng.random() < 0.5 else _misheard(played, piece.is_band, rng)
    if len(drums) and len(attacks.time_s) and rng.random() < DRUMS_ALONE_SHARE:
        heard, attacks = heard[:1], _attacks(played[:1], drums, rng)
    return Performance(heard, attacks, beats_s, downbeats_s, steady)


def _figured(notes: Notes, piece: Piece, rng: np.random.Generator) -> Notes:
    """One hand's chords broken into a running figure, as in an etude."""
    options = np.array((3, 6, 6) if piece.compound else (2, 3, 4, 4, 6, 8))
    parts = int(
        options[np.abs(np.log(piece.beat_s / options / log_uniform(0.09, 0.22, rng))).argmin()]
    )
    is_upper, size = rng.random() < 0.6, parts * pick([1, 1, 2, piece.bar_length], rng)
    centre = rng.integers(64, 80) if is_upper else rng.integers(45, 57)
    shapes = (
        rng.normal(0, 5, size),
        np.abs(np.linspace(-1, 1, size + 1)[:-1]) * -rng.normal(2.5, 1) * size,
    )
    shape = pick(shapes, rng)
    shape = (shape - shape.mean()).clip(-18, 18)
    step = np.arange(np.ceil(notes.onset_s[0]) * parts, notes.onset_s[-1] * parts)[:MOST_NOTES]
    latest = np.searchsorted(notes.onset_s, step / parts + 0.01) - 1
    tones = notes.pitch[(latest[:, None] - np.arange(5)).clip(0)]
    aim = centre + shape[step.astype(np.int64) % size] + 3 * wander(len(step), len(step) // 24, rng)
    distance = (tones - aim[:, None] + 6) % 12 - 6
    pitch = np.rint(aim + distance[np.arange(len(aim)), np.abs(distance).argmin(axis=1)])
    figure = Notes.of(step / parts, (step + 1) / parts, pitch, int(notes.velocity.mean()) - 5)
    other_hand = notes.pitch < 60 if is_upper else notes.pitch >= 62
    return Notes.joined([figure, notes[other_hand & (notes.duration_s > 1.2 / parts)]])


def _clock(piece: Piece, notes: Notes, steady: bool, rng: np.random.Generator) -> Floats:
    """The time of each step."""
    beats = int(notes.end_s) + 2
    steps = STEPS * beats
    beat_s = piece.beat_s * np.exp(rng.normal(0, 0.13) if piece.is_band else rng.normal(-0.1, 0.22))
    if steady:
        log_length = pick([0, 0.01], rng) * wander(steps, beats // 8, rng)
    else:
        freedom = log_uniform(0.25, 1.6, rng) * (0.3 if piece.is_band else 1)
        habit = np.resize(
            np.roll(rng.normal(0, 0.05, piece.bar_length), piece.downbeats[-1]), beats
        )
        log_length = np.repeat(habit + rng.normal(0, 0.04, beats), STEPS)
        log_length += 0.1 * wander(steps, beats // 24, rng) + 0.08 * wander(steps, beats // 3, rng)
        log_length += np.repeat(rng.normal(0, 0.07, steps // 3), 3)
        log_length += rng.uniform(0, 0.06) * np.cos(2 * np.pi * np.arange(steps) / STEPS)
        # Phrases slow down towards a bar line, and now and then there is a pause.
        ends = STEPS * piece.downbeats[piece.downbeats < beats]
        slowing = np.bincount(ends, rng.random(len(ends)) ** 6 * 0.7, steps)
        log_length += np.convolve(slowing, np.linspace(0, 1, 2 * STEPS) ** 2)[-steps:]
        log_length *= freedom
        log_length[ends[rng.random(len(ends)) < 0.015] - 1] += 2.5
    return np.append(0, np.cumsum(np.clip(beat_s, *BEAT_RANGE_S) / STEPS * np.exp(log_length)))


def _touched(notes: Notes, beats_s: Floats, is_band: bool, rng: np.random.Generator) -> Notes:
    count, chord = len(notes), together(notes.onset_s)
    top = np.zeros(chord[-1] + 1, np.int64)
    np.maximum.at(top, chord, notes.pitch)
    is_top = notes.pitch == top[chord]
    on_beat = np.isin(notes.onset_s.round(3), beats_s.round(3))
    velocity = rng.uniform(50, 80) + rng.uniform(0, 0.7) * (notes.velocity - notes.velocity.mean())
    velocity += rng.uniform(0, 12) * wander(count, count // 25, rng) + rng.uniform(0, 12) * is_top
    velocity += rng.uniform(-1, 5) * on_beat + rng.uniform(0, 0.4) * (notes.pitch - 60)
    velocity += rng.uniform(0, 5) * np.log(notes.duration_s.clip(0.1, 1) / 0.3)
    velocity += rng.normal(0, rng.uniform(3, 9), count)
    late_s = rng.normal(0, rng.uniform(0.002, 0.014), count)
    if is_band:  # A singer is far less exact than the rest.
        late_s += is_top * (notes.pitch > 55) * rng.normal(0, pick([0, 0.02, 0.04], rng), count)
    else:
        late_s -= is_top * rng.uniform(0, 0.02)
        is_rolled = rng.random(len(top)) < rng.uniform(0, 0.06)
        late_s += is_rolled[chord] * (notes.pitch - top[chord]) * rng.uniform(0.001, 0.005)
    articulation = rng.normal(-0.2, 0.25) + 0.25 * wander(count, count // 30, rng)
    length_s = notes.duration_s * np.exp(articulation + rng.normal(0, 0.2, count)).clip(0, 1.3)
    length_s = (length_s + rng.uniform(0, 0.12)).clip(0.06, log_uniform(1, 6, rng))
    onset_s = notes.onset_s + late_s
    return Notes.of(onset_s, onset_s + length_s, notes.pitch, velocity.clip(10, 125))


def _ornamented(notes: Notes, rng: np.random.Generator) -> Notes:
    """With trills and grace notes, which MIDI from notation mostly lacks."""
    chosen = (notes.pitch > 62) & (rng.random(len(notes)) < rng.uniform(0, 0.05) * notes.duration_s)
    main, step_s = notes[chosen], rng.uniform(0.06, 0.1)
    is_trill = rng.random(len(main)) < 0.5
    counts = np.where(is_trill, main.duration_s.clip(0, 1.5) // step_s, 1).astype(np.int64)
    of = np.repeat(np.arange(len(main)), counts)
    turn = np.arange(len(of)) - np.repeat(np.cumsum(counts) - counts, counts) + 1
    onset_s = main.onset_s[of] + step_s * np.where(is_trill[of], turn, -1)
    added = Notes.of(
        onset_s, onset_s + step_s, main.pitch[of] + turn % 2 * 2, main.velocity[of] - 8
    )
    return Notes.joined([notes, added])


def _pedalled(
    notes: Notes, beats_s: Floats, downbeats_s: Floats, rng: np.random.Generator
) -> Notes:
    """The pedal changes with low notes and at bar lines, but not at all of them."""
    bass_s = notes.onset_s[notes.pitch <= np.quantile(notes.pitch, rng.uniform(0.03, 0.2))]
    shares = (rng.uniform(0.4, 1), rng.uniform(0.3, 1), rng.random() ** 2, 0.05 * rng.random())
    times_s = (bass_s, downbeats_s, beats_s, notes.onset_s)
    chosen = [at[rng.random(len(at)) < share] for at, share in zip(times_s, shares, strict=True)]
    lifts_s = np.sort(np.concatenate([*chosen, [notes.end_s + 1]])) + rng.uniform(0.02, 0.12)
    span = np.searchsorted(lifts_s, notes.offset_s - 0.1)
    is_down = wander(len(lifts_s), len(lifts_s) // 3, rng) < rng.uniform(-0.5, 2)
    damped_s = np.minimum(
        lifts_s[span] + rng.normal(0, 0.03, len(span)), notes.onset_s + rng.uniform(1, 4)
    )
    return replace(notes, offset_s=np.maximum(notes.offset_s, damped_s * is_down[span]))


def _attacks(notes: Notes, drums: Notes, rng: np.random.Generator) -> Attacks:
    """Each band's rise grows with the strokes in it, and weak peaks are missed."""
    height = np.column_stack(
        [(52 - notes.pitch) / 12, 1 - abs(notes.pitch - 66) / 45, (notes.pitch - 30) / 70]
    )
    pitched = (
        height.clip(0.15, 1) * (notes.velocity[:, None] / 80) ** 1.5 * log_uniform(0.1, 0.6, rng)
    )
    kit = DRUM_RISES * np.exp(rng.normal(0, 0.3, DRUM_RISES.shape))
    stray_s = rng.uniform(
        notes.onset_s[0], notes.onset_s[-1], int(len(notes) * log_uniform(0.002, 0.2, rng))
    )
    stray = pitched[rng.integers(len(notes), size=len(stray_s))] * rng.uniform(0.5, 1.5)
    onset_s = np.concatenate([notes.onset_s, drums.onset_s, stray_s])
    rises = np.vstack([pitched, kit[drums.pitch] * drums.velocity[:, None] / 100, stray])
    moment = together(onset_s)
    rise = np.column_stack([np.bincount(moment, band**2) for band in rises.T]) ** 0.5
    rise += rng.uniform(0, 0.25) * rise.mean()
    rise *= np.exp(
        rng.normal(0, rng.uniform(0.1, 0.45), rise.shape) + rng.normal(0, 0.2, (len(rise), 1))
    )
    rise *= np.exp(rng.normal(0, 0.5, len(BANDS)) - (0, 0.3, 1.2))
    time_s = np.bincount(moment, onset_s) / np.bincount(moment) + rng.normal(0, 0.006, len(rise))
    flux = (rise / rise.mean(axis=0)).mean(axis=1)
    found = flux > rng.uniform(0.3, 1)
    return Attacks(time_s[found], rise[found])


def _misheard(notes: Notes, is_band: bool, rng: np.random.Generator) -> Notes:
    count, errors = len(notes), rng.uniform(0.02, 0.85) if is_band else log_uniform(0.02, 0.25, rng)
    clarity = (notes.velocity - notes.velocity.mean()) / 20 + rng.normal(0, 1, count)
    confidence = (0.88 + 0.09 * clarity - 0.3 * errors).clip(0.5, 1)
    heard = replace(notes, confidence=confidence if rng.random() < 0.85 else np.ones(count))
    if is_band:  # Distortion or a crowd of drums may hide nearly all notes for a while.
        clarity += rng.uniform(0, 2) * wander(count, count // 150, rng)
    heard = heard[clarity >= np.quantile(clarity, errors)]
    wrong = notes[rng.random(count) < min(0.5 * errors, 0.12)]
    again_s = wrong.duration_s * rng.random(len(wrong)) * (rng.random(len(wrong)) < 0.4)
    pitch = wrong.pitch + rng.choice([12, 12, -12, 19, 0, 1, -2], len(wrong))
    onset_s = wrong.onset_s + again_s
    wrong = Notes.of(
        onset_s, onset_s + 0.15, pitch, wrong.velocity * 0.8, rng.uniform(0.5, 0.8, len(wrong))
    )
    return Notes.joined([heard, wrong]).without_unisons().ended_by_restrikes()
