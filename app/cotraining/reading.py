"""Stored tracks and their features, as the catalogue that a run learns from."""

import hashlib
from collections.abc import Mapping, Sequence

import numpy as np

from app.analyses import Task
from app.analysis.catalogue import Catalogue
from app.analysis.source import Source
from app.arrays import Floats
from app.catalog.album_names import without_guests
from app.catalog.features import has_all, load_features
from app.catalog.judging import text_of
from app.compute.prediction import views_for
from app.learning.dataset import Dataset, Views
from app.learning.model import Model
from app.learning.overlap import in_seed_set
from app.store.database import Database
from app.store.tables import Row
from app.vocabulary import Role, Strategy, plain

READ_BATCH = 1000


def as_catalogue(
    model: Model,
    seed_set: Dataset,
    rows: Sequence[Row],
    views: Views,
    roles: Mapping[str, Role],
) -> Catalogue:
    """`roles` says what each track, by its id, was to the training of the active `model`."""
    reviewed = np.array([bool(row.reviewed) for row in rows], bool)
    given = [row.label or "" for row in rows]
    groups = np.array([_group(row.artist or row.content_hash) for row in rows], str)
    role = np.array([roles.get(row.id, "") for row in rows], str)
    seen = (role == Role.LABELLED) | in_seed_set(
        model, seed_set, [row.content_hash for row in rows], views
    )
    seen |= np.isin(groups, [_group(name) for name in set(seed_set.groups.tolist())])
    releases = [row.album_id or row.id for row in rows]
    return Catalogue(
        data=Dataset.of(views, given, groups),
        reviewed=reviewed,
        seen=np.isin(groups, groups[seen]),
        texts=list(map(text_of, rows)),
        albums=np.unique(releases, return_inverse=True)[1],
        learned_from=np.isin(role, [Role.LABELLED, Role.MODEL_LABELLED]),
        weak_labels=np.full(len(rows), ""),
    )


def _group(artist: str) -> str:
    """The lead artist, at a fixed width: in an array, one long name would widen every row."""
    return hashlib.sha256(plain(without_guests(artist)).encode()).hexdigest()[:12]


def read_views(
    database: Database, task: Task, model: Model, strategy: Strategy, rows: Sequence[Row]
) -> tuple[Views, list[Row]]:
    """The views of those rows that have the features which the run needs, and those rows."""
    extractors = task.extractors_named(task.trainer().extractors(model, strategy))
    views: dict[str, Floats] = {}
    kept: list[Row] = []
    for start in range(0, len(rows), READ_BATCH):
        batch = rows[start : start + READ_BATCH]
        with database.read() as connection:
            found = load_features(connection, [row.content_hash for row in batch], extractors)
        batch = [row for row in batch if has_all(found[row.content_hash], extractors)]
        sources = (Source(None, stored=found[row.content_hash]) for row in batch)
        features = [source.features(*extractors) for source in sources]
        for name, view in views_for(task, model, features).items():
            if name not in views:
                kind = np.float16 if view.dtype == np.float16 else np.float32
                views[name] = np.empty((len(rows), view.shape[1]), kind)
            views[name][len(kept) : len(kept) + len(batch)] = view
        kept += batch
    return {name: view[: len(kept)] for name, view in views.items()}, kept
