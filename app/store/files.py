"""Files in a folder or an S3 bucket."""

import os
import secrets
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Protocol

from app.errors import InvalidRequestError
from app.store.disk import FileInfo, check_size, disk_errors

DEFAULT_TIMEOUT_S = 4


class Files(Protocol):
    """A call raises NotFoundError, StoreRefusedError or, if it may work later, a TemporaryError."""

    def put(self, name: str, source: Path) -> None:
        """`source` may be deleted afterwards, but not changed: a folder may link to it."""

    def read(self, name: str, start: int, count: int) -> bytes:
        """Up to `count` bytes from `start`, which lies inside the file."""

    def download(self, name: str, target: Path, max_bytes: int | None = None) -> None: ...

    def delete(self, name: str) -> None:
        """A file that does not exist counts as deleted."""

    def info(self, name: str) -> FileInfo: ...

    def listed(self, prefix: str) -> Iterator[tuple[str, FileInfo]]:
        """Everything under the folder `prefix`, by its whole name."""


class Folder:
    def __init__(self, location: str) -> None:
        self._path = Path(location.removeprefix("file://"))

    def put(self, name: str, source: Path) -> None:
        target = self._path / name
        with disk_errors():
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                target.hardlink_to(source)
            except OSError:  # Another file system, mostly.
                with written_whole(target) as partial:
                    shutil.copyfile(source, partial)
            flush(target)

    def read(self, name: str, start: int, count: int) -> bytes:
        with disk_errors(), open(self._path / name, "rb", opener=_open_at_once) as file:
            FileInfo.of(os.fstat(file.fileno()))  # Refuses all but a regular file.
            file.seek(start)
            return file.read(count)

    def download(self, name: str, target: Path, max_bytes: int | None = None) -> None:
        with disk_errors():
            check_size(self.info(name).bytes, max_bytes)
            shutil.copyfile(self._path / name, target)

    def delete(self, name: str) -> None:
        with disk_errors():
            (self._path / name).unlink(missing_ok=True)

    def info(self, name: str) -> FileInfo:
        with disk_errors():
            return FileInfo.of((self._path / name).stat())

    def listed(self, prefix: str) -> Iterator[tuple[str, FileInfo]]:
        with disk_errors():
            for path in filter(Path.is_file, (self._path / prefix).rglob("*")):
                yield path.relative_to(self._path).as_posix(), FileInfo.of(path.stat())


def _open_at_once(path: str, flags: int) -> int:
    """Opening a named pipe would otherwise wait for a writer."""
    return os.open(path, flags | os.O_NONBLOCK)


def open_files(location: str, timeout_s: float = DEFAULT_TIMEOUT_S) -> Files:
    """`location` is a folder, a file:// URL or s3://bucket/prefix."""
    if location.startswith("s3://"):
        from app.store.bucket import Bucket  # Importing boto3 takes a fifth of a second.

        return Bucket(location, timeout_s)
    if "://" in location.removeprefix("file://"):
        raise InvalidRequestError(f"{location!r} is neither a folder nor an s3:// address.")
    return Folder(location)


def flush(path: Path) -> None:
    """Get a file and its name out of the page cache, where a power cut would lose them."""
    for each in (path, path.parent):
        descriptor = os.open(each, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def uncache(path: Path) -> None:
    """Give back the memory that holds a flushed file which will not be read again soon."""
    if sys.platform == "linux":
        with suppress(OSError), path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


@contextmanager
def scratch_file(folder: Path) -> Iterator[Path]:
    """A path that is removed afterwards."""
    path = folder / secrets.token_hex(12)
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """A path to write to, which becomes `path` if the block succeeds, and is otherwise removed."""
    with disk_errors(), scratch_file(path.parent) as partial:
        yield partial
        flush(partial)
        partial.replace(path)
