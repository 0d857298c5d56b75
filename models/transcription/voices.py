"""Continuous tones: singers made from recorded speech, and invented winds and strings.

They have the glides, scoops, vibrato and slurs that sample banks lack. Notes must not overlap.
"""

import numpy as np
import scipy.fft
from scipy.ndimage import gaussian_filter1d

from app.arrays import Floats, Ints
from app.media.notes import Notes
from app.transcription.pitch_axis import hertz
from models.sounds import RATE_HZ, log_uniform, wander
from models.transcription.bank import Speech
from models.transcription.oscillators import CONTROL_HZ, STEP, harmonic_tone
from models.transcription.players import Take, tremolo
from models.transcription.speech import FRAME_RATE_HZ

PARTIALS = np.arange(1, 49, dtype=np.float32)
JOINED_S = 0.03  # Notes closer than this are legato.


def sing(speech: Speech, notes: Notes, length: int, rng: np.random.Generator) -> Take:
    """Stretch a syllable of speech over each note, which starts with the vowel."""
    time_s = np.arange(length // STEP) / CONTROL_HZ
    frame, level, notes, turns_s = _lyrics(speech, notes, time_s, rng)
    envelope_db = gaussian_filter1d(speech.envelope_db[frame], rng.uniform(1, 2.5), axis=0)
    voicing = gaussian_filter1d(speech.voicing[frame], 1.5)[:, None]
    frequency_hz = hertz(_intonation(notes, turns_s, time_s, rng.uniform(0.6, 2.8), rng))

    bins = envelope_db.shape[1]
    partial_hz = frequency_hz.astype(np.float32)[:, None] * PARTIALS
    place = (partial_hz * (2 * bins / RATE_HZ * rng.uniform(0.85, 1.2))).clip(0, bins - 1.001)
    below = place.astype(np.intp)
    low_db, high_db = (np.take_along_axis(envelope_db, below + side, axis=1) for side in (0, 1))
    partial_db = low_db + (high_db - low_db) * (place % 1)
    partial_db += (rng.normal(0.5, 2.5) * np.log2(PARTIALS) + rng.normal(0, 2, 48)).astype(
        np.float32
    )
    partial_db[:, 0] += rng.normal(-3, 6)
    amplitudes = _amplitude(partial_db)
    # Singers hold a steadier level than speakers, whatever formant a partial falls on.
    spoken = np.linalg.norm(_amplitude(envelope_db), axis=1, keepdims=True)
    loudness = level[:, None] * np.minimum(spoken / 8, 1.5) ** rng.uniform(0.4, 1)
    amplitudes *= voicing * loudness / np.linalg.norm(amplitudes, axis=1, keepdims=True)
    tone = harmonic_tone(frequency_hz, amplitudes)

    breath = log_uniform(0.02, 0.35, rng) * np.linspace(0.3, 2.5, bins)
    hiss = _amplitude(envelope_db) / spoken * loudness * (breath + 0.7 * (1 - voicing))
    return Take(tone + _shaped_noise(hiss, rng), notes)


def blow(notes: Notes, length: int, rng: np.random.Generator) -> Take:
    """An invented wind or bowed instrument."""
    time_s = np.arange(length // STEP) / CONTROL_HZ
    note = _current(notes.onset_s, time_s)
    age_s = (time_s - notes.onset_s[note]).clip(0)
    frequency_hz = hertz(_intonation(notes, notes.onset_s, time_s, rng.uniform(0.1, 0.8), rng))
    attack_s = log_uniform(0.008, 0.07, rng) * rng.uniform(0.5, 1.6, len(notes))
    slurred = np.append(False, notes.onset_s[1:] - notes.offset_s[:-1] < 0.02)
    dip = np.where(slurred, rng.uniform(0.1, 0.9, len(notes)), 1)
    level = (time_s >= notes.onset_s[0]) & (time_s < notes.offset_s[note])
    level = level * (1 - dip[note] * np.exp(-age_s / attack_s[note]))
    level = gaussian_filter1d(level * _dynamics(notes, note, rng), rng.uniform(0.8, 3))
    # A flautist's vibrato is mostly one of level, and moves each partial by its own amount.
    depths = rng.uniform(0, 0.7) * (rng.random() < 0.3) * rng.normal(1, 0.5, 32)
    pulsing = np.exp(tremolo(len(time_s), rng)[:, None] * depths).astype(np.float32)

    shape = _amplitude(_body_db(PARTIALS[:32, None] * frequency_hz, note, rng).T)
    brightening = (1 + rng.uniform(0, 0.06) * PARTIALS[:32]).astype(np.float32)
    shape *= pulsing / np.linalg.norm(shape, axis=1, keepdims=True)
    tone = harmonic_tone(frequency_hz, shape * level.astype(np.float32)[:, None] ** brightening)
    chiff = rng.random(len(notes))[note] ** 4 * np.exp(-age_s / 0.03) * (time_s >= notes.onset_s[0])
    hiss = log_uniform(0.005, 0.08, rng) * level + log_uniform(0.02, 0.3, rng) * chiff
    colour = np.exp(wander(129, 8, rng) - np.linspace(0, 2, 129))
    return Take(tone + _shaped_noise(hiss[:, None] * colour / np.linalg.norm(colour), rng), notes)


def _body_db(partial_hz: Floats, note: Ints, rng: np.random.Generator) -> Floats:
    """A random instrument's resonances at each partial (partials, steps)."""
    number = np.arange(1, len(partial_hz) + 1)[:, None]
    octave = np.log2(partial_hz / 30)
    resonances = np.interp(octave, np.linspace(0, 9, 70), rng.normal(0, rng.uniform(2, 7), 70))
    peak = np.log2(log_uniform(250, 1500, rng) / 30)
    slopes = -rng.uniform(5, 16) * (octave - peak).clip(0) - rng.uniform(0, 9) * (
        peak - octave
    ).clip(0)
    hollow = rng.uniform(10, 28) * (rng.random() < 0.25) * (number % 2 == 0) * (number < 6)
    per_note = rng.normal(0, 2.5, (len(number), note.max() + 1))[:, note]
    return np.asarray(resonances + slopes - hollow + gaussian_filter1d(per_note, 3))


def _lyrics(
    speech: Speech, notes: Notes, time_s: Floats, rng: np.random.Generator
) -> tuple[Ints, Floats, Notes, Floats]:
    """The frame of speech and the level at each time, the notes as sung, and when pitch turns."""
    onset_s, offset_s, turns_s = notes.onset_s, notes.offset_s.copy(), notes.onset_s.copy()
    joined = np.append(False, onset_s[1:] - offset_s[:-1] < JOINED_S)
    melisma = joined & (np.diff(notes.pitch, prepend=0) != 0)
    melisma &= rng.random(len(notes)) < rng.choice([0.05, 0.2, 0.4, 0.9], p=(0.3, 0.4, 0.2, 0.1))
    firsts = np.flatnonzero(~melisma)
    lasts = np.append(firsts[1:], len(notes)) - 1
    frame, level = np.zeros(len(time_s)), np.zeros(len(time_s))
    opening = rng.integers(len(speech.syllables) - len(firsts))
    for first, last, (start, vowel, close, end) in zip(
        firsts, lasts, speech.syllables[opening:], strict=False
    ):
        lead_s = (vowel - start) / FRAME_RATE_HZ * rng.uniform(0.8, 1.9)
        if first:
            lead_s = min(lead_s, 0.45 * (onset_s[first] - onset_s[first - 1]))
            offset_s[first - 1] = min(offset_s[first - 1], onset_s[first] - 0.7 * lead_s)
        turns_s[first] -= lead_s * rng.uniform(0.2, 0.9)
        begin_s, finish_s = onset_s[first], offset_s[last]
        following_s = onset_s[last + 1] - finish_s if last + 1 < len(notes) else 1
        tail_s = (end - close) / FRAME_RATE_HZ
        closing_s = min(tail_s * (1.5 if following_s < 0.1 else 0.5), 0.4 * (finish_s - begin_s))
        knots_s = [begin_s - lead_s, begin_s, begin_s + 0.025, finish_s - closing_s]
        knots_s += [finish_s + 0.4 * tail_s]
        span = slice(*np.searchsorted(time_s, [knots_s[0], knots_s[-1]]))
        frame[span] = np.interp(time_s[span], knots_s, [start, vowel, vowel + 2, close - 1, end])
        closure = rng.uniform(0.1, 1) if rng.random() < 0.6 else 1
        level[span] = np.interp(time_s[span], [begin_s - 0.025, begin_s], [closure, 1])
    sung = Notes.of(onset_s, np.maximum(offset_s, onset_s + 0.04), notes.pitch, notes.velocity)
    note = _current(onset_s, time_s)
    level *= np.exp(-(time_s - onset_s[note]).clip(0, 1.5) * rng.normal(0.2, 0.4, len(notes))[note])
    level = gaussian_filter1d(level * _dynamics(notes, note, rng), 2)
    return frame.round().astype(np.int64), level, sung, turns_s


def _current(starts_s: Floats, time_s: Floats) -> Ints:
    return (np.searchsorted(starts_s, time_s, "right") - 1).clip(0)


def _dynamics(notes: Notes, note: Ints, rng: np.random.Generator) -> Floats:
    swell = rng.uniform(0.1, 0.35) * wander(len(note), len(note) // 70, rng)
    shimmer = rng.uniform(0, 0.1) * wander(len(note), len(note) // 8, rng)
    return np.asarray((notes.velocity[note] / 100) ** 2 * np.exp(swell + shimmer))


def _intonation(
    notes: Notes, turns_s: Floats, time_s: Floats, freedom: float, rng: np.random.Generator
) -> Floats:
    """Pitch at each time. `freedom` is about 0.5 for an instrument and 2 for an amateur singer.

    Each note's curve is centred so that its median stays within half a semitone of the note.
    """
    steps, count, note = len(time_s), len(notes), _current(turns_s, time_s)
    age_s, left_s = (time_s - turns_s[note]).clip(0), (notes.offset_s[note] - time_s).clip(0)
    scoop = rng.normal(-0.5, 0.75, count) * freedom * (rng.random(count) < rng.uniform(0.2, 0.9))
    scoop_s = np.minimum(rng.uniform(0.02, 0.14, count), 0.3 * notes.duration_s)
    fall = rng.normal(-0.6, 0.7, count) * freedom * (rng.random(count) < 0.4)
    fall_s = np.minimum(rng.uniform(0.02, 0.07, count), 0.15 * notes.duration_s)
    curve = notes.pitch[note] + scoop[note] * np.exp(-age_s / scoop_s[note])
    curve += fall[note] * np.exp(-left_s / fall_s[note])
    curve += (rng.normal(0, 0.3, count) * freedom)[note] * age_s.clip(0, 0.6)
    glide = max(rng.uniform(0.005, 0.025) * freedom * CONTROL_HZ, 0.5)
    curve = gaussian_filter1d(curve, glide)
    curve += rng.uniform(0, 0.5) * (curve - gaussian_filter1d(curve, 2 * glide))  # Overshoot.
    for points, depth in ((steps // 90, 0.1), (steps // 22, 0.07), (steps // 3, 0.03)):
        curve += depth * freedom * rng.uniform(0.3, 1.4) * wander(steps, points, rng)
    wanted = notes.pitch + (rng.normal(0, 0.13 * freedom, count) + 0.48) % 0.96 - 0.48
    bounds = np.searchsorted(time_s, np.column_stack([notes.onset_s, notes.offset_s]))
    error = [
        np.median(curve[a:b]) - aim if b - a > 10 else 0
        for (a, b), aim in zip(bounds, wanted, strict=True)
    ]
    curve -= gaussian_filter1d(np.array(error, float)[note], glide)
    depth = rng.uniform(0, 1.3 if freedom > 0.5 else 0.5) * (rng.random() < 0.55)
    cycles = np.cumsum(rng.uniform(4.3, 7) + 0.4 * wander(steps, 20, rng)) / CONTROL_HZ
    growth = rng.uniform(0.3, 1, count)[note] * (age_s / log_uniform(0.1, 0.8, rng)).clip(0, 1)
    return np.asarray(curve + depth * gaussian_filter1d(growth, 4) * np.sin(2 * np.pi * cycles))


def _amplitude(level_db: Floats) -> Floats:
    return np.asarray(np.exp(level_db.astype(np.float32) * np.float32(np.log(10) / 20)))


def _shaped_noise(spectra: Floats, rng: np.random.Generator) -> Floats:
    """Noise whose amplitude spectrum follows `spectra` (steps, 2 * STEP + 1), by overlap-add."""
    spectra = spectra[::2].astype(np.float32)
    white = rng.standard_normal((*spectra.shape, 2), np.float32).view(np.complex64)[..., 0]
    frames = scipy.fft.irfft(spectra * white) * (STEP * np.hanning(4 * STEP) ** 0.5)
    halves = frames[:, 2 * STEP :] + np.roll(frames[:, : 2 * STEP], -1, axis=0)
    return np.asarray(halves.ravel(), np.float32)
