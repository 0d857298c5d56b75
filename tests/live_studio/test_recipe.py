"""The live/studio recipe, from gathered sources to model files, on a few made-up sounds."""

import json

import numpy as np
import pytest
import scipy.signal

from app.compute.prediction import model_at
from app.learning.files import load_seed_set
from app.learning.runtime import Network
from app.listening.describer import HIDDEN_WIDTH, network
from app.listening.mel import BANDS
from app.live_studio.extractors import LISTENING
from models.sources import read_sources
from tests.sounds import RATE_HZ, concert, render, tune, wav

torch = pytest.importorskip("torch")

from models.live_studio import build, fingerprint, heads  # noqa: E402
from models.live_studio.bank import Part  # noqa: E402
from models.live_studio.examples import COMPONENTS  # noqa: E402
from models.live_studio.export import export  # noqa: E402
from models.live_studio.network import Network as Describer  # noqa: E402
from models.live_studio.pack import pack  # noqa: E402


def made_up_sources(folder):
    rng, time_s = np.random.default_rng(0), np.arange(4 * RATE_HZ) / RATE_HZ
    vowel = scipy.signal.lfilter([0.02], [1, -1.85, 0.92], scipy.signal.sawtooth(900 * time_s))
    noise, song = rng.normal(0, 0.1, RATE_HZ), render(tune(100))
    sounds = {
        "instrumentals/macleod/a": song,
        "songs/someone/my_little_dog": song,
        **{f"speech/someone/{n}": vowel * np.sin(14 * time_s) ** 2 for n in range(7)},
        "ovations/hall/a": concert()[-6 * RATE_HZ : -2 * RATE_HZ],
        "claps/hands/a": noise * np.exp(-80 * time_s[:RATE_HZ]),
        "rooms/hall/a": noise * np.exp(-6 * time_s[:RATE_HZ]),
        **{f"{role}/some/a": noise for role in ("murmurs", "noises", "effects")},
    }
    for name, samples in sounds.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.wav").write_bytes(wav(samples))
    return {name.partition("/")[0] for name in sounds}


def test_the_recipe_makes_a_model_that_the_service_can_load(tmp_path, monkeypatch):
    listed = {source.name.partition("/")[0] for source in read_sources(build.LISTING)}
    assert made_up_sources(tmp_path / "sources") == listed - {"teachers"}
    pack(tmp_path / "sources", Part.HELD_OUT, tmp_path / "bank", share=0.02)
    monkeypatch.setattr(heads, "ROWS", 2)
    heads.write(heads.pool_of(heads.simulated_scenes(tmp_path / "bank", batches=3)), tmp_path)
    model = model_at(tmp_path / "model.zip")
    seed_set = load_seed_set((tmp_path / "model-pool.zip").read_bytes())
    assert (model.extractors, len(seed_set)) == ((LISTENING.name,), 6)
    assert np.isfinite(model.probabilities(seed_set.views)).all()
    recorded = json.loads((tmp_path / fingerprint.FILE).read_text())
    assert recorded["model"] == fingerprint.sha256(tmp_path)


@pytest.mark.filterwarnings("ignore")  # Of torch's exporter.
def test_an_exported_describer_has_the_shipped_ones_outputs(tmp_path):
    trained = Describer(31 + 4 * COMPONENTS).eval()
    export(trained.state_dict(), torch.ones(4, COMPONENTS), tmp_path / "describer.onnx")
    levels = np.random.default_rng(0).normal(size=(2, BANDS, 64)).astype(np.float32)
    outputs = Network(tmp_path / "describer.onnx")(levels)
    assert [one.shape for one in outputs] == [one.shape for one in network()(levels)]
    assert outputs[1].shape == (HIDDEN_WIDTH, 1, 8)
    cues = trained(torch.from_numpy(levels)[None])[0, :3].detach()
    np.testing.assert_allclose(outputs[0][:3], cues, atol=0.01)
