"""The feed that says which tracks changed."""

from collections.abc import Sequence

import sqlalchemy as sa

from app.store.tables import changes, tracks


def touch(connection: sa.Connection, numbers: Sequence[int]) -> None:
    """Move tracks to the end of the feed."""
    chosen = sa.select(tracks.c.id, tracks.c.external_id).where(tracks.c.number.in_(numbers))
    connection.execute(
        changes.delete().where(changes.c.track_id.in_(chosen.with_only_columns(tracks.c.id)))
    )
    connection.execute(changes.insert().from_select(["track_id", "external_id"], chosen))
