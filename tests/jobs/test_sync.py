"""A catalogue's second week: the same folders again, after files were changed, moved or removed."""

import os
import shutil
from functools import cache

import numpy as np
import pytest
import sqlalchemy as sa

from app.catalog import blocks, inventory, locks, tracks
from app.catalog.deliveries import OnConflict
from app.catalog.features import stored_names
from app.compute.extraction import extract_and_predict
from app.errors import NotFoundError, SilentError, TooShortError
from app.jobs import imports
from app.settings import Settings
from app.store import tables
from app.store.files import open_files
from app.store.paging import Paging
from tests import tagged as tagging
from tests.jobs.inline import Catalogue
from tests.sounds import RATE_HZ, midi, wav

tagged = cache(tagging.tagged)
SILENCE = wav(np.zeros(10 * RATE_HZ))
FRAGMENT = wav(np.sin(np.arange(RATE_HZ // 2)) / 2)
ISRC = "FRZ039800212"


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def shared(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sync")
    is_sqlite = request.param == "sqlite"
    url = None if is_sqlite else request.getfixturevalue("postgres").new_database()
    settings = Settings(data_dir=folder / "data", database_url=url, import_roots=[str(folder)])
    catalogue = Catalogue(settings)
    yield catalogue, folder
    catalogue.services.database.close()


@pytest.fixture
def catalogue(shared):
    catalogue, _ = shared
    for track_id in catalogue.tracks():
        delete(catalogue, track_id)
    catalogue.services.database.execute(tables.blocks.delete())
    catalogue.before = lambda _: None
    return catalogue


@pytest.fixture
def music(shared):
    shutil.rmtree(folder := shared[1] / "music", ignore_errors=True)
    folder.mkdir()
    return folder


def put(folder, **files):
    """A double underscore in a name is a slash."""
    for name, data in files.items():
        (path := folder / f"{name.replace('__', '/')}.flac").parent.mkdir(exist_ok=True)
        path.write_bytes(data)


def by_name(catalogue):
    found = catalogue.tracks("external_id")
    return {(name and name.partition("/music/")[2][:-5]) or name: found[name] for name in found}


def delete(catalogue, track_id, block=False):
    services = catalogue.services
    services.database.transact(
        lambda connection: tracks.delete(connection, services.contents, track_id, None, block=block)
    )


def is_whole(catalogue):
    """Whether every track has its features, its prediction and its file, and no file is left."""
    have = catalogue.read(lambda c: set(c.scalars(sa.select(tables.features.c.content_hash))))
    stored = catalogue.tracks().values()
    return (
        have == {track["sha256"] for track in stored}
        and len(catalogue.stored_files()) == len(have)
        and all(track["predictions"] and catalogue.file_of(track) for track in stored)
    )


def test_each_kind_of_change_is_counted_and_only_new_audio_is_analysed(catalogue, music):
    put(music, **{name: tagged(seed, title=name) for seed, name in enumerate("abcde")})
    assert catalogue.synced(music) == {"new": 5}
    before = by_name(catalogue)
    with catalogue.services.database.write() as connection:
        locked = [locks.lock_track(connection, before[name]["id"]) for name in "bc"]
        tracks.set_label(connection, locked, "live-studio", "live", None, reviewed=True)
    put(music, b=tagged(1, title="Other", artist="New"), d=tagged(5), f=tagged(6))
    (music / "c.flac").rename(music / "moved.flac")
    (music / "e.flac").unlink()

    catalogue.decoded = 0
    counts = catalogue.synced(music, on_conflict="replace")
    assert counts == dict.fromkeys(
        ("new", "unchanged", "retagged", "replaced", "moved", "missing"), 1
    )
    assert catalogue.decoded == 2 * 2  # The new and the replaced, in the dry run and for real.
    after = by_name(catalogue)
    outcomes = {item["outcome"]: item["track_id"] for item in catalogue.items}
    assert outcomes == {
        "unchanged": before["a"]["id"],
        "retagged": before["b"]["id"],
        "moved": before["c"]["id"],
        "replaced": before["d"]["id"],
        "missing": before["e"]["id"],
        "new": after["f"]["id"],
    }
    assert after["a"] == before["a"]
    assert (after["b"]["title"], after["b"]["artist"]) == ("Other", "New")
    assert catalogue.file_of(after["b"]) == tagged(1, title="Other", artist="New")
    assert after["b"]["labels"] == after["moved"]["labels"] == {"live-studio": "live"}
    assert [name for name, track in after.items() if track["missing"]] == ["e"]
    assert is_whole(catalogue)

    catalogue.calls.clear()
    head = catalogue.feed_head()
    assert catalogue.synced(music) == {"unchanged": 5, "missing": 1}
    assert (catalogue.calls, catalogue.feed_head()) == ({}, head)
    put(music, e=tagged(4, title="e"))
    assert catalogue.synced(music) == {"unchanged": 6}
    assert not by_name(catalogue)["e"]["missing"]


@pytest.mark.parametrize(("data", "code"), [(SILENCE, "silent"), (FRAGMENT, "too_short")], ids="ab")
def test_a_file_that_cannot_be_analysed_replaces_nothing_and_leaves_no_track(
    catalogue, music, data, code
):
    put(music, a=tagged(0))
    catalogue.imported(music)
    before = catalogue.tracks()
    put(music, a=data, b=data)
    assert catalogue.synced(music, on_conflict="replace") == {"failed": 2}
    assert {item["error"]["code"] for item in catalogue.items} == {code}
    with pytest.raises((SilentError, TooShortError), match="Nothing was replaced"):
        catalogue.upload(data, track_id=next(iter(before)), on_conflict=OnConflict.REPLACE)
    assert (catalogue.tracks(), is_whole(catalogue)) == (before, True)

    put(music, a=tagged(0), b=tagged(1))
    with catalogue.services.database.write() as connection:
        imports.resume(catalogue.services, connection, catalogue.job.id)
    assert catalogue.finished(catalogue.job.id) == {"unchanged": 1, "new": 1}


def test_an_import_repairs_a_track_whose_file_was_of_no_use(catalogue, music):
    failed = catalogue.upload(SILENCE, {"external_id": f"{music}/a.flac"})
    put(music, a=tagged(0))
    assert (failed["status"], catalogue.synced(music)) == ("failed", {"replaced": 1})
    assert catalogue.tracks()[failed["id"]]["status"] == "analysed"


@pytest.mark.parametrize("on_conflict", ["error", "replace"])
@pytest.mark.parametrize("batch", [1, 8])
def test_files_that_take_each_other_s_names_keep_their_tracks(
    catalogue, music, monkeypatch, on_conflict, batch
):
    monkeypatch.setattr(imports, "SMALL_BATCH", batch)
    put(music, a=tagged(0), b=tagged(1), c=tagged(2), d=tagged(3), e=tagged(4))
    catalogue.imported(music)
    before = by_name(catalogue)
    put(music, a=tagged(1), b=tagged(0, title="Retagged"), c_old=tagged(2), c=tagged(5))
    (music / "e.flac").rename(music / "d.flac")
    counts = catalogue.synced(music, on_conflict=on_conflict)
    assert counts == {"moved": 4, "new": 1, "missing": 1}
    after = by_name(catalogue)
    former = {"a": "b", "b": "a", "c_old": "c", "d": "e", None: "d"}
    assert {name: after[name]["id"] for name in former} == {
        name: before[old]["id"] for name, old in former.items()
    }
    assert [name for name, track in after.items() if track["missing"]] == [None]
    assert (after["c_old"]["title"], after["b"]["title"]) == ("c", "Retagged")
    assert is_whole(catalogue)
    assert catalogue.synced(music) == {"unchanged": 5, "missing": 1}


def test_a_master_from_another_folder_keeps_its_title_and_its_album(catalogue, music):
    put(music, Nights__a=tagged(0, album="Nights"), Nights__b=tagged(1, album="Nights"))
    rows = "file,external_id\nNights/a.flac,1\nNights/b.flac,2\n"
    (manifest := music / "list.csv").write_text(rows)
    catalogue.imported(manifest)
    album_id = by_name(catalogue)["1"]["album_id"]
    put(music, fixes__final=tagged(2))
    manifest.write_text("file,external_id\nfixes/final.flac,1\n")
    assert catalogue.synced(manifest, on_conflict="replace") == {"replaced": 1}
    assert catalogue.tracks("title")["a"]["album_id"] == album_id
    assert list(catalogue.tracks("album_id")) == [album_id]


def test_two_ids_can_swap_their_audio(catalogue, music):
    (manifest := music / "list.csv").write_text("file,external_id\na.flac,1\nb.flac,2\n")
    put(music, a=tagged(0), b=tagged(1))
    catalogue.imported(manifest)
    put(music, a=tagged(1), b=tagged(0))
    assert catalogue.synced(manifest) == {"failed": 2}
    assert catalogue.synced(manifest, on_conflict="replace") == {"replaced": 2}
    assert catalogue.file_of(by_name(catalogue)["1"]) == tagged(1)
    assert is_whole(catalogue)


def test_a_track_that_is_deleted_while_an_import_reuses_its_features_takes_none_away(
    catalogue, music
):
    first = catalogue.upload(tagged(0))
    put(music, a=tagged(0))
    catalogue.before = lambda call: call is extract_and_predict and delete(catalogue, first["id"])
    assert (catalogue.imported(music), is_whole(catalogue)) == ({"new": 1}, True)


def test_a_takedown_holds_for_the_audio_until_it_is_lifted(catalogue, music):
    put(music, old__a=tagged(0, album="Single"), b=tagged(0, album="Album"))
    catalogue.imported(music)
    before = by_name(catalogue)
    delete(catalogue, before["old/a"]["id"], block=True)
    (music / "old").rename(music / "new")
    put(music, c=tagged(0, title="Retagged"), b=tagged(0, album="Album", title="Stays"))
    assert catalogue.synced(music) == {"blocked": 2, "retagged": 1}
    with pytest.raises(blocks.BlockedError, match="audio"):
        catalogue.upload(tagged(0), {"external_id": "other"})
    (block,), _ = catalogue.read(blocks.listed, Paging())
    assert block["remaining_track_ids"] == [before["b"]["id"]]
    catalogue.services.database.transact(lambda one: blocks.remove(one, None, id=block["id"]))
    assert catalogue.synced(music) == {"new": 2, "unchanged": 1}


def test_a_track_that_moves_to_a_takedown_s_place_gives_up_the_id_of_its_own(catalogue, music):
    put(music, a=tagged(0), b=tagged(1))
    catalogue.imported(music)
    delete(catalogue, by_name(catalogue)["a"]["id"], block=True)
    put(music, a=tagged(1), b=tagged(0))
    assert catalogue.synced(music) == {"moved": 1, "blocked": 1}
    assert list(by_name(catalogue)) == [None]
    put(music, b=tagged(2))
    assert catalogue.synced(music, on_conflict="replace") == {"unchanged": 1, "new": 1}


def test_a_block_of_an_id_alone_takes_on_the_audio_that_an_import_finds_under_it(catalogue, music):
    put(music, a=tagged(0), x__copy=tagged(0), b=tagged(1))
    for name in (f"{music}/a.flac", "1", "2"):
        with catalogue.services.database.write() as connection:
            blocks.add(connection, name, None, None)
    assert catalogue.synced(music / "x") == {"blocked": 1}
    (manifest := music / "list.csv").write_text("file,external_id\nb.flac,1\ngone.flac,2\n")
    assert catalogue.synced(manifest) == {"blocked": 2}
    assert catalogue.synced(music) == {"blocked": 3}


@pytest.mark.parametrize("batch", [1, 8])
def test_one_isrc_on_a_single_and_an_album_is_two_tracks(catalogue, music, monkeypatch, batch):
    monkeypatch.setattr(imports, "SMALL_BATCH", batch)
    options = {"external_id_tag": "isrc", "on_conflict": "replace"}
    put(music, x__a=tagged(0, ISRC=ISRC, album="Single"), x__b=tagged(0, ISRC=ISRC, album="Album"))
    assert catalogue.synced(music, **options) == {"new": 2}
    before = catalogue.tracks("album")
    assert [track["external_id"] for track in before.values()].count(ISRC) == 1
    assert catalogue.synced(music, **options) == {"unchanged": 2}
    (music / "x").rename(music / "y")
    assert catalogue.synced(music, **options) == {"moved": 2}
    put(music, z__c=tagged(1, ISRC=ISRC, album="Best Of"))
    assert catalogue.synced(music / "z", **options) == {"new": 1}
    after = catalogue.tracks("album")
    assert all(after[album]["id"] == track["id"] for album, track in before.items())


def test_a_single_with_its_album_s_title_keeps_its_master(catalogue, music):
    options = {"external_id_tag": "isrc", "on_conflict": "replace"}
    put(music, x__a=tagged(0, ISRC=ISRC, album="Rain", track="1"))
    catalogue.imported(music, **options)
    put(music, y__a=tagged(1, ISRC=ISRC, album="Rain", track="5"))
    assert catalogue.synced(music / "y", **options) == {"new": 1}
    assert catalogue.synced(music, reread=True, **options) == {"unchanged": 2}


def test_an_id_is_made_plain_unless_a_track_has_it_as_it_is_written(catalogue, music):
    for seed, name in enumerate(("FR-Z03-98-00213", "7.0")):
        catalogue.upload(tagged(seed), {"external_id": name})
    put(music, x__a=tagged(0, ISRC="FR-Z03-98-00213"), x__b=tagged(2, ISRC="ISRC FR-Z03-98-00212"))
    put(music, c=tagged(1), d=tagged(3))
    assert catalogue.synced(music / "x", external_id_tag="isrc") == {"new": 1, "retagged": 1}
    rows = "file,external_id\nc.flac,7.0\nd.flac,1001.0\nd.flac,1.23457E+11\n"
    (manifest := music / "list.csv").write_text(rows)
    assert catalogue.synced(manifest) == {"new": 1, "retagged": 1, "failed": 1}
    assert set(catalogue.tracks("external_id")) == {"FR-Z03-98-00213", ISRC, "7.0", "1001"}


def test_a_manifest_gives_its_ids_to_the_tracks_of_a_folder(catalogue, music):
    put(music, a=tagged(0))
    catalogue.imported(music)
    (track_id,) = catalogue.tracks()
    (manifest := music / "list.csv").write_text("file,external_id\na.flac,1\na.flac,2\n")
    assert catalogue.synced(manifest) == {"retagged": 1, "new": 1}
    assert by_name(catalogue)["1"]["id"] == track_id


def test_rows_that_disagree_about_one_track_do_not_take_turns(catalogue, music):
    put(music, a=tagged(0))
    (manifest := music / "list.csv").write_text("file,album\na.flac,Single\na.flac,Album\n")
    assert catalogue.synced(manifest) == {"new": 1, "failed": 1}
    assert catalogue.synced(manifest) == {"unchanged": 1, "failed": 1}
    assert list(catalogue.tracks("album")) == ["Single"]


def test_a_moved_file_may_have_its_release_corrected(catalogue, music):
    put(music, x__a=tagged(0, album="Draft", track="1"))
    put(music, x__b=tagged(1, album="Rooms", UPC="602547924032"))
    catalogue.imported(music)
    shutil.rmtree(music / "x")
    put(music, y__a=tagged(0, album="Halls", track="2"))
    put(music, y__c=tagged(1, album="Rooms", UPC="075678164125"))
    assert catalogue.synced(music) == {"moved": 2}


def test_an_id_that_two_files_of_one_release_share_fails_the_second(catalogue, music):
    put(music, a=tagged(0, ISRC=ISRC), b=tagged(1, ISRC=ISRC))
    (manifest := music / "list.csv").write_text("file,external_id\na.flac,1\nb.flac,1\na.flac,1\n")
    options = {"external_id_tag": "isrc", "on_conflict": "replace"}
    assert catalogue.synced(music, **options) == {"new": 1, "failed": 1}
    assert catalogue.synced(music, **options) == {"unchanged": 1, "failed": 1}
    counts = catalogue.synced(manifest, on_conflict="replace")
    assert counts == {"new": 1, "unchanged": 1, "failed": 1}
    assert "a.flac has the same external_id" in catalogue.items[1]["error"]["detail"]


def test_the_same_audio_on_another_release_is_another_track(catalogue, music):
    put(music, single=tagged(0, album="Single", track="1"))
    catalogue.imported(music)
    catalogue.decoded = 0
    put(music, copy=tagged(0, album="Single", track="1"))
    assert catalogue.synced(music) == {"new": 1, "unchanged": 1}
    (music / "single.flac").unlink()
    put(music, album=tagged(0, album="Album", track="7"))
    assert catalogue.synced(music) == {"new": 1, "unchanged": 1, "missing": 1}
    put(music, renamed=tagged(0, album="Single (Corrected)", track="1"))
    assert catalogue.synced(music) == {"moved": 1, "unchanged": 2}
    assert (catalogue.decoded, is_whole(catalogue)) == (0, True)


def test_a_caller_s_id_stays_with_a_file_that_moves(catalogue, music):
    put(music, old__a=tagged(0))
    (manifest := music / "list.csv").write_text("file,external_id,title\nold/a.flac,1,Mine\n")
    catalogue.imported(manifest, supplier="Label")
    catalogue.calls.clear()
    manifest.write_text("file,external_id,title,is_live\nold/a.flac,1,Mine,Y\n")
    assert catalogue.synced(manifest) == {"retagged": 1}
    assert catalogue.synced(music) == {"unchanged": 1}
    assert "probe" not in catalogue.calls
    (music / "old").rename(music / "new")
    assert catalogue.synced(music / "new") == {"moved": 1}
    (track,) = catalogue.tracks().values()
    assert [track[name] for name in ("external_id", "title", "supplier", "labels")] == [
        *("1", "Mine", "Label", {"live-studio": "live"})
    ]
    manifest.write_text("file,external_id\nnew/a.flac,2\n")
    assert catalogue.synced(manifest) == {"new": 1}


def test_copies_of_one_file_each_follow_their_own_folder(catalogue, music):
    (music / "x").mkdir()
    put(music / "x", **{f"{number}__a": midi(1) for number in range(20)})
    catalogue.imported(music)
    before = by_name(catalogue)
    (music / "x").rename(music / "y")
    assert catalogue.synced(music) == {"moved": 20}
    assert {name[1:]: track["id"] for name, track in by_name(catalogue).items()} == {
        name[1:]: track["id"] for name, track in before.items()
    }


def test_a_further_analysis_of_unchanged_files_reaches_every_copy(catalogue, music):
    put(music, a=tagged(0), b=tagged(0, title="Copy"))
    catalogue.imported(music)
    catalogue.decoded = 0
    assert catalogue.imported(music, analyses=["transcription"]) == {"unchanged": 2}
    first, second = (catalogue.read(stored_names, one) for one in catalogue.tracks("sha256"))
    assert (first, catalogue.decoded) == (second, 1)


def test_a_folder_that_was_emptied_marks_its_own_tracks_only(catalogue, music):
    put(music, x__a=tagged(0), x2__b=tagged(1))
    catalogue.imported(music)
    (music / "x/a.flac").unlink()
    (music / "x2/b.flac").unlink()
    assert catalogue.synced(music / "x") == {"missing": 1}
    (music / "x2").rmdir()
    assert catalogue.synced(music / "x2") == {"missing": 1}
    with pytest.raises(NotFoundError, match="does not exist"):
        catalogue.imported(music / "x3")


def test_a_retagging_that_keeps_the_size_and_the_time_is_seen(catalogue, music):
    put(music, a=tagged(0, title="One"))
    catalogue.imported(music)
    status = (music / "a.flac").stat()
    put(music, a=tagged(0, title="Two"))
    os.utime(music / "a.flac", ns=(status.st_atime_ns, status.st_mtime_ns))
    assert catalogue.synced(music) == {"retagged": 1}


def test_sending_or_importing_a_lost_file_again_restores_it(catalogue, music):
    put(music, a=tagged(0))
    catalogue.imported(music)
    for send in (
        lambda: catalogue.imported(music),
        lambda: catalogue.upload(tagged(0), {"external_id": f"{music}/a.flac"}),
    ):
        catalogue.services.contents.files.delete(*catalogue.stored_files())
        send()
        assert (len(catalogue.tracks()), is_whole(catalogue)) == (1, True)


@pytest.mark.parametrize("listed_for_one_request", [1, 10**6])
def test_an_import_restores_a_file_that_a_bucket_has_lost(
    catalogue, music, s3, monkeypatch, listed_for_one_request
):
    for name, value in s3.settings.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr(inventory, "LISTED_FOR_ONE_REQUEST", listed_for_one_request)
    assert not catalogue.stored_files()
    bucket = open_files(f"s3://greenroom/{tables.new_id('sync')}")
    monkeypatch.setattr(catalogue.services.contents, "files", bucket)
    put(music, a=tagged(0), b=tagged(1))
    catalogue.imported(music)
    bucket.delete(min(catalogue.stored_files()))
    catalogue.calls.clear()
    assert catalogue.imported(music) == {"unchanged": 2}
    assert (catalogue.calls["probe"], is_whole(catalogue)) == (1, True)


def test_an_upload_with_other_tags_is_the_same_track_and_another_name_renames_nothing(catalogue):
    first = catalogue.upload(tagged(0), deduplicate=True, file_name="Night Train (Live).flac")
    assert catalogue.upload(tagged(0), deduplicate=True, file_name="02.flac") == first
    catalogue.decoded = 0
    retagged = catalogue.upload(tagged(0, album="One"), deduplicate=True, file_name="03.flac")
    assert [retagged[name] for name in ("id", "job_id", "title", "album")] == [
        *(first["id"], first["job_id"], "Night Train (Live)", "One")
    ]
    assert catalogue.upload(tagged(0, album="Two"), deduplicate=True)["id"] != first["id"]
    assert (catalogue.decoded, is_whole(catalogue)) == (0, True)


def test_tracks_from_an_earlier_release_are_recognised_at_once(catalogue, music):
    put(music, a=tagged(0), b=tagged(1), c=tagged(2), d=tagged(3))
    catalogue.imported(music)
    as_migrated = {"audio_hash": tables.tracks.c.content_hash, "source_stamp": None}
    catalogue.services.database.execute(tables.tracks.update().values(as_migrated))
    (music / "b.flac").rename(music / "moved.flac")
    (music / "d.flac").unlink()
    put(music, c=tagged(2, title="Retagged"), both=tagged(3, title="Moved and retagged"))
    assert catalogue.synced(music) == {"unchanged": 1, "moved": 2, "retagged": 1}
