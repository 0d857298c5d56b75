import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.errors import InvalidRequestError
from app.media.note_csv import read_note_csv, write_note_csv
from app.media.tables import csv_lines
from tests.sounds import tune


@pytest.mark.parametrize(
    "text",
    [
        "onset_s,offset_s,pitch\n0.5,1.25,60\n",
        "\ufeffonset_s,offset_s,midi_pitch,velocity\r\n0.5,1.25,60.0,0\r\n,,,\r\n",
        "sep=;\nonset_s;offset_s;pitch\n0,5;1,25;60\n",
        "My notes\n\n Pitch \tOnset (s)\tOffset_S\t\n60\t 0.5\t1.25\t",
        '"onset_s", "offset_s", "pitch", "remark"\r"0,5", "1.25E0", 60, "a, b"\r',
    ],
)
def test_a_table_as_spreadsheets_save_it_gives_the_same_notes(text):
    assert read_note_csv(text.encode()).notes.rows() == [(0.5, 1.25, 60, 64, 1)]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1,0.5,60", "offset_s"),
        ("nan,1,60", "onset_s"),
        ("0,1,C4", "pitch is 'C4'"),
        ("0,5,1,25,60", "more cells"),
        ("0,1", "pitch"),
    ],
)
def test_a_bad_row_is_named(row, cause):
    with pytest.raises(InvalidRequestError, match=f"Line 2.*{cause}"):
        read_note_csv(f"onset_s,offset_s,pitch\n{row}\n".encode())


def test_written_notes_read_back():
    assert read_note_csv(write_note_csv(tune())).notes.rows() == tune().rows()


def test_text_is_never_a_formula():
    assert csv_lines([["=1+1", "@x", -2, "plain"]]) == "'=1+1,'@x,-2,plain\r\n"


@given(st.text('0123456789,.;"\n\t -e', max_size=60))
def test_any_text_gives_sound_notes_or_a_clear_error(text):
    try:
        notes = read_note_csv(f"onset_s,offset_s,pitch\n{text}".encode()).notes
    except InvalidRequestError:
        return
    assert (notes.duration_s >= 0).all()
    assert ((notes.pitch >= 0) & (notes.pitch < 128)).all()
