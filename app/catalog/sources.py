"""Where imports may read: the folders and buckets that the operator allowed, and nowhere else."""

import os
import unicodedata
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from pathlib import Path
from urllib.parse import unquote

from app.errors import ForbiddenError, GreenroomError, NotFoundError, StoreRefusedError
from app.store.disk import FileInfo
from app.store.files import DEFAULT_TIMEOUT_S, Files, open_files

S3 = "s3://"
REQUESTS_AT_ONCE = 16


class Sources:
    def __init__(self, roots: Sequence[str], timeout_s: float = DEFAULT_TIMEOUT_S) -> None:
        self._buckets = [root.rstrip("/") + "/" for root in roots if root.startswith(S3)]
        self._folders = [_without_scheme(root) for root in roots if not root.startswith(S3)]
        self._files = cache(lambda location: open_files(location, timeout_s))

    def allowed(self, location: str) -> str:
        """The location in plain form, if it lies inside a root."""
        location = _without_scheme(location)
        if location.startswith(S3):
            inside = f"{location}/".startswith(tuple(self._buckets))
            if inside and ".." not in location.split("/") and _is_utf8(location):
                return location.rstrip("/")
        elif _is_path(location):
            real = os.path.realpath(location)  # A link must not lead out of its root.
            roots = tuple(os.path.realpath(root).rstrip("/") + "/" for root in self._folders)
            # After a loop of links, realpath leaves the rest unresolved.
            if os.path.realpath(real) == real and f"{real}/".startswith(roots):
                return real
        raise ForbiddenError(f"{location!r} is not inside one of GREENROOM_IMPORT_ROOTS.")

    def find(self, location: str) -> str:
        """One form for all ways to write a file's location: the one that a listing gives."""
        location = _without_scheme(location)
        if location.startswith(S3):
            return next(filter(self._exists, _spellings(location)), location)
        if not _is_path(location):
            return location
        path = location if os.path.lexists(location) else _as_on_disk(location)
        try:
            self.allowed(path)
        except ForbiddenError:
            return location  # Its error must not tell where links outside the roots lead.
        return str(Path(os.path.realpath(Path(path).parent), Path(path).name))

    def locate(self, location: str) -> tuple[Files, str]:
        """The folder or bucket of an allowed location, and its name there."""
        location = self.allowed(location)
        if location.startswith(S3):
            bucket, _, name = location.removeprefix(S3).partition("/")
            return self._files(S3 + bucket), name
        return self._files("/"), location.removeprefix("/")

    def fetch(self, location: str, target: Path, max_bytes: int | None = None) -> None:
        files, name = self._file_at(location)
        files.download(name, target, max_bytes)

    def info(self, location: str) -> FileInfo:
        files, name = self._file_at(location)
        return files.info(name)

    def find_all(self, locations: Sequence[str]) -> dict[str, str]:
        return _ask_each(self.find, locations)

    def stamps(self, locations: Sequence[str]) -> dict[str, str]:
        """Those of the files that exist, as `info` gives them."""
        allowed = cache(self.allowed)

        def stamp(location: str) -> str:
            if location.startswith(S3):
                return self.info(location).stamp
            allowed(location.rpartition("/")[0])  # Resolving links costs ten times the rest.
            return local_stamp(location) or ""

        return _ask_each(stamp, locations)

    @staticmethod
    def is_location(text: str) -> bool:
        return _is_utf8(text) if text.startswith(S3) else _is_path(text)

    def _file_at(self, location: str) -> tuple[Files, str]:
        files, name = self.locate(location)
        if not name:
            raise NotFoundError("The location is a folder or a bucket, not a file.")
        return files, name

    def _exists(self, location: str) -> bool:
        with suppress(NotFoundError, StoreRefusedError, ForbiddenError):
            files, name = self.locate(location)
            return bool(files.read(name, 0, 1))
        return False


def local_stamp(path: str) -> str | None:
    with suppress(OSError, GreenroomError):
        return FileInfo.of(os.stat(path)).stamp  # noqa: PTH116
    return None


def _ask_each(ask: Callable[[str], str], locations: Sequence[str]) -> dict[str, str]:
    """The answers by location, without those that fail. Buckets are asked side by side."""

    def answer(location: str) -> str | None:
        with suppress(GreenroomError):
            return ask(location)
        return None

    remote = [location for location in locations if location.startswith(S3)]
    with ThreadPoolExecutor(REQUESTS_AT_ONCE) as threads:
        answers = dict(zip(remote, threads.map(answer, remote), strict=True))
    answers |= {location: answer(location) for location in locations if location not in answers}
    return {location: text for location, text in answers.items() if text}


def _without_scheme(location: str) -> str:
    if not location.startswith("file://"):
        return location
    path = location.removeprefix("file://").removeprefix("localhost")
    return unquote(path, errors="surrogateescape")


def _as_on_disk(location: str) -> str:
    path = ""
    for name in location.split("/")[1:]:
        spelt = (f"{path}/{one}" for one in _spellings(name))
        path = next(filter(os.path.lexists, spelt), f"{path}/{name}")
    return path


def _spellings(name: str) -> list[str]:
    """A name as typed, composed, decomposed as macOS writes it, and in Latin-1, if those differ."""
    composed = unicodedata.normalize("NFC", name)
    forms = [name, composed, unicodedata.normalize("NFD", name)]
    with suppress(UnicodeError):
        forms.append(os.fsdecode(composed.encode("latin-1")))
    distinct = list(dict.fromkeys(forms))
    return distinct if len(distinct) > 1 else []


def _is_path(location: str) -> bool:
    try:
        return location.startswith("/") and b"\0" not in os.fsencode(location)
    except UnicodeError:
        return False


def _is_utf8(location: str) -> bool:
    return location == location.encode(errors="replace").decode()
