"""A MIDI score made to follow a performance: its bars in the order played, at the tempo played."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Self

import numpy as np

from app.arrays import Floats, Ints
from app.media.midi_channels import SUSTAIN, Timeline
from app.media.midi_template import template_events
from app.media.sequencer import SMPTE_FLAG, Strokes, TempoMap, play
from app.media.smf import (
    CONTROL,
    KEY_SIGNATURE,
    META,
    NOTE_OFF,
    NOTE_ON,
    SYSEX,
    TEMPO,
    TIME_SIGNATURE,
    Events,
    write_events,
)
from app.media.tempo_events import with_tempo_map

WORDS = (0x01, 0x05, 0x06, 0x07)  # Text, lyrics, markers and cues, which set no lasting state.
KEY_PRESSURE = 0xA0
COMMON_TIME = bytes([4, 2, 24, 8])
# Notation puts most onsets on 32nd notes or 16th-note triplets. Of free playing, a quarter is.
GRIDS_PER_QUARTER, GRID_QUARTERS, NOTATED_SHARE = (8, 6), 0.01, 0.5
TEMPOS_PER_QUARTER = 4
INSTANT_S = 0.002


def is_notated(midi: bytes) -> bool:
    """Whether a file's ticks count its beats, as they do not in a recorded performance."""
    events = template_events(midi)
    if events.division & SMPTE_FLAG:
        return False
    quarters = (
        events.tick[(events.status & 0xF0 == NOTE_ON) & (events.second > 0)] / events.division
    )
    off_grid = [np.abs(quarters - np.rint(quarters * grid) / grid) for grid in GRIDS_PER_QUARTER]
    return bool(np.mean(np.min(off_grid, axis=0) <= GRID_QUARTERS) >= NOTATED_SHARE)


def retimed(midi: bytes, passages: Sequence[tuple[Floats, Floats]], semitones: int = 0) -> bytes:
    """The passages of a notated file, one after another and transposed, without its sustain pedal.

    A passage pairs times in the file with the times at which they are to sound. Every note keeps
    its place in its bar: whole bars fill the time before a passage, and between two.
    """
    events = template_events(midi)
    tempo = TempoMap.of(events)
    strokes = play(events, tempo)
    bars = _Bars.of(events)
    struck = np.unique(events.tick[strokes.event[~strokes.is_drum]])
    struck = struck[np.diff(struck * TEMPOS_PER_QUARTER // events.division, prepend=-1) > 0]
    struck_s, knots = tempo.seconds(struck), []
    for written_s, played_s in passages:
        within = slice(*np.searchsorted(struck_s, written_s[[0, -1]] + [-INSTANT_S, INSTANT_S]))
        time_s = np.interp(struck_s[within], written_s, played_s)
        if (time_s > -INSTANT_S).sum() > 1:
            knots.append(_Knots(struck[within][time_s > -INSTANT_S], time_s[time_s > -INSTANT_S]))
    if not knots:
        return midi
    cuts = _cuts(knots, bars)
    pairs = list(zip(knots, cuts, strict=True))
    tick = np.concatenate([[0], *(each.tick + cut.shift for each, cut in pairs)])
    time_s = np.concatenate([[0], *(each.time_s for each in knots)])
    later = np.diff(np.maximum.accumulate(time_s), prepend=-1) > INSTANT_S
    # The last notes ring on at the passage's mean tempo.
    tick = np.append(tick[later], tick[-1] + events.division)
    time_s = np.append(time_s[later], time_s.max() + events.division * knots[-1].tick_s)
    unfolded = _unfolded(_transposed(events, strokes, semitones), strokes, bars, cuts)
    return write_events(with_tempo_map(unfolded, tick, time_s))


@dataclass(frozen=True, eq=False)
class _Knots:
    """A passage's ticks in the file, and when they sound."""

    tick: Ints
    time_s: Floats

    @property
    def tick_s(self) -> float:
        return max(float(np.ptp(self.time_s)), INSTANT_S) / int(np.ptp(self.tick))


@dataclass(frozen=True, eq=False)
class _Bars:
    """Each change of metre: its tick, its event's payload, and the length of its bars in ticks."""

    tick: Ints
    payloads: list[bytes]
    length: list[int]

    @classmethod
    def of(cls, events: Events) -> Self:
        stated = ((int(events.tick[i]), events.payloads[i]) for i in events.metas(TIME_SIGNATURE))
        metres = {0: COMMON_TIME} | {at: data for at, data in stated if len(data) > 1 and data[0]}
        payloads = [metres[at] for at in sorted(metres)]
        length = [max(4 * events.division * data[0] >> data[1], 1) for data in payloads]
        return cls(np.array(sorted(metres)), payloads, length)

    def metre_at(self, tick: int) -> int:
        return int(np.searchsorted(self.tick, tick, "right")) - 1

    def around(self, tick: int) -> tuple[int, int]:
        """The start and end of a tick's bar."""
        metre = self.metre_at(tick)
        start = tick - (tick - int(self.tick[metre])) % self.length[metre]
        return start, min([start + self.length[metre], *self.tick[metre + 1 : metre + 2].tolist()])


@dataclass
class _Cut:
    """Ticks of the file that are written `shift` later, with its metres from `barline` on."""

    start: int
    end: int
    shift: int
    barline: int


def _cuts(knots: Sequence[_Knots], bars: _Bars) -> list[_Cut]:
    """Where two passages meet, they share a bar or each has its own, whichever fits the time."""
    first, lead_s = int(knots[0].tick[0]), knots[0].time_s[0]
    start, end = bars.around(first)
    fewest = int(first == start and lead_s > INSTANT_S)
    rests = max(round((lead_s / knots[0].tick_s - first + start) / (end - start)), fewest)
    cuts = [_Cut(start, 0, rests * (end - start) - start, start)]
    for before, after in pairwise(knots):
        last, first = int(before.tick[-1]), int(after.tick[0])
        (last_start, last_end), (start, end) = bars.around(last), bars.around(first)
        expected = (after.time_s[0] - before.time_s[-1]) / before.tick_s
        sharing, apart = last_end - last - (end - first), last_end - last + first - start
        apart += (last_end - last_start) * max(
            round((expected - apart) / (last_end - last_start)), 0
        )
        shares_bar = sharing > 0 and abs(sharing - expected) < abs(apart - expected)
        shift = cuts[-1].shift + last + (sharing if shares_bar else apart) - first
        cuts[-1].end = last + sharing if shares_bar else last_end
        cuts.append(_Cut(first, 0, shift, end) if shares_bar else _Cut(start, 0, shift, start))
    cuts[-1].end = bars.around(int(knots[-1].tick[-1]))[1]
    return cuts


def _transposed(events: Events, strokes: Strokes, semitones: int) -> Events:
    if not semitones:
        return events
    first, pitched = events.first.copy(), strokes.event[~strokes.is_drum]
    first[pitched] = (first[pitched] + semitones).clip(0, 127)
    payloads = dict(events.payloads)
    for index in events.metas(KEY_SIGNATURE):
        sharps = int.from_bytes(payloads[index][:1], signed=True)
        sharps = (sharps + 7 * semitones + 5) % 12 - 5 if semitones % 12 else sharps
        payloads[index] = sharps.to_bytes(1, signed=True) + payloads[index][1:]
    return replace(events, first=first, payloads=payloads)


def _unfolded(events: Events, strokes: Strokes, bars: _Bars, cuts: Sequence[_Cut]) -> Events:
    """Each cut's events, after those that bring keys, programs and controllers up to its start."""
    kind, is_meta = events.status & 0xF0, events.status == META
    is_dropped = (
        (kind <= KEY_PRESSURE)
        | ((kind == CONTROL) & (events.first == SUSTAIN))
        | (is_meta & np.isin(events.first, (TEMPO, TIME_SIGNATURE)))
    )
    other = np.flatnonzero(~is_dropped)
    other = other[np.argsort(events.tick[other], kind="stable")]
    lasting = other[~(is_meta & np.isin(events.first, WORDS))[other]]
    # What an event sets: a controller or a type of meta event, or for a system message, itself.
    detail = np.select(
        [is_meta | (kind == CONTROL), kind == SYSEX], [events.first, np.arange(len(kind))]
    )
    names = np.column_stack([events.track, events.status, detail])[lasting]
    settings, setting = np.unique(names, axis=0, return_inverse=True)
    history = Timeline(setting.ravel(), events.tick[lasting], lasting)

    def state_before(tick: int) -> Ints:
        return history.latest(np.arange(len(settings)), np.full(len(settings), tick - 1), -1)

    by_onset = np.argsort(events.tick[strokes.event], kind="stable")
    struck, released = strokes.event[by_onset], strokes.released[by_onset]
    other_tick, struck_tick = events.tick[other], events.tick[struck]
    parts, metres, state = [], list[tuple[int, int, bytes]](), state_before(0)
    for cut in cuts:
        is_first = cut is cuts[0]
        copied = other[slice(*np.searchsorted(other_tick, [cut.start, cut.end]))]
        copied = np.append(np.setdiff1d(state_before(cut.start), np.append(state, -1)), copied)
        state, tick = state_before(cut.end), events.tick[copied].clip(cut.start) + cut.shift
        if is_first:
            tick[events.tick[copied] <= cut.start] = 0
        held = slice(*np.searchsorted(struck_tick, [cut.start, cut.end]))
        offs = _taken(events, struck[held], released[held] + cut.shift)
        parts += [
            _taken(events, copied, tick),
            _taken(events, struck[held], struck_tick[held] + cut.shift),
            replace(offs, status=NOTE_OFF | offs.status & 0xF),
        ]
        for metre in range(bars.metre_at(cut.barline), bars.metre_at(cut.end - 1) + 1):
            if not metres or metres[-1][2] != bars.payloads[metre]:
                at = max(int(bars.tick[metre]), cut.barline) + cut.shift if metres else 0
                metres.append((at, TIME_SIGNATURE, bars.payloads[metre]))
    return Events.joined([Events.of_metas(events.division, metres), *parts])


def _taken(events: Events, indices: Ints, tick: Ints) -> Events:
    track, _, status, first, second = (column[indices] for column in events.columns)
    payloads = {at: events.payloads[indices[at]] for at in np.flatnonzero(status >= SYSEX).tolist()}
    return Events(events.division, track, tick, status, first, second, payloads)
