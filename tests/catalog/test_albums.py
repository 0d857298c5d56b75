import pytest

from app.catalog.albums import without_guests
from app.catalog.describing import describe


def album_of(source=None, **fields):
    return describe(None, fields, {}, source)["album_id"]


def hits(artist, source=None, **more):
    return album_of(source, **{"album": "Greatest Hits", "artist": artist} | more)


@pytest.mark.parametrize(
    "ids",
    [
        [hits("Queen"), hits("QUEEN feat. Bowie"), hits("Bowie", album_artist="Queen")],
        [hits("Queen"), hits("Queen & David Bowie", "/m/Queen/Greatest Hits/1.mp3")],
        [hits("Queen"), hits("Queen", "/m/Queen - Greatest Hits (1981) [FLAC]/1.mp3")],
        [hits("Queen"), hits("Queen", "/m/flat/1.mp3"), hits("Queen", "/m/Greatest/x/1.mp3")],
        [
            hits("Queen", album=f"Greatest Hits{end}")
            for end in ("", " (Disc 2)", " - CD1", " [disc 1: Red]")
        ],
        [hits(name, album_artist="Various Artists") for name in "AB"],
        [
            hits("A", "/m/Samplers/Greatest Hits/CD1/1.mp3"),
            hits("B", "/m/Samplers/Greatest Hits/CD 2/1.mp3"),
        ],
        [hits("A", upc="602547924032"), album_of(upc="0602547924032", album="Bonus Disc")],
    ],
)
def test_the_tracks_of_one_release_are_one_album(ids):
    assert len(set(ids)) == 1
    assert ids[0]


@pytest.mark.parametrize(
    "ids",
    [
        [hits("Queen"), hits("ABBA")],
        [hits(name, f"/m/flat/{name}.mp3") for name in ("Queen", "ABBA")],
        [hits(name, f"/m/{name}/Albums/Greatest Hits/1.mp3") for name in ("Queen", "ABBA")],
        [
            hits("Queen"),
            hits("Queen", album="Greatest Hits II"),
            hits("Queen", album="Greatest Hits (Live)"),
        ],
        [hits("Weezer", upc=upc) for upc in ("602547924032", "075678164125")],
        [album_of(album=title, artist="Ed") for title in ("+", "=", "-")],
    ],
)
def test_different_releases_are_different_albums(ids):
    assert len(set(ids)) == len(ids)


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


@pytest.mark.parametrize("credit", ["Zoé", "Zoé;Abe", "Zoé feat. Abe", "Zoé (ft. Abe)"])
def test_a_credit_with_guests_is_its_lead_artist_s(credit):
    assert without_guests(credit) == "Zoé"
