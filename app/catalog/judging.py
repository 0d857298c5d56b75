"""Stored tracks as `analysis.judging` reads them."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cache
from typing import Any, TypeAlias

import sqlalchemy as sa

from app.analyses import Task
from app.analysis import judging
from app.analysis.answers import Prediction
from app.analysis.context import Judgement, Point, TrackInContext
from app.analysis.judging import LARGEST_ALBUM
from app.analysis.text import TrackText
from app.catalog.album_names import folder_name
from app.store.tables import Row, albums, labels, model_versions, predictions, tracks

# An album is still read while it grows or shrinks past the limit, so that all its tracks follow.
LARGEST_READ = 2 * LARGEST_ALBUM
TEXT_COLUMNS = tuple(one.name for one in fields(TrackText) if one.name in tracks.c)
_NUMBERS = sa.bindparam("numbers", expanding=True, type_=sa.BigInteger)
_ALBUM_IDS = sa.bindparam("album_ids", expanding=True, type_=sa.Text)
_DESCRIPTION = sa.select(model_versions.c.description).filter_by(id=sa.bindparam("version"))
_descriptions: dict[str, Mapping[str, Any]] = {}  # Versions never change.

Made: TypeAlias = Mapping[int, tuple[str, Prediction]]
"""Predictions that stand in for the stored ones, each with its version's id, by track number."""


@dataclass(frozen=True)
class Judged:
    row: Row  # The track, with its label and whatever prediction is stored.
    version_id: str
    track: TrackInContext
    judgement: Judgement


def concerned(
    connection: sa.Connection, task: Task, numbers: Collection[int], album_ids: Collection[str] = ()
) -> list[Row]:
    """The numbered tracks, and any whose prediction depends on them or on these albums."""
    chosen = {"numbers": list(numbers), "album_ids": list(album_ids)}
    return list(connection.execute(_concerned(task.name, task.context.reads_albums), chosen))


def judge(
    connection: sa.Connection, task: Task, rows: Sequence[Row], made: Made, point: Point
) -> list[Judged]:
    """Judge those of the `concerned` rows that have a prediction."""
    rows = [row for row in rows if row.model_version or row.number in made]
    found = in_context(connection, rows, made)
    judgements = judging.judge(task.context, found, point)
    return [
        Judged(row, _own(row, made)[0], track, judgement)
        for row, track, judgement in zip(rows, found, judgements, strict=True)
    ]


def in_context(connection: sa.Connection, rows: Sequence[Row], made: Made) -> list[TrackInContext]:
    """Rows of `with_predictions` that have a prediction, stored or `made`."""
    found = []
    for row in rows:
        version_id, prediction = _own(row, made)
        found.append(
            TrackInContext(
                prediction,
                text_of(row),
                row.album_id if row.album_id and row.track_count <= LARGEST_ALBUM else None,
                _description(connection, version_id),
                row.given_label,
                bool(row.reviewed),
            )
        )
    return found


def text_of(row: Row) -> TrackText:
    """The text of a row that has a track's `TEXT_COLUMNS` and `source`."""
    given = {name: getattr(row, name) for name in TEXT_COLUMNS}
    return TrackText(**given, folder=folder_name(row.source))


def as_stored(own: Prediction) -> dict[str, object]:
    """What the column `own` holds. No context changes the other fields, which have columns."""
    names = ("label", "confidence", "probabilities", "uncertain", "details")
    return {name: getattr(own, name) for name in names}


def _own(row: Row, made: Made) -> tuple[str, Prediction]:
    return made.get(row.number) or (
        row.model_version,
        Prediction(**row.own, disagreement=row.disagreement, warnings=tuple(row.warnings)),
    )


def _description(connection: sa.Connection, version_id: str) -> Mapping[str, Any]:
    if version_id not in _descriptions:
        _descriptions[version_id] = connection.scalar(_DESCRIPTION, {"version": version_id}) or {}
    return _descriptions[version_id]


@cache
def with_predictions(task: str) -> sa.Select[Any]:
    """Tracks with their text, their album's size, and their label and prediction for a task."""
    return (
        sa.select(
            *tracks.c["number", "id", "content_hash", "album_id", "source", *TEXT_COLUMNS],
            albums.c.track_count,
            labels.c.label.label("given_label"),
            labels.c.reviewed,
            predictions,
        )
        .select_from(tracks)
        .outerjoin(albums, albums.c.id == tracks.c.album_id)
        .outerjoin(labels, (labels.c.track == tracks.c.number) & (labels.c.task == task))
        .outerjoin(
            predictions, (predictions.c.track == tracks.c.number) & (predictions.c.task == task)
        )
    )


@cache
def _concerned(task: str, with_albums: bool) -> sa.Select[Any]:
    named, others = tracks.alias(), tracks.alias()
    theirs = sa.select(named.c.album_id).where(named.c.number.in_(_NUMBERS))
    wanted = sa.union(theirs, sa.select(albums.c.id).where(albums.c.id.in_(_ALBUM_IDS)))
    small = sa.select(albums.c.id).where(
        albums.c.id.in_(wanted), albums.c.track_count <= LARGEST_READ
    )
    numbers = sa.union(
        theirs.with_only_columns(named.c.number),
        sa.select(others.c.number).where(others.c.album_id.in_(small)),
    )
    return with_predictions(task).where(tracks.c.number.in_(numbers if with_albums else _NUMBERS))
