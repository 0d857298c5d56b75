"""The columns of `tracks` that analyses fill in from stored features, such as the tempo."""

from collections.abc import Sequence

import sqlalchemy as sa

from app.analyses import ANALYSES
from app.catalog.features import load_features
from app.catalog.locks import lock_tracks
from app.store.feed import touch
from app.store.tables import Row, tracks

_SUMMARISED = [extractor for analysis in ANALYSES.values() for extractor in analysis.summarised]


def refresh(connection: sa.Connection, locked: Sequence[Row]) -> list[int]:
    """Bring tracks into line with their features. Returns the numbers of those that changed."""
    stored = load_features(connection, {track.content_hash for track in locked}, _SUMMARISED)
    changed = []
    for track in locked:
        values = {
            name: value
            for analysis in ANALYSES.values()
            for name, value in analysis.summary(stored[track.content_hash]).items()
        }
        if any(getattr(track, name) != value for name, value in values.items()):
            connection.execute(tracks.update().filter_by(number=track.number).values(values))
            changed.append(track.number)
    return changed


def refresh_content(connection: sa.Connection, digest: str) -> None:
    """For every track of a content that has gained features."""
    numbers = connection.scalars(sa.select(tracks.c.number).filter_by(content_hash=digest)).all()
    touch(connection, refresh(connection, lock_tracks(connection, numbers)))
