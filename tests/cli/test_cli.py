import json
import subprocess
import sys

import pytest

from app.media.midi import read_midi, write_midi
from app.media.note_csv import write_note_csv
from tests.launcher import Forked
from tests.servers import environment
from tests.sounds import dense, live_wav, midi, render, studio_wav, tune, wav


@pytest.fixture
def greenroom(tmp_path):
    def run(*arguments, code=0, **settings):
        (log := tmp_path / "printed.log").write_text("")
        env = environment(tmp_path / "data", **settings)
        ended = Forked(list(map(str, arguments)), env, tmp_path, log).wait(300)
        assert ended == code, log.read_text()
        assert "Traceback" not in log.read_text()
        return log.read_text()

    return run


def manifest(folder, files, artists=100):
    """`files` holds pairs of bytes and label."""
    for number, (data, _) in enumerate(files):
        (folder / f"{number}.bin").write_bytes(data)
    rows = (f"{n}.bin;{label};artist {n % artists}\n" for n, (_, label) in enumerate(files))
    (folder / "list.csv").write_text("File;Label;Group\n" + "".join(rows))
    return "list.csv"


def test_the_api_process_imports_no_numerical_library():
    code = "import sys, app.main, app.cli.serving; print({'numpy', 'av'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_help_imports_no_numerics():
    code = "import sys, app.cli.main; print({'numpy', 'sqlalchemy', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_analyze_reports_each_file_of_a_folder(greenroom, tmp_path):
    (tmp_path / "music").mkdir()
    for name, data in {
        "a.wav": live_wav(),
        "b.mid": midi(),
        "c.mp3": b"text",
        "cover.png": b"",
    }.items():
        (tmp_path / "music" / name).write_bytes(data)
    a, b, c = map(json.loads, greenroom("analyze", "music", "--json", code=1).splitlines())
    assert (a["live-studio"]["label"], len(b["composer"]["probabilities"]), c["error"]["code"]) == (
        "live",
        23,
        "unsupported_media",
    )
    assert not (tmp_path / "data").exists()


def test_analyze_prints_a_table_and_never_overwrites_midi(greenroom, tmp_path):
    (tmp_path / "[red]a.wav").write_bytes(live_wav())
    arguments = ("analyze", "[red]a.wav", "-a", "live-studio", "--midi-dir", "out")
    assert "[red]a.wav  live" in greenroom(*arguments)
    assert len(read_midi((tmp_path / "out/[red]a.wav.mid").read_bytes()).notes) > 10
    assert "exists" in greenroom(*arguments, code=1)


def test_evaluate_and_train_live_studio(greenroom, tmp_path, launch):
    files = [(live_wav(n), " Live") if n % 2 else (studio_wav(n), "STUDIO") for n in range(8)]
    figures = json.loads(
        greenroom("evaluate", "live-studio", manifest(tmp_path, files), "--reencode")
    )
    assert (figures["all"]["balanced_accuracy"], figures["labels_flipped"]["mono"]) == (1, "0 of 8")
    version = json.loads(greenroom("train", "live-studio", "list.csv"))["model_version"]
    assert (
        launch()
        .ready()
        .ok("POST", f"/live-studio?model_version={version}", files={"file": live_wav(99)})["label"]
        == "live"
    )


def test_evaluate_composers_in_folds_and_by_the_cotraining_protocol(greenroom, tmp_path):
    files = [
        (midi(n, 60), "Tuneful") if n % 2 else (write_midi(dense(80, n)), "Wild") for n in range(20)
    ]
    listed = manifest(tmp_path, files)
    figures = json.loads(
        greenroom("evaluate", "composer", listed, "--folds", 2, "--plot", "roc.png")
    )
    assert figures["all"]["barycenter"]["balanced_accuracy"] == 1
    listed = manifest(tmp_path, files, artists=5)  # For five folds, and not ten.
    figures = json.loads(
        greenroom("evaluate", "cotraining", listed, "--task", "composer", "--plot", "curves.png")
    )
    assert (figures["consensus"]["cotrained"], len(figures["feature-views"]["curve"])) == (1, 26)
    assert {path.name for path in tmp_path.glob("*.png")} == {"roc.png", "curves.png"}


@pytest.mark.parametrize(("experiment", "row"), [("transcription", "neural"), ("fusion", "fused")])
def test_evaluate_notes(greenroom, tmp_path, experiment, row):
    (tmp_path / "a.wav").write_bytes(wav(render(tune())))
    (tmp_path / "a.csv").write_bytes(write_note_csv(tune()))
    (tmp_path / "list.csv").write_text("file,notes\na.wav,a.csv\n")
    assert json.loads(greenroom("evaluate", experiment, "list.csv"))["all"][row]["f"] > 0.9


def test_mistakes_get_one_clear_line(greenroom, tmp_path):
    assert "Line 2" in greenroom(
        "evaluate", "live-studio", manifest(tmp_path, [(b"", "maybe")]), code=1
    )
    only_live = manifest(tmp_path, [(live_wav(), "live")])
    assert "both live and studio" in greenroom("evaluate", "catalogue", only_live, code=1)
    assert "GREENROOM_PROCESSES" in greenroom("serve", code=1, processes="many")


def test_import_follows_a_servers_job(greenroom, stored):
    (folder := stored.inbox / "cli").mkdir()
    (folder / "a.mid").write_bytes(midi(60))
    (folder / "b.mp3").write_bytes(b"text")
    output = greenroom("import", folder, "--url", stored.url, code=1)
    assert "1 imported, 1 failed" in output
    assert "b.mp3: The file is text" in output
