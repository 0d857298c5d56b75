"""Reading albums as callers see them."""

from collections.abc import Sequence

import sqlalchemy as sa

from app.catalog.fields import upc_spellings
from app.catalog.queries import Document, documents, holding
from app.catalog.text import folded
from app.errors import NotFoundError
from app.store.paging import Paging, number_in, page
from app.store.tables import Row, albums, tracks


def search(
    connection: sa.Connection,
    paging: Paging,
    *,
    q: str | None,
    title: str | None,
    artist: str | None,
    upc: str | None,
    verdict: str | None,
) -> tuple[Sequence[Row], str | None]:
    query, _ = holding(connection, albums, q)
    exact = {"folded_title": folded(title), "folded_artist": folded(artist), "verdict": verdict}
    query = query.where(*(albums.c[name] == value for name, value in exact.items() if value))
    if upc:
        query = query.where(albums.c.upc.in_(upc_spellings(upc)))
    return page(connection, query, albums.c.number, paging)


def album(connection: sa.Connection, album_id: str, paging: Paging) -> Document:
    """An album with a page of its tracks in playing order. The cursor counts those before it."""
    row = connection.execute(sa.select(albums).filter_by(id=album_id)).first()
    if row is None:
        raise NotFoundError("No album has this id.")
    order = sa.func.coalesce(tracks.c.disc_number, 1), tracks.c.track_number.nulls_last()
    query = sa.select(tracks.c.number).filter_by(album_id=album_id)
    start = number_in(paging.cursor or "0")
    query = query.order_by(*order, tracks.c.title, tracks.c.number).offset(start)
    numbers = connection.scalars(query.limit(paging.limit + 1)).all()
    return row._asdict() | {
        "tracks": documents(connection, numbers[: paging.limit]),
        "next_cursor": str(start + paging.limit) if len(numbers) > paging.limit else None,
    }
