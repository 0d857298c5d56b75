"""What a pianist does that notes do not say: which hand plays each, and when the pedal is down."""

import numpy as np
from scipy.ndimage import gaussian_filter1d

from app.arrays import Bools, Floats, Ints
from app.media.notes import Notes, together

SPLITS = np.arange(43, 80, dtype=np.float32) - 0.5  # Pitches that may divide the hands.
MIDDLE_C = 60
REACH = 12  # Semitones that a hand spans with ease.
NEARBY_MOMENTS, AROUND_MOMENTS = 2.0, 8.0
LEAST_POLYPHONY = 1.25  # Below this mean number of notes at once, the music is a single line.
NARROWEST = 24  # And it is played by one hand, unless it spans more semitones than this.
LIFT_S = 0.07  # Notes that one lift of the pedal damps end within this of each other.
FEWEST_STROKES = 3


def left_hand(notes: Notes) -> Bools:
    """Each moment's split avoids stretches, and lies between the registers of the notes nearby."""
    if not len(notes) or _is_one_line(notes):
        return np.zeros(len(notes), np.bool_)
    moment = together(notes.onset_s)
    first = np.flatnonzero(np.diff(moment, prepend=-1))
    pitch = notes.pitch.astype(np.float32)
    top, bottom = np.maximum.reduceat(pitch, first), np.minimum.reduceat(pitch, first)
    highest, lowest = (_around(line, sign) for line, sign in ((top, 1), (bottom, -1)))
    middle = 0.8 * (highest + lowest) / 2 + 0.2 * MIDDLE_C

    above = pitch[:, None] - SPLITS
    stretch = np.where(above > 0, (top[moment] - pitch)[:, None], (pitch - bottom[moment])[:, None])
    strain = np.maximum.reduceat((stretch - REACH).clip(0, 4), first)
    crowding = np.add.reduceat(np.exp(-np.abs(above) / 2), first)
    cost = strain + 2 * gaussian_filter1d(crowding, NEARBY_MOMENTS, axis=0)
    cost += ((SPLITS - middle[:, None]) / 8) ** 2
    return np.asarray(pitch < SPLITS[cost.argmin(axis=1)][moment])


def _around(line: Floats, sign: int) -> Floats:
    """A soft maximum of the line around each moment, or for a sign of -1 a soft minimum."""
    return np.asarray(6 * sign * np.log(gaussian_filter1d(np.exp(sign * line / 6), AROUND_MOMENTS)))


def _is_one_line(notes: Notes) -> bool:
    sounding = np.arange(1, len(notes) + 1) - np.searchsorted(
        np.sort(notes.offset_s), notes.onset_s + 0.1
    )
    low, high = np.quantile(notes.pitch, [0.05, 0.95])
    return bool(sounding.clip(1).mean() < LEAST_POLYPHONY and high - low <= NARROWEST)


def pedal_spans(start: Ints, end: Ints, notes: Notes, is_restruck: Bools) -> tuple[Ints, Ints]:
    """The ticks at which the pedal goes down and up, from the notes' ticks `start` and `end`.

    Notes that were struck one after another and end together were held by the pedal. No other note
    ends while it is down, unless it `is_restruck`, so playing it changes no note's length.
    """
    damped = np.flatnonzero(~is_restruck)
    if not len(damped):
        return start[:0], end[:0]
    damped = damped[np.argsort(end[damped], kind="stable")]
    lift = together(notes.offset_s[damped], LIFT_S)
    first = np.flatnonzero(np.diff(lift, prepend=-1))
    moment = together(notes.onset_s)[damped]
    strokes = np.bincount(np.unique(lift * len(notes) + moment) // len(notes))
    up, last_damped = end[damped[first]], np.maximum.reduceat(end[damped], first)
    down = np.maximum(np.minimum.reduceat(start[damped], first), np.append(0, last_damped[:-1])) + 1
    # The pedal must be down before the last of the notes is struck, or it explains nothing.
    is_held = (
        (strokes >= FEWEST_STROKES)
        & (down < np.maximum.reduceat(start[damped], first))
        & (down < up)
    )
    return down[is_held], up[is_held]
