import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.errors import InvalidRequestError, TooLongError
from app.media.note_csv import read_note_csv, write_note_csv
from app.media.note_json import read_note_json
from app.media.tables import MAX_COLUMNS, csv_lines, read_table
from tests.sounds import tune


@pytest.mark.parametrize(
    "text",
    [
        "onset_s,offset_s,pitch\n0.5,1.25,60\n",
        "\ufeffonset_s,offset_s,midi_pitch,velocity\r\n0.5,1.25,60.0,0\r\n,,,\r\n",
        "sep=;\nonset_s;offset_s;pitch\n0,5;1,25;60\n",
        "My notes\n\n Pitch \tOnset (s)\tOffset_S\t\n60\t 0.5\t1.25\t",
        '"onset_s", "offset_s", "pitch", "remark"\r"0,5", "1.25E0", 60, "a, b"\r',
        "start_time_s,end_time_s,pitch_midi,velocity,pitch_bend\n0.5,1.25,60,64,1,1,0,-1\n",
        "```csv\nonset_s,offset_s,pitch\n0.5 s,\uff11\uff0e25,60\n```\n",
        "Onset (s),Offset (s),Pitch\nOnset (s),Offset (s),Pitch\n0.5,1.25,60\n",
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


@pytest.mark.parametrize(
    "wrap",
    [list, lambda notes: {"warnings": [], "notes": notes}, lambda n: {"result": {"notes": n}}],
)
def test_the_services_own_json_reads_back(wrap):
    data = b"\xef\xbb\xbf" + json.dumps(wrap(tune().records()), indent=2).encode()
    assert read_note_json(data).notes.rows() == tune().rows()


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"notes": [', "not valid JSON"),
        ('{"label": "live"}', "no list of notes"),
        ("[[0, 1, 60]]", "no list of notes"),
        ('[{"onset_s": 0, "offset_s": 1, "pitch": true}]', "Note 1: pitch"),
    ],
)
def test_other_json_is_refused_by_cause(text, cause):
    with pytest.raises(InvalidRequestError, match=cause):
        read_note_json(text.encode())


def test_a_table_may_be_an_open_file(tmp_path):
    (tmp_path / "good").write_bytes("\ufefffile;label\r\né;live\r\n".encode())
    (tmp_path / "bad").write_bytes(b"file\n\xe9\n")
    with (tmp_path / "good").open(encoding="utf-8-sig", newline="") as file:
        assert [row.cells["file"] for row in read_table(file, ["file"])] == ["é"]
    with (
        (tmp_path / "bad").open(encoding="utf-8-sig", newline="") as file,
        pytest.raises(InvalidRequestError, match="UTF-8"),
    ):
        list(read_table(file, ["file"]))


def test_a_table_names_its_columns():
    table = read_table("Title\nPath;;Live?\na;;b", ["file"], {"path": "file"})
    assert table.columns == ("file", "live")
    assert [row.cells["live"] for row in table] == ["b"]


@pytest.mark.parametrize(
    ("header", "cause"),
    [("file,a,A", "two columns named a"), ("file" + ",a" * MAX_COLUMNS, "more")],
)
def test_an_unusable_header_is_refused(header, cause):
    with pytest.raises(InvalidRequestError, match=cause):
        read_table(header, ["file"])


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


def test_json_with_far_too_many_values_is_refused_unparsed():
    with pytest.raises(TooLongError, match="more values"):
        read_note_json(b"[" + b"{}," * 2_000_000)  # Not even valid: it is never parsed.
