"""Where a version came from: its ancestors, and the stored tracks that it learned from."""

from collections.abc import Mapping, Sequence

import sqlalchemy as sa

from app.analyses import Task
from app.analysis.protocol import Shipped
from app.store.paging import Paging, page
from app.store.tables import Row, model_versions, version_tracks
from app.vocabulary import Role

TRAINED_HERE = ("cotraining", "refit")


def trained_as(connection: sa.Connection, fingerprint: str) -> Row | None:
    """The version that learned from these very tracks, labels and settings."""
    return connection.execute(sa.select(model_versions).filter_by(fingerprint=fingerprint)).first()


def shipped_counterpart(connection: sa.Connection, task: Task, version: Row) -> Shipped | None:
    """This release's form of the shipped model that a version was co-trained from, if it was."""
    if version.origin not in TRAINED_HERE:
        return None
    seed_sets = sa.select(model_versions.c.id).filter_by(
        origin="shipped", pool_hash=version.pool_hash
    )
    name = (connection.scalar(seed_sets) or "").rpartition("-")[0]
    return next((shipped for shipped in task.shipped if shipped.name == name), None)


def record_tracks(
    connection: sa.Connection, version_id: str, used: Sequence[Mapping[str, object]]
) -> None:
    if used:
        connection.execute(version_tracks.insert().values(version_id=version_id), used)


def track_ids(connection: sa.Connection, version_id: str, role: Role) -> set[str]:
    query = sa.select(version_tracks.c.track_id).filter_by(version_id=version_id, role=role)
    return set(connection.scalars(query))


def roles(connection: sa.Connection, version_id: str) -> dict[str, Role]:
    """What each track was to the version's training, by its id."""
    query = sa.select(*version_tracks.c["track_id", "role"]).filter_by(version_id=version_id)
    return {track_id: Role(role) for track_id, role in connection.execute(query)}


def used_tracks(
    connection: sa.Connection, version_id: str, paging: Paging
) -> tuple[Sequence[Row], str | None]:
    query = sa.select(version_tracks).filter_by(version_id=version_id)
    return page(connection, query, version_tracks.c.track_id, paging)
