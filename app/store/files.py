"""Files in a folder or an S3 bucket."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

import obstore.store
from obstore.exceptions import BaseError
from obstore.store import LocalStore

from app.errors import DiskFullError, NotFoundError, TooLargeError, UnavailableError

CHUNK_BYTES = 2**20


class Files:
    """`location` is a folder, a file:// URL or s3://bucket/prefix."""

    def __init__(self, location: str) -> None:
        self._store: obstore.store.ObjectStore
        self._folder: Path | None = None
        if "://" in location.removeprefix("file://"):
            # Its 30 s default is too short for a large file, and passing client options here
            # would make obstore ignore the operator's AWS_ variables.
            os.environ.setdefault("AWS_TIMEOUT", "10m")
            self._store = obstore.store.from_url(
                location,
                retry_config={"max_retries": 3, "retry_timeout": timedelta(seconds=10)},
            )
        else:
            self._folder = Path(location.removeprefix("file://"))
            self._store = LocalStore(self._folder)

    def put(self, name: str, source: Path) -> None:
        with _explained():
            if self._folder is None:
                self._store.put(name, source)
                return
            # obstore would leave the bytes in the page cache, where a power cut loses them.
            target = self._folder / name
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source, target)
            for path in (target, target.parent):
                descriptor = os.open(path, os.O_RDONLY)
                try:
                    os.fsync(descriptor)
                finally:
                    os.close(descriptor)

    def stream(self, name: str) -> Iterator[bytes]:
        with _explained():
            return map(bytes, self._store.get(name).stream(CHUNK_BYTES))

    def download(self, name: str, target: Path, max_bytes: int | None = None) -> None:
        with _explained(), target.open("wb") as file:
            result = self._store.get(name)
            if max_bytes and result.meta["size"] > max_bytes:
                raise TooLargeError(f"The file is larger than {max_bytes:,} bytes.")
            file.writelines(result.stream(CHUNK_BYTES))

    def delete(self, name: str) -> None:
        with suppress(NotFoundError), _explained():
            self._store.delete(name)

    def names(self, prefix: str) -> Iterator[str]:
        with _explained():
            for batch in self._store.list(prefix or None, chunk_size=1000):
                yield from (entry["path"] for entry in batch)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (FileNotFoundError, obstore.exceptions.NotFoundError) as error:
        raise NotFoundError("The file does not exist.") from error
    except (BaseError, OSError) as error:
        if "No space left" in str(error):
            raise DiskFullError("The file store's disk is full.") from error
        raise UnavailableError("The file store cannot be reached.") from error


def copy_file(source: Path, target: Path) -> None:
    with _explained():
        shutil.copyfile(source, target)


@contextmanager
def scratch_file(folder: Path) -> Iterator[Path]:
    """A path that is removed afterwards."""
    path = folder / secrets.token_hex(12)
    try:
        yield path
    finally:
        path.unlink(missing_ok=True)
