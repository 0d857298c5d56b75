"""Reading tracks as callers see them."""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from app.analyses import DEFAULT_TASK, TASKS, Task
from app.catalog.describing import FIELDS
from app.catalog.labels import of_tracks, stored_spelling
from app.catalog.text import searchable
from app.errors import InvalidRequestError, NotFoundError, TemporaryError
from app.store import feed
from app.store.database import Database
from app.store.job_records import TrackStatus
from app.store.paging import Paging, number_in, page
from app.store.tables import Row, albums, changes, contents, labels, predictions, tracks

Document = dict[str, Any]
SHOWN = (
    "id",
    *FIELDS,
    "album_id",
    "in_place",
    "status",
    "errors",
    "job_id",
    "created_at",
    "kind",
    "bytes",
)
PREDICTED = (
    "label",
    "confidence",
    "probabilities",
    "uncertain",
    "model_version",
    "warnings",
    "review_reasons",
    "stale",
    "sources",
)
SHORTLIST = 5000
EXACT = ("status", "isrc", "artist", "album", "album_artist", "album_id", "upc")
ALBUM_TRACKS = 1000
LONG_QUEUE, RECOUNT_AFTER_S = 20_000, 30
_counted: dict[tuple[sa.Engine, str], tuple[int, float]] = {}
_WITH_FILES = (
    sa.select(*(tracks.c[name] for name in SHOWN if name in tracks.c), contents)
    .add_columns(tracks.c.number, tracks.c.updated_at)
    .join(contents, contents.c.hash == tracks.c.content_hash)
    .where(tracks.c.number.in_(sa.bindparam("numbers", expanding=True)))
)


@dataclass(frozen=True)
class TrackFilter:
    q: str | None = None
    external_ids: Sequence[str] = ()
    isrc: str | None = None
    artist: str | None = None
    album: str | None = None
    album_artist: str | None = None
    album_id: str | None = None
    upc: str | None = None
    status: TrackStatus | None = None
    task: Task = TASKS[DEFAULT_TASK]
    label: str | None = None
    predicted: str | None = None
    uncertain: bool | None = None
    labelled: bool | None = None


def documents(connection: sa.Connection, numbers: Sequence[int]) -> list[Document]:
    """Those of the tracks that still exist, each read in one statement with its file's facts."""
    current = connection.execute(_WITH_FILES, {"numbers": list(numbers)}).mappings()
    place = {number: at for at, number in enumerate(numbers)}
    found: dict[int, Document] = {
        row["number"]: {name: row[name] for name in SHOWN}
        | {"sha256": row["hash"], "duration_s": round(row["duration_s"], 3)}
        | {"file_kept": row["in_place"] or row["file"] is not None}
        | {"updated_at": row["updated_at"] or row["created_at"]}
        | {"labels": {}, "labels_reviewed": {}, "predictions": {}}
        for row in sorted(current, key=lambda row: place[row["number"]])
    }
    for label in of_tracks(connection, list(found)):
        found[label.track]["labels"][label.task] = label.label
        found[label.track]["labels_reviewed"][label.task] = label.reviewed
    for row in connection.execute(sa.select(predictions).where(predictions.c.track.in_(found))):
        found[row.track]["predictions"][row.task] = {name: getattr(row, name) for name in PREDICTED}
    return list(found.values())


def search(
    connection: sa.Connection, wanted: TrackFilter, paging: Paging, *, newest_first: bool = True
) -> tuple[list[Document], str | None]:
    query, few = _holding(connection, tracks, wanted.q)
    query, key = query.with_only_columns(tracks.c.number), tracks.c.number
    if wanted.external_ids:
        query, few = query.where(tracks.c.external_id.in_(wanted.external_ids)), True
    for name in EXACT:
        if value := getattr(wanted, name):
            query, few = query.where(tracks.c[name] == value), few or name != "status"
    for table, label in ((predictions, wanted.predicted), (labels, wanted.label)):
        tests = [table.c.label == stored_spelling(connection, wanted.task, label)] if label else []
        if table is labels and wanted.labelled:
            tests.append(sa.true())
        if table is predictions and wanted.uncertain is not None:
            tests.append(table.c.uncertain == wanted.uncertain)
        match = sa.and_(table.c.track == tracks.c.number, table.c.task == wanted.task.name, *tests)
        if tests and few:
            # Those name few tracks, but SQLite would start a join from the millions with a label.
            query = query.where(sa.exists().where(match))
        elif tests:
            # Ordering by this table's own copy of the number lets its index give the order too.
            query, key = query.join(table, match), table.c.track
    if wanted.labelled is False:
        its_label = (labels.c.track == tracks.c.number) & (labels.c.task == wanted.task.name)
        query = query.where(~sa.exists().where(its_label).correlate(tracks))
    rows, cursor = page(connection, query, key, paging, newest_first=newest_first)
    return documents(connection, [row.number for row in rows]), cursor


def predicted_for(task: str, *conditions: sa.ColumnElement[bool]) -> sa.ColumnElement[bool]:
    """Whether a track has such a prediction.

    Given a join, SQLite would read and sort all the task's predictions for each page of tracks.
    """
    own = predictions.c.track == tracks.c.number, predictions.c.task == task
    return sa.exists().where(*own, *conditions).correlate_except(predictions)


def track(connection: sa.Connection, track_id: str) -> Document:
    numbers = connection.scalars(sa.select(tracks.c.number).filter_by(id=track_id)).all()
    for document in documents(connection, numbers):
        return document
    raise NotFoundError("No track has this id.")


def search_albums(
    connection: sa.Connection, paging: Paging, q: str | None, **exact: str | None
) -> tuple[Sequence[Row], str | None]:
    query, _ = _holding(connection, albums, q)
    query = query.where(*(albums.c[name] == value for name, value in exact.items() if value))
    return page(connection, query, albums.c.number, paging)


def album(connection: sa.Connection, album_id: str) -> Document:
    """An album with its tracks in playing order."""
    row = connection.execute(sa.select(albums).filter_by(id=album_id)).first()
    if row is None:
        raise NotFoundError("No album has this id.")
    order = sa.func.coalesce(tracks.c.disc_number, 1), tracks.c.track_number.nulls_last()
    query = sa.select(tracks.c.number).filter_by(album_id=album_id)
    members = query.order_by(*order, tracks.c.title, tracks.c.number).limit(ALBUM_TRACKS)
    return row._asdict() | {"tracks": documents(connection, connection.scalars(members).all())}


def _holding(
    connection: sa.Connection, table: sa.Table, text: str | None
) -> tuple[sa.Select[Any], bool]:
    """The rows that hold all the words, and whether an index says that few do.

    A scan soon fills a page of common words. PostgreSQL makes that choice by itself.
    """
    words = searchable(text).split()
    query = sa.select(table).where(
        *(table.c.search_text.contains(word, autoescape=True) for word in words)
    )
    runs = {word[at : at + 3] for word in words for at in range(len(word) - 2)}
    if not runs or connection.dialect.name != "sqlite":
        return query, False
    index = "track_text" if table is tracks else "album_text"
    holding = sa.text(f"SELECT rowid FROM {index} WHERE {index} MATCH :runs LIMIT {SHORTLIST + 1}")
    quoted = " ".join('"{}"'.format(run.replace('"', '""')) for run in runs)
    numbers = connection.scalars(holding, {"runs": quoted}).all()
    few = len(numbers) <= SHORTLIST
    return (query.where(table.c.number.in_(numbers)) if few else query), few


def review_queue(connection: sa.Connection, task: Task, paging: Paging) -> Document:
    """A page of the tracks that wait for review, and how many wait in all."""
    priority, number = predictions.c.review_priority, predictions.c.track
    waiting = sa.select(priority, number).where(predictions.c.task == task.name, priority > 0)
    total = _count_waiting(connection, task, waiting)
    if paging.cursor:
        waiting = waiting.where(sa.tuple_(priority, number) < _place_in_review(paging.cursor))
    ranked = waiting.order_by(priority.desc(), number.desc()).limit(paging.limit + 1)
    places = connection.execute(ranked).all()
    return {
        "items": documents(connection, [place.track for place in places[: paging.limit]]),
        "next_cursor": "{}_{}".format(*places[-2]) if len(places) > paging.limit else None,
        "waiting": total,
    }


def _count_waiting(connection: sa.Connection, task: Task, waiting: sa.Select[float, int]) -> int:
    """Counting a long queue takes longer than reading a page of it, so that count is reused."""
    key = connection.engine, task.name
    count, counted_at = _counted.get(key, (0, 0.0))
    if count < LONG_QUEUE or time.monotonic() - counted_at > RECOUNT_AFTER_S:
        count = connection.execute(waiting.with_only_columns(sa.func.count())).scalar_one()
        _counted[key] = count, time.monotonic()
    return count


def _place_in_review(cursor: str) -> tuple[float, int]:
    priority, _, number = cursor.partition("_")
    try:
        return float(priority), number_in(number)
    except ValueError as error:
        raise InvalidRequestError("The cursor is not one that this call returned.") from error


def news(database: Database, paging: Paging) -> Document:
    """Tracks changed since the cursor, oldest change first; the next cursor; whether more wait."""
    with suppress(TemporaryError):  # What is already published can be read all the same.
        feed.publish(database)
    with database.read() as connection:
        unpublished = feed.any_pending(connection)
        after = feed.number_at(connection, paging.cursor)
        rest = Paging(str(after), paging.limit)
        rows, more = page(
            connection, sa.select(changes), changes.c.number, rest, newest_first=False
        )
        query = sa.select(tracks.c.number).where(tracks.c.id.in_([row.track_id for row in rows]))
        found = {one["id"]: one for one in documents(connection, connection.scalars(query).all())}
        cursor = feed.cursor_at(connection, rows[-1].number if rows else after)
    items = [
        {"id": row.track_id, "external_id": row.external_id}
        | {"deleted": row.track_id not in found, "track": found.get(row.track_id)}
        for row in rows
    ]
    return {"items": items, "next_cursor": cursor, "has_more": bool(more or unpublished)}
