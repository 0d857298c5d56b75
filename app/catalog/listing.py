"""The files that a folder, a bucket's prefix or a manifest offers, one at a time."""

import json
import math
import os
import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TextIO, TypeAlias

from app.catalog.manifests import ACCEPTED, FILE_COLUMNS, columns_of_fields, fields_of
from app.catalog.sources import S3, Sources, local_stamp
from app.catalog.text import readable
from app.errors import ForbiddenError, InvalidRequestError, NotFoundError
from app.media.kinds import is_music_name
from app.media.tables import read_table

Entry: TypeAlias = dict[str, Any]
"""`file`, and any of a track's fields as they were typed, its `stamp` or its `problem`."""

MOST_UNKNOWN_COLUMNS, MOST_BRACKETS = 100, 500
CONTRADICTION = (
    "An earlier row has this file and external_id, and other values. Give each track its own id."
)
# Bins, thumbnails and indexes of Windows, macOS, Linux desktops and network drives.
SYSTEM_FOLDER = re.compile(
    r"\$recycle\.bin|recycler|[#@]recycle|\.recycle|\.trash(es|-\d+)?|@eadir|\.@__thumb"
    r"|\.appledouble|__macosx|\.spotlight-v100|\.fseventsd|\.temporaryitems"
    r"|system volume information|lost\+found|\.git|[#.~]snapshots?|@recently-snapshot",
    re.IGNORECASE,
)


class Listing:
    """Gives entries, and meanwhile notes what it passes over."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self.skipped: Counter[str] = Counter()  # By reason.
        self.unknown_columns: list[str] = []
        self.prefix: str | None = None  # In plain form.

    def under(self, prefix: str) -> Iterator[Entry]:
        self.prefix = prefix = self._sources.allowed(self._sources.find(prefix))
        if prefix.startswith(S3):
            return self._in_bucket(prefix)
        if not os.path.isdir(prefix):  # noqa: PTH112
            problem = "is not a folder" if os.path.lexists(prefix) else "does not exist"
            raise NotFoundError(f"{prefix!r} {problem}. {ACCEPTED}")
        return self._in_folder(Path(prefix))

    def manifest(self, path: Path, location: str) -> Iterator[Entry]:
        """The rows of a CSV or JSON Lines file, each `file` made absolute from `location`."""
        folder = location.rpartition("/")[0]
        said: dict[int, int] = {}  # Hashes: of the first row for each file and id.
        with path.open(encoding="utf-8-sig", newline="") as file:
            try:
                for row in map(fields_of, self._rows(file)):
                    entry = row | {"file": _absolute(str(row.get("file") or "").strip(), folder)}
                    track = hash((entry["file"], str(row.get("external_id") or "")))
                    cells = hash(json.dumps(entry, sort_keys=True))
                    agrees = said.setdefault(track, cells) == cells or not entry["file"]
                    yield entry if agrees else entry | {"problem": CONTRADICTION}
            except UnicodeDecodeError as error:
                raise InvalidRequestError(
                    "The manifest is not UTF-8 text. Save it as CSV UTF-8."
                ) from error

    def _rows(self, file: TextIO) -> Iterator[dict[str, Any]]:
        head = file.read(4096).lstrip()
        file.seek(0)
        if re.match(r"\[\s*\{", head):
            raise InvalidRequestError(
                "The manifest is a JSON array. Write one object on each line."
            )
        if head.startswith("{"):
            for row in _json_lines(file):
                self._note(tuple(row))
                yield row
        else:
            table = read_table(file, [FILE_COLUMNS])
            self._note(table.columns)
            # A short row lacks its last cells, and a column without a header is passed over.
            yield from ({name: row.cells.get(name) for name in table.columns} for row in table)

    def _note(self, headers: tuple[str, ...]) -> None:
        known = set(columns_of_fields(headers).values())
        for name in (shown(name)[:100] for name in headers if name not in known):
            room = len(self.unknown_columns) < MOST_UNKNOWN_COLUMNS
            if room and name not in self.unknown_columns:
                self.unknown_columns.append(name)

    def _in_bucket(self, prefix: str) -> Iterator[Entry]:
        files, folder = self._sources.locate(prefix)
        bucket = prefix.removesuffix(folder).rstrip("/")
        for name, info in files.listed(folder):
            *folders, base = name.removeprefix(folder).split("/")
            if any(map(SYSTEM_FOLDER.fullmatch, folders)):
                self.skipped["system_folder"] += 1
            elif not base or not (info.bytes or "." in base):
                self.skipped["folder_marker"] += 1
            elif not is_music_name(base):
                self.skipped["not_music"] += 1
            else:
                yield {"file": f"{bucket}/{name}", "stamp": info.stamp}

    def _in_folder(self, top: Path) -> Iterator[Entry]:
        waiting = [top]
        visited = {top}  # It and the linked folders, none of which is listed twice.
        while waiting:
            folder = waiting.pop()
            try:
                with os.scandir(folder) as entries:
                    for entry in entries:
                        if not _is_folder(entry):
                            yield from self._file(entry)
                        elif SYSTEM_FOLDER.fullmatch(entry.name):
                            self.skipped["system_folder"] += _count_files(entry)
                        elif entry.is_symlink():
                            waiting += self._linked(Path(entry), top, visited)
                        elif Path(entry) not in visited:
                            waiting.append(Path(entry))
            except OSError as error:
                problem = f"The folder cannot be listed: {error.strerror}."
                yield {"file": str(folder), "problem": problem}

    def _file(self, entry: os.DirEntry[str]) -> Iterator[Entry]:
        if is_music_name(entry.name):
            yield {"file": entry.path, "stamp": local_stamp(entry.path)}
        else:
            self.skipped["not_music"] += 1

    def _linked(self, link: Path, top: Path, visited: set[Path]) -> list[Path]:
        try:
            target = Path(self._sources.allowed(str(link)))
        except ForbiddenError:
            self.skipped["link_outside_roots"] += 1
            return []
        leads_back = link.is_relative_to(target) or top.is_relative_to(target)
        if leads_back or any(parent in visited for parent in (target, *target.parents)):
            self.skipped["repeated_link"] += 1
            return []
        visited.add(target)
        return [target]


def shown(name: str) -> str:
    """A name that a text column can hold, and that a terminal can print."""
    return "".join(one if one.isprintable() else repr(one)[1:-1] for one in readable(name))


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # A loop of links.
        return False


def _count_files(folder: os.DirEntry[str]) -> int:
    """Snapshots hold the whole share many times over, and count as one."""
    if "snapshot" in folder.name.lower() or folder.is_symlink():
        return 1
    return sum(len(names) for _, _, names in os.walk(folder))


def _absolute(name: str, folder: str) -> str:
    if not name or name.startswith("/") or "://" in name:
        return name
    name = name.replace("\\", "/")
    if folder.startswith(S3):
        return S3 + posixpath.normpath(f"{folder.removeprefix(S3)}/{name}")
    return f"{folder}/{name}"


def _finite(text: str) -> float | None:
    """pandas writes NaN for an empty cell, and a whole number in its column as 3.0."""
    number = float(text)
    return (int(number) if number.is_integer() else number) if math.isfinite(number) else None


def _json_lines(file: TextIO) -> Iterator[dict[str, Any]]:
    for number, line in enumerate(file, 1):
        if line.strip():
            try:
                if line.count("[") + line.count("{") > MOST_BRACKETS:
                    raise ValueError("it may be nested too deeply to store")
                row = json.loads(line, parse_float=_finite, parse_constant=_finite)
                yield dict(row.items())
            except (ValueError, AttributeError) as error:
                raise InvalidRequestError(
                    f"Line {number} of the manifest is not a plain JSON object."
                ) from error
