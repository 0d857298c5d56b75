"""What the beat network reads: one row for each moment at which notes or attacks start.

No feature depends on the key or on the recording's level.
"""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from app.arrays import Floats, Ints
from app.media.notes import Notes, together
from app.transcription.attacks import Attacks

NEIGHBOURS = 33  # Moments, over which "usual" is measured.
REGISTERS = (36, 43, 50, 57, 64, 71, 78, 85)
GAP_CENTRES = np.log2([0.06, 0.1, 0.16, 0.25, 0.4, 0.65, 1.1, 2]).astype(np.float32)
HARMONY_SPANS_S = (0.25, 0.5, 1.0, 2.0)
LONGEST_HARMONY_S = 1.0  # A note counts towards the harmony by its length, up to this.
REPEAT_LAGS = (2, 3, 4, 6, 8, 12)
PULSE_BANDS, PULSES_PER_BAND = 8, 10  # Half octaves of period.
PULSE_HZ = (1 / np.geomspace(0.15, 2.4, PULSE_BANDS * PULSES_PER_BAND)).astype(np.float32)
PULSE_SPANS_S = np.array([1.5, 2, 2.5, 3, 4, 5, 6, 7])  # Each band's window reaches this far.
ENDING_S = 0.1
_PITCH_CLASS_WAVES = np.exp(2j * np.pi * np.outer(range(12), range(1, 7)) / 12).astype(np.complex64)


@dataclass(frozen=True, eq=False)
class Moments:
    time_s: Floats  # (moments,)
    accent: Floats  # (moments,) How much starts there, for finding periodicity.
    features: Floats  # (moments, features)


def moments_of(notes: Notes, attacks: Attacks) -> Moments:
    """There must be at least one note or attack."""
    onset_s = np.concatenate([notes.onset_s, attacks.time_s])
    moment = together(onset_s)
    of_note, of_attack = np.split(moment, [len(notes)])
    weight = np.append(notes.velocity * notes.confidence + 1, np.full(len(of_attack), 100))
    time_s = np.bincount(moment, weight * onset_s) / np.bincount(moment, weight)

    rise = np.zeros((len(time_s), attacks.rise.shape[1]))
    np.maximum.at(rise, of_attack, attacks.rise)
    rise /= np.sqrt(_usual(rise**2) + 0.05 * _usual(rise.sum(axis=1, keepdims=True) ** 2) + 1e-12)
    chords, accent = _chords(notes, of_note, len(time_s))
    accent += rise.sum(axis=1) / 2
    columns = [
        *_gaps(time_s),
        *chords,
        *_harmony(notes, of_note, time_s),
        *_endings(notes, time_s),
        np.log1p(rise),
        *_pulses(time_s, accent),
    ]
    return Moments(time_s, accent, np.column_stack(columns).astype(np.float32))


def _usual(values: Floats, size: int = NEIGHBOURS) -> Floats:
    return np.asarray(uniform_filter1d(values, size, axis=0).clip(values.min(), None))


def _gaps(time_s: Floats) -> list[Floats]:
    gap = np.log2(np.diff(time_s, prepend=time_s[0] - 3, append=time_s[-1] + 3).clip(0.03, 3))
    before, after = gap[:-1], gap[1:]
    bumps = np.maximum(1 - np.abs(after[:, None] - GAP_CENTRES) / 0.7, 0)
    ratio = after - before
    return [after / 2 + 1, bumps, np.tanh(ratio), np.tanh(4 * ratio), after - _usual(after, 9)]


def _chords(notes: Notes, moment: Ints, count: int) -> tuple[list[Floats], Floats]:
    """The size, loudness, length and outline of each moment's chord, and its accent."""

    def highest(values: Floats | Ints) -> Floats:
        found = np.zeros(count)
        np.maximum.at(found, moment, values.astype(float))
        return found

    size = np.bincount(moment, minlength=count).astype(float)
    has_notes = (size > 0).astype(float)

    def relative(values: Floats) -> Floats:
        usual: Floats = _usual(values * has_notes) / (_usual(has_notes) + 1e-6)
        return np.asarray(has_notes * (values - usual))

    length = np.log2(1 + notes.duration_s.clip(0, 4) / 0.1)
    top, bottom = highest(notes.pitch), has_notes * (128 - highest(128 - notes.pitch))
    loudness, longest = relative(highest(notes.velocity)), highest(length)
    registers = np.zeros((count, len(REGISTERS) + 1))
    np.maximum.at(registers, (moment, np.digitize(notes.pitch, REGISTERS)), 0.3 + length / 4)
    columns = [has_notes, np.log1p(size), relative(np.log1p(size)), loudness / 12, longest / 3]
    columns += [relative(longest), highest(length * (notes.pitch == bottom[moment])) / 3]
    columns += [highest(notes.confidence), relative(top) / 10, relative(bottom) / 10, registers]
    latest = np.maximum.accumulate(np.where(size > 0, np.arange(count), 0))
    for line in (top[latest], bottom[latest]):
        step = np.diff(line, prepend=line[0])
        columns += [np.tanh(step / 8), np.tanh(step), has_notes * (step % 12 == 0)]
    # A figure that repeats every few moments shows how the beat is divided.
    contour = np.column_stack([np.tanh(np.diff(bottom[latest], prepend=0) / 3), np.log1p(size)])
    repeats = [np.abs(contour - np.roll(contour, lag, axis=0)).sum(axis=1) for lag in REPEAT_LAGS]
    unlike = _usual(np.column_stack(repeats), 25)
    columns.append(3 * (unlike - unlike.mean(axis=1, keepdims=True)))
    accent = np.sqrt(np.bincount(moment, length * (1 + (notes.pitch < 55)), count)) / 2
    return columns, accent


def _harmony(notes: Notes, moment: Ints, time_s: Floats) -> list[Floats]:
    """How far the pitch classes change at each moment, and how its own fit in."""
    count, weight = len(time_s), 0.1 + notes.duration_s.clip(0, LONGEST_HARMONY_S)
    sums = np.bincount(12 * moment + notes.pitch % 12, weight, 12 * count).reshape(-1, 12)
    total, own = np.vstack([np.zeros(12), np.cumsum(sums, axis=0)]), _unit(sums.astype(float))
    columns = [np.abs(own @ _PITCH_CLASS_WAVES) / 2]
    for span_s in HARMONY_SPANS_S:
        before = _unit(total[:-1] - total[np.searchsorted(time_s, time_s - span_s)])
        after = _unit(total[np.searchsorted(time_s, time_s + span_s)] - total[:-1])
        change = 1 - _dot(before, after)
        columns += [change, 4 * (change - _usual(change, 7)), 2 * _dot(own, after - before)]
    start, end = np.searchsorted(time_s, [time_s - 10, time_s + 10])
    return [*columns, 2 * _dot(own, _unit(total[end] - total[start]))]


def _unit(rows: Floats) -> Floats:
    return np.asarray(rows / (np.sqrt(_dot(rows, rows))[:, None] + 1e-3))


def _dot(rows: Floats, others: Floats) -> Floats:
    return np.asarray(np.einsum("ij,ij->i", rows, others))


def _endings(notes: Notes, time_s: Floats) -> list[Floats]:
    """The notes that end around each moment, as at a change of pedal, and those held through it."""
    edges_s = [time_s - ENDING_S, time_s + ENDING_S]
    before, after = np.searchsorted(np.sort(notes.offset_s), edges_s)
    held = np.searchsorted(notes.onset_s, edges_s[0]) - after
    return [np.log1p(after - before), np.log1p(held.clip(0))]


def _pulses(time_s: Floats, accent: Floats) -> list[Floats]:
    """For each band of periods, its strongest pulse's strength, period, and phase at the moment.

    The pulse of frequency f at time t is the sum of accent * exp(2 pi i f (t - u)) over the moments
    u near t, as in Grosche and Mueller's predominant local pulse (2011).
    """
    columns, rows = [], np.arange(len(time_s))
    accent = (accent**2).astype(np.float32)
    total = np.append(0, np.cumsum(accent, dtype=float))
    for frequency_hz, span_s in zip(PULSE_HZ.reshape(PULSE_BANDS, -1), PULSE_SPANS_S, strict=True):
        turns = np.outer(frequency_hz, time_s)
        phase = (2 * np.pi * (turns - np.rint(turns))).astype(np.float32)
        waves = np.stack([np.cos(phase), np.sin(phase)])
        sums = np.zeros((2, PULSES_PER_BAND, len(time_s) + 1), np.float32)
        np.cumsum(waves * accent, axis=2, out=sums[:, :, 1:])
        start, end = np.searchsorted(time_s, [time_s - span_s, time_s + span_s])
        local = sums.take(end, axis=2) - sums.take(start, axis=2)
        best = (local[0] ** 2 + local[1] ** 2).argmax(axis=0)
        pulse, wave = (
            local[:, best, rows] / (total[end] - total[start] + 1e-3),
            waves[:, best, rows],
        )
        columns += [2 * np.hypot(*pulse), 2 * (pulse * wave).sum(axis=0), best / PULSES_PER_BAND]
    return columns
