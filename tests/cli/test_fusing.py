import json

import pytest
import typer
from typer.testing import CliRunner

from app.cli.fusing import fuse
from app.errors import GreenroomError
from app.media.midi import read_midi, write_midi
from app.media.smf import TIME_SIGNATURE
from tests.media.test_midi_retiming import SCORE, metas
from tests.transport.test_alignment import rubato

cli = typer.Typer()
cli.command()(fuse)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "take.mid").write_bytes(write_midi(rubato(read_midi(SCORE).notes)))
    (tmp_path / "score.mid").write_bytes(SCORE)
    (tmp_path / "cover.jpg").write_bytes(b"\xff\xd8\xff\xe0")
    return lambda line: CliRunner().invoke(cli, line.split(), catch_exceptions=False)


def test_files_are_fused_to_json_or_to_the_format_of_a_name(run, tmp_path):
    answer = json.loads(run("take.mid score.mid --weights 2,1").stdout)
    assert [item["weight"] for item in answer["inputs"]] == [2, 1]
    run("take.mid score.mid -o fused.MID")
    midi = (tmp_path / "fused.MID").read_bytes()
    assert len(read_midi(midi).notes) == len(answer["notes"])
    assert metas(midi, TIME_SIGNATURE) == metas(SCORE, TIME_SIGNATURE)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("take.mid", "2 to 16 files"),
        ("take.mid cover.jpg", "cover.jpg: The file is an image"),
        ("take.mid score.mid --weights 1", "2 weights"),
        ("take.mid score.mid --weights 1,nan", "not 'nan'"),
        ("take.mid score.mid -o fused.wav", "must end in"),
        ("take.mid score.mid -o ./score.mid", "one of the inputs"),
        ("take.mid score.mid -o nowhere/fused.mid", "cannot be written"),
    ],
)
def test_a_mistake_is_named(run, line, cause):
    with pytest.raises(GreenroomError, match=cause):
        run(line)
