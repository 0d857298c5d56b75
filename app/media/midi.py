"""Standard MIDI files to notes, and back."""

import re

import numpy as np

from app.errors import DamagedFileError, TooLargeError, TooLongError
from app.media.limits import DEFAULT_LIMITS, Limits
from app.media.notes import Notes, Score, check_note_count
from app.media.sequencer import DEFAULT_QUARTER_US, TempoMap, play
from app.media.smf import (
    META,
    NOTE_OFF,
    NOTE_ON,
    PROGRAM,
    TEMPO,
    TEXT,
    Events,
    read_events,
    write_events,
)

LONGEST_S = 10 * 86_400
TICKS_PER_QUARTER = 960
TICKS_PER_S = 2 * TICKS_PER_QUARTER  # At MIDI's default tempo of 120 quarters a minute.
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
    events, warnings = read_events(data, limits)
    count = np.count_nonzero((events.status & 0xF0 == NOTE_ON) & (events.second > 0))
    check_note_count(int(count), limits)
    if warnings and not count:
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


def write_midi(notes: Notes) -> bytes:
    """Write notes as one piano track. A channel cannot overlap two notes of one pitch."""
    notes = notes.without_unisons().ended_by_restrikes()
    start, end = (np.rint(s * TICKS_PER_S).astype(np.int64).clip(0) for s in notes.columns[:2])
    metas = {TEMPO: DEFAULT_QUARTER_US.to_bytes(3)}
    if notes.precision is not None:
        metas[TEXT] = PRECISION_MARK + b"%.2f" % notes.precision
    setup = np.zeros(len(metas) + 1, np.int64)
    tick = np.concatenate([setup, np.maximum(end, start + 1), start])
    counts = [len(metas), 1, len(notes), len(notes)]
    status = np.repeat([META, PROGRAM, NOTE_OFF, NOTE_ON], counts)
    first = np.concatenate([[*metas, 0], notes.pitch, notes.pitch])
    second = np.concatenate([setup, 0 * notes.velocity, notes.velocity.clip(1, 127)])
    payloads = dict(enumerate(metas.values()))
    return write_events(
        Events(TICKS_PER_QUARTER, np.zeros_like(tick), tick, status, first, second, payloads)
    )
