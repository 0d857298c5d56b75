import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app import errors
from app.media.limits import Limits
from app.media.midi import read_midi, write_midi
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
        (smf(MIDDLE_C, division=0xE728), "SMPTE"),
        (smf(MIDDLE_C, MIDDLE_C, layout=2), "type 2"),
        (smf(b"\0\xff\x51\3\0\0\0" + MIDDLE_C), "tempo of 0"),
        (smf(MIDDLE_C, division=0), "0 ticks"),
        (smf(MIDDLE_C * 9)[:-15], "damaged"),
    ],
)
def test_a_file_without_right_times_is_refused_by_cause(data, cause):
    with pytest.raises(errors.DamagedFileError, match=cause):
        read_midi(data)


def test_limits_hold():
    with pytest.raises(errors.TooLongError):
        read_midi(midi(), Limits(notes=10))
    with pytest.raises(errors.TooLargeError):
        read_midi(midi(), Limits(midi_bytes=100))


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
