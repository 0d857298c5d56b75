"""Reading tracks as callers see them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from app.analyses import DEFAULT_TASK, TASKS, Task
from app.catalog.describing import FIELDS
from app.catalog.fields import upc_spellings
from app.catalog.labels import matching, of_tracks
from app.catalog.song_versions import studio_version_exists
from app.catalog.text import folded, searchable
from app.errors import NotFoundError, TemporaryError
from app.store import feed
from app.store.database import Database
from app.store.job_records import TrackStatus
from app.store.paging import Paging, page
from app.store.tables import changes, contents, labels, predictions, tracks, verdicts
from app.vocabulary import LIVE

Document = dict[str, Any]
SHOWN = (
    "id",
    *FIELDS,
    "album_id",
    "in_place",
    "missing",
    "tempo_bpm",
    "metre",
    "key",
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
VERDICT = ("label", "confidence", "decided_by")
SHORTLIST = 5000
EXACT = ("status", "isrc", "album_id", "supplier", "missing")
FOLDED = ("artist", "album", "album_artist")
SHARED_BY_MANY = ("status", "supplier", "missing")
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
    supplier: str | None = None
    status: TrackStatus | None = None
    missing: bool | None = None
    has_studio_version: bool | None = None
    task: Task = TASKS[DEFAULT_TASK]
    label: str | None = None
    predicted: str | None = None
    uncertain: bool | None = None
    labelled: bool | None = None
    verdict: str | None = None
    min_confidence: float | None = None


def documents(connection: sa.Connection, numbers: Sequence[int]) -> list[Document]:
    """Those of the tracks that still exist, each read in one statement with its file's facts."""
    current = connection.execute(_WITH_FILES, {"numbers": list(numbers)}).mappings()
    place = {number: at for at, number in enumerate(numbers)}
    found: dict[int, Document] = {
        row["number"]: {name: row[name] for name in SHOWN}
        | {"sha256": row["hash"], "duration_s": round(row["duration_s"], 3)}
        | {"file_kept": row["in_place"] or row["file"] is not None}
        | {"updated_at": row["updated_at"] or row["created_at"]}
        | {"labels": {}, "labels_reviewed": {}, "predictions": {}, "verdicts": {}}
        for row in sorted(current, key=lambda row: place[row["number"]])
    }
    for label in of_tracks(connection, list(found)):
        found[label.track]["labels"][label.task] = label.label
        found[label.track]["labels_reviewed"][label.task] = label.reviewed
    for row in connection.execute(sa.select(predictions).where(predictions.c.track.in_(found))):
        found[row.track]["predictions"][row.task] = {name: getattr(row, name) for name in PREDICTED}
    for row in connection.execute(sa.select(verdicts).where(verdicts.c.track.in_(found))):
        found[row.track]["verdicts"][row.task] = {name: getattr(row, name) for name in VERDICT}
    return list(found.values())


def search(
    connection: sa.Connection, wanted: TrackFilter, paging: Paging, *, newest_first: bool = True
) -> tuple[list[Document], str | None]:
    numbers: set[int] = set()
    more = False
    for query, few in _searches(connection, wanted):
        rows, cursor = page(
            connection,
            *_filtered(connection, query, few, wanted),
            paging,
            newest_first=newest_first,
        )
        numbers |= {row.number for row in rows}
        more |= cursor is not None
    found = sorted(numbers, reverse=newest_first)[: paging.limit]
    more |= len(numbers) > paging.limit
    return documents(connection, found), str(found[-1]) if more else None


def _searches(
    connection: sa.Connection, wanted: TrackFilter
) -> Iterator[tuple[sa.Select[Any], bool]]:
    """The tracks that `q` finds by text, by id and by a label's name, and whether they are few."""
    yield holding(connection, tracks, wanted.q)
    if typed := (wanted.q or "").strip():
        yield sa.select(tracks).filter_by(id=typed), True
        for task in TASKS.values():
            for name in () if task.labels else matching(connection, task, typed):
                named = sa.select(labels.c.track).filter_by(task=task.name, label=name)
                yield sa.select(tracks).where(tracks.c.number.in_(named)), True


def _filtered(
    connection: sa.Connection, query: sa.Select[Any], few: bool, wanted: TrackFilter
) -> tuple[sa.Select[Any], sa.ColumnElement[int]]:
    """The query with all other filters, and the copy of the track's number to order it by."""
    query, task = query.with_only_columns(tracks.c.number), wanted.task
    key: sa.ColumnElement[int] = tracks.c.number
    own = {
        n: tracks.c[n] == value for n in EXACT if (value := getattr(wanted, n)) not in (None, "")
    }
    own |= {n: tracks.c[f"folded_{n}"] == folded(v) for n in FOLDED if (v := getattr(wanted, n))}
    if wanted.external_ids:
        own["external_id"] = tracks.c.external_id.in_(wanted.external_ids)
    if wanted.upc:
        own["upc"] = tracks.c.upc.in_(upc_spellings(wanted.upc))
    if wanted.min_confidence:
        sure = sa.select(verdicts.c.track).filter_by(task=task.name)
        sure = sure.where(verdicts.c.confidence >= wanted.min_confidence).limit(SHORTLIST + 1)
        if len(shortlist := connection.scalars(sure).all()) <= SHORTLIST:
            own["number"] = tracks.c.number.in_(shortlist)
    query, few = query.where(*own.values()), few or bool(own.keys() - SHARED_BY_MANY)
    matches: list[tuple[sa.FromClause, sa.ColumnElement[bool]]] = [
        (table, sa.and_(table.c.track == tracks.c.number, table.c.task == task.name, *tests))
        for table, tests in _tests_by_table(connection, wanted).items()
    ]
    if wanted.has_studio_version is not None:
        live, exists = verdicts.alias(), studio_version_exists(DEFAULT_TASK)
        its = live.c.track == tracks.c.number, live.c.task == DEFAULT_TASK, live.c.label == LIVE
        matches.append((live, sa.and_(*its)))
        query = query.where(exists if wanted.has_studio_version else ~exists)
    for table, match in matches:
        if few:
            # Those name few tracks, but SQLite would start a join from the millions with a label.
            query = query.where(sa.exists().where(match))
        else:
            # Ordering by this table's own copy of the number lets its index give the order too.
            query, key = query.join(table, match), table.c.track
    if wanted.labelled is False:
        its_label = (labels.c.track == tracks.c.number) & (labels.c.task == task.name)
        query = query.where(~sa.exists().where(its_label).correlate(tracks))
    return query, key


def _tests_by_table(
    connection: sa.Connection, wanted: TrackFilter
) -> dict[sa.Table, list[sa.ColumnElement[bool]]]:
    """What the task's rows must meet, with the table that is likely to have the fewest last."""
    typed = {verdicts: wanted.verdict, predictions: wanted.predicted, labels: wanted.label}
    names = {table: matching(connection, wanted.task, one) for table, one in typed.items() if one}
    if {verdicts, predictions} <= names.keys() and set(names[verdicts]).isdisjoint(
        names[predictions]
    ):
        # Only a label makes those two differ, and labels are few.
        names.setdefault(labels, names[verdicts])
    tests: dict[sa.Table, list[sa.ColumnElement[bool]]] = {
        table: [table.c.label.in_(names[table])] if table in names else [] for table in typed
    }
    if wanted.min_confidence is not None:
        # The sum keeps the database to the index that is in the order of the page.
        tests[verdicts].append(verdicts.c.confidence + 0 >= wanted.min_confidence)
    if wanted.uncertain is not None:
        tests[predictions].append(predictions.c.uncertain == wanted.uncertain)
    if wanted.labelled:
        tests[labels].append(sa.true())
    return {table: found for table, found in tests.items() if found}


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


def holding(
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
    matches = sa.text(f"SELECT rowid FROM {index} WHERE {index} MATCH :runs LIMIT {SHORTLIST + 1}")
    quoted = " ".join('"{}"'.format(run.replace('"', '""')) for run in runs)
    numbers = connection.scalars(matches, {"runs": quoted}).all()
    few = len(numbers) <= SHORTLIST
    return (query.where(table.c.number.in_(numbers)) if few else query), few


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
