"""The recipes of the note and beat networks, for a step or two on tiny inputs."""

import json

import numpy as np
import pytest

pytest.importorskip("torch")

from safetensors.numpy import load_file

from app.learning.runtime import Network
from app.media.midi import write_midi
from app.transcription import beat_outputs, key
from app.transcription.attacks import NO_ATTACKS
from app.transcription.beat_features import moments_of
from app.transcription.pitch_axis import BINS, KEYS
from models.beats import build as beats
from models.beats.pieces import Piece
from models.transcription import acoustics, build, export, templates, train
from models.transcription.bank import load_bank
from tests.transcription.dances import dance
from tests.transcription.tiny_bank import tiny_bank

# Torch warns of its older exporter, and Python of the fork that starts the renderer.
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::UserWarning")


def test_the_transcribers_recipe_gives_networks_that_the_engine_can_run(tmp_path, monkeypatch):
    monkeypatch.setattr(export, "CALIBRATION_CLIPS", 1)
    monkeypatch.setattr(acoustics, "RESPONSES", 2)
    monkeypatch.setattr(templates, "STROKES", 1)
    monkeypatch.setattr(train.os, "cpu_count", lambda: 1)
    stages = [build.Stage(steps=1, batch=1, rate=0.001, seed=0)]
    build.train_all(load_bank(tiny_bank(tmp_path / "bank")), tmp_path, tmp_path, stages, stages)
    for name in ("neural.onnx", "wide.onnx"):
        (logits,) = Network(tmp_path / name)(np.ones((2, 50, BINS), np.float32))
        assert logits.shape == (3, 50, KEYS)
        assert np.isfinite(logits).all()
    spectra = load_file(tmp_path / "templates.safetensors")["templates"]
    assert spectra[60 - 21].argmax() == pytest.approx(3 * (60 - 21) + 1, abs=1)


def test_the_beat_recipe_gives_a_network_and_profiles_that_the_tracker_can_read(tmp_path):
    notes, bars = dance("3/4", "G major", bars=24)
    data = write_midi(notes, bars)
    beats.train_all([data, b"not MIDI"], [data], 2, tmp_path, tmp_path)
    features = moments_of(notes, NO_ATTACKS).features
    (logits,) = Network(tmp_path / "network.onnx")(features)
    assert logits.shape == (len(features), beat_outputs.OUTPUTS)
    assert np.isfinite(logits).all()
    assert np.shape(json.loads((tmp_path / "keys.json").read_text())) == key.profiles().shape


def test_an_upbeat_that_a_file_does_not_state_is_found_from_the_accents():
    notes, bars = dance("3/4", "C major", bars=24)
    piece = Piece.read(write_midi(notes.retimed(shift_s=0.5), bars), is_band=False).with_upbeat()
    assert piece.notes.onset_s[piece.notes.pitch < 48] % 3 == pytest.approx(0, abs=0.01)
