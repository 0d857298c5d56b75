import pytest

from app.catalog.describing import describe
from tests.tagged import tagged


def key(title, artist="The Testers", **more):
    return describe(None, {"title": title, "artist": artist} | more, {})["song_key"]


@pytest.mark.parametrize(
    "titles",
    [
        ["Song", "Song (Live at Leeds)", "Song - Ao Vivo", "Song (2011 Remaster)", "SONG [Demo]"],
        ["Song", "Song - Live / Remastered 2011", "Song (feat. Abe) [Live]", "song-live"],
        ["Song", "Song (Live (Take 2))", "Song Ao Vivo em Recife", "Song \u2013 Radio Edit"],
        ["Song", "Song (Tiny Desk Concert)", "Song - Live - Leeds", "Song (Studio)"],
        ["Song", "Song - Live Aid, 1985", "Song (At Carnegie Hall)", "Song Live in Paris 1999"],
        ["Song", "Song: Live", "[Live] Song", "Song (Live", "Song (with Abe)", "Testers - Song"],
        ["Song", "Song (DVD Na Praia)", "Song - En concert à Bercy", "Song (Liveversion)"],
        ["Song", "Song (Harbiye Konseri)", "Song (Bez prądu)", "Song (不插电)", "Song (리마스터)"],
        ["Don't Wait", "Don\u2019t Wait (Live)", "Dont Wait"],
        ["Rock & Roll", "Rock and Roll (Live)"],
        ["(I Want to) Live", "(I Want to) Live (Live)", "I Want to Live"],
        ["Live and Let Die", "Live and Let Die - Live"],
        ["1979", "1979 (Live 1996)"],
        ["晚风", "晚风（现场版）", "晚风Live"],
        ["Вечер", "Вечер (Концертная запись)"],
    ],
)
def test_versions_of_one_song_have_one_key(titles):
    assert len(set(map(key, titles))) == 1
    assert key(titles[0])


@pytest.mark.parametrize(
    "titles",
    [
        ["Wall (Part 1)", "Wall (Part 2)", "Wall", "Wall (Reprise)", "Wall, Pt. 3 - Live"],
        ["Suite - Dawn", "Suite - Dusk", "Suite / Song"],
        ["Born to Live", "Born To"],
        ["Hold On", "Hold On (Live Your Life)", "Hold On (Single Life)", "Hold On (With You)"],
        ["Suite (Summer 1999)", "Suite (Winter 2001)"],
        ["Dreams", "Dreams Live at Night"],
        ["Nocturne in C# minor", "Nocturne in C minor"],
        ["Violin Concerto - I. Allegro", "Violin Concerto - II. Adagio"],
        ["Bach - Concerto in D", "Bach - Concerto in E"],
        ["The Testers - Live Wire", "The Testers - Radio Days", "The Testers - Summer 1999"],
    ],
)
def test_different_songs_have_different_keys(titles):
    assert len(set(map(key, titles))) == len(titles)


def test_a_song_is_one_artist_s():
    assert key("Song") == key("Song", "testers feat. Abe") != key("Song", "Others")
    assert key("Song") == key("Song", "Testers, The")
    assert key("Song", None) is key("Song", "Various Artists") is None


@pytest.mark.parametrize(
    "title",
    [
        "Intro",
        "Intro (Live)",
        "Outro",
        "Interlude II",
        "Track 01",
        "02",
        "II. Adagio",
        "MC 2",
        "開場",
    ],
)
def test_a_title_that_many_pieces_have_is_no_song(title):
    assert key(title) is None


@pytest.mark.parametrize("piece", ["stadion", "1999 ", "(", " - ", "a tour ", "vivo "])
def test_a_repetitive_title_does_not_send_the_patterns_backtracking(piece):
    assert key("Song (" + piece * (490 // len(piece)) + "x)")


def test_a_movement_belongs_to_its_work():
    first = key("II. Adagio", work="Sonata No. 1")
    assert first == key("II. Adagio (Live)", work="Sonata no 1") != key("II. Adagio", work="Trio")


def test_a_live_track_s_studio_version_is_listed_and_filtered(stored):
    def add(seed, title, label):
        track = stored.add(tagged(seed, title=title, artist="Versioned"))["id"]
        stored.ok("PUT", f"/tracks/{track}/labels/live-studio", json={"label": label})
        return track

    def ids(path, **query):
        return [track["id"] for track in stored.ok("GET", path, params=query)["items"]]

    studio, live = add(231, "Song", "studio"), add(232, "Song (Live at Leeds)", "live")
    lone = add(233, "Other (Live)", "live")
    (other,) = stored.ok("GET", f"/tracks/{live}/versions")["items"]
    assert (other["id"], other["verdicts"]["live-studio"]["label"]) == (studio, "studio")
    assert ids(f"/tracks/{lone}/versions") == []
    assert ids("/tracks", artist="Versioned", has_studio_version=True) == [live]
    stored.ok("PATCH", f"/tracks/{studio}", json={"title": "Other"})
    assert ids("/tracks", artist="Versioned", has_studio_version=True) == [lone]
    assert stored.api.get("/tracks/none/versions").status_code == 404
