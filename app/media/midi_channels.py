"""What a synthesiser remembers of each channel: its program, its pedal, and if it plays drums."""

import re
from collections.abc import Iterator

import numpy as np

from app.arrays import Bools, Ints
from app.media.smf import CONTROL, PORT, PROGRAM, SYSEX, SYSEX_CONTINUED, TICK_BITS, Events

NEVER = 2**TICK_BITS - 1
BANK, SUSTAIN, ALL_SOUND_OFF, RESET_CONTROLLERS, ALL_NOTES_OFF = 0, 64, 120, 121, 123
CONTROLLERS = (BANK, SUSTAIN, ALL_SOUND_OFF, RESET_CONTROLLERS, ALL_NOTES_OFF)  # All that matter.
GM_DRUM_CHANNEL = 9
GM2_DRUM_BANK, GM2_MELODY_BANK = 120, 121
XG_DRUM_BANKS = (126, 127)  # To a GS synthesiser, these are pitched sounds.
GS_PART_CHANNELS = (9, *range(9), *range(10, 16))
GM_ON = re.compile(rb"\x7e.\x09[\x01\x03]", re.DOTALL)
GS_RESET = re.compile(rb"\x41.\x42\x12[\x40\0]\0\x7f", re.DOTALL)
GS_RHYTHM_PART = re.compile(rb"\x41.\x42\x12\x40([\x10-\x1f])\x15(.)", re.DOTALL)
XG_ON = re.compile(rb"\x43[\x10-\x1f]\x4c\0\0[\x7e\x7f]")
XG_PART_MODE = re.compile(rb"\x43[\x10-\x1f]\x4c\x08([\0-\x0f])\x07(.)", re.DOTALL)


class Timeline:
    """Moments in many rows, such as channels or keys, to look up many at once."""

    def __init__(self, row: Ints, tick: Ints, values: Ints | Bools | None = None) -> None:
        places = row << TICK_BITS | tick
        order = np.argsort(places, kind="stable")
        self._places = np.concatenate([[-1], places[order], [np.iinfo(np.int64).max]])
        self._values = np.append(0, (tick if values is None else values)[order])

    def latest(self, row: Ints, tick: Ints, default: Ints | Bools | int) -> Ints:
        """The value of the row's last moment at or before each tick."""
        found = np.searchsorted(self._places, (row << TICK_BITS) + tick, "right") - 1
        found = found.clip(0)
        return np.where(self._places[found] >> TICK_BITS == row, self._values[found], default)

    def next_tick(self, row: Ints, tick: Ints) -> Ints:
        """The tick of the row's first moment at or after each tick, or NEVER."""
        places = self._places[np.searchsorted(self._places, row << TICK_BITS | tick)]
        return np.asarray(np.where(places >> TICK_BITS == row, places & NEVER, NEVER))


class Channels:
    """Channels are numbered across ports: 16 times the track's port, plus the status's low bits.

    With `first_rules`, All Sound Off is only All Notes Off, and GM System On leaves XG's drum banks
    in force. Both are wrong, but stored features that were computed so must stay reproducible.
    """

    def __init__(self, events: Events, *, first_rules: bool = False) -> None:
        self._events, self._first_rules = events, first_rules
        ports = np.zeros(events.track.max(initial=0) + 1, np.int64)
        for index in reversed(events.metas(PORT)):
            ports[events.track[index]] = int.from_bytes(events.payloads[index][:1])
        self.of_event: Ints = ports[events.track] << 4 | events.status & 0xF
        self._controls = np.flatnonzero(events.status & 0xF0 == CONTROL)
        self._programs = np.flatnonzero(events.status & 0xF0 == PROGRAM)

    def program(self, channel: Ints, tick: Ints) -> Ints:
        return self._timeline(self._programs, self._events.first).latest(channel, tick, 0)

    def silenced(self, channel: Ints, tick: Ints) -> Ints:
        """When all of the channel's notes are next turned off."""
        silences = self._timeline(self._controllers(ALL_SOUND_OFF, ALL_NOTES_OFF))
        return silences.next_tick(channel, tick + 1)

    def muted(self, channel: Ints, tick: Ints) -> Ints:
        """When All Sound Off next stops the channel, whatever its keys and its pedal do."""
        mutes = self._controls[:0] if self._first_rules else self._controllers(ALL_SOUND_OFF)
        return self._timeline(mutes).next_tick(channel, tick + 1)

    def damped(self, channel: Ints, released: Ints) -> Ints:
        """When keys released at these ticks stop sounding: at once, or when the pedal rises."""
        events, pedal = self._events, self._controllers(SUSTAIN, RESET_CONTROLLERS)
        is_down = (events.first == SUSTAIN) & (events.second >= 64)
        # A pedal pressed at the tick of a release is meant for the next notes.
        held = self._timeline(pedal, is_down).latest(channel, released - 1, 0)
        lifted = self._timeline(pedal[~is_down[pedal]]).next_tick(channel, released)
        return np.where(held, lifted, released)

    def plays_drums(self, channel: Ints, tick: Ints) -> Bools:
        """Channel 10 does, until a GS, XG or GM 2 message says otherwise."""
        events = self._events
        resets, parts, dialects = [], [], set()
        for index, message in _sysex_messages(events):
            port, at = self.of_event[index] & ~0xF, events.tick[index]
            if dialect := next((d for d in (GM_ON, GS_RESET, XG_ON) if d.match(message)), None):
                dialects.add(dialect)
                resets.append((port, at, dialect is XG_ON))
            elif part := GS_RHYTHM_PART.match(message):
                parts.append((port | GS_PART_CHANNELS[part[1][0] & 0xF], at, part[2] != b"\0"))
            elif part := XG_PART_MODE.match(message):
                parts.append((port | part[1][0], at, part[2] != b"\0"))

        # A bank takes effect with the next change of program.
        changed, changed_at = self.of_event[self._programs], events.tick[self._programs]
        bank = self._timeline(self._controllers(BANK), events.second).latest(
            changed, changed_at, -1
        )
        # The latest reset says what a bank means. Of several at one tick, XG's is the last.
        reset_port, reset_tick, to_xg = np.array(sorted(resets), np.int64).reshape(-1, 3).T
        is_xg = Timeline(reset_port, reset_tick, to_xg).latest(
            changed & ~0xF, changed_at, XG_ON in dialects or not dialects
        )
        if self._first_rules:
            is_xg[:] = XG_ON in dialects or GS_RESET not in dialects
        to_drums = (bank == GM2_DRUM_BANK) | ((is_xg > 0) & np.isin(bank, XG_DRUM_BANKS))
        was_drums = np.isin(changed, changed[to_drums])
        decides = to_drums | (bank == GM2_MELODY_BANK) | (was_drums & (bank >= 0))
        by_bank = np.column_stack([changed, changed_at, to_drums])[decides]

        row, at, drums = np.vstack([by_bank, np.array(parts, np.int64).reshape(-1, 3)]).T
        set_at = Timeline(row, at).latest(channel, tick, -1)
        reset_at = Timeline(reset_port, reset_tick).latest(channel & ~0xF, tick, 0)
        chosen = Timeline(row, at, drums).latest(channel, tick, 0) > 0
        return np.where(set_at >= reset_at, chosen, channel & 0xF == GM_DRUM_CHANNEL)

    def _controllers(self, *numbers: int) -> Ints:
        return self._controls[np.isin(self._events.first[self._controls], numbers)]

    def _timeline(self, indices: Ints, values: Ints | Bools | None = None) -> Timeline:
        chosen = None if values is None else values[indices]
        return Timeline(self.of_event[indices], self._events.tick[indices], chosen)


def _sysex_messages(events: Events) -> Iterator[tuple[int, bytes]]:
    """The start of each system-exclusive message, joined from its packets, by its last packet."""
    message = b""
    for index in np.flatnonzero(np.isin(events.status, (SYSEX, SYSEX_CONTINUED))).tolist():
        begun = b"" if events.status[index] == SYSEX else message
        message = (begun + events.payloads[index]).removeprefix(b"\xf0")[:16]
        if events.payloads[index].endswith(b"\xf7"):
            yield index, message
            message = b""
