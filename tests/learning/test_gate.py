import numpy as np
import pytest

from app.analysis.gate import compared, conclusion, withdrawn_labels
from app.analysis.trainer import Wording
from app.learning.holdout import hold_out

WORDING = Wording("live tracks", "other tracks called live", "titles")
TRUTH = np.array(["live"] * 40 + ["studio"] * 200)


def calls(found, false_alarms=()):
    """Labels that call these of the live tracks live, and these of the studio tracks."""
    labels = np.full(len(TRUTH), "studio")
    labels[[*found, *(40 + row for row in false_alarms)]] = "live"
    return labels


def comparison(old, new, judged_by="text", tracks_per_artist=1):
    artists = np.arange(len(TRUTH)) // tracks_per_artist
    return compared(judged_by, TRUTH, artists, old, new, "studio")


OLD = calls(range(20), range(2))


def test_a_plain_gain_passes_and_the_answer_gives_the_counts():
    result = conclusion([comparison(OLD, calls(range(30), range(3)))], WORDING)
    assert (result.passed, result.active, result.candidate) == (True, 0.745, 0.8675)
    assert "finds 30 of 40 live tracks, and the active version finds 20" in result.reason
    assert "Other tracks called live: 3, against 2" in result.reason


def test_a_gain_that_may_be_chance_does_not_pass():
    result = conclusion([comparison(OLD, calls(range(4, 26), range(2)))], WORDING)
    assert result.candidate > result.active
    assert 0.5 < result.decisions.better_in < 0.95
    assert not result.passed
    assert "not certain" in result.reason


def test_a_gain_on_one_artists_ten_tracks_is_one_piece_of_evidence():
    new = calls(range(30), range(2))
    assert not conclusion([comparison(OLD, new, tracks_per_artist=10)], WORDING).passed


def test_the_same_labels_are_no_better():
    result = conclusion([comparison(OLD, OLD)], WORDING)
    assert not result.passed
    assert "no better" in result.reason


def test_finding_more_by_calling_many_studio_tracks_live_does_not_pass():
    test = comparison(OLD, calls(range(40), range(30)))
    assert test.gains
    assert "worse" in conclusion([test], WORDING).reason
    assert not conclusion([test], WORDING).passed


@pytest.mark.parametrize(("found", "passed"), [(20, True), (17, False)])
def test_a_gain_against_text_passes_unless_labels_show_harm(found, passed):
    by_labels = comparison(OLD, calls(range(found), range(2)), "labels")
    result = conclusion([by_labels, comparison(OLD, calls(range(30), range(2)))], WORDING)
    assert (result.passed, result.judged_by) == (passed, "text" if passed else "labels")


@pytest.mark.parametrize(("judged_by", "passed"), [("text", False), ("labels", True)])
def test_only_labels_can_show_that_an_untitled_concert_was_rightly_dropped(judged_by, passed):
    untitled = np.arange(len(TRUTH)) >= 30
    old, new = calls(range(40)) == "live", calls(range(30)) == "live"
    assert (withdrawn_labels(old, new, untitled), withdrawn_labels(new, old, untitled)) == (10, 0)
    result = conclusion([comparison(OLD, calls(range(30)), judged_by)], WORDING, withdrawn=10)
    assert result.passed == passed
    assert ("10 fewer live tracks" in result.reason) != passed


@pytest.mark.parametrize(("live", "artists"), [(8, 240), (40, 4)])
def test_nothing_is_held_out_if_it_could_show_nothing(live, artists):
    labels = np.where(np.arange(240) < live, "live", "studio")
    assert not hold_out(labels, (np.arange(240) % artists).astype(str), np.zeros(240, bool)).any()
