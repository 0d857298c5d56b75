"""What the kinds of file store share: a file's description, the size limit and disk errors."""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Self

from app.errors import (
    DiskFullError,
    NotFoundError,
    StoreRefusedError,
    TooLargeError,
    UnavailableError,
)

NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.EISDIR)
REFUSED = (errno.EACCES, errno.EPERM, errno.ELOOP, errno.ENAMETOOLONG)


@dataclass(frozen=True)
class FileInfo:
    """`stamp` changes whenever the file's bytes may have changed."""

    bytes: int
    stamp: str

    @classmethod
    def of(cls, status: os.stat_result) -> Self:
        if not stat.S_ISREG(status.st_mode):
            raise NotFoundError("The file does not exist.")
        # Taggers can restore the modification time, but not the time of the last status change.
        return cls(status.st_size, f"{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}")


def check_size(size: int, max_bytes: int | None) -> None:
    if max_bytes and size > max_bytes:
        raise TooLargeError(f"The file is larger than {max_bytes:,} bytes.")


@contextmanager
def disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in NO_ROOM:
            raise DiskFullError("The server's disk is full.") from error
        if error.errno in ABSENT:
            raise NotFoundError("The file does not exist.") from error
        if error.errno in REFUSED:
            raise StoreRefusedError(f"The server cannot use the file: {error.strerror}.") from error
        raise UnavailableError("The file store cannot be reached.") from error
