from dataclasses import asdict

import numpy as np
import pytest
import soxr

from app.compute.prediction import model_at
from app.errors import SilentError, TooShortError
from app.evaluation import copies
from app.listening.mel import mel_filters
from app.live_studio import paper
from app.live_studio.analysis import LiveStudio
from app.live_studio.earlier.listening import SECOND, listen
from app.media.encode import encode
from tests.sounds import RATE_HZ, concert, opened, render, tune, wav

STUDIO = render(tune(160))
TRACKS = {"studio": STUDIO, "live": np.append(STUDIO, concert())}


def in_stereo(samples):
    mid = soxr.resample(samples, RATE_HZ, copies.RATE_HZ)
    side = 0.3 * np.roll(mid, 500)
    return np.stack([mid + side, mid - side])


def answer(data):
    with opened(data) as recording:
        task = LiveStudio()
        model = model_at(task.shipped[0].path)
        return asdict(task.explain(model, "", listen(recording, SECOND), task.options()))


@pytest.mark.parametrize("label", TRACKS)
@pytest.mark.parametrize(
    "saved",
    [
        pytest.param(wav, id="clean"),
        pytest.param(lambda x: wav(x / 10), id="quieter"),
        pytest.param(lambda x: wav(np.pad(x, (14 * RATE_HZ, 70 * RATE_HZ))), id="silence around"),
        pytest.param(lambda x: wav(np.stack([x, -x])), id="opposite phase"),
        pytest.param(
            lambda x: encode(x, RATE_HZ, container="mp3", codec="libmp3lame", bit_rate=32_000),
            id="mp3",
        ),
        *(
            pytest.param(lambda x, save=save: save(in_stereo(x)), id=name)
            for name, save in copies.COPIES.items()
        ),
    ],
)
def test_the_label_does_not_depend_on_how_a_track_was_saved(label, saved):
    assert answer(saved(TRACKS[label]))["label"] == label


def test_applause_outweighs_a_dry_mix():
    votes = answer(wav(TRACKS["live"]))["votes"]
    assert votes["middle"] < 0.5 < votes["ending"]


def test_evidence_points_at_the_applause():
    evidence = answer(wav(TRACKS["live"]))["evidence"]
    assert (
        max(evidence, key=lambda part: part["crowd"])["end_s"] > len(TRACKS["live"]) / RATE_HZ - 7
    )
    assert all(part["crowd"] < 0.3 for part in evidence if part["end_s"] < 50)


def test_hearing_no_audience_is_weaker_evidence_than_hearing_one():
    assert answer(wav(STUDIO))["confidence"] < min(answer(wav(TRACKS["live"]))["confidence"], 0.95)


def test_a_long_preview_of_a_studio_track_is_not_taken_for_a_gapless_concert():
    assert answer(wav(STUDIO[2 * RATE_HZ : 58 * RATE_HZ]))["label"] == "studio"


def test_a_preview_without_a_crowd_is_less_sure_than_the_whole_track():
    preview, whole = answer(wav(STUDIO[10 * RATE_HZ : 40 * RATE_HZ])), answer(wav(STUDIO))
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
def test_what_cannot_be_judged_is_refused(samples, error):
    with pytest.raises(error):
        answer(wav(samples))


def test_mel_filters_agree_with_librosa():
    import librosa

    expected = librosa.filters.mel(sr=16_000, n_fft=512, n_mels=64, fmax=7600, htk=True, norm=None)
    np.testing.assert_allclose(mel_filters(16_000, 512, 64, 7600), expected, atol=1e-5)


def test_the_papers_mfccs_agree_with_librosa():
    import librosa

    samples = np.random.default_rng(0).standard_normal(100 * 512 + 1, np.float32)
    window = np.hanning(512)
    power = librosa.feature.melspectrogram(
        y=samples, sr=paper.RATE_HZ, n_fft=512, hop_length=512, window=2 * window / window.sum(),
        n_mels=40, fmax=7000, htk=True, norm=None,
    )  # fmt: skip
    expected = librosa.feature.mfcc(S=librosa.power_to_db(power, top_db=None), n_mfcc=13)
    np.testing.assert_allclose(
        paper.mfcc_statistics(samples)[:13], expected.mean(axis=1), atol=1e-3
    )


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
