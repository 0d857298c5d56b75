"""Stored features, by content hash and extractor."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

import sqlalchemy as sa

from app.analysis.packing import Packed, Stored
from app.analysis.protocol import Analysis
from app.analysis.source import Extractor
from app.store.database import insert
from app.store.tables import features

_NAMES = sa.select(features.c.extractor).where(features.c.content_hash == sa.bindparam("digest"))
_LOAD = sa.select(features).where(
    features.c.content_hash.in_(sa.bindparam("digests", expanding=True)),
    features.c.extractor.in_(sa.bindparam("names", expanding=True)),
)
_DONATED = sa.select(
    sa.cast(sa.bindparam("digest"), sa.Text), *features.c["extractor", "data", "warnings"]
).where(features.c.content_hash == sa.bindparam("donor"))


def stored_names(connection: sa.Connection, digest: str) -> set[str]:
    return set(connection.scalars(_NAMES, {"digest": digest}))


def has_all(names: Collection[str], extractors: Iterable[Extractor]) -> bool:
    return all(extractor.name in names for extractor in extractors)


def needs_file(names: Collection[str], extractors: Iterable[Extractor]) -> bool:
    """Whether some of the extractors cannot be worked out from the named features alone."""
    return any(
        extractor.name not in names
        and (not extractor.inputs or needs_file(names, extractor.inputs))
        for extractor in extractors
    )


def missing(connection: sa.Connection, digest: str, analyses: Iterable[Analysis]) -> list[Analysis]:
    """The analyses that lack some of today's features."""
    names = stored_names(connection, digest)
    return [analysis for analysis in analyses if not has_all(names, analysis.extractors)]


def save_features(connection: sa.Connection, computed: Mapping[str, Stored]) -> None:
    """By hash. Features that are already stored stay as they are."""
    rows = [
        {"content_hash": digest, "extractor": name, "data": one.data, "warnings": one.warnings}
        for digest, stored in computed.items()
        for name, one in stored.items()
    ]
    if rows:
        connection.execute(insert(connection, features).on_conflict_do_nothing(), rows)


def copy_features(connection: sa.Connection, donors: Mapping[str, str]) -> None:
    """Give each content, by its hash, the features of another file of the same audio."""
    if rows := [{"digest": digest, "donor": donor} for digest, donor in donors.items()]:
        copy = insert(connection, features).from_select(features.c.keys(), _DONATED)
        connection.execute(copy.on_conflict_do_nothing(), rows)


def load_features(
    connection: sa.Connection, digests: Collection[str], extractors: Iterable[Extractor]
) -> dict[str, dict[str, Packed]]:
    """By hash, whichever of the extractors' features are stored."""
    chosen = {"digests": list(digests), "names": [extractor.name for extractor in extractors]}
    found: dict[str, dict[str, Packed]] = defaultdict(dict)
    for digest, name, data, warnings in connection.execute(_LOAD, chosen):
        found[digest][name] = Packed(data, tuple(warnings))
    return found
