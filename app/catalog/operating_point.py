"""Each task's operating point: what an admin asked for, and the point that is in force."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import sqlalchemy as sa

from app.analyses import Task
from app.analysis import judging
from app.analysis.context import Point, Settings
from app.analysis.judging import LARGEST_ALBUM
from app.catalog.judging import Made, concerned, in_context, with_predictions
from app.catalog.queries import predicted_for
from app.store.database import insert
from app.store.job_records import OPEN, JobKind, JobRecords
from app.store.tables import Row, albums, jobs, labels, operating_points, predictions, tracks

SAMPLE = 5000  # Tracks. A catalogue up to this size is used whole.
LABELLED_SAMPLE = 2000
_STORED = sa.select(*operating_points.c["asked", "point", "revision"]).filter_by(
    task=sa.bindparam("task")
)


@dataclass(frozen=True)
class InForce:
    settings: Settings = field(default_factory=dict)
    point: Point = field(default_factory=dict)
    revision: int = 0


@dataclass(frozen=True)
class Drawn:
    """The rows of `judging.with_predictions` from which a point is estimated."""

    rows: Sequence[Row]
    labelled: Sequence[Row] | None = None  # None where `rows` are the whole catalogue.

    @property
    def all_rows(self) -> list[Row]:
        return list({row.number: row for row in (*self.rows, *(self.labelled or ()))}.values())


def current(connection: sa.Connection, task: Task) -> InForce:
    if not task.context.has_operating_point:
        return InForce()
    return InForce(*connection.execute(_STORED, {"task": task.name}).first() or ())


def draw(connection: sa.Connection, task: Task, settings: Settings) -> Drawn:
    """The whole catalogue, or about `SAMPLE` tracks of it in whole albums.

    Files' hashes are uniform, so those below a bound are a random draw. An album is drawn with its
    first track, and so is as likely to be as a single track.
    """
    if not task.context.has_operating_point:
        return Drawn([])
    has_prediction = predicted_for(task.name)
    by_hash = sa.select(tracks.c.content_hash).where(has_prediction).order_by(tracks.c.content_hash)
    if (bound := connection.scalar(by_hash.offset(SAMPLE).limit(1))) is None:
        whole = with_predictions(task.name).where(predictions.c.task == task.name)
        return Drawn(connection.execute(whole).all())
    other = tracks.alias()
    earlier = sa.exists().where(
        other.c.album_id == tracks.c.album_id, other.c.number < tracks.c.number
    )
    drawn = sa.select(tracks.c.number).outerjoin(albums, albums.c.id == tracks.c.album_id)
    drawn = drawn.where(tracks.c.content_hash <= bound, has_prediction)
    numbers = set(
        connection.scalars(drawn.where(~earlier | (albums.c.track_count > LARGEST_ALBUM)))
    )
    rows = [
        row
        for row in concerned(connection, task, numbers)
        if row.number in numbers or row.track_count <= LARGEST_ALBUM
    ]
    labelled: Sequence[int] = ()
    if settings.get("precision"):
        first = sa.select(labels.c.track).filter_by(task=task.name).order_by(labels.c.track)
        labelled = connection.scalars(first.limit(LABELLED_SAMPLE)).all()
    return Drawn(_predicted(rows), _predicted(concerned(connection, task, labelled)))


def _predicted(rows: Sequence[Row]) -> list[Row]:
    return [row for row in rows if row.model_version]


def estimate(
    connection: sa.Connection,
    task: Task,
    drawn: Drawn,
    settings: Settings,
    made: Made,
    previous: Point | None = None,
) -> Point:
    """The point that the catalogue has, or would have with the predictions that were `made`."""
    rows = in_context(connection, drawn.rows, made)
    if drawn.labelled is None:
        return judging.estimate(task.context, rows, settings)
    labelled = in_context(connection, drawn.labelled, made)
    return judging.estimate(task.context, rows, settings, labelled=labelled, previous=previous)


def due(connection: sa.Connection, task: Task, now: InForce, drawn: Drawn) -> Point | None:
    """The point to judge the tracks by, unless they all have been."""
    point = estimate(connection, task, drawn, now.settings, {}, now.point or None)
    settled = all(row.revision == now.revision for row in drawn.rows)
    return None if settled and (point == now.point or not drawn.rows) else point


def change_settings(
    connection: sa.Connection, records: JobRecords, task: Task, given: Settings, key_id: str | None
) -> None:
    """Replace those of an admin's settings that are given, and have the tracks follow."""
    row = {"task": task.name, "asked": {}, "point": {}, "revision": 0}
    unchanged = {"revision": operating_points.c.revision}  # This locks the row.
    new = insert(connection, operating_points).values(row)
    connection.execute(new.on_conflict_do_update(index_elements=["task"], set_=unchanged))
    now = current(connection, task)
    settings = {**now.settings, **given}
    connection.execute(operating_points.update().filter_by(task=task.name).values(asked=settings))
    point = estimate(connection, task, draw(connection, task, settings), settings, {})
    if point != now.point:
        move(connection, records, task, point, now.revision, key_id)


def put_in_force(connection: sa.Connection, task: Task, point: Point, replaced: int) -> bool:
    """False if the revision `replaced` is no longer the one in force."""
    values = {"point": point, "revision": replaced + 1}
    new = insert(connection, operating_points).values(task=task.name, asked={}, **values)
    unmoved = operating_points.c.revision == replaced
    upsert = new.on_conflict_do_update(index_elements=["task"], set_=values, where=unmoved)
    return connection.execute(upsert.returning(operating_points.c.task)).first() is not None


def move(
    connection: sa.Connection,
    records: JobRecords,
    task: Task,
    point: Point,
    replaced: int,
    key_id: str | None = None,
) -> None:
    """Put a point in force and have the tracks judged by it, unless another process just has."""
    if put_in_force(connection, task, point, replaced):
        parameters = {"task": task.name, "revision": replaced + 1}
        records.create(connection, JobKind.REWEIGHING, parameters, key_id)


def is_moving(connection: sa.Connection) -> bool:
    """Whether tracks are being scored or judged again, so that an estimate should wait."""
    kinds = jobs.c.kind.in_([JobKind.REWEIGHING, JobKind.RESCORING])
    return bool(connection.scalar(sa.select(sa.exists().where(jobs.c.status.in_(OPEN), kinds))))
