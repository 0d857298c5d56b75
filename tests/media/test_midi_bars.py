from dataclasses import replace

import numpy as np
import pytest
import symusic
from hypothesis import given, settings
from hypothesis import strategies as st

from app.media.bars import Bars, Metre
from app.media.limits import DEFAULT_LIMITS
from app.media.midi import read_midi, write_midi
from app.media.midi_bars import stated_bars
from app.media.notes import Notes
from app.media.smf import read_events
from tests.media.test_midi import smf, track
from tests.sounds import dense
from tests.transcription.dances import dance


def stated(data):
    return stated_bars(read_events(data, DEFAULT_LIMITS)[0])


def assert_true_times(notes, data):
    found = read_midi(data).notes
    for one, other in zip(notes.columns[:2], found.columns[:2], strict=True):
        ours, theirs = (
            np.lexsort((notes.onset_s, notes.pitch)),
            np.lexsort((found.onset_s, found.pitch)),
        )
        np.testing.assert_allclose(other[theirs], one[ours], atol=0.007)


@pytest.mark.parametrize("start_s", [0, 0.03, 0.9, 100])
@pytest.mark.parametrize("metre", ["3/4", "6/8"])
def test_the_file_has_the_bars_and_every_note_keeps_its_time(metre, start_s):
    notes, bars = dance(metre, "C minor", start_s=start_s, rubato=0.2)
    data = write_midi(notes, bars)
    assert_true_times(notes, data)
    np.testing.assert_allclose(stated(data).beats_s, bars.beats_s, atol=1e-4)
    assert stated(data).is_downbeat.tolist() == bars.is_downbeat.tolist()
    score = symusic.Score.from_midi(data)
    assert [f"{one.numerator}/{one.denominator}" for one in score.time_signatures] == [metre]
    assert [(one.key, one.tonality) for one in score.key_signatures] == [(-3, 1)]


def test_an_upbeat_a_short_bar_and_a_pause_keep_the_bar_lines():
    beats_s = 0.2 + 0.5 * np.append(np.arange(12), 40 + np.arange(8))
    bars = Bars(beats_s, np.isin(np.arange(20), [1, 5, 7, 11, 12, 16]), Metre(4, 4))
    found = stated(write_midi(Notes.of(beats_s, beats_s + 0.3, 60), bars))
    assert set(bars.downbeats_s.round(3)) <= set(found.downbeats_s.round(3))
    assert np.diff(found.beats_s) == pytest.approx(0.5)
    assert found.metre == Metre(4, 4)


@settings(max_examples=40, deadline=None)
@given(
    st.floats(0, 9),
    st.lists(st.floats(0.1, 3.2) | st.floats(4, 300), min_size=1, max_size=20),
    st.integers(0, 3),
    st.booleans(),
)
def test_any_beats_leave_the_notes_at_their_times(start_s, lengths_s, upbeat, compound):
    beats_s = start_s + np.append(0, np.cumsum(lengths_s))
    bars = Bars(beats_s, np.arange(len(beats_s)) % 4 == upbeat, Metre.of(4, compound=compound))
    notes = dense(60).ended_by_restrikes()
    assert_true_times(notes, write_midi(notes, bars))


def test_each_hand_has_a_track_and_a_single_line_has_one():
    notes, bars = dance("3/4", "C major")
    right, left = symusic.Score.from_midi(write_midi(notes, bars)).tracks
    assert (right.name, left.name) == ("Right hand", "Left hand")
    assert min(note.pitch for note in right.notes) >= 55
    assert max(note.pitch for note in left.notes) < 67
    (alone,) = symusic.Score.from_midi(write_midi(notes[notes.pitch > 66], bars)).tracks
    assert alone.name == "Piano"


def test_the_hands_divide_where_the_music_does_and_not_at_middle_c():
    notes, bars = dance("4/4", "C major")
    high = replace(notes, pitch=notes.pitch + 10)
    _, left = symusic.Score.from_midi(write_midi(high, bars)).tracks
    assert len(left.notes) > 0.9 * np.count_nonzero(notes.pitch < 60)


def test_notes_that_are_damped_together_show_the_pedal():
    onset_s = 0.5 + np.arange(16) / 4
    pedalled = Notes.of(onset_s, 1.5 + np.arange(16) // 4, [36, 55, 64, 72, 38, 53, 65, 74] * 2)
    bars = Bars(onset_s[::2], np.arange(8) % 2 == 0, Metre(2, 4))

    def pedal(notes):
        tracks = symusic.Score.from_midi(write_midi(notes, bars), "second").tracks
        return [(round(one.time, 2), one.value) for part in tracks for one in part.controls]

    assert pedal(pedalled)[:4] == [(0.5, 127), (1.5, 0), (1.5, 127), (2.5, 0)]
    assert_true_times(pedalled, write_midi(pedalled, bars))
    assert pedal(replace(pedalled, offset_s=onset_s + 0.25)) == []


def test_a_performance_without_a_click_states_no_bars():
    assert stated(write_midi(dense(300))) is None


def test_a_short_first_bar_is_an_upbeat():
    signatures = track("00 ff5804 01031808, 30 ff5804 03021808")
    found = stated(smf(signatures, track("00 903c50, 30 3c00" + ", 00 3c50, 60 3c00" * 6)))
    assert (found.downbeats_s.tolist(), str(found.metre)) == ([0.25, 1.75], "3/4")
