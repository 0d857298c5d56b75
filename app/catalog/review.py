"""The queue of tracks that are most worth a person's label."""

import time

import sqlalchemy as sa

from app.analyses import Task
from app.catalog.queries import Document, documents
from app.errors import InvalidRequestError
from app.store.paging import Paging, number_in
from app.store.tables import predictions

LONG_QUEUE, RECOUNT_AFTER_S = 20_000, 30
_counted: dict[tuple[sa.Engine, str], tuple[int, float]] = {}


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
