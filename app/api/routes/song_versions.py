"""The versions of a song."""

from typing import Any

from app.api.guard import guarded_router, needs
from app.api.resources import Page, Track
from app.api.state import AppServices, Paged
from app.catalog import queries, song_versions
from app.errors import NotFoundError
from app.vocabulary import Scope

router = guarded_router("Catalogue")


@router.get(
    "/tracks/{track_id}/versions", response_model=Page[Track], **needs(Scope.READ, NotFoundError)
)
def list_song_versions(services: AppServices, track_id: str, paging: Paged) -> Any:
    """The artist's other tracks of the same song, with their verdicts, oldest first."""
    with services.database.read() as connection:
        numbers, cursor = song_versions.others(connection, track_id, paging)
        return {"items": queries.documents(connection, numbers), "next_cursor": cursor}
