"""Standard MIDI files to notes, and back."""

import re
import struct
from itertools import groupby

import numpy as np

from app.arrays import Ints
from app.errors import DamagedFileError, TooLargeError, TooLongError
from app.media.bars import Bars
from app.media.beat_grid import whole_bars
from app.media.limits import DEFAULT_LIMITS, Limits
from app.media.midi_channels import CONTROLLERS, SUSTAIN, Timeline
from app.media.notes import Notes, Score
from app.media.piano import left_hand, pedal_spans
from app.media.sequencer import DEFAULT_QUARTER_US, TempoMap, play
from app.media.smf import (
    CONTROL,
    KEY_SIGNATURE,
    NOTE_OFF,
    NOTE_ON,
    PROGRAM,
    TEMPO,
    TEXT,
    TIME_SIGNATURE,
    TRACK_NAME,
    Events,
    read_events,
    write_events,
)
from app.media.tempo_events import with_tempo_map

LONGEST_S = 10 * 86_400
TICKS_PER_QUARTER = 960
CLOCKS_PER_QUARTER = 24
HANDS = (b"Right hand", b"Left hand")
# MIDI has no room for confidences, so a text event gives their mean, which a fusion can use.
PRECISION_MARK = b"Greenroom mean confidence "


def read_midi(
    data: bytes, limits: Limits = DEFAULT_LIMITS, *, pedal: bool = True, first_rules: bool = False
) -> Score:
    """The pitched notes of a MIDI file as they sound: unisons are one note, and drums none.

    A note lasts while the sustain pedal holds it, or without `pedal` while its key is down.
    `first_rules` is for the stored generations `notes-1` and `notes-2`: see `Channels`.
    """
    if len(data) > limits.midi_bytes:
        raise TooLargeError(f"The MIDI file is larger than {limits.midi_bytes:,} bytes.")
    events, warnings = read_events(data, limits, CONTROLLERS)
    if warnings and not np.any((events.status & 0xF0 == NOTE_ON) & (events.second > 0)):
        raise DamagedFileError("The MIDI file is damaged or cut off before its first note.")
    tempo = TempoMap.of(events)
    strokes = play(events, tempo, first_rules=first_rules)
    pitched = ~strokes.is_drum
    struck = strokes.event[pitched]
    notes = Notes.of(
        tempo.seconds(events.tick[struck]),
        tempo.seconds((strokes.damped if pedal else strokes.released)[pitched]),
        events.first[struck],
        events.second[struck],
    )
    if notes.end_s > LONGEST_S:
        raise TooLongError("The MIDI file lasts more than ten days; its times must be damaged.")
    programs = np.bincount(strokes.program[pitched]).tolist()
    marks = (
        re.fullmatch(PRECISION_MARK + rb"(0\.\d\d)", events.payloads[i]) for i in events.metas(TEXT)
    )
    return Score(
        notes.without_unisons(),
        warnings,
        drum_notes=int(strokes.is_drum.sum()),
        programs={program: played for program, played in enumerate(programs) if played},
        stated_precision=next((float(mark[1]) for mark in marks if mark), None),
        midi=data,
    )


def write_midi(notes: Notes, bars: Bars | None = None) -> bytes:
    """Write notes for piano, each at its own time. A channel cannot overlap two of one pitch.

    With `bars`, the tempo map follows their beats, and there is a track for each hand and a pedal.
    Without, there is one track at 120 quarters a minute.
    """
    notes = notes.without_unisons().ended_by_restrikes()
    conductor = _conductor(notes, bars or Bars())
    tempo = TempoMap.of(conductor)
    start = tempo.ticks(notes.onset_s)
    restruck = Timeline(notes.pitch, start).next_tick(notes.pitch, start + 1)
    end = np.maximum(tempo.ticks(notes.offset_s), start + 1)
    track = np.zeros_like(start)
    parts = [conductor]
    if bars:
        track += 1 + left_hand(notes)
        # Players merge tracks in any order, so a key must rise before the other hand strikes it.
        is_restruck = end >= restruck
        end = np.where(is_restruck & (end > start + 1), restruck - 1, end)
        names = HANDS if track.max(initial=0) > 1 else (b"Piano",)
        parts += [
            Events.of_metas(TICKS_PER_QUARTER, [(0, TRACK_NAME, name)], number)
            for number, name in enumerate(names, 1)
        ]
        down, up = pedal_spans(start, end, notes, is_restruck) if len(names) > 1 else (end[:0],) * 2
        parts += [
            _messages(len(names), up, CONTROL, SUSTAIN, 0),
            _messages(len(names), down, CONTROL, SUSTAIN, 127),
        ]
    parts += [
        _messages(np.unique(track), 0, PROGRAM, 0, 0),
        _messages(track, end, NOTE_OFF, notes.pitch, 0),
        _messages(track, start, NOTE_ON, notes.pitch, notes.velocity.clip(1, 127)),
    ]
    return write_events(Events.joined(parts))


def _messages(*columns: Ints | int) -> Events:
    """Channel messages from their tracks, ticks, statuses and two data bytes."""
    track, tick, status, first, second = np.broadcast_arrays(*columns)
    return Events(TICKS_PER_QUARTER, track, tick, status, first, second, {})


def _conductor(notes: Notes, bars: Bars) -> Events:
    """The tempos, the signatures and the mean confidence."""
    metas = [(0, TEMPO, DEFAULT_QUARTER_US.to_bytes(3))]
    if notes.precision is not None:
        metas.append((0, TEXT, PRECISION_MARK + b"%.2f" % notes.precision))
    if key := bars.key:
        metas.append((0, KEY_SIGNATURE, struct.pack("b?", key.sharps, key.minor)))
    if not (metre := bars.metre):
        return Events.of_metas(TICKS_PER_QUARTER, metas)
    beats_s, bar_lengths = whole_bars(bars, metre.beats)
    beat, beat_ticks = 0, round(TICKS_PER_QUARTER * metre.beat_quarters)
    for length, run in groupby(bar_lengths):
        numerator, clocks = (
            length * metre.beat_units,
            round(CLOCKS_PER_QUARTER * metre.beat_quarters),
        )
        signature = bytes([numerator, metre.denominator.bit_length() - 1, min(clocks, 255), 8])
        metas.append((beat * beat_ticks, TIME_SIGNATURE, signature))
        beat += sum(run)
    tick = np.arange(len(beats_s)) * beat_ticks
    return with_tempo_map(Events.of_metas(TICKS_PER_QUARTER, metas), tick, beats_s)
