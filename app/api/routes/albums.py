"""Albums. They are made from their tracks' fields, so a change to one is a change to its tracks."""

from typing import Annotated, Any

from fastapi import Query

from app.api.guard import guarded_router, needs
from app.api.resources import Album, AlbumVerdict, AlbumWithTracks, Page
from app.api.state import AppServices, Paged
from app.catalog import album_queries
from app.catalog.fields import TrackFields
from app.errors import NotFoundError
from app.store.paging import Paging
from app.vocabulary import Scope

router = guarded_router("Catalogue")
TRACKS_AT_ONCE = 5000


@router.get("/albums", response_model=Page[Album], **needs(Scope.READ))
def list_albums(
    services: AppServices,
    paging: Paged,
    q: Annotated[
        str | None, Query(max_length=200, description="Words in the title, artist or UPC.")
    ] = None,
    title: str | None = None,
    artist: str | None = None,
    upc: str | None = None,
    verdict: AlbumVerdict | None = None,
) -> Any:
    """List albums, newest first."""
    typed = {"title": title, "artist": artist, "upc": upc}
    exact = TrackFields.checked(typed).model_dump(include=set(typed))
    with services.database.read() as connection:
        rows, cursor = album_queries.search(connection, paging, q=q, verdict=verdict, **exact)
    return {"items": rows, "next_cursor": cursor}


@router.get(
    "/albums/{album_id}", response_model=AlbumWithTracks, **needs(Scope.READ, NotFoundError)
)
def get_album(
    services: AppServices,
    album_id: str,
    cursor: Annotated[
        str | None, Query(description="The `next_cursor` of the page before.")
    ] = None,
    limit: Annotated[int, Query(ge=1, le=TRACKS_AT_ONCE)] = TRACKS_AT_ONCE,
) -> Any:
    """An album with its tracks."""
    with services.database.read() as connection:
        return album_queries.album(connection, album_id, Paging(cursor, limit))
