"""Notes written into an existing MIDI file, in place of its own."""

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from app.arrays import Floats, Ints
from app.media.limits import Limits
from app.media.midi import PRECISION_MARK
from app.media.midi_channels import Timeline
from app.media.notes import Notes
from app.media.sequencer import SMPTE_FLAG, Strokes, TempoMap, play
from app.media.smf import NOTE_OFF, NOTE_ON, Events, read_events, write_events

LEAST_TICKS_PER_QUARTER = 96  # Coarser ticks would round onsets by more than a few milliseconds.
SAME_NOTE_S = 0.1
SAME_LENGTH_S = 0.005
SEMITONE_S = 0.25  # In choosing a new note's track, a semitone away counts as this much later.


def write_into(template: bytes, notes: Notes) -> bytes:
    """The template with these notes as its pitched ones, and all its other events as they were.

    A note that the template has stays on its track and channel, or on each of them if it is a
    unison, and keeps its key's release unless its length has changed. A new note joins the track
    and channel of the nearest one. The template must have a pitched note.
    """
    events = template_events(template)
    tempo = TempoMap.of(events)
    strokes = play(events, tempo)
    drums = strokes.event[strokes.is_drum]
    kept = drums, events.tick[drums], strokes.released[strokes.is_drum]
    parts = [(*kept, events.first[drums], events.second[drums])]
    for model, onset_s, offset_s, pitch, velocity in _placed(events, tempo, strokes, notes):
        parts.append((model, tempo.ticks(onset_s), tempo.ticks(offset_s), pitch, velocity))
    model, start, end, pitch, velocity = map(np.concatenate, zip(*parts, strict=True))
    track, channel = events.track[model], events.status[model] & 0xF
    key = (track << 4 | channel) << 7 | pitch
    end = np.minimum(end, Timeline(key, start).next_tick(key, start + 1)).clip(start + 1)

    # At one tick, keys rise first and are struck last.
    marks = [index for index, data in events.payloads.items() if data.startswith(PRECISION_MARK)]
    other = np.setdiff1d(np.flatnonzero(events.status >= NOTE_ON + 16), marks)
    with_payload = np.flatnonzero(np.isin(other, list(events.payloads))).tolist()
    return write_events(
        Events(
            events.division,
            np.concatenate([track, events.track[other], track]),
            np.concatenate([end, events.tick[other], start]),
            np.concatenate([NOTE_OFF | channel, events.status[other], NOTE_ON | channel]),
            np.concatenate([pitch, events.first[other], pitch]),
            np.concatenate([0 * velocity, events.second[other], velocity.clip(1, 127)]),
            {len(model) + at: events.payloads[other[at]] for at in with_payload},
        )
    )


def template_events(template: bytes) -> Events:
    """The events of a file that has been read before, at a resolution that fits any onset."""
    events = read_events(template, Limits(notes=len(template)))[0]
    if events.division & SMPTE_FLAG or events.division >= LEAST_TICKS_PER_QUARTER:
        return events
    factor = -(-LEAST_TICKS_PER_QUARTER // events.division)
    return replace(events, division=events.division * factor, tick=events.tick * factor)


def _placed(
    events: Events, tempo: TempoMap, strokes: Strokes, notes: Notes
) -> list[tuple[Ints, Floats, Floats, Ints, Ints]]:
    """The strokes that stay and those that are new.

    Of each: the note-on whose track and channel it takes, its start, release, pitch and velocity.
    """
    pitched = ~strokes.is_drum
    event = strokes.event[pitched]
    pitch, velocity = events.first[event], events.second[event]
    onset_s, released_s, damped_s = (
        tempo.seconds(tick)
        for tick in (events.tick[event], strokes.released[pitched], strokes.damped[pitched])
    )
    old = Notes.of(onset_s, damped_s, pitch, velocity).without_unisons().ended_by_restrikes()
    # Each old note stays as the note nearest to it, if it is in turn the nearest to that.
    successor = _nearest(notes, old.onset_s, old.pitch)
    found = np.flatnonzero(successor >= 0)
    mutual = _nearest(old, notes.onset_s[successor[found]], old.pitch[found]) == found
    successor[found[~mutual]] = -1

    was = _nearest(old, onset_s, pitch, np.inf)
    stays = successor[was] >= 0
    before, after = old[was[stays]], notes[successor[was[stays]]]
    shift_s = after.onset_s - before.onset_s
    same_length = np.abs(after.duration_s - before.duration_s) < SAME_LENGTH_S
    end_s = np.where(same_length, released_s[stays] + shift_s, after.offset_s)
    louder = after.velocity - before.velocity

    new = notes[~np.isin(np.arange(len(notes)), successor)]
    neighbours = KDTree(np.column_stack([onset_s, pitch * SEMITONE_S]))
    nearest = neighbours.query(np.column_stack([new.onset_s, new.pitch * SEMITONE_S]))[1]
    return [
        (event[stays], onset_s[stays] + shift_s, end_s, pitch[stays], velocity[stays] + louder),
        (event[nearest], new.onset_s, new.offset_s, new.pitch, new.velocity),
    ]


def _nearest(notes: Notes, onset_s: Floats, pitch: Ints, reach_s: float = SAME_NOTE_S) -> Ints:
    """The index of the note of each pitch that starts nearest to each time, or -1."""
    stride_s = 2 * (max(notes.end_s, onset_s.max(initial=0)) + 1)
    tree = KDTree((notes.pitch * stride_s + notes.onset_s)[:, None])
    distance_s, index = tree.query((pitch * stride_s + onset_s)[:, None])
    return np.where(distance_s < reach_s, index, -1)
