from dataclasses import replace

import numpy as np
import pytest

from app.analysis.answers import Prediction
from app.analysis.context import TrackInContext
from app.analysis.judging import estimate, judge_catalogue
from app.analysis.text import TrackText
from app.live_studio.context import LiveStudioContext
from app.live_studio.share import Outcome, expit, likeliest_share, logit, margin_for, rate

CONTEXT = LiveStudioContext()


def calibrated(count, share, seed=0):
    """Log-likelihood ratios of two Gaussian classes, and which rows are live."""
    rng = np.random.default_rng(seed)
    live = np.arange(count) < round(share * count)
    return 3 * (rng.normal(size=count) + np.where(live, 1.5, -1.5)), live


def track(sound, album=None, title=None):
    live = expit(sound)
    own = Prediction("", 1, {"live": live, "studio": 1 - live}, False, 0)
    return TrackInContext(own, TrackText(title), album)


def called(tracks, **settings):
    judged = judge_catalogue(CONTEXT, tracks, settings)[1]
    return np.array([one.prediction.label == "live" for one in judged])


@pytest.mark.parametrize("share", [0.02, 0.05, 0.4, 0.9])
def test_the_share_is_found_from_calibrated_odds(share):
    assert likeliest_share(calibrated(5000, share)[0].tolist()) == pytest.approx(share, abs=0.015)


@pytest.mark.parametrize("live", [0, 3, 10])
def test_a_few_plain_live_tracks_are_found_however_few_they_are(live):
    tracks = [track(4.1)] * live + [track(-2.5)] * 2000
    assert called(tracks).sum() == live
    assert estimate(CONTEXT, tracks, {})["live_share"] < 0.02


def test_one_more_concert_moves_other_releases_no_more_than_one_live_single():
    singles = [track(sound) for sound in calibrated(100, 0.1)[0]]
    concert, single = (estimate(CONTEXT, singles + [track(5, "a")] * n, {}) for n in (30, 1))
    assert concert["untitled_share"] == single["untitled_share"]
    assert concert["live_share"] > 0.25 > single["live_share"]


def test_titles_count_in_the_share_but_make_no_untitled_track_likelier():
    untitled = [track(-2)] * 50 + [track(2)]
    tracks = untitled + [track(0, title="Song (Live)")] * 49
    assert estimate(CONTEXT, tracks, {})["live_share"] == pytest.approx(0.5, abs=0.03)
    assert called(tracks).sum() == 49


def test_labelling_an_album_changes_no_prediction():
    others = [track(sound) for sound in calibrated(60, 0.3)[0]]
    album = [track(3, "a")] * 12
    labelled = [replace(one, label="studio", reviewed=True) for one in album]
    assert judge_catalogue(CONTEXT, others + album, {}) == judge_catalogue(
        CONTEXT, others + labelled, {}
    )


def test_an_admins_words_count_in_the_share_and_the_predictions():
    tracks = [track(-1, title="Laulu keikalla")] * 10 + [track(-1, title="Laulu")] * 30
    assert called(tracks, words={"live": ["keikalla"]}).sum() == 10


def test_a_margin_holds_a_precision():
    sound, live = calibrated(5000, 0.05)
    log_odds = sound + logit(0.05)
    for precision in (0.7, 0.9, 0.97):
        margin = margin_for(precision, log_odds.tolist(), [])
        assert live[log_odds >= margin].mean() == pytest.approx(precision + 0.02, abs=0.04)


def test_one_label_moves_a_held_precision_only_a_little():
    tracks = [track(sound) for sound in calibrated(180, 0.38)[0]]
    before = called(tracks, precision=0.9)
    for row in np.flatnonzero(before)[::5]:
        labelled = [*tracks[:row], replace(tracks[row], label="studio"), *tracks[row + 1 :]]
        assert 0 <= before.sum() - called(labelled, precision=0.9).sum() <= 4


def test_many_labels_overrule_probabilities_that_are_too_sure():
    sound, live = calibrated(8000, 0.1)
    log_odds = sound + logit(0.1) + 3
    labelled = [Outcome(*pair) for pair in zip(log_odds[::2], live[::2].tolist(), strict=True)]
    alone, corrected = (margin_for(0.9, log_odds.tolist(), given) for given in ([], labelled))
    assert live[log_odds >= alone].mean() < 0.7
    assert live[log_odds >= corrected].mean() == pytest.approx(0.9, abs=0.05)


def test_wilson_intervals_worked_by_hand():
    assert (rate(8, 10).low, rate(8, 10).high) == pytest.approx((0.4902, 0.9433), abs=1e-4)
    assert rate(0, 0) is None


def test_a_handful_of_tracks_are_judged_at_even_odds():
    assert called([track(0.5)] + [track(-3)] * 18).sum() == 1
    assert called([track(0.5)] + [track(-3)] * 19).sum() == 0
