"""Finding the other versions of a stored track's song."""

import sqlalchemy as sa

from app.errors import NotFoundError
from app.store.paging import Paging, page
from app.store.tables import tracks, verdicts
from app.vocabulary import STUDIO


def others(
    connection: sa.Connection, track_id: str, paging: Paging
) -> tuple[list[int], str | None]:
    """A page of their numbers, oldest first, and the next cursor."""
    own = sa.select(tracks.c.number, tracks.c.song_key).filter_by(id=track_id)
    if (track := connection.execute(own).first()) is None:
        raise NotFoundError("No track has this id.")
    if track.song_key is None:
        return [], None
    query = sa.select(tracks.c.number).filter_by(song_key=track.song_key)
    query = query.where(tracks.c.number != track.number)
    rows, cursor = page(connection, query, tracks.c.number, paging, newest_first=False)
    return [row.number for row in rows], cursor


def studio_version_exists(task: str) -> sa.ColumnElement[bool]:
    """Whether another version of a track's song has the verdict studio in `task`."""
    other, verdict = tracks.alias(), verdicts.alias()
    # Nested, since with a join SQLite would start from the millions of studio verdicts.
    its_verdict = sa.select(verdict.c.label).where(
        verdict.c.track == other.c.number, verdict.c.task == task
    )
    return (
        sa.exists()
        .where(other.c.song_key == tracks.c.song_key, other.c.number != tracks.c.number)
        .where(its_verdict.correlate(other).scalar_subquery() == STUDIO)
        .correlate(tracks)
    )
