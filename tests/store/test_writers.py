"""Writers that run side by side on PostgreSQL, and the feed that follows them."""

import random
import secrets
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import psycopg
import pytest
import sqlalchemy as sa

from app.access.idempotency import Attempt
from app.catalog import locks, queries, tracks
from app.catalog.contents import Content
from app.catalog.deliveries import Delivery, OnConflict, receive
from app.catalog.fields import TrackFields
from app.errors import CursorExpiredError, NotFoundError, UnavailableError
from app.media.kinds import Kind
from app.services import Services
from app.settings import Settings
from app.store import tables
from app.store.job_records import TrackStatus
from app.store.paging import Paging


def opened(url, folder):
    return Services(Settings(data_dir=folder, database_url=url, database_timeout_s=20))


def copy_of(services, folder):
    """As a backup that is restored elsewhere."""
    url, name = services.database.url.set(drivername="postgresql"), f"copy_{secrets.token_hex(4)}"
    services.database.close()
    with psycopg.connect(str(url.set(database="postgres")), autocommit=True) as admin:
        others = "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s"
        admin.execute(others, [url.database])
        admin.execute(f"CREATE DATABASE {name} TEMPLATE {url.database}")
    return opened(str(url.set(database=name)), folder)


@pytest.fixture(scope="module")
def prepared(postgres, tmp_path_factory):
    services = opened(postgres.new_database(), tmp_path_factory.mktemp("prepared"))
    services.prepare()
    return services


@pytest.fixture
def services(prepared, tmp_path):
    services = copy_of(prepared, tmp_path)
    yield services
    services.database.close()


def deliver(services, connection, name, digest=None, **fields):
    content = Content(digest or name, Kind.AUDIO, 1, 1)
    one = Delivery(
        content,
        TrackFields(external_id=name, **fields),
        {},
        OnConflict.REPLACE,
        status=TrackStatus.ANALYSED,
    )
    return receive(connection, services.contents, [one], None)[0].track


def add(services, *arguments, **fields):
    return services.database.transact(lambda c: deliver(services, c, *arguments, **fields))


class Mirror:
    def __init__(self, services):
        self.services, self.cursor, self.tracks = services, None, {}

    def follow(self):
        while True:
            page = queries.news(self.services.database, Paging(self.cursor, 7))
            self.cursor = page["next_cursor"]
            self.tracks |= {item["id"]: item["track"] for item in page["items"]}
            if not page["has_more"]:
                return {track["external_id"]: track for track in self.tracks.values() if track}


def test_a_frozen_writer_holds_up_no_other_track_and_the_feed_does_not_skip_it(services):
    mirror = Mirror(services)
    with services.database.write() as frozen:
        deliver(services, frozen, "early", album="One", live_studio="live")
        add(services, "late", album="Two", live_studio="live")
        assert set(mirror.follow()) == {"late"}
    assert set(mirror.follow()) == {"early", "late"}


def test_a_frozen_writer_loses_its_album_before_the_next_writer_gives_up(services):
    limits = "SELECT setting::int FROM pg_settings WHERE name ~ '^(idle_in|lock_t)' ORDER BY name"
    with services.database.write() as connection:
        frozen_ms, waiting_ms = connection.exec_driver_sql(limits).scalars()
    assert 0 < frozen_ms < waiting_ms

    def freeze_and_wake():
        with services.database.write() as frozen:
            deliver(services, frozen, "early", album="One")
            frozen.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 200")
            add(services, "late", album="One")

    with pytest.raises(UnavailableError):
        freeze_and_wake()
    assert set(Mirror(services).follow()) == {"late"}


def test_a_frozen_publisher_delays_the_news_but_no_call(services):
    add(services, "one")
    with services.database.write("feed"):
        page = queries.news(services.database, Paging())
    assert (page["items"], page["has_more"]) == ([], True)
    assert set(Mirror(services).follow()) == {"one"}


def test_writers_that_race_for_the_same_tracks_leave_a_whole_catalogue_and_feed(services):
    """Few ids, files and albums, so that most writes meet another. None needs a second try."""

    def write(seed):
        rng = random.Random(seed)
        for _ in range(25):
            name, album = f"id{rng.randrange(12)}", f"Album {rng.randrange(3)}"
            with services.database.write() as connection:
                digest, title = f"h{rng.randrange(8)}", str(rng.random())
                track = deliver(services, connection, name, digest, album=album, title=title)
            with suppress(NotFoundError), services.database.write() as connection:
                rng.choice([move, label, label_album, delete])(connection, track.id, rng)

    def move(connection, track_id, rng):
        tracks.edit(connection, track_id, {"album": f"Album {rng.randrange(3)}"})

    def label(connection, track_id, rng):
        locked, name = [locks.lock_track(connection, track_id)], rng.choice(["Zed", "ZED", "zed"])
        tracks.set_label(connection, locked, "composer", name, None, reviewed=True)

    def label_album(connection, track_id, rng):
        locked = locks.lock_album(connection, tracks.get(connection, track_id).album_id)
        name = rng.choice(["live", "studio"])
        tracks.set_label(connection, locked, "live-studio", name, None, reviewed=True)

    def delete(connection, track_id, _):
        tracks.delete(connection, services.contents, track_id, None, block=False)

    mirrors = [Mirror(services), Mirror(services)]
    with ThreadPoolExecutor(8) as threads:
        writers = [threads.submit(write, seed) for seed in range(6)]

        def follow(mirror):
            while not all(writer.done() for writer in writers):
                mirror.follow()
                threading.Event().wait(0.02)

        for future in [*(threads.submit(follow, mirror) for mirror in mirrors), *writers]:
            future.result()
    with services.database.read() as connection:
        stored, _ = queries.search(connection, queries.TrackFilter(), Paging())
        albums = dict(connection.execute(sa.select(*tables.albums.c["id", "track_count"])).all())
        hashes = set(connection.scalars(sa.select(tables.contents.c.hash)))
    assert mirrors[0].follow() == mirrors[1].follow() == {one["external_id"]: one for one in stored}
    members = [track["album_id"] for track in stored]
    assert albums == {album: members.count(album) for album in members}
    assert hashes == {track["sha256"] for track in stored}


def test_calls_that_race_with_one_idempotency_key_create_once(services):
    def call(number):
        with services.database.write() as connection:
            create = lambda: deliver(services, connection, f"id{number}").id  # noqa: E731
            return Attempt("key", "token").once(connection, "same", create)[0]

    with ThreadPoolExecutor(6) as threads:
        assert len(set(threads.map(call, range(6)))) == 1


def test_a_deadlock_is_tried_again(services):
    both_hold_one, attempts = threading.Barrier(2), []

    def cross(names):
        def work(connection):
            attempts.append(names)
            deliver(services, connection, names[0])
            if len(attempts) <= 2:
                both_hold_one.wait(30)
            deliver(services, connection, names[1])

        services.database.transact(work)

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(cross, ["ab", "ba"]))
    assert (len(attempts), set(Mirror(services).follow())) == (3, {"a", "b"})


def test_a_cursor_from_after_the_backup_is_refused_even_once_the_feed_has_passed_it(
    services, tmp_path
):
    mirror = Mirror(services)
    add(services, "kept")
    mirror.follow()
    before_backup, restored = mirror.cursor, copy_of(services, tmp_path)
    add(services, "lost")
    mirror.follow()
    mirror.services = restored
    for name in ("new", "newer", "newest"):
        with pytest.raises(CursorExpiredError):
            mirror.follow()
        add(restored, name)
    mirror.cursor, mirror.tracks = before_backup, {}
    assert set(mirror.follow()) == {"new", "newer", "newest"}
    restored.database.close()
