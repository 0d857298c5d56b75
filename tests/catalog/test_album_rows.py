"""Albums' rows as tracks come, change and go."""

import random
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from app.catalog import albums, tracks
from app.catalog.describing import describe
from app.store import tables
from app.store.database import Database
from tests.catalog.test_albums import MBID, OTHER_UPC, UPC, albums_of


@pytest.fixture
def database(backend, tmp_path):
    database = Database(backend.get("database_url") or f"sqlite:///{tmp_path}/albums.db")
    database.migrate()
    database.execute(tables.contents.insert().values(hash="x", kind="audio", bytes=1, duration_s=1))
    yield database
    database.engine.dispose()


def add(database, tags=(), source=None, **fields):
    values = describe(None, {"album": "Hits", "artist": "Zoé"} | fields, dict(tags), source)
    row = {"id": tables.new_id("trk"), "content_hash": "x", "status": "analysed"}

    def work(connection):
        placed = albums.place(connection, [], [values])
        connection.execute(tables.tracks.insert().values(values | row))
        tracks.follow_up(connection, placed.moved, placed.held)

    database.transact(work)
    return row["id"]


def rows(database, table):
    with database.read() as connection:
        return connection.execute(sa.select(table).order_by(table.c.number)).mappings().all()


def test_albums_follow_from_their_tracks_whatever_the_order_of_writes(database):
    choices = {"upc": [None, None, UPC, OTHER_UPC], "year": [None, 1981, 2004]}
    choices |= {"musicbrainz_album_id": [None, None, MBID], "album": ["Hits", "Misses"]}

    def write(seed):
        choose = random.Random(seed).choice

        def drawn():
            return {name: choose(values) for name, values in choices.items()}

        track_id = add(database, track_number=seed % 5 + 1, **drawn())
        database.transact(lambda connection: tracks.edit(connection, track_id, drawn()))

    with ThreadPoolExecutor(4) as writers:
        list(writers.map(write, range(24)))
    stored = rows(database, tables.tracks)
    ids = [track["album_id"] for track in stored]
    assert ids == albums_of(stored) == albums_of(stored[::-1])[::-1]
    counts = {album["id"]: album["track_count"] for album in rows(database, tables.albums)}
    assert counts == {one: ids.count(one) for one in ids}


def test_a_barcode_on_one_track_names_the_album_until_it_is_cleared(database):
    add(database)
    (before,) = rows(database, tables.albums)
    coded = add(database, upc=UPC)
    assert [(one["upc"], one["track_count"]) for one in rows(database, tables.albums)] == [(UPC, 2)]
    database.transact(lambda connection: tracks.edit(connection, coded, {"upc": None}))
    (after,) = rows(database, tables.albums)
    assert (after["id"], after["track_count"]) == (before["id"], 2)


def test_a_flagged_best_of_is_its_artist_s_and_a_sampler_is_various_artists(database):
    for artist, folder in [("A", "A"), ("A", "A"), ("B", "Samplers"), ("C", "Samplers")]:
        add(database, {"compilation": "1"}, f"/m/{folder}/Hits/1.mp3", artist=artist)
    assert sorted(one["artist"] for one in rows(database, tables.albums)) == [
        "A",
        "Various Artists",
    ]


def test_past_the_limit_a_track_joins_those_with_its_marks(database, monkeypatch):
    monkeypatch.setattr(albums, "SUMMARISED_UP_TO", 2)
    for upc in (UPC, None, None, None, OTHER_UPC):
        add(database, upc=upc)
    assert [one["track_count"] for one in rows(database, tables.albums)] == [4, 1]
