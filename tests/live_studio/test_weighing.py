import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.live_studio.share import OperatingPoint, logit
from app.live_studio.text import Reading
from app.live_studio.weighing import TrackEvidence, weigh

RARE = OperatingPoint(0.05, 0.05)
TITLED = Reading(8, "title", "live")


def calls(sounds, point=RARE, **options):
    return [one.log_odds > 0 for one in weigh([TrackEvidence(s, **options) for s in sounds], point)]


def test_a_single_track_adds_its_sound_its_text_and_the_share():
    (plain,), (titled,) = (weigh([TrackEvidence(1, text)], RARE) for text in (None, TITLED))
    assert (plain.log_odds, plain.album) == (pytest.approx(1 + logit(0.05)), None)
    assert titled.log_odds == pytest.approx(9 + logit(0.05))


def test_a_gapless_concert_is_live_throughout():
    assert all(calls([4, -1.5, -2, -1, -1.5, -2, -1, 4.5], runs_on=True))


def test_a_gapless_studio_album_stays_studio():
    assert not any(calls([-1, -2, 1, -1.5, -2, -1, -2, -1], runs_on=True))


def test_a_concerts_dry_tracks_follow_the_others():
    assert all(calls([4, 3, -1.5, 4, 2, -2, 3.5]))


def test_live_bonus_tracks_stay_live_and_leave_their_album_studio():
    assert calls([-1.5] * 11 + [4]) == [False] * 11 + [True]
    assert calls([-1.5] * 10 + [4, 4]) == [False] * 10 + [True, True]
    album = [TrackEvidence(-1.5)] * 9 + [TrackEvidence(-2, TITLED)]
    assert [one.log_odds > 0 for one in weigh(album, RARE)] == [False] * 9 + [True]


@pytest.mark.parametrize("others", [2, 3, 8])
@pytest.mark.parametrize(
    "bonus", [TrackEvidence(4.5), TrackEvidence(4.5, TITLED), TrackEvidence(-1, TITLED)]
)
def test_one_live_track_makes_no_concert_even_of_a_short_album_at_even_odds(others, bonus):
    weighed = weigh([TrackEvidence(-1.3)] * others + [bonus], OperatingPoint())
    assert [one.log_odds > 0 for one in weighed] == [False] * others + [True]


def test_a_studio_album_corrects_a_doubtful_track():
    assert calls([1.2], OperatingPoint()) == [True]
    assert not any(calls([1.2] + [-2] * 8, OperatingPoint()))


@given(st.lists(st.floats(-9, 9), min_size=1, max_size=12), st.floats(0.001, 0.999), st.randoms())
def test_the_order_of_an_albums_tracks_changes_nothing(sounds, share, random):
    order = random.sample(range(len(sounds)), len(sounds))
    point = OperatingPoint(share, share)
    straight = weigh([TrackEvidence(sound) for sound in sounds], point)
    assert weigh([TrackEvidence(sounds[at]) for at in order], point) == [
        straight[at] for at in order
    ]


def test_an_albums_errors_go_together_so_more_tracks_soon_add_little():
    def others(count):
        return weigh([TrackEvidence(0.4)] * count, RARE)[0].album

    assert others(3) < others(12) < others(100) < 3
    assert not any(calls([0.3] * 20))


@pytest.mark.parametrize("share", [0.02, 0.05, 0.4, 0.5])
@pytest.mark.parametrize("sound", [-2, -1, 0.5])
def test_a_studio_single_with_a_live_b_side_is_mixed(share, sound):
    single = [TrackEvidence(sound), TrackEvidence(4, TITLED)]
    assert [one.log_odds > 0 for one in weigh(single, OperatingPoint(share, share))] == [
        False,
        True,
    ]


@pytest.mark.parametrize(("sound", "is_live"), [(-3, False), (1, True)])
def test_the_sound_decides_on_the_one_track_that_a_concert_leaves_unmarked(sound, is_live):
    album = [TrackEvidence(sound)] + [TrackEvidence(4, TITLED)] * 9
    assert (weigh(album, RARE)[0].log_odds > 0) == is_live


def test_an_untitled_release_is_weighed_by_the_share_among_untitled_ones():
    point = OperatingPoint(0.4, 0.05, margin=1)
    assert weigh([TrackEvidence(1)], point)[0].log_odds == pytest.approx(logit(0.05))
    assert calls([4, 3, -1.5, 4], OperatingPoint(0.9, 0.05)) == calls([4, 3, -1.5, 4])
    assert not any(calls([1, 1, 1], OperatingPoint(0.9, 0.01)))


def test_running_on_makes_a_concert_of_an_album_that_would_be_mixed():
    sounds = [4, -1.5, -2, -1, -1.5, -2, -1, 4.5]
    assert calls(sounds) == [True] + [False] * 6 + [True]


def test_a_margin_is_taken_off_an_albums_tracks():
    album = [TrackEvidence(3), TrackEvidence(-1)]
    plain, strict = (weigh(album, OperatingPoint(0.05, 0.05, margin)) for margin in (0, 2))
    assert [one.log_odds - 2 for one in plain] == [one.log_odds for one in strict]


def test_running_on_says_nothing_where_no_crowd_is_heard():
    sounds = [1, 0.5, -1, 1.5, 0, -1]
    joined, apart = ([TrackEvidence(s, runs_on=on) for s in sounds] for on in (True, False))
    assert weigh(joined, RARE) == weigh(apart, RARE)


def test_what_an_album_says_of_a_track_rests_on_its_other_tracks_alone():
    others = [TrackEvidence(1), TrackEvidence(-1)]
    low, high = (weigh([TrackEvidence(sound), *others], RARE)[0].album for sound in (-3, 2))
    assert low == pytest.approx(high)
