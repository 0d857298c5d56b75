import struct
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app import errors
from app.media.limits import Limits
from app.media.midi import read_midi, write_midi
from app.media.notes import Notes
from app.media.smf import CUT_OFF, DAMAGED, read_events, write_events
from tests.sounds import midi, tune

MIDDLE_C = b"\x00\x90\x3c\x50\x60\x80\x3c\x00"  # For a quarter note at 96 ticks.


def smf(*tracks, layout=1, division=96):
    chunks = (
        b"MTrk" + struct.pack(">I", len(track) + 4) + track + b"\0\xff\x2f\0" for track in tracks
    )
    return b"MThd" + struct.pack(">I3H", 6, layout, len(tracks), division) + b"".join(chunks)


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(smf(MIDDLE_C, layout=0), id="type 0"),
        pytest.param(b"RIFF\0\0\0\0RMIDdata\0\0\0\0" + smf(MIDDLE_C), id="RIFF"),
        pytest.param(bytes(128) + smf(MIDDLE_C) + bytes(50), id="MacBinary"),
        pytest.param(
            b"MThd\0\0\0\x0a" + smf(MIDDLE_C)[8:14] + b"MTrk" + smf(MIDDLE_C)[14:], id="long header"
        ),
        pytest.param(smf(MIDDLE_C) + b"\x1a" * 99, id="trailing bytes"),
        pytest.param(smf(b"\0\xff\x59\2\x20\xff" + MIDDLE_C), id="bad key signature"),
        pytest.param(smf(b"\0\xb0\x07\xff" + MIDDLE_C), id="stray data byte"),
        pytest.param(smf(MIDDLE_C, b"\0\x99\x24\x50\x60\x89\x24\0"), id="drums"),
        pytest.param(smf(b"\0\xff\x03\4Bach\0\xc0\x28" + MIDDLE_C), id="text and program"),
    ],
)
def test_only_the_pitched_notes_matter(data):
    assert read_midi(data).notes.rows() == [(0, 0.5, 60, 80, 1)]


def test_a_change_of_tempo_moves_later_notes():
    notes = read_midi(smf(b"\x60\xff\x51\3\x0f\x42\x40", MIDDLE_C * 2)).notes
    assert notes.offset_s.tolist() == [0.5, 1.5]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (smf(MIDDLE_C, division=0xE700), "SMPTE"),
        (smf(MIDDLE_C, MIDDLE_C, layout=2), "type 2"),
        (smf(b"\0\xff\x51\3\0\0\0" + MIDDLE_C), "tempo of 0"),
        (smf(MIDDLE_C, division=0), "0 ticks"),
        (smf(MIDDLE_C)[:24], "cut off"),
    ],
)
def test_a_file_without_right_times_is_refused_by_cause(data, cause):
    with pytest.raises(errors.DamagedFileError, match=cause):
        read_midi(data)


def test_smpte_time_ignores_the_tempo():
    data = smf(b"\0\xff\x51\3\x0f\x42\x40" + MIDDLE_C, division=0xE728)  # 25 frames of 40 ticks.
    assert read_midi(data).notes.offset_s.tolist() == [0.096]


def track(text):
    """Events in hex, each led by its delta time; 60 (hex) ticks are half a second."""
    return bytes.fromhex(text.replace(",", " "))


def times(*tracks, **options):
    score = read_midi(smf(*map(track, tracks)), **options)
    assert score.warnings == ()
    return [row[:2] for row in score.notes.rows()]


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        pytest.param("00 903c50, 00 913c50, 30 803c00, 30 813c00", [(0, 0.5)], id="unison"),
        pytest.param("00 903c50, 01 903c50, 2f 803c00, 30 803c00", [(0, 0.5)], id="loose unison"),
        pytest.param("00 803c00, 60 903c50, 60 803c00", [(0.5, 1)], id="stray note-off"),
        pytest.param("00 803c00, 00 903c50, 60 803c00", [(0, 0.5)], id="note-off to be safe"),
        pytest.param(
            "00 803c00, 00 903c50, 60 903c50, 60 803c00, 60 903c50, 60 803c00",
            [(0, 0), (0.5, 1), (1.5, 2)],
            id="note-off before its note-on",
        ),
        pytest.param(
            "00 903c50, 60 903c50, 30 803c00, 30 903c50, 30 803c00",
            [(0, 0.5), (0.5, 0.75), (1, 1.25)],
            id="missing note-off",
        ),
        pytest.param("00 903c50, 60 b07b00, 60 b00700", [(0, 0.5)], id="all notes off"),
        pytest.param("00 903c50, 60 b00700", [(0, 0.5)], id="never ended"),
        pytest.param(
            "00 903c50, 60 903c50, 00 803c00, 60 903c50, 30 803c00, 30 803c00",
            [(0, 0.5), (0.5, 1), (1, 1.5)],
            id="legato repeats",
        ),
        pytest.param("00 903c50, 30 f0027df7, 30 3c00", [(0, 0.5)], id="running status, SysEx"),
        pytest.param("00 903c50, 30 ff010141, 30 3c00", [(0, 0.5)], id="running status, text"),
        pytest.param("00 d010, 30 20, 30 903c50, 60 3c00", [(0.5, 1)], id="one-byte messages"),
        pytest.param(
            "00 f0027d01, 30 f7030203f7, 30 903c50, 60 803c00", [(0.5, 1)], id="split SysEx"
        ),
    ],
)
def test_notes_are_those_that_a_sequencer_plays(events, expected):
    assert times(events) == expected


def test_the_pedal_holds_its_channels_notes_until_it_rises_or_they_are_struck_again():
    keys = "00 903c50, 00 914050, 30 803c00, 00 814000, 30 903c50, 30 803c00"
    pedal = "10 b0407f, 8130 b04000"
    assert times(keys, pedal) == [(0, 0.5), (0, 0.25), (0.5, 1)]
    assert times(keys, pedal, pedal=False) == [(0, 0.25), (0, 0.25), (0.5, 0.75)]
    assert times(keys, "00 ff210101," + pedal) == times(keys)


def test_a_pedal_pressed_as_a_key_rises_does_not_hold_it():
    assert times("00 903c50, 60 b0407f, 00 803c00, 60 b04000") == [(0, 0.5)]


def test_all_sound_off_ends_notes_whatever_holds_them():
    pedalled = "00 b0407f, 00 903c50, 30 803c00, 30 b07800, 60 b04000"
    assert times(pedalled) == times("00 903c50, 60 b07800, 60 803c00") == [(0, 0.5)]
    assert times(pedalled.replace("b078", "b07b")) == times(pedalled, first_rules=True) == [(0, 1)]
    assert times(pedalled.replace("b078", "b178")) == [(0, 1)]


GM_ON, XG_ON = "00 f005 7e7f0901f7,", "00 f008 43104c00007e00f7,"
GS_RESET = "00 f00a 4110421240007f0041f7,"
GS_DRUMS_ON_11 = "00 f00a 41104212401a15020ff7,"


@pytest.mark.parametrize(
    ("setup", "channel", "is_drum"),
    [
        pytest.param("", 9, True, id="GM"),
        pytest.param("00 b90000, 00 c900", 9, True, id="bank 0 on channel 10"),
        pytest.param(GS_RESET + GS_DRUMS_ON_11, 10, True, id="GS drums"),
        pytest.param("00 f004 41104212, 00 f706 401a15020ff7", 10, True, id="GS, in two packets"),
        pytest.param(GS_DRUMS_ON_11 + "01" + GS_RESET[2:], 10, False, id="GS, then a reset"),
        pytest.param("00 f00a 41104212401015001bf7", 9, False, id="GS melody"),
        pytest.param(GS_RESET + "00 b2007f, 00 c200", 2, False, id="GS bank 127"),
        pytest.param(GM_ON + "00 b2007f, 00 c200", 2, False, id="GM bank 127"),
        pytest.param(GM_ON + XG_ON + "00 b2007f, 00 c200", 2, True, id="GM, then XG"),
        pytest.param(XG_ON + "01" + GM_ON[2:] + "00 b2007f, 00 c200", 2, False, id="XG, then GM"),
        pytest.param("00 b2007f, 00 c200", 2, True, id="XG bank 127"),
        pytest.param("00 b2007f, 00 c200, 00 b20000, 00 c200", 2, False, id="XG, and back"),
        pytest.param("00 f008 43104c08020702f7", 2, True, id="XG part mode"),
        pytest.param("00 b20078, 00 c200", 2, True, id="GM 2 drums"),
        pytest.param("00 b90079, 00 c900", 9, False, id="GM 2 melody"),
    ],
)
def test_drums_are_counted_but_are_not_notes(setup, channel, is_drum):
    score = read_midi(smf(track(f"10 9{channel:x}3c50, 60 3c00"), track(setup)))
    assert (score.drum_notes, len(score.notes)) == ((1, 0) if is_drum else (0, 1))


def test_earlier_generations_of_stored_notes_keep_their_reading_of_drum_banks():
    data = smf(track(GM_ON + "00 b2007f, 00 c200, 10 923c50, 60 3c00"))
    assert read_midi(data, first_rules=True).drum_notes == 1


def test_controllers_that_change_no_note_take_no_memory():
    data = smf(b"\0\x90\x3c\x50\0\xb0\x07\x40" + b"\0\x07\x41" * 1_000_000 + b"\x60\x80\x3c\0")
    tracemalloc.start()
    rows, peak = read_midi(data).notes.rows(), tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert rows == [(0, 0.5, 60, 80, 1)]
    assert peak < 6 * len(data)
    with pytest.raises(errors.TooLargeError, match="keys and pedals"):
        read_midi(data.replace(b"\x07", b"\x40"), Limits(notes=10_000))


def test_events_are_the_same_in_blocks_of_any_size(monkeypatch):
    data = smf(MIDDLE_C * 3, b"\5\xd0\1\7\2" + MIDDLE_C, b"", b"\0\xff\1\1A" + MIDDLE_C)
    whole = write_events(read_events(data, Limits())[0])
    monkeypatch.setattr("app.media.smf.BLOCK_BYTES", 1)
    assert write_events(read_events(data, Limits())[0]) == whole


def test_notes_are_counted_by_program():
    assert read_midi(smf(MIDDLE_C + b"\0\xc0\x28" + MIDDLE_C * 2)).programs == {0: 1, 40: 2}


@pytest.mark.parametrize(
    ("data", "count", "warning"),
    [
        pytest.param(smf(MIDDLE_C * 9)[:-1], 9, CUT_OFF, id="by one byte"),
        pytest.param(smf(MIDDLE_C * 9)[:-18], 7, CUT_OFF, id="within a note"),
        pytest.param(smf(MIDDLE_C, MIDDLE_C)[:-20], 1, CUT_OFF, id="between tracks"),
        pytest.param(smf(b"\0\xf4" + MIDDLE_C, MIDDLE_C * 2), 2, DAMAGED, id="unknown status"),
        pytest.param(smf(MIDDLE_C + b"\0\xff\x2f\0" + MIDDLE_C), 1, DAMAGED, id="early end"),
    ],
)
def test_a_broken_file_gives_what_can_be_read_and_a_warning(data, count, warning):
    score = read_midi(data)
    assert (len(score.notes), score.warnings) == (count, (warning,))


@pytest.mark.parametrize("length", [0, 5, 2**31])
def test_a_wrong_track_length_loses_nothing(length):
    data = smf(MIDDLE_C, MIDDLE_C * 2)
    assert read_midi(data[:18] + length.to_bytes(4) + data[22:]).programs == {0: 3}


def test_events_are_written_as_they_were_read():
    data = smf(
        track(GS_RESET + "8100 ff018148" + "41" * 200), track("00 c005, ffff7f e00040") + MIDDLE_C
    )
    assert write_events(read_events(data, Limits())[0]) == data


def test_unisons_are_written_as_one_whole_note():
    notes = Notes.of([0, 0, 0.005], [0.5, 1, 0.5], 60)
    assert read_midi(write_midi(notes)).notes.rows() == [(0, 1, 60, 64, 1)]


def test_a_file_without_notes_is_read_and_written():
    assert len(read_midi(write_midi(Notes.of())).notes) == len(read_midi(smf()).notes) == 0


def test_limits_hold():
    with pytest.raises(errors.TooLongError):
        read_midi(midi(), Limits(notes=10))
    with pytest.raises(errors.TooLargeError):
        read_midi(midi(), Limits(midi_bytes=100))
    with pytest.raises(errors.TooLargeError):
        read_midi(smf(b"\0\xd0\1" * 30), Limits(notes=10))


def test_written_notes_read_back_even_after_hours():
    notes = tune().retimed(shift_s=10_000)
    np.testing.assert_allclose(
        read_midi(write_midi(notes)).notes.rows(), notes.rows(), atol=4e-4, rtol=0
    )


@given(
    st.lists(st.tuples(st.integers(8, 200), st.integers(0, 255)), max_size=5), st.integers(10, 400)
)
def test_damage_gives_finite_notes_or_a_clear_error(edits, length):
    data = bytearray(midi(count=30))
    for position, value in edits:
        data[position] = value
    try:
        outcome = bool(np.isfinite(read_midi(bytes(data[:length])).notes.offset_s).all())
    except errors.GreenroomError as error:
        outcome = error.status == 422
    assert outcome
