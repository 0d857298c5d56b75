from dataclasses import replace

import numpy as np
import pytest

from app.live_studio.positive_unlabelled import Tracks, rounds


def catalogue(count=400, live_share=0.2, titled=0.7, signal=1.0, width=20):
    """Singles, by an artist each. The live ones come first, and the titled ones first of those."""
    rng, rows = np.random.default_rng(0), np.arange(count)
    live = rows < live_share * count
    inputs = ((rng.normal(size=(count, width)) + signal * live[:, None]) / width**0.5).astype("f4")
    base = np.where(live, 2 + 2 * rng.normal(size=count), -2 + rng.normal(size=count))
    marked = rows < titled * live_share * count
    return Tracks(inputs, base, marked, rows < 0, rows >= 0, rows.copy(), rows.copy()), live


def test_an_unmarked_track_is_a_negative_only_if_it_and_its_album_sound_like_a_studios():
    tracks, _ = catalogue()
    tracks.base[-6:], tracks.albums[-6:] = [2, 2, -1, 1, -3, -3], [500] * 3 + [501] * 3
    assert next(rounds(tracks)).negative[-6:].tolist() == [False] * 4 + [True] * 2


def test_a_later_round_leaves_out_the_untitled_live_tracks_that_the_head_has_found():
    tracks, live = catalogue()
    tracks.base[live & ~tracks.marked_live] = -0.5
    run = rounds(tracks)
    assert next(run).negative[live].sum() == 24
    assert next(run).negative[live].sum() < 6


def test_an_artist_with_many_tracks_does_not_outweigh_the_others():
    """A hundred studio tracks by one artist have the sound of ten other artists' live ones."""
    tracks, live = catalogue(live_share=0.025, titled=1)
    tracks.inputs[-100:] += 20**-0.5
    one_artist = replace(tracks, artists=tracks.artists.clip(max=300))

    def separation(head):
        scores = tracks.inputs @ head.slopes
        return (scores[live].mean() - scores[10:300].mean()) / scores[10:300].std()

    assert separation(next(rounds(one_artist))) > separation(next(rounds(tracks))) + 0.5


def test_a_head_that_only_remembers_its_tracks_gets_almost_no_weight():
    tracks, _ = catalogue(signal=0, width=300)
    head = next(rounds(tracks))
    assert (tracks.inputs @ head.slopes).std() < 0.3
    assert np.corrcoef(head.out_of_fold, tracks.base)[0, 1] > 0.99


@pytest.mark.parametrize("live_share", [0.05, 0.3])
def test_as_many_studio_tracks_sound_live_as_before_however_many_concerts_are_untitled(live_share):
    tracks, live = catalogue(2000, live_share, titled=0)
    log_odds = next(rounds(tracks)).out_of_fold
    assert np.quantile(log_odds[~live], 0.9) == pytest.approx(-0.72, abs=0.35)
    assert (log_odds[live] > 0).mean() > (tracks.base[live] > 0).mean() + 0.08
