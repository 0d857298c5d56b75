"""The recipe on tiny inputs, and the shipped models against the extractors that they read."""

import hashlib
import tomllib
from pathlib import Path

import numpy as np
import pytest

from app.analysis.source import Source
from app.composer.analysis import Composer
from app.composer.answer import composers
from app.composer.people import SHIPPED
from app.compute.prediction import model_at
from app.media.midi import read_midi, write_midi
from models.composer import build, notation, others, scores
from models.sources import read_sources
from tests.sounds import dense, tune

KERN = """**kern\t**dynam\t**kern
*MM150\t*\t*
*\t*\t*^
=1\t=1\t=1\t=1
[2C\tp\t4.cc#\t2e 2g
.\t.\t8qdd\t.
.\t2\t8b-\t.
*\t*\t*v\t*v
4C]\t.\t8r
.\t.\t8ccc
"""


@pytest.mark.parametrize("shipped", Composer.shipped, ids=lambda model: model.name)
def test_a_shipped_model_was_trained_on_what_the_extractors_give_today(shipped):
    model = model_at(shipped.path)
    assert model.extractors == tuple(extractor.name for extractor in Composer.extractors)
    with Source(build.PROBE_FILE) as source:
        today = build.probe_of(source.features(*Composer.extractors))
    np.testing.assert_allclose(today, model.projector[build.PROBE], rtol=0.01, atol=0.02)


def test_the_lists_and_the_manual_agree_with_the_shipped_models():
    default, free = Composer.shipped
    assert set(composers(model_at(default.path))) == {person.surname for person in SHIPPED}
    assert free.id in (Path(build.HERE).parents[1] / "docs/composer.md").read_text("utf-8")
    licences = {one.name: one.licence for one in read_sources(build.HERE / "sources.toml")}
    for name, table in tomllib.loads((build.HERE / "corpus.toml").read_text("utf-8")).items():
        allows_any_use = licences[name].startswith(("CC0", "CC BY 4", "Public domain"))
        assert table["free"] == allows_any_use, name


def test_humdrum_is_read_with_its_ties_chords_and_split_spines(tmp_path):
    (tmp_path / "score.krn").write_text(KERN)
    (midi,) = notation.midi_files(tmp_path / "score.krn", tmp_path / "out")
    notes = read_midi(midi.read_bytes()).notes.retimed(scale=2.5)
    rows = sorted((round(row[0], 1), round(row[1], 1), row[2]) for row in notes.rows())
    assert rows == [(0, 1.5, 73), (0, 2, 64), (0, 2, 67), (0, 3, 48), (1.5, 2, 70), (2.5, 3, 84)]


def test_the_recipe_trains_both_versions_from_a_list_of_scores(tmp_path):
    styles = {"bach": lambda seed: tune(80, seed), "ravel": lambda seed: dense(100, seed)}
    styles["hummel"] = lambda seed: tune(80, seed + 50, step_s=2)
    corpus = tmp_path / "corpus.toml"
    for source, chosen in ("open", ("bach", "hummel")), ("closed", ("ravel",)):
        files = {f"{name}/op{seed}.mid": styles[name](seed) for name in chosen for seed in range(6)}
        files[f"{chosen[0]}/another title.mid"] = styles[chosen[0]](0)
        for path, notes in {**files, "bach/not chosen.mid": tune(80, 99)}.items():
            (tmp_path / source / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / source / path).write_bytes(write_midi(notes))
        marks = " ".join(hashlib.sha256(path.encode()).hexdigest()[:7] for path in files)
        with corpus.open("a") as file:
            free = str(source == "open").lower()
            file.write(f"[{source}]\ncomposer = '(.*)/'\nfree = {free}\nfiles = '{marks}'\n")

    rows = build.stage(tmp_path / "scores", lambda out: scores.scores(corpus, tmp_path, out))
    group = {row.title: row.group for row in rows}
    assert len(rows) == 20
    assert group["bach/another title.mid"] == group["bach/op0.mid"] != group["bach/op1.mid"]
    assert group["hummel/op0.mid"] == group["hummel/op1.mid"]
    songs = [others.Piece("songs", str(n), (tune(60, n, step_s=1),), free=True) for n in range(4)]
    rows += build.stage(tmp_path / "others", lambda out: others.written(songs, out))
    build.train_both(rows, tmp_path / "features", tmp_path)
    assert model_at(tmp_path / "model.zip").classes == ("Bach", "Ravel", "other music", "unknown")
    assert model_at(tmp_path / "free.zip").classes == ("Bach", "other music", "unknown")
