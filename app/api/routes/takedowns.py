"""Deleting tracks, and keeping them from coming back."""

from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import Depends, Query, Request
from pydantic import Field

from app.api.guard import guarded_router, needs
from app.api.resources import Page, Record
from app.api.state import AppServices, AppState, CurrentCaller, Paged, State
from app.catalog import blocks, tracks
from app.catalog.fields import TrackFields
from app.errors import InvalidRequestError, NotFoundError, TemporaryError
from app.jobs.identities import identify
from app.services import Services
from app.store import tables
from app.vocabulary import Scope

router = guarded_router("Catalogue")
DELETING = needs(Scope.WRITE, NotFoundError)


class Block(Record):
    id: str
    external_id: str | None
    title: str | None = Field(description="That of the track that was deleted.")
    artist: str | None
    blocks_audio: bool = Field(description="False until an import has met a file with this id.")
    remaining_track_ids: list[str] = Field(
        description="Up to 100 tracks that had the same audio before it was blocked, and still do."
    )
    created_at: datetime


async def _external_id(request: Request, external_id: str) -> str:
    if len(request.query_params.getlist("external_id")) > 1:
        raise InvalidRequestError("This call takes one external_id.")
    if name := TrackFields.checked({"external_id": external_id}).external_id:
        return name
    raise InvalidRequestError("external_id: it is empty.")


ExternalId = Annotated[str, Depends(_external_id)]
Blocking = Annotated[bool, Query(description="Refuse its `external_id` and its audio from now on.")]


@router.delete("/tracks/{track_id}", status_code=204, **DELETING)
def delete_track(
    state: AppState, caller: CurrentCaller, track_id: str, block: Blocking = False
) -> None:
    """Delete a track, and its audio and features unless another track has the same bytes.

    A file that was imported in place stays where it is.
    """
    services = state.services
    if block:
        _identify(state, id=track_id)
    services.database.transact(
        lambda connection: tracks.delete(
            connection, services.contents, track_id, caller.key_id, block=block
        )
    )
    _sweep(services)


@router.delete("/tracks", status_code=204, **DELETING)
def delete_track_by_external_id(
    state: AppState, caller: CurrentCaller, external_id: ExternalId, block: Blocking = False
) -> None:
    """Delete the track that has your id. With `block`, it need not have arrived yet."""
    services = state.services
    if block:
        _identify(state, external_id=external_id)
    services.database.transact(
        lambda connection: tracks.delete_by_external_id(
            connection, services.contents, external_id, caller.key_id, block=block
        )
    )
    _sweep(services)


@router.get("/blocks", response_model=Page[Block], **needs(Scope.READ))
def list_blocks(services: AppServices, paging: Paged) -> Any:
    """The external ids and the audio that uploads and imports may not bring, newest first."""
    with services.database.read() as connection:
        rows, cursor = blocks.listed(connection, paging)
    return {"items": rows, "next_cursor": cursor}


@router.delete("/blocks", status_code=204, **DELETING)
def unblock(services: AppServices, caller: CurrentCaller, external_id: ExternalId) -> None:
    """Let an external id, and the audio that it had, in again."""
    with services.database.write() as connection:
        blocks.remove(connection, caller.key_id, external_id=external_id)


@router.delete("/blocks/{block_id}", status_code=204, **DELETING)
def lift_block(services: AppServices, caller: CurrentCaller, block_id: str) -> None:
    """Let a block's audio and external id in again."""
    with services.database.write() as connection:
        blocks.remove(connection, caller.key_id, id=block_id)


def _identify(state: State, **chosen: str) -> None:
    """Get the audio hash of a track from an earlier release while its file is still there."""
    with state.services.database.read() as connection:
        track = connection.execute(sa.select(tables.tracks).filter_by(**chosen)).first()
    if track:
        with suppress(TemporaryError):  # A takedown does not wait for the file store.
            identify(state.services, state.processes.run, track)


def _sweep(services: Services) -> None:
    with suppress(TemporaryError):  # A worker sweeps again when the store is back.
        services.contents.sweep()
