"""A file that was left in place is served only while it has the bytes that were imported."""

import os
import secrets

import pytest

from app.api.routes.audio import _find
from app.errors import NotFoundError, StoreRefusedError
from app.settings import Settings
from tests.jobs.inline import Catalogue
from tests.sounds import midi

DATA = midi(70)


@pytest.fixture(scope="module")
def catalogue(tmp_path_factory):
    folder = tmp_path_factory.mktemp("in-place")
    (folder / "root").mkdir()
    return Catalogue(Settings(data_dir=folder / "data", import_roots=[str(folder / "root")]))


@pytest.fixture
def copies(catalogue):
    """Imports copies of bytes that no other test has, and returns their paths."""

    def imported(count):
        folder = catalogue.services.settings.data_dir.parent / "root" / secrets.token_hex(4)
        folder.mkdir()
        paths = [folder / f"{number}.mid" for number in range(count)]
        for path in paths:
            path.write_bytes(DATA + folder.name.encode())
        assert catalogue.imported(folder, in_place=True) == {"new": count}
        return paths

    return imported


def reader(catalogue, path):
    return _find(catalogue.services, catalogue.tracks("external_id")[str(path)]["id"])[1]


def changed(path, data):
    status = path.stat()
    path.write_bytes(data[::-1])
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def linked_to_another_file(path, data):
    (secret := path.with_name("secret.txt")).write_bytes(bytes(len(data)))
    path.unlink()
    path.symlink_to(secret)


def linked_out_of_the_roots(path, _):
    path.symlink_to(path.rename(path.parents[2] / "outside.mid"))


def piped(path, _):
    path.unlink()
    os.mkfifo(path)


@pytest.mark.parametrize("spoil", [changed, linked_to_another_file, linked_out_of_the_roots, piped])
def test_a_spoilt_file_is_not_found_before_or_during_a_download(catalogue, copies, spoil):
    (path,) = copies(1)
    begun, track = reader(catalogue, path), catalogue.tracks("external_id")[str(path)]
    spoil(path, path.read_bytes())
    for get in (
        lambda: begun(0, 10),
        lambda: reader(catalogue, path),
        lambda: catalogue.file_of(track),
    ):
        with pytest.raises(NotFoundError, match=r"^[^/]*moved or changed[^/]*$"):
            get()


def test_a_file_that_was_only_touched_is_served_and_is_hashed_once(catalogue, copies):
    (path,) = copies(1)
    path.write_bytes(path.read_bytes())
    assert reader(catalogue, path)(0, 4) == b"MThd"
    catalogue.calls.clear()
    assert (catalogue.imported(path.parent, in_place=True), catalogue.calls) == (
        {"unchanged": 1},
        {},
    )


def test_any_intact_copy_serves_them_all(catalogue, copies):
    paths = copies(12)
    last = max(paths, key=lambda path: catalogue.tracks("external_id")[str(path)]["id"])
    for path in set(paths) - {last}:
        path.unlink()
    assert {reader(catalogue, path)(0, 4) for path in paths} == {b"MThd"}


def test_a_refusal_is_not_reported_as_a_change(catalogue, copies, monkeypatch):
    def refuse(_):
        raise StoreRefusedError("Access is denied.")

    (path,) = copies(1)
    monkeypatch.setattr(catalogue.services.sources, "info", refuse)
    with pytest.raises(StoreRefusedError):
        reader(catalogue, path)
