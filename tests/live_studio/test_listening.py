import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
import soxr

from app.analysis.source import Source
from app.compute.prediction import model_at
from app.evaluation.live_studio import summary_of
from app.learning.dataset import Dataset, stacked
from app.listening import mel, whole
from app.listening.whole import hear_spectrogram, hear_whole
from app.live_studio.analysis import LiveStudio
from app.live_studio.extractors import FIRST_LISTENING, HIDDEN, LISTENING, SECOND_LISTENING
from app.live_studio.listening import parts_of
from app.live_studio.views import CUE_KINDS, PARTS
from app.live_studio.windows import hear_windows
from app.media.encode import encode
from app.media.recording import Recording
from tests.sounds import RATE_HZ, concert, live_wav, opened, render, studio_wav, tune, wav

NOISE = np.random.default_rng(0).normal(0, 0.1, 50 * RATE_HZ).astype(np.float32)
TUNE = render(tune(40))
TASK = LiveStudio()
EITHER_WAY = pytest.mark.parametrize("quick", [True, False], ids=["windows", "whole"])


@pytest.fixture
def features(tmp_path):
    def of(data, *extractors, quick=False):
        (path := tmp_path / "track").write_bytes(data)
        with Source(path, quick=quick) as source:
            return source.features(*extractors or [LISTENING])

    return of


def parts(data, quick):
    with opened(data) as recording:
        return hear_windows(recording).parts if quick else parts_of(hear_whole(recording))


def predicted(found):
    model = model_at(TASK.shipped[0].path)
    return TASK.predict(model, stacked([TASK.views(model, found)]))[0]


def song(length_s, fade_s=0):
    samples = np.resize(TUNE, length_s * RATE_HZ) + np.resize(NOISE, length_s * RATE_HZ) / 5
    fade = np.logspace(0, -5, fade_s * RATE_HZ)
    return samples * np.pad(fade, (len(samples) - len(fade), 0), constant_values=1)


def cues(found):
    return np.hstack([found[part] for part in PARTS])


@EITHER_WAY
@pytest.mark.parametrize(
    ("fault", "after_s"), [("none", 1), ("hiss", 6), ("hiss", 40), ("offset", 6), ("click", 6)]
)
def test_the_parts_hug_the_sound_whatever_lies_around_it(after_s, fault, quick):
    samples = np.pad(NOISE, (3 * RATE_HZ, after_s * RATE_HZ))
    if fault == "hiss":
        samples += np.random.default_rng(1).normal(0, 10 ** (-65 / 20), len(samples))
    if fault == "offset":
        samples += 0.005
    if fault == "click":
        samples[[600, -600]] = 0.9
    found = parts(wav(samples), quick)
    assert (found.opening.start_s, found.ending.end_s) == pytest.approx((3, 53), abs=0.15)


def test_the_ending_is_found_where_an_mp3s_index_is_wrong():
    """Its bit rate varies, so a seek by the index lands early."""
    hum = 0.1 * np.sin(np.arange(100 * RATE_HZ, dtype=np.float32) / 8)
    samples = np.concatenate([NOISE, hum, NOISE[: RATE_HZ // 2] / 4, np.zeros(RATE_HZ, np.float32)])
    options = {"flags": "+qscale", "global_quality": "590", "compression_level": "9"}
    data = encode(samples, RATE_HZ, container="mp3", codec="libmp3lame", codec_options=options)
    ending = parts(data, quick=True).ending
    assert ending.end_s == pytest.approx(150.5, abs=0.15)
    assert ending.amplitudes[[-30, -8]] == pytest.approx([0.07, 0.023], rel=0.25)


@EITHER_WAY
def test_an_inverted_channel_changes_nothing(features, quick):
    left, right = song(50), 0.8 * song(50)
    upright, inverted = (features(wav(np.stack([left, x])), quick=quick) for x in (right, -right))
    np.testing.assert_allclose(cues(inverted), cues(upright), atol=1e-3)


@pytest.mark.parametrize(("side_db", "heard_db"), [(-60, -30), (-24, -30), (-6, -6)])
def test_a_faint_side_is_heard_as_that_of_a_mono_recording(side_db, heard_db):
    channels = NOISE[: 2 * RATE_HZ].reshape(2, -1) * np.float32([[1], [10 ** (side_db / 20)]])
    mid, side = mel.decibels(mel.without_faint_side(mel.mel_power(channels)))
    assert (side - mid).mean() == pytest.approx(heard_db, abs=0.3)


@EITHER_WAY
@pytest.mark.parametrize(("fade_s", "runs_on"), [(0, True), (3, False)])
def test_a_track_runs_on_if_it_is_cut_off_before_it_dies_away(features, fade_s, runs_on, quick):
    assert predicted(features(wav(song(50, fade_s)), quick=quick)).details == {"runs_on": runs_on}


@EITHER_WAY
@pytest.mark.parametrize(("length_s", "fade_s"), [(20, 0), (60, 0), (60, 6)])
def test_silence_around_a_track_changes_nothing(features, length_s, fade_s, quick):
    def padded(before_s=0, after_s=0):
        padding = round(before_s * RATE_HZ), round(after_s * RATE_HZ)
        return cues(features(wav(np.pad(song(length_s, fade_s), padding)), quick=quick))

    bare = padded()
    for padding_s in [(0.01, 0.3), (5.59, 10.99), (30, 100)]:
        np.testing.assert_allclose(padded(*padding_s), bare, atol=0.01, err_msg=str(padding_s))


@EITHER_WAY
def test_applause_between_the_songs_of_a_long_recording_is_found(features, quick):
    music, applause = song(70, 3), np.tile(concert()[-6 * RATE_HZ : -2 * RATE_HZ], 8)
    before, after = np.tile(music, 2), np.tile(music, 7)
    assert predicted(features(wav(np.hstack([before, after])), quick=quick)).label == "studio"
    found = features(wav(np.hstack([before, applause, after])), quick=quick)
    assert predicted(found).label == "live"
    start_s, *_ = max(found["evidence"], key=lambda row: row[2])
    assert 138 < start_s < 172


def test_the_windows_stand_for_the_whole_track_at_any_sample_rate(features):
    track = np.append(song(60), concert()[-8 * RATE_HZ :])
    stored = features(wav(track), LISTENING, HIDDEN)
    for rate_hz in (44_100, 96_000):
        data = wav(soxr.resample(track, RATE_HZ, rate_hz), rate_hz)
        quick = features(data, LISTENING, HIDDEN, quick=True)
        np.testing.assert_allclose(quick["ending"], stored["ending"], atol=0.25)
        assert np.corrcoef(quick["hidden"], stored["hidden"])[0, 1] > 0.9
    assert [len(stored[part]) for part in PARTS] == [len(CUE_KINDS[part]) for part in PARTS]


def test_a_stored_track_is_decoded_once_and_its_features_fit_in_8_kb(tmp_path, monkeypatch):
    reads, read = [], Recording.rough_blocks
    monkeypatch.setattr(Recording, "rough_blocks", lambda *all: reads.append(all) or read(*all))
    (path := tmp_path / "track").write_bytes(wav(song(240)))
    with Source(path) as source:
        source.features(*TASK.extractors)
        assert sum(len(packed.data) for packed in source.computed().values()) < 8000
    assert len(reads) == 1


def test_sections_and_runs_leave_no_seams(monkeypatch):
    power = mel.mel_power(np.stack([song(50)] * 2).astype(np.float32))
    at_once = hear_spectrogram([power], 0)
    monkeypatch.setattr(whole, "SECTION_FRAMES", 1024)
    monkeypatch.setattr(whole, "RUN_FRAMES", 512)
    streamed = hear_spectrogram(np.array_split(power, 37, axis=2), 0)
    np.testing.assert_array_equal(streamed.stretch.amplitudes, at_once.stretch.amplitudes)
    np.testing.assert_allclose(
        streamed.stretch.described.rows, at_once.stretch.described.rows, atol=0.1
    )
    np.testing.assert_allclose(streamed.hidden, at_once.hidden, atol=0.02)


def test_the_pass_holds_only_a_section_of_the_sound(monkeypatch):
    monkeypatch.setattr(whole, "SECTION_FRAMES", 1024)
    power = mel.mel_power(np.stack([song(8)] * 2).astype(np.float32))

    def peak_bytes(pieces):
        tracemalloc.start()
        hear_spectrogram((power.copy() for _ in range(pieces)), 0)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak

    assert peak_bytes(48) - peak_bytes(8) < 0.1 * 40 * power.nbytes


@pytest.mark.parametrize(
    "extractor", [FIRST_LISTENING, SECOND_LISTENING, LISTENING], ids=lambda one: one.name
)
def test_a_version_of_any_generation_is_fitted_and_answers(features, extractor):
    parent = replace(model_at(TASK.shipped[0].path), extractors=(extractor.name,))
    found = [features((studio_wav, live_wav)[seed % 2](seed), extractor) for seed in range(8)]
    rows = [TASK.views(parent, one) for one in found]
    data = Dataset.of(stacked(rows), ["studio", "live"] * 4, list("aabbccdd"))
    model = TASK.trainer().fit(parent, data[np.arange(6)])
    assert model.extractors == (extractor.name,)
    answers = [TASK.explain(model, "", one, TASK.options()) for one in found[6:]]
    assert [answer.label for answer in answers] == ["studio", "live"]


def test_the_auc_is_the_models_own_and_not_that_of_holding_back_on_short_files():
    own, answered = np.array([0.1, 0.15, 0.2, 0.2]), np.array([0.3, 0.3, 0.2, 0.2])
    scores = np.stack([np.column_stack([live, 1 - live]) for live in (own, answered)])
    truth = np.array(["live", "live", "studio", "studio"])
    assert summary_of(truth, scores, ("live", "studio"))["auc"] == 0
