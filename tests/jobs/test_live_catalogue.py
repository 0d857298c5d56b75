import secrets

import pytest

from tests.servers import until
from tests.sounds import live_wav, studio_wav


def prediction(server, track):
    return server.ok("GET", f"/tracks/{track['id']}")["predictions"]["live-studio"]


def album_of(server, track):
    return server.ok("GET", f"/albums/{track['album_id']}")


def add_album(server, sounds):
    name = secrets.token_hex(4)
    return [server.analysed(server.add(sound, album=name, album_artist="Band")) for sound in sounds]


def settled(server):
    return until(lambda: (now := server.ok("GET", "/admin/operating-point"))["settled"] and now)


@pytest.fixture(scope="module")
def even(stored):
    """Other tests' tracks must not move the share."""
    stored.ok("PUT", "/admin/operating-point", json={"live_share": 0.3})
    settled(stored)
    yield stored
    stored.ok("PUT", "/admin/operating-point", json={})


def test_a_title_decides_and_review_shows_that_the_sound_disagrees(even):
    track = even.analysed(even.add(studio_wav(61), title="Evidências (Ao Vivo)"))
    made = prediction(even, track)
    assert (made["label"], made["sources"]["audio"]["label"]) == ("live", "studio")
    assert (made["sources"]["text"]["words"], made["sources"]["album"]) == ("ao vivo", None)
    assert "title_contradicts_audio" in made["review_reasons"]
    full = even.ok("GET", f"/tracks/{track['id']}/results/live-studio")
    assert (full["label"], full["sources"]) == ("live", made["sources"])

    even.ok("PATCH", f"/tracks/{track['id']}", json={"title": "Live and Let Die"})
    made = prediction(even, track)
    assert (made["label"], made["sources"]["text"]) == ("studio", None)


def test_an_album_is_judged_alike_in_any_order_and_again_when_a_track_leaves(even):
    sounds = [studio_wav(62), *map(live_wav, range(63, 67))]
    forwards, backwards = add_album(even, sounds), add_album(even, sounds[::-1])[::-1]
    made = [prediction(even, track) for track in forwards]
    assert made == [prediction(even, track) for track in backwards]
    assert (made[0]["label"], made[0]["sources"]["album"]["tracks"]) == ("live", 4)
    assert "album_contradicts_audio" in made[0]["review_reasons"]
    assert album_of(even, forwards[0])["verdict"] == "live"

    for track in forwards[1:3]:
        even.ok("DELETE", f"/tracks/{track['id']}")
    for track in forwards[3:]:
        even.ok("PATCH", f"/tracks/{track['id']}", json={"album": "Elsewhere"})
    assert prediction(even, forwards[0])["sources"]["album"] is None
    assert album_of(even, forwards[0])["verdict"] == "studio"


def test_one_live_bonus_track_makes_an_album_mixed_unless_a_reviewed_label_says_otherwise(even):
    tracks = add_album(even, [*map(studio_wav, range(70, 75)), live_wav(75)])
    assert [prediction(even, track)["label"] for track in tracks] == ["studio"] * 5 + ["live"]
    assert album_of(even, tracks[0])["verdict"] == "mixed"

    def verdict_after(path, **body):
        even.ok("PUT", f"{path}/labels/live-studio", json=body)
        return album_of(even, tracks[0])["verdict"]

    bonus, album = f"/tracks/{tracks[-1]['id']}", f"/albums/{tracks[0]['album_id']}"
    assert verdict_after(bonus, label="studio") == "studio"
    assert verdict_after(bonus, label="studio", reviewed=False) == "mixed"
    assert verdict_after(album, label="live") == "live"
    assert verdict_after(album, label=None) == "mixed"


def test_the_single_call_takes_a_share(server):
    def live(**options):
        answer = server.ok("POST", "/live-studio", files={"file": live_wav()}, params=options)
        return answer["probabilities"]["live"] / answer["probabilities"]["studio"]

    assert live(live_share=0.05) / live() == pytest.approx(0.05 / 0.95, rel=0.03)
    refused = server.api.post("/live-studio?live_share=5", files={"file": live_wav()})
    assert refused.status_code == 422


def test_the_share_follows_the_catalogue_unless_an_admin_sets_it(launch, backend):
    server = launch(**backend).ready()
    labelled = [
        server.add(live_wav(0), live_studio="live"),
        server.add(live_wav(0), live_studio="studio"),
        server.add(studio_wav(0), live_studio="live", title="Song (Live)"),
    ]
    before = server.analysed(labelled[0])["predictions"]["live-studio"]
    assert settled(server)["share_in_use"] == 0.5
    cursor = server.ok("GET", "/changes")["next_cursor"]
    for track in [server.add(studio_wav(0)) for _ in range(37)]:
        server.analysed(track)
    now = settled(server)
    assert now["estimated_share"] == pytest.approx(3 / 40, abs=0.05)  # Labels play no part.
    assert prediction(server, labelled[0])["confidence"] < before["confidence"]
    changes = server.ok("GET", f"/changes?cursor={cursor}")["items"]
    assert labelled[0]["id"] in {change["id"] for change in changes}

    server.ok("PUT", "/admin/operating-point", json={"live_share": 0.5})
    scores = settled(server)["on_labels"]
    assert (scores["precision"]["value"], scores["recall"]["value"]) == (0.6667, 1)
    assert scores["precision"]["low"] < 0.3 < 0.9 < scores["precision"]["high"]
    server.ok("PUT", "/admin/operating-point", json={"precision": 0.9})
    scores = settled(server)["on_labels"]
    assert (scores["precision"]["value"], scores["recall"]["value"]) == (1, 0.5)
