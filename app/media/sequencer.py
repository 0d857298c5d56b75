"""The notes that a sequencer plays from MIDI events, and their times in seconds."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.errors import DamagedFileError
from app.media.midi_channels import NEVER, Channels, Timeline
from app.media.smf import NOTE_OFF, NOTE_ON, TEMPO, Events

DEFAULT_QUARTER_US = 500_000
SMPTE_FLAG = 0x8000
SMPTE_FRAMES_PER_S = {24: 24.0, 25: 25.0, 29: 30_000 / 1001, 30: 30.0}
RING_OUT_S = 4.0  # How long after the last note event a note that nothing ends may go on.


@dataclass(frozen=True, eq=False)
class TempoMap:
    """Stretches of one tempo: where each starts, in ticks and seconds, and its tick's length."""

    start_tick: Ints
    start_s: Floats
    tick_s: Floats

    @classmethod
    def of(cls, events: Events) -> Self:
        if events.division & SMPTE_FLAG:
            frames_per_s = SMPTE_FRAMES_PER_S.get(256 - (events.division >> 8), 0)
            if not (ticks_per_s := frames_per_s * (events.division & 0xFF)):
                raise DamagedFileError("The MIDI file's SMPTE time has no usable frame rate.")
            return cls(np.zeros(1, np.int64), np.zeros(1), np.array([1 / ticks_per_s]))
        if events.division == 0:
            raise DamagedFileError(
                "The MIDI file has 0 ticks per quarter, so its notes have no times."
            )
        changes = [index for index in events.metas(TEMPO) if len(events.payloads[index]) >= 3]
        quarter_us = [int.from_bytes(events.payloads[index][:3]) for index in changes]
        if 0 in quarter_us:
            raise DamagedFileError("The MIDI file sets a tempo of 0, so its notes have no times.")
        start_tick = np.append(0, events.tick[changes])
        order = np.argsort(start_tick, kind="stable")
        start_tick = start_tick[order]
        tick_s = np.array([DEFAULT_QUARTER_US, *quarter_us])[order] / 1e6 / events.division
        return cls(start_tick, np.append(0, np.cumsum(np.diff(start_tick) * tick_s[:-1])), tick_s)

    def seconds(self, tick: Ints) -> Floats:
        at = np.searchsorted(self.start_tick, tick, "right") - 1
        return self.start_s[at] + (tick - self.start_tick[at]) * self.tick_s[at]

    def ticks(self, time_s: Floats) -> Ints:
        """The nearest tick to each time, or 0 for a time before the start."""
        at = (np.searchsorted(self.start_s, time_s, "right") - 1).clip(0)
        since = np.rint((time_s - self.start_s[at]) / self.tick_s[at]).astype(np.int64)
        return np.asarray((self.start_tick[at] + since).clip(0))


@dataclass(frozen=True, eq=False)
class Strokes:
    """Every key that a file strikes, drums and unisons included. Arrays of shape (strokes,).

    `event` indexes the note-on. The key rises at `released`, and the sound ends at `damped`.
    """

    event: Ints
    released: Ints
    damped: Ints
    is_drum: Bools
    program: Ints


def play(events: Events, tempo: TempoMap, *, first_rules: bool = False) -> Strokes:
    """Pair note-ons with note-offs, then apply each channel's pedal and kind of sound."""
    channels = Channels(events, first_rules=first_rules)
    event, released = _key_presses(events)
    channel, struck = channels.of_event[event], events.tick[event]
    key = channel << 7 | events.first[event]
    restruck = Timeline(key, struck).next_tick(key, struck + 1)
    last_s = tempo.seconds(events.tick[events.status < NOTE_ON + 16].max(initial=0, keepdims=True))
    end = min(events.tick.max(initial=0), tempo.ticks(last_s + RING_OUT_S)[0])

    unended = np.minimum(channels.silenced(channel, struck), end)
    released = np.where(released == NEVER, unended, released)
    damped = np.minimum(channels.damped(channel, released), np.minimum(restruck, end))
    muted = channels.muted(channel, struck)
    return Strokes(
        event,
        np.minimum(released, muted),
        np.minimum(np.maximum(damped, released), muted),
        channels.plays_drums(channel, struck),
        channels.program(channel, struck),
    )


def _key_presses(events: Events) -> tuple[Ints, Ints]:
    """The indices of the note-ons, and the tick at which each one's key rises, or NEVER.

    A key of one track and channel is down while it has had more note-ons than note-offs, and a
    note lasts until its key rises or is struck again. A note-off of a raised key does not count,
    nor does a note-on that never gets its note-off, so neither disturbs later notes.
    """
    index = np.flatnonzero(events.status < NOTE_ON + 16)
    is_on = (events.status[index] & 0xF0 != NOTE_OFF) & (events.second[index] > 0)
    key = (events.track[index] << 4 | events.status[index] & 0xF) << 7 | events.first[index]
    order = np.lexsort((~is_on, events.tick[index], key))
    index, is_on, key = index[order], is_on[order], key[order]
    tick = events.tick[index]

    # Running minima must not reach across keys, so each key gets a range of values of its own.
    is_first = np.diff(key, prepend=-1) != 0
    apart = np.cumsum(is_first) * 2 * (len(key) + 1)
    step = np.where(is_on, 1, -1)
    balance = np.cumsum(step) - apart
    depth = balance - np.minimum.accumulate(np.minimum(balance, balance - step))
    stuck = np.minimum.accumulate((depth + apart)[::-1])[::-1] - apart
    rises = ~is_on & (depth == stuck)

    on_key, on_tick = key[is_on], tick[is_on]
    rising = Timeline(key[rises], tick[rises])
    risen = rising.next_tick(on_key, on_tick + 1)
    restruck = Timeline(on_key, on_tick).next_tick(on_key, on_tick + 1)
    # A note-off at a note's own tick ends it, unless it has another before the next note-on.
    following = Timeline(key[~is_on], tick[~is_on]).next_tick(on_key, on_tick + 1)
    instant = (rising.next_tick(on_key, on_tick) == on_tick) & (following >= restruck)
    return index[is_on], np.where(instant, on_tick, np.minimum(risen, restruck))
