"""The feed that says which tracks changed."""

from collections.abc import Sequence

import sqlalchemy as sa

from app.store.tables import changes, tracks

# Built once: every write to a track runs them, and building costs more than running.
_CHOSEN = sa.select(tracks.c.id, tracks.c.external_id).where(
    tracks.c.number.in_(sa.bindparam("numbers", expanding=True))
)
_REMOVE = changes.delete().where(changes.c.track_id.in_(_CHOSEN.with_only_columns(tracks.c.id)))
_APPEND = changes.insert().from_select(["track_id", "external_id"], _CHOSEN)


def touch(connection: sa.Connection, numbers: Sequence[int]) -> None:
    """Move tracks to the end of the feed."""
    for statement in (_REMOVE, _APPEND):
        connection.execute(statement, {"numbers": numbers})
