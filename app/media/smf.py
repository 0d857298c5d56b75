"""The events of a Standard MIDI File (SMF 1.0), read from its bytes and written back.

Neither usual library will do. symusic hides channels and system-exclusive messages, which say
what is a drum, and misreads `F7` events and running status. mido refuses a file at its first odd
byte and is many times slower.
"""

import re
import struct
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import Self

import numpy as np

from app.arrays import Array, Bools, Ints
from app.errors import DamagedFileError, TooLargeError, UnsupportedMediaError
from app.media.kinds import MIDI_HEADER, MIDI_WRAPPER_BYTES
from app.media.limits import Limits
from app.media.notes import check_note_count

NOTE_OFF, NOTE_ON, CONTROL, PROGRAM, PRESSURE = 0x80, 0x90, 0xB0, 0xC0, 0xD0
SYSEX, SYSEX_CONTINUED, META = 0xF0, 0xF7, 0xFF
TEXT, PORT, END_OF_TRACK, TEMPO = 0x01, 0x21, 0x2F, 0x51  # Types of meta event.
TRACK_NAME, TIME_SIGNATURE, KEY_SIGNATURE = 0x03, 0x58, 0x59
TRACK_HEADER = b"MTrk"
TRACK_END = bytes([META, END_OF_TRACK, 0])
HEADER = struct.Struct(">4sI3H")  # "MThd", a length, and the fields that all versions start with.
BLOCK_BYTES = 2**18
LONGEST_DELTA = 2**28 - 1
TICK_BITS = 35  # Leaves room in 64 bits for a track, a channel and a key in front of a tick.
CUT_OFF = "The MIDI file is cut off; only its readable part was used."
DAMAGED = "The MIDI file has a damaged track; some of its notes may be wrong or missing."

_QUANTITY = re.compile(rb"[\x80-\xff]{0,3}[\0-\x7f]")
# Nearly all of a file is runs of messages with two data bytes, which are decoded as arrays.
_RUN = re.compile(rb"(?:[\x80-\xff]{0,3}[\0-\x7f][\x80-\xbf\xe0-\xef]?[\0-\x7f][\0-\x7f]){0,1024}")


@dataclass(frozen=True, eq=False)
class Events:
    """A file's events, track after track. Each array has shape (events,).

    `first` and `second` are a channel message's data bytes; a meta event has its type in `first`.
    `payloads` holds the bytes of meta and system-exclusive events, by index.
    """

    division: int
    track: Ints
    tick: Ints
    status: Ints
    first: Ints
    second: Ints
    payloads: Mapping[int, bytes]

    @classmethod
    def of_metas(
        cls, division: int, metas: Sequence[tuple[int, int, bytes]], track: int = 0
    ) -> Self:
        """Meta events from their ticks, types and payloads."""
        tick, kind = np.array([meta[:2] for meta in metas], np.int64).reshape(-1, 2).T
        zero, payloads = np.zeros_like(tick), dict(enumerate(meta[2] for meta in metas))
        return cls(division, zero + track, tick, zero + META, kind, zero, payloads)

    @classmethod
    def joined(cls, parts: "Sequence[Events]") -> Self:
        """One part after another, which is the order of events that share a track and a tick."""
        starts = np.cumsum([0, *(len(part.tick) for part in parts)]).tolist()
        payloads = {
            start + index: payload
            for start, part in zip(starts, parts, strict=False)
            for index, payload in part.payloads.items()
        }
        columns = zip(*(part.columns for part in parts), strict=True)
        track, tick, status, first, second = map(np.concatenate, columns)
        return cls(parts[0].division, track, tick, status, first, second, payloads)

    @property
    def columns(self) -> tuple[Ints, Ints, Ints, Ints, Ints]:
        return self.track, self.tick, self.status, self.first, self.second

    def __getitem__(self, keep: Bools) -> "Events":
        track, tick, status, first, second = (column[keep] for column in self.columns)
        kept = (self.payloads[index] for index in sorted(self.payloads) if keep[index])
        payloads = dict(zip(np.flatnonzero(status >= SYSEX).tolist(), kept, strict=True))
        return Events(self.division, track, tick, status, first, second, payloads)

    def metas(self, kind: int) -> list[int]:
        """The indices of the meta events of one type."""
        return list(np.flatnonzero((self.status == META) & (self.first == kind)).tolist())


def read_events(
    data: bytes, limits: Limits, controllers: Collection[int] | None = None
) -> tuple[Events, tuple[str, ...]]:
    """All that can be read of a file, and warnings about the rest.

    Given `controllers`, it leaves out all others, and pitch bends and pressure.
    """
    start = data.find(MIDI_HEADER, 0, MIDI_WRAPPER_BYTES)
    if start < 0:
        raise UnsupportedMediaError("The file has no MIDI header.")
    if len(data) < start + HEADER.size:
        raise DamagedFileError("The MIDI file ends inside its header.")
    _, length, layout, tracks, division = HEADER.unpack_from(data, start)
    if layout == 2 and tracks > 1:
        raise DamagedFileError(
            "The MIDI file is of type 2, whose tracks are separate pieces. Save it as type 0 or 1."
        )
    scanner = _Scanner(data, limits)
    for chunk in islice(_track_chunks(data, start + 8 + length), tracks or None):
        scanner.scan(*chunk)
    if len(scanner.track_ends) < tracks:
        scanner.warnings.add(CUT_OFF)
    return scanner.events(division, controllers), tuple(sorted(scanner.warnings))


def _track_chunks(data: bytes, at: int) -> Iterator[tuple[int, int, bool]]:
    """Each track's start and end, and whether its length field is true."""
    while 0 <= (at := data.find(TRACK_HEADER, at)) <= len(data) - 8:
        start = at + 8
        at = start + int.from_bytes(data[at + 4 : start])
        sound = at <= len(data) and (
            at == len(data)
            or data.startswith(TRACK_HEADER, at)
            or data.endswith(TRACK_END, start, at)
        )
        if not sound:
            following = data.find(TRACK_HEADER, start)
            at = following if following >= 0 else len(data)
        yield start, at, sound


class _Scanner:
    """Rewrites tracks so that every event is a delta time, maybe a status, and two data bytes."""

    def __init__(self, data: bytes, limits: Limits) -> None:
        self._data, self._most_singles = data, 2 * limits.notes
        self._singles, self._most_kept = 0, 5 * limits.notes
        self._limits, self._block_starts = limits, [0]
        self._stream = bytearray()
        self._payloads: list[bytes] = []
        self.track_ends: list[int] = []
        self.warnings: set[str] = set()

    def scan(self, at: int, end: int, sound: bool) -> None:
        data_bytes = 0  # Of the running status, once there is one.
        stream = self._stream
        while True:
            if len(stream) > self._block_starts[-1] + BLOCK_BYTES:
                self._block_starts.append(len(stream))
            if data_bytes == 2:
                run = _RUN.match(self._data, at, end)
                assert run is not None
                stream += run[0]
                at = run.end()
            if at == end and sound:
                break
            try:
                at, data_bytes = self._single(at, end, data_bytes)
            except ValueError:
                self.warnings.add(CUT_OFF if end == len(self._data) and not sound else DAMAGED)
                break
            if stream.endswith(TRACK_END):
                if sound and self._data[at:end].strip(b"\0"):
                    self.warnings.add(DAMAGED)
                break
        self.track_ends.append(len(stream))

    def _single(self, at: int, end: int, data_bytes: int) -> tuple[int, int]:
        """Take one event of any kind. Returns where the next starts, and the new `data_bytes`.

        Players let running status outlast meta and system-exclusive events, and files rely on it.
        """
        self._singles += 1
        if self._singles > self._most_singles:
            raise TooLargeError(
                f"The MIDI file has over {self._most_singles:,} events that are not notes."
            )
        data, delta = self._data, self._quantity(at, end)
        at += len(delta)
        stated = data[at : at + 1] if at < end and data[at] >= 0x80 else b""
        at += len(stated)
        status = int.from_bytes(stated)
        if status in (META, SYSEX, SYSEX_CONTINUED):
            length = self._quantity(at + (status == META), end)
            fields = [data[at] & 0x7F if status == META else 0, 0]
            start = at + (status == META) + len(length)
            size = 0
            for byte in length:
                size = size << 7 | byte & 0x7F
            at = start + size
            if at > end:
                raise ValueError
            self._payloads.append(data[start:at])
        else:
            if stated:
                data_bytes = 1 if status & 0xF0 in (PROGRAM, PRESSURE) else 2
            if status > SYSEX or not data_bytes or at + data_bytes > end:
                raise ValueError
            if status & 0xF0 in (NOTE_OFF, NOTE_ON) and data[at] >= 0x80:
                self.warnings.add(DAMAGED)
            fields = [min(data[at], 0x7F), min(data[at + 1], 0x7F) if data_bytes == 2 else 0]
            at += data_bytes
        self._stream += delta + stated + bytes(fields)
        return at, data_bytes

    def _quantity(self, at: int, end: int) -> bytes:
        if found := _QUANTITY.match(self._data, at, end):
            return found[0]
        raise ValueError

    def events(self, division: int, controllers: Collection[int] | None) -> Events:
        """Block by block, since decoding takes far more memory than the events that are kept."""
        stream, track_ends = np.frombuffer(self._stream, np.uint8), np.array(self.track_ends)
        track_starts = np.full(len(track_ends), np.iinfo(np.int64).max)
        blocks, running, total, count, struck = [], 0, 0, 0, 0
        for start, end in pairwise([*self._block_starts, len(stream)]):
            delta_at, delta, stated, first, second = _decoded(stream[start:end])
            statuses = np.append(np.int16(running), stated)
            is_channel = (statuses >= 0x80) & (statuses < SYSEX)
            statuses = statuses[np.maximum.accumulate(is_channel * np.arange(len(statuses)))]
            status = np.where(stated >= SYSEX, stated, statuses[1:])
            track = np.searchsorted(track_ends, start + delta_at, "right")
            elapsed = total + np.cumsum(delta)
            np.minimum.at(track_starts, track, elapsed - delta)
            tick = (elapsed - track_starts[track]).clip(max=2**TICK_BITS - 2)
            running, total = statuses[-1], total + delta.sum()
            block = (track, tick, status, first, second)
            if controllers is not None:
                is_chosen = (status & 0xF0 == CONTROL) & np.isin(first, list(controllers))
                is_kept = is_chosen | np.isin(status & 0xF0, (NOTE_OFF, NOTE_ON, PROGRAM, SYSEX))
                is_kept |= np.diff(track, append=-1) != 0  # A track's last event gives its length.
                block = (
                    track[is_kept],
                    tick[is_kept],
                    status[is_kept],
                    first[is_kept],
                    second[is_kept],
                )
                struck += int(np.count_nonzero((status & 0xF0 == NOTE_ON) & (second > 0)))
                check_note_count(struck, self._limits)
                if (count := count + int(is_kept.sum())) > self._most_kept:
                    raise TooLargeError(
                        f"The MIDI file has over {self._most_kept:,} events of keys and pedals."
                    )
            blocks.append(block)
        track, tick, status, first, second = map(np.concatenate, zip(*blocks, strict=True))
        payloads = dict(zip(np.flatnonzero(status >= SYSEX).tolist(), self._payloads, strict=True))
        return Events(division, track, tick, status, first, second, payloads)


def _decoded(stream: Array) -> tuple[Ints, Ints, Ints, Ints, Ints]:
    """Each event's place, delta time, byte before its data (maybe a status), and data."""
    # Each event has three bytes below 0x80: the last of its delta time, and its data.
    delta_at, first_at, second_at = np.flatnonzero(stream < 0x80).reshape(-1, 3).T
    delta = stream[delta_at].astype(np.int64)
    leading = delta_at - np.append(0, second_at + 1)[:-1]
    for place in range(1, leading.max(initial=0) + 1):
        long = np.flatnonzero(leading >= place)
        delta[long] += (stream[delta_at[long] - place] & 0x7F).astype(np.int64) << 7 * place
    stated, first, second = (
        stream[at].astype(np.int16) for at in (first_at - 1, first_at, second_at)
    )
    return delta_at, delta, stated, first, second


def write_events(events: Events) -> bytes:
    """A file of type 1. Events of one track and tick keep their order; track ends are added."""
    order = np.lexsort((events.tick, events.track))
    order = order[(events.status[order] != META) | (events.first[order] != END_OF_TRACK)]
    tracks = int(events.track.max(initial=0)) + 1
    parts = np.split(order, np.searchsorted(events.track[order], np.arange(1, tracks)))
    chunks = [_track_bytes(events, part) + b"\0" + TRACK_END for part in parts]
    header = HEADER.pack(b"MThd", 6, 1, tracks, events.division)
    return header + b"".join(TRACK_HEADER + len(chunk).to_bytes(4) + chunk for chunk in chunks)


def _track_bytes(events: Events, indices: Ints) -> bytes:
    status = events.status[indices]
    delta = np.diff(events.tick[indices], prepend=0).clip(max=LONGEST_DELTA)
    is_long = status >= SYSEX
    long = np.flatnonzero(is_long)
    payloads = [events.payloads[index] for index in indices[long].tolist()]
    size = np.zeros(len(indices), np.int64)
    size[long] = [len(payload) for payload in payloads]
    # One row of every byte that an event may have, and a mask of those that it does have.
    delta_bytes, has_delta = _quantities(delta)
    size_bytes, has_size = _quantities(size)
    message = np.column_stack([status, events.first[indices], events.second[indices]])
    has_second = ~is_long & ~np.isin(status & 0xF0, (PROGRAM, PRESSURE))
    has_message = np.column_stack([status > 0, ~is_long | (status == META), has_second])
    used = np.hstack([has_delta, has_message, has_size & is_long[:, None]])
    flat = np.hstack([delta_bytes, message.astype(np.uint8), size_bytes])[used]
    payload_at = np.repeat(np.cumsum(used.sum(axis=1)), size)
    return np.insert(flat, payload_at, np.frombuffer(b"".join(payloads), np.uint8)).tobytes()


def _quantities(values: Ints) -> tuple[Array, Bools]:
    """Variable-length quantities as rows of four bytes, and which of those are written."""
    groups = values[:, None] >> [21, 14, 7, 0]
    continued = np.array([0x80, 0x80, 0x80, 0])
    return (groups & 0x7F | continued).astype(np.uint8), (groups > 0) | (continued == 0)
