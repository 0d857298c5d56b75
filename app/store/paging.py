"""Pages that continue from a key, so that a late page costs what the first does."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from app.errors import InvalidRequestError
from app.store.tables import Row


@dataclass(frozen=True)
class Paging:
    cursor: str | None = None
    limit: int = 50


def page(
    connection: sa.Connection,
    query: sa.Select[Any],
    key: sa.ColumnElement[Any],
    paging: Paging,
    *,
    newest_first: bool = True,
) -> tuple[Sequence[Row], str | None]:
    """The rows after the cursor, and the next cursor unless they are the last."""
    if paging.cursor:
        after = number_in(paging.cursor) if isinstance(key.type, sa.Integer) else paging.cursor
        query = query.where(key < after if newest_first else key > after)
    query = query.add_columns(key.label("cursor")).order_by(key.desc() if newest_first else key)
    rows = connection.execute(query.limit(paging.limit + 1)).all()
    more = len(rows) > paging.limit
    return rows[: paging.limit], str(rows[paging.limit - 1].cursor) if more else None


def number_in(cursor: str) -> int:
    if not (cursor.isascii() and cursor.isdigit() and len(cursor) < 19):
        raise InvalidRequestError("The cursor is not one that this call returned.")
    return int(cursor)
