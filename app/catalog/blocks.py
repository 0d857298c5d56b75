"""External ids and audio that may not come back, so that a takedown outlasts the next import."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

import sqlalchemy as sa

from app.access import audit
from app.catalog.contents import Content
from app.errors import ConflictError, NotFoundError
from app.store.database import insert
from app.store.paging import Paging, page
from app.store.tables import Row, blocks, new_id, tracks

MOST_REMAINING_SHOWN = 100
_MATCHING = sa.select(blocks).where(
    blocks.c.external_id.in_(sa.bindparam("names", expanding=True))
    | blocks.c.audio_hash.in_(sa.bindparam("hashes", expanding=True))
)


class BlockedError(ConflictError):
    code, title = "blocked", "The external_id or the audio is blocked"


def matching(
    connection: sa.Connection, external_ids: Collection[str], hashes: Collection[str] = ()
) -> Sequence[Row]:
    return connection.execute(_MATCHING, {"names": [*external_ids], "hashes": [*hashes]}).all()


def refuse(found: Sequence[Row], external_id: str | None, hashes: Collection[str] = ()) -> None:
    """Raise BlockedError if one of these blocks holds for the id, or for one of the hashes."""
    for block in found:
        by_id = external_id is not None and block.external_id == external_id
        if by_id or block.audio_hash in hashes:
            raise BlockedError(
                f"This {'external_id' if by_id else 'audio'} was blocked. "
                f"DELETE /v1/blocks/{block.id} lets it in again."
            )


def add(
    connection: sa.Connection, external_id: str | None, track: Row | None, key_id: str | None
) -> None:
    """Block an id, and the audio of the track that is being deleted."""
    known = {name: getattr(track, name, None) for name in ("audio_hash", "title", "artist")}
    block = insert(connection, blocks).values(id=new_id("blk"), external_id=external_id, **known)
    if block_id := connection.scalar(block.on_conflict_do_nothing().returning(blocks.c.id)):
        audit.record(connection, key_id, "external_id.blocked", external_id or block_id)


def add_audio(connection: sa.Connection, external_id: str | None, content: Content) -> None:
    """Complete the blocks that refused a file without knowing its audio.

    Such a block was made before its track arrived, or for a track from an earlier release.
    """
    by_id = (blocks.c.external_id == (external_id or "")) & blocks.c.audio_hash.is_(None)
    incomplete = blocks.update().where(by_id | (blocks.c.audio_hash == content.hash))
    connection.execute(incomplete.values(audio_hash=content.audio))


def remove(connection: sa.Connection, key_id: str | None, **chosen: str) -> None:
    """Lift the block that has this `id` or `external_id`."""
    block = connection.execute(blocks.delete().filter_by(**chosen).returning(blocks)).first()
    if block is None:
        raise NotFoundError(f"No block has this {', '.join(chosen)}.")
    audit.record(connection, key_id, "external_id.unblocked", block.external_id or block.id)


def listed(connection: sa.Connection, paging: Paging) -> tuple[list[dict[str, Any]], str | None]:
    """Each with the tracks that had its audio already, which a block does not delete."""
    rows, cursor = page(connection, sa.select(blocks), blocks.c.id, paging)
    hashes = [row.audio_hash for row in rows if row.audio_hash]
    twins = sa.select(tracks.c.audio_hash, tracks.c.id).where(tracks.c.audio_hash.in_(hashes))
    remaining = defaultdict(list)
    for audio_hash, track_id in connection.execute(twins):
        remaining[audio_hash].append(track_id)
    return [
        row._asdict()
        | {"blocks_audio": row.audio_hash is not None}
        | {"remaining_track_ids": sorted(remaining[row.audio_hash])[:MOST_REMAINING_SHOWN]}
        for row in rows
    ], cursor
