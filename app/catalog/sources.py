"""Where imports may read: the folders and buckets that the operator allowed, and nowhere else."""

import json
import os
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any

from app.errors import ForbiddenError, InvalidRequestError, NotFoundError, TooLargeError
from app.media.kinds import is_music_name
from app.media.tables import as_text, read_table
from app.store.files import Files, copy_file

FILE_COLUMNS = {
    "path": "file",
    "source": "file",
    "url": "file",
    "filename": "file",
    "file_name": "file",
}
S3 = "s3://"


class Sources:
    def __init__(self, roots: Sequence[str]) -> None:
        self._roots = [root.removeprefix("file://") for root in roots]
        self._bucket = cache(Files)

    def allowed(self, location: str) -> str:
        """The location in plain form, if it lies inside a root."""
        location = location.removeprefix("file://")
        if location.startswith(S3):
            path = PurePosixPath(location.removeprefix(S3))
            roots = [root.removeprefix(S3) for root in self._roots if root.startswith(S3)]
            if ".." not in path.parts and any(map(path.is_relative_to, roots)):
                return f"{S3}{path}"
        elif location.startswith("/") and "\0" not in location:
            real = Path(location).resolve()  # A link must not lead out of its root.
            if any(
                real.is_relative_to(Path(root).resolve())
                for root in self._roots
                if "://" not in root
            ):
                return str(real)
        raise ForbiddenError(f"{location!r} is not inside one of GREENROOM_IMPORT_ROOTS.")

    def fetch(self, location: str, target: Path, max_bytes: int) -> None:
        location = self.allowed(location)
        if location.startswith(S3):
            bucket, _, name = location.removeprefix(S3).partition("/")
            self._bucket(S3 + bucket).download(name, target, max_bytes)
            return
        path = Path(location)
        try:
            if not path.is_file():
                raise FileNotFoundError
            with path.open("rb") as file:
                size = file.seek(0, os.SEEK_END)
        except OSError as error:
            raise NotFoundError(
                "The file does not exist, or the server may not read it."
            ) from error
        if size > max_bytes:
            raise TooLargeError(f"The file is larger than {max_bytes:,} bytes.")
        copy_file(path, target)

    def under(self, prefix: str) -> Iterator[dict[str, Any]]:
        """An entry for each music file in a folder, with its location as its external_id."""
        prefix = self.allowed(prefix)
        if prefix.startswith(S3):
            bucket, _, folder = prefix.removeprefix(S3).partition("/")
            found = (f"{S3}{bucket}/{name}" for name in self._bucket(S3 + bucket).names(folder))
        elif Path(prefix).is_dir():
            found = (str(path) for path in Path(prefix).rglob("*") if path.is_file())
        else:
            raise NotFoundError(f"{prefix!r} is not a folder.")
        return (
            {"file": name, "title": PurePosixPath(name).stem}
            for name in found
            if is_music_name(name)
        )


def manifest_entries(data: bytes, location: str) -> Iterator[dict[str, Any]]:
    """The rows of a CSV or JSON Lines manifest, with each `file` made absolute."""
    text, folder = as_text(data), location.rpartition("/")[0]
    rows = (
        _json_lines(text)
        if text.lstrip().startswith("{")
        else (row.cells for row in read_table(text, ["file"], FILE_COLUMNS))
    )
    for row in rows:
        name = str(row.get("file") or "")
        relative = name and not name.startswith("/") and "://" not in name
        yield row | {"file": f"{folder}/{name.replace(chr(92), '/')}" if relative else name}


def _json_lines(text: str) -> Iterator[dict[str, Any]]:
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                row = json.loads(line)
                yield {FILE_COLUMNS.get(name, name): value for name, value in row.items()}
            except (ValueError, AttributeError, RecursionError) as error:
                raise InvalidRequestError(
                    f"Line {number} of the manifest is not a JSON object."
                ) from error
