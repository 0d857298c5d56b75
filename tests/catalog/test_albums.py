from itertools import permutations

import pytest

from app.catalog.album_grouping import album_ids
from app.catalog.album_names import folder_name, without_guests
from app.catalog.describing import describe

UPC, OTHER_UPC = "602547924032", "075678164125"
MBID, OTHER_MBID = ("-".join(digit * n for n in (8, 4, 4, 4, 12)) for digit in "12")


def hits(artist="Queen", source=None, number=None, tags=(), **more):
    fields = {"album": "Greatest Hits", "artist": artist, "track_number": number} | more
    return describe(None, fields, dict(tags), source)


def albums_of(tracks):
    ids = {}
    for key in {track["album_key"] for track in tracks}:
        namesakes = {at: track for at, track in enumerate(tracks) if track["album_key"] == key}
        ids |= zip(namesakes, album_ids([*namesakes.values()]), strict=True)
    return [ids[at] for at in range(len(tracks))]


def flagged(artist, source, number=None):
    return hits(artist, source, number, {"compilation": "1"})


@pytest.mark.parametrize(
    "tracks",
    [
        [hits(), hits("QUEEN feat. Bowie"), hits("Bowie", album_artist="Queen")],
        [hits(), hits("Queen & David Bowie", "/m/Queen/Greatest Hits/1.mp3")],
        [hits(), hits(source="/m/Queen - Greatest Hits (1981) [FLAC]/1.mp3")],
        [hits(), hits(source="/m/flat/1.mp3")],
        [hits(), hits(source="/m/Greatest/x/1.mp3")],
        [hits(source=f"/m/x/{n}/a.mp3", disc_number=n, year=1970 + n) for n in (1, 2)],
        [hits(album=f"Greatest Hits{end}") for end in ("", " (Disc 2)", " - CD1", " [disc 1: A]")],
        [hits(album="Greatest Hits!"), hits()],
        [hits(name, album_artist="Various Artists") for name in "AB"],
        [
            hits("A", "/m/Samplers/Greatest Hits/CD1/1.mp3"),
            hits("B", "/m/Samplers/Greatest Hits/CD 2/1.mp3"),
        ],
        [hits("A", upc=UPC), hits(upc=f"0{UPC}", album="Bonus Disc")],
        [hits(upc=UPC), hits(), hits(musicbrainz_album_id=MBID), hits(year=1981)],
        [hits(upc=UPC, year=year, number=1) for year in (1981, 2004)],
        # A best-of that gives each song its own year.
        [hits(number=number, year=1970 + number) for number in (1, 2, 3)],
        [hits(source="/m/Queen/Greatest Hits/a.mp3", year=year) for year in (1974, 1975)],
        [hits(album_artist="Various Artists", year=year) for year in (1974, 1975)],
        # A folder for each track, and a track that came a week late.
        [hits(source=f"/m/{number}/audio.flac", number=number) for number in (1, 2, 3)],
        [hits(source=f"/week{n}/Queen/Greatest Hits/{n}.mp3", number=n) for n in (1, 2)],
        # A corrected master that came by itself.
        [hits(source="/m/Queen/Greatest Hits/a.mp3"), hits(source="/m/fixes/b.mp3")],
        [hits(source=f"/m/{name}.mp3") for name in ("week1/a", "week1/b", "fixes/c")],
        [flagged(name, "/m/Greatest Hits/a.mp3") for name in "AB"],
    ],
)
def test_the_tracks_of_one_release_are_one_album(tracks):
    assert len(set(albums_of(tracks))) == 1


@pytest.mark.parametrize(
    "tracks",
    [
        [hits(), hits("ABBA")],
        [hits(name, f"/m/flat/{name}.mp3") for name in ("Queen", "ABBA")],
        [hits(name, f"/m/{name}/Albums/Greatest Hits/1.mp3") for name in ("Queen", "ABBA")],
        [hits(album=f"Greatest Hits{end}") for end in ("", " II", " (Live)", "+")],
        [hits(album=title) for title in ("+", "=", "-")],
        [hits(upc=UPC), hits(upc=OTHER_UPC), hits()],
        [hits(musicbrainz_album_id=mbid) for mbid in (MBID, OTHER_MBID)],
        [hits(year=year) for year in (1981, 2004)],
        [hits(year=1981, number=1, upc=UPC), hits(year=2004, number=1)],
        [hits(source=f"/m/Queen/Greatest Hits ({year})/1.mp3") for year in (1981, 2004)],
        [hits(source=f"/m/{folder}/1.mp3", number=1) for folder in ("first", "second")],
        [hits(source=f"/m/{folder}/1.mp3") for folder in ("first", "second")],
        [hits(source=f"/m/{n}/a.mp3", number=n, year=1970 + n) for n in (1, 2)],
        [flagged(name, f"/m/{name}/a.mp3") for name in "AB"],
        [flagged(name, f"/m/{name}/Greatest Hits/a.mp3", n) for n, name in enumerate("AB", 1)],
    ],
)
def test_different_releases_are_different_albums(tracks):
    assert len(set(albums_of(tracks))) == len(tracks)


def test_a_track_without_a_barcode_joins_the_edition_in_its_folder_in_any_order():
    tracks = [
        hits(source=f"/m/{folder}/1.mp3", upc=upc)
        for folder, code in (("eu", UPC), ("us", OTHER_UPC))
        for upc in (code, None)
    ]
    for order in permutations(tracks):
        by_folder = {(t["source"], one) for t, one in zip(order, albums_of(order), strict=True)}
        assert by_folder == {(t["source"], t["album_id"]) for t in tracks if t["upc"]}


def test_an_album_without_namesakes_keeps_the_id_of_release_0_2():
    assert albums_of([hits(year=1981, musicbrainz_album_id=MBID)]) == [
        "alb_4e36c9a32d953e79f535cd5b"
    ]


def test_a_disc_is_read_from_the_title_or_the_folder_unless_it_is_tagged():
    def disc(source=None, **tags):
        return describe(None, {}, tags, source)["disc_number"]

    assert (
        disc(album="Wall (Disc 2)")
        == disc("/m/Wall/CD 02/1.mp3")
        == disc(album="Wall CD1", disc="2")
        == 2
    )
    assert disc("/m/Disco 2000/1.mp3", album="Disco 2000") is None


def test_a_track_s_folder_is_that_of_its_release():
    assert folder_name("s3://in/Live at Leeds/CD2/1.mp3") == "Live at Leeds"
    assert folder_name(None) is None


@pytest.mark.parametrize("credit", ["Zoé", "Zoé;Abe", "Zoé feat. Abe", "Zoé (ft. Abe)"])
def test_a_credit_with_guests_is_its_lead_artist_s(credit):
    assert without_guests(credit) == "Zoé"
