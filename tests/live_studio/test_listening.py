from dataclasses import replace

import numpy as np
import pytest

from app.compute.prediction import model_at
from app.evaluation.live_studio import summary_of
from app.learning.dataset import Dataset, stacked
from app.listening import mel
from app.live_studio.analysis import FIRST_LISTENING, LISTENING, LiveStudio
from app.live_studio.earlier.listening import FIRST, SECOND, listen
from app.live_studio.windows import mid_and_side, place_windows
from app.media.encode import encode
from tests.sounds import RATE_HZ, concert, live_wav, opened, render, studio_wav, tune, wav

NOISE = np.random.default_rng(0).normal(0, 0.1, 60 * RATE_HZ).astype(np.float32)


def windows(data):
    with opened(data) as recording:
        return place_windows(recording, SECOND.placement).windows


def features(data, generation=SECOND):
    with opened(data) as recording:
        return listen(recording, generation)


@pytest.mark.parametrize("after_s", [1, 6, 40])
@pytest.mark.parametrize("fault", ["none", "hiss", "offset", "click"])
def test_the_windows_hug_the_sound_whatever_lies_around_it(after_s, fault):
    samples = np.pad(NOISE, (3 * RATE_HZ, after_s * RATE_HZ))
    if fault == "hiss":
        samples += np.random.default_rng(1).normal(0, 10 ** (-65 / 20), len(samples))
    if fault == "offset":
        samples += 0.005
    if fault == "click":
        samples[[600, -600 if after_s > 2 else 600]] = 0.9
    opening, *_, ending = windows(wav(samples))
    assert (opening.start_s, ending.end_s) == pytest.approx((3, 63), abs=0.05)


def test_the_ending_is_found_where_an_mp3s_index_is_wrong():
    """Its bit rate varies, so a seek by the index lands early."""
    hum = 0.1 * np.sin(np.arange(200 * RATE_HZ, dtype=np.float32) / 8)
    samples = np.concatenate([NOISE, hum, NOISE[: RATE_HZ // 2], np.zeros(RATE_HZ, np.float32)])
    options = {"flags": "+qscale", "global_quality": "590", "compression_level": "9"}
    data = encode(samples, RATE_HZ, container="mp3", codec="libmp3lame", codec_options=options)
    ending = windows(data)[-1]
    assert ending.end_s == pytest.approx(260.5, abs=0.15)
    assert np.diff(ending.samples[0, -RATE_HZ // 4 :]).std() > 0.05


def test_an_inverted_channel_swaps_mid_and_side():
    left, right = NOISE[:1000], 0.8 * NOISE[:1000]
    inverted = mid_and_side(np.stack([left, -right]))
    np.testing.assert_allclose(inverted, mid_and_side(np.stack([left, right])), atol=1e-6)


def test_the_side_of_a_mono_recording_is_its_mid_turned_down():
    mid_db, side_db = mel.decibels(
        mel.with_side_floor(mel.transform_at(RATE_HZ)(mid_and_side(np.stack([NOISE[:8000]] * 2))))
    )
    np.testing.assert_allclose(side_db, mid_db + mel.SIDE_FLOOR_DB, atol=1e-3)


def predicted(samples):
    task, found = LiveStudio(), features(wav(samples))
    model = model_at(task.shipped[0].path)
    return task.predict(model, stacked([task.views(model, found)]))[0]


def song(length_s, fade_s=0):
    samples = (
        np.resize(render(tune(40)), length_s * RATE_HZ) + np.resize(NOISE, length_s * RATE_HZ) / 5
    )
    fade = np.logspace(0, -5, fade_s * RATE_HZ)
    return samples * np.pad(fade, (len(samples) - len(fade), 0), constant_values=1)


@pytest.mark.parametrize(("fade_s", "runs_on"), [(0, True), (3, False)])
def test_a_track_runs_on_if_it_is_cut_off_before_it_dies_away(fade_s, runs_on):
    assert predicted(song(60, fade_s)).details["runs_on"] is runs_on


@pytest.mark.parametrize(("length_s", "fade_s"), [(20, 0), (70, 0), (70, 6)])
def test_silence_around_a_track_changes_nothing(length_s, fade_s):
    def views(before_s=0, after_s=0):
        padding = round(before_s * RATE_HZ), round(after_s * RATE_HZ)
        found = features(wav(np.pad(song(length_s, fade_s), padding)))
        return np.hstack([view for name, view in found.items() if name != "evidence"])

    bare = views()
    for padding_s in [(0.01, 0.3), (1.507, 4.013), (5.59, 10.99), (30, 100)]:
        np.testing.assert_allclose(views(*padding_s), bare, atol=1e-3, err_msg=str(padding_s))


def test_applause_between_the_songs_of_a_long_recording_is_found():
    music, applause = song(70, 3), np.tile(concert()[-6 * RATE_HZ : -2 * RATE_HZ], 8)
    before, after = np.tile(music, 2), np.tile(music, 8)
    assert predicted(np.hstack([before, after])).label == "studio"
    assert predicted(np.hstack([before, applause, after])).label == "live"


def test_a_tracks_views_stay_small_enough_to_cotrain_on_a_catalogue():
    assert sum(view.size for view in features(wav(NOISE)).values()) < 1500


@pytest.mark.parametrize(
    ("generation", "extractor"), [(FIRST, FIRST_LISTENING), (SECOND, LISTENING)]
)
def test_heads_can_be_fitted_on_either_generation(generation, extractor):
    task = LiveStudio()
    parent = replace(model_at(task.shipped[0].path), extractors=(extractor.name,))
    files = [(studio_wav, live_wav)[seed % 2](seed) for seed in range(8)]
    rows = [task.views(parent, features(file, generation)) for file in files]
    data = Dataset.of(stacked(rows), ["studio", "live"] * 4, list("aabbccdd"))
    model = task.trainer().fit(parent, data[np.arange(6)])
    assert model.extractors == (extractor.name,)
    assert [one.label for one in task.predict(model, data.views)][6:] == ["studio", "live"]


def test_the_auc_is_the_models_own_and_not_that_of_holding_back_on_short_files():
    own, answered = np.array([0.1, 0.15, 0.2, 0.2]), np.array([0.3, 0.3, 0.2, 0.2])
    scores = np.stack([np.column_stack([live, 1 - live]) for live in (own, answered)])
    truth = np.array(["live", "live", "studio", "studio"])
    assert summary_of(truth, scores, ("live", "studio"))["auc"] == 0
