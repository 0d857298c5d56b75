"""The reliability network's recipe, for two steps on a tiny bank."""

import pytest

pytest.importorskip("torch")

from app.learning.runtime import Network
from app.transcription import reliability
from app.transcription.fusion import fuse
from models.fusion import build, clips
from models.transcription import acoustics
from tests.transcription.test_fusion import TRUTH, sloppy
from tests.transcription.tiny_bank import tiny_bank

# Torch warns of its older exporter.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")


def test_the_recipe_gives_a_network_that_a_fusion_can_run(tmp_path, monkeypatch):
    quick = {name: clips.TRANSCRIBERS[name] for name in ("neural", "nmf")}
    monkeypatch.setattr(clips, "TRANSCRIBERS", quick | {"basic pitch": quick["nmf"]})
    monkeypatch.setattr(acoustics, "RESPONSES", 2)
    tiny_bank(tmp_path / "bank")
    build.main(tmp_path, out=tmp_path / "new.onnx", clips=1, fusions=12, steps=2)
    monkeypatch.setattr(reliability, "shipped_network", lambda _: Network(tmp_path / "new.onnx"))
    fused = fuse([sloppy(TRUTH, seed) for seed in range(3)])
    assert fused.weights_learned
    assert sum(each.weight for each in fused.inputs) == pytest.approx(1, abs=1e-3)
