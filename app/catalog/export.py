"""The catalogue as a stream of JSON Lines or CSV."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from enum import StrEnum
from functools import partial
from operator import itemgetter
from typing import Any

import orjson

from app.analyses import TASKS, Task
from app.catalog.describing import FIELDS
from app.catalog.queries import Document, TrackFilter, search
from app.media.tables import csv_lines
from app.store.database import Database
from app.store.paging import Paging

PAGE = 1000
Cell = Callable[[Document], object]
PREDICTED = {"predicted": "label"} | {n: n for n in ("confidence", "uncertain", "model_version")}
DECIDED = {"verdict": "label", "verdict_confidence": "confidence", "decided_by": "decided_by"}
JSON_OPTIONS = orjson.OPT_UTC_Z


class ExportFormat(StrEnum):
    JSONL = "jsonl"
    CSV = "csv"


def export(database: Database, wanted: TrackFilter, form: ExportFormat) -> Iterator[bytes]:
    """Each page is its own short read, so a slow client holds no connection."""
    columns = _columns()
    if form is ExportFormat.CSV:
        # Without the byte order mark Excel misreads every accent.
        yield csv_lines([list(columns)]).encode("utf-8-sig")
    cursor: str | None = ""
    while cursor is not None:
        with database.read() as connection:
            items, cursor = search(connection, wanted, Paging(cursor, PAGE), newest_first=False)
        if form is ExportFormat.CSV:
            rows = ([_as_in_json(cell(item)) for cell in columns.values()] for item in items)
            yield csv_lines(rows).encode()
        else:
            options = orjson.OPT_APPEND_NEWLINE | JSON_OPTIONS
            yield b"".join(orjson.dumps(item, option=options) for item in items)


def _columns() -> dict[str, Cell]:
    """New ones go last, so that a program that counts columns finds the others where they were."""
    columns = _fields("id", "external_id", "isrc", "title", "artist", "status", "duration_s")
    for name, task in TASKS.items():
        columns[f"{task.field_name}_label"] = partial(_at, ("labels", name))
        columns |= _parts(task, "predictions", PREDICTED)
    columns |= _fields("album_id", "album", "album_artist", "upc", "release_type")
    columns |= _fields("disc_number", "track_number", "updated_at", "metadata")
    for name, task in TASKS.items():
        columns |= _parts(task, "verdicts", DECIDED)
        columns[f"{task.field_name}_label_reviewed"] = partial(_at, ("labels_reviewed", name))
    return columns | _fields("missing", "tempo_bpm", "metre", "key", *FIELDS)


def _fields(*names: str) -> dict[str, Cell]:
    return {name: itemgetter(name) for name in names}


def _parts(task: Task, group: str, parts: Mapping[str, str]) -> dict[str, Cell]:
    return {
        f"{task.field_name}_{column}": partial(_at, (group, task.name, part))
        for column, part in parts.items()
    }


def _at(path: Sequence[str], found: Any) -> object:
    for name in path:
        found = found.get(name) if found else None
    return found


def _as_in_json(value: object) -> object:
    if isinstance(value, bool | dict | datetime):
        return None if value == {} else orjson.dumps(value, option=JSON_OPTIONS).decode().strip('"')
    return value
