import json
import subprocess
import sys
from dataclasses import asdict, replace
from functools import cache

import numpy as np
import pytest
import soxr
from safetensors.numpy import load_file

from app.analysis.source import Source
from app.compute.prediction import explain, explain_file, model_at, shipped_version
from app.errors import SilentError, TooShortError
from app.evaluation import copies
from app.listening import mel
from app.live_studio import paper
from app.live_studio.analysis import LiveStudio
from app.live_studio.extractors import HIDDEN, LISTENING
from app.live_studio.views import CUE_KINDS
from app.media.encode import encode
from app.media.limits import DEFAULT_LIMITS
from models.live_studio import fingerprint
from models.live_studio.filters import write_filters
from tests.sounds import RATE_HZ, concert, render, tune, wav

TASK = LiveStudio()
STUDIO = render(tune(160))
TRACKS = {"studio": STUDIO, "live": np.append(STUDIO, concert())}


def in_stereo(samples):
    mid = soxr.resample(samples, RATE_HZ, copies.RATE_HZ)
    side = 0.3 * np.roll(mid, 500)
    return np.stack([mid + side, mid - side])


@pytest.fixture(params=[True, False], ids=["uploaded", "stored"])
def answer(request, tmp_path):
    def of(data):
        (path := tmp_path / "track").write_bytes(data)
        with Source(path, quick=request.param) as source:
            return asdict(explain(TASK, shipped_version(TASK), source, TASK.options()))

    return of


SAVED = {
    "clean": wav,
    "silence around": lambda x: wav(np.pad(x, (14 * RATE_HZ, 70 * RATE_HZ))),
    "opposite phase": lambda x: wav(np.stack([x, -x])),
    "mp3": lambda x: encode(x, RATE_HZ, container="mp3", codec="libmp3lame", bit_rate=32_000),
    "a codec's noise in the side": lambda x: wav(np.stack([x, x + 0.15 * np.roll(x, 3000)])),
    **{name: lambda x, save=save: save(in_stereo(x)) for name, save in copies.COPIES.items()},
}


@cache
def saved(label, how):
    return SAVED[how](TRACKS[label])


@pytest.mark.parametrize("how", SAVED)
def test_plain_applause_is_surely_live_however_the_track_was_saved(answer, how):
    live = answer(saved("live", how))
    assert (live["label"], live["uncertain"]) == ("live", False)
    assert live["confidence"] > 0.85
    assert answer(saved("studio", how))["label"] == "studio"


def test_applause_outweighs_a_dry_mix(answer):
    votes = answer(wav(TRACKS["live"]))["votes"]
    assert votes["middle"] < 0.5 < votes["ending"]


def test_the_reason_and_the_evidence_point_at_the_applause(answer):
    found, applause_s = answer(wav(TRACKS["live"])), len(TRACKS["live"]) / RATE_HZ - 8
    reason, evidence = found["reasons"][0], found["evidence"]
    assert (reason["kind"], reason["start_s"] > applause_s) == ("audience", True)
    assert max(evidence, key=lambda part: part["crowd"])["start_s"] > applause_s
    assert all(part["live"] < 0.3 for part in evidence if part["end_s"] < 45)
    times_s = [time_s for part in evidence for time_s in (part["start_s"], part["end_s"])]
    assert times_s == sorted(times_s)


def test_a_live_answer_without_a_crowd_shows_the_cut_that_it_rests_on():
    features = {part: np.zeros(len(kinds), np.float32) for part, kinds in CUE_KINDS.items()}
    features["opening"][-1], features["ending"][-2:] = 0.5, 0.4
    features["middle"][0] = 0.3
    rows = [[0, 2, 0, 0, 0], [90, 92, 0, 0, 1], [176, 178, 0.1, 0, 2], [178, 180, 0, 0, 2]]
    features |= {"excerpt": np.zeros(2), "evidence": np.array(rows)}
    found = TASK.explain(model_at(TASK.shipped[0].path), "", features, TASK.options())
    reason = found.reasons[0]
    assert (found.label, reason.kind, reason.start_s, reason.end_s) == ("live", "cut_off", 178, 180)
    assert [part.live > 0.5 for part in found.evidence] == [False, False, False, True]


def test_the_shipped_heads_were_fitted_on_the_features_that_they_get():
    folder = TASK.shipped[0].path.parent
    recorded = json.loads((folder / fingerprint.FILE).read_text())
    assert recorded["model"] == fingerprint.sha256(folder)
    assert shipped_version(TASK).extractors == (LISTENING,)
    found = fingerprint.features()
    assert found.keys() == recorded["features"].keys()
    for name, values in recorded["features"].items():
        np.testing.assert_allclose(found[name], values, atol=0.02, err_msg=name)


def test_hearing_no_audience_is_weaker_evidence_than_hearing_one(answer):
    assert answer(wav(STUDIO))["confidence"] < min(answer(wav(TRACKS["live"]))["confidence"], 0.95)


def test_a_long_preview_of_a_studio_track_is_not_taken_for_a_gapless_concert(answer):
    assert answer(wav(STUDIO[2 * RATE_HZ : 58 * RATE_HZ]))["label"] == "studio"


def test_a_preview_without_a_crowd_is_less_sure_than_the_whole_track(answer):
    dying_away = STUDIO * np.geomspace(1e4, 1e-3, len(STUDIO)).clip(max=1)
    preview, whole = answer(wav(STUDIO[10 * RATE_HZ : 40 * RATE_HZ])), answer(wav(dying_away))
    assert (preview["label"], preview["uncertain"], whole["uncertain"]) == ("studio", True, False)
    assert preview["confidence"] < whole["confidence"]


@pytest.mark.parametrize(
    ("samples", "error"),
    [
        (np.zeros(5 * RATE_HZ), SilentError),
        (np.zeros(100 * RATE_HZ), SilentError),
        (np.full(100 * RATE_HZ, 0.01), SilentError),
        (STUDIO[:RATE_HZ], TooShortError),
        (np.pad(STUDIO[:RATE_HZ], 40 * RATE_HZ), TooShortError),
    ],
)
def test_what_cannot_be_judged_is_refused(answer, samples, error):
    with pytest.raises(error):
        answer(wav(samples))


def test_a_cotrained_version_answers_a_close_call_from_the_whole_track(tmp_path):
    (path := tmp_path / "track").write_bytes(saved("studio", "clean"))
    shipped = shipped_version(TASK)
    cotrained = replace(shipped, extractors=(LISTENING, HIDDEN))

    def as_if_stored(version, live_share):
        options = TASK.options(live_share)
        with Source(path) as source:
            stored = explain(TASK, version, source, options)
        return explain_file(TASK, version, path, DEFAULT_LIMITS, options) == stored

    usual = explain_file(TASK, shipped, path, DEFAULT_LIMITS, TASK.options())
    to_even_odds = usual.probabilities["studio"]
    assert as_if_stored(cotrained, to_even_odds)
    assert not as_if_stored(cotrained, 0.05)
    assert not as_if_stored(shipped, to_even_odds)


def test_the_shipped_mel_filters_are_librosas_triangles_that_add_up_to_one(tmp_path):
    write_filters(tmp_path / "mel")
    np.testing.assert_allclose(mel.filters(), load_file(tmp_path / "mel")["filters"], atol=1e-6)
    bins = slice(1, int(7200 / 16_000 * 512))
    np.testing.assert_allclose(mel.filters().sum(axis=1)[bins], 1, atol=1e-4)


def test_a_label_does_not_import_librosa():
    code = "import sys, app.compute.template; print('librosa' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.parametrize("tempo_bpm", [72, 120, 150])
def test_the_beat_histogram_peaks_at_the_tempo(tempo_bpm):
    time_s = np.arange(30 * paper.RATE_HZ) / paper.RATE_HZ
    drum = np.random.default_rng(0).normal(size=len(time_s)) * np.exp(
        -30 * (time_s % (60 / tempo_bpm))
    )
    assert paper.beat_histogram(drum).argmax() == pytest.approx(tempo_bpm, abs=2)


@pytest.mark.parametrize("seconds", [2, 30])
def test_the_papers_views_have_its_sizes(seconds):
    views = paper.views_of(STUDIO[: seconds * paper.RATE_HZ])
    assert {name: np.isfinite(view).sum() for name, view in views.items()} == {
        "mfcc": 39,
        "beat": 18,
    }
