"""A model version's answers, for an upload or for stored features."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from app.analyses import ANALYSES, Task
from app.analysis.answers import Classification, Prediction
from app.analysis.packing import Features, Stored
from app.analysis.protocol import Classifier, Options, Shipped, Version
from app.analysis.source import Source
from app.learning.archive import describe_model
from app.media.limits import Limits

if TYPE_CHECKING:
    from app.learning.dataset import Views
    from app.learning.model import Model


@lru_cache(maxsize=6)
def model_at(path: Path) -> Model:
    """Model files are named by their content and never change."""
    from app.learning.files import load_model

    return load_model(path.read_bytes())


def shipped_version(task: Task, model: Shipped | None = None) -> Version:
    """The task's default model, or another of this release's, for work without a database."""
    model = model or task.shipped[0]
    names = describe_model(model.path.read_bytes())["extractors"]
    return Version(model.id, model.path, task.extractors_named(names))


def views_for(task: Task, model: Model, rows: Sequence[Features]) -> Views:
    from app.learning.dataset import stacked

    return stacked([task.views(model, features) for features in rows])


def explain(
    task: Classifier[Options], version: Version, source: Source, options: Options
) -> Classification:
    model, features = model_at(version.path), source.features(*version.extractors)
    answer = task.explain(model, version.id, features, options)
    if source.quick and task.is_too_close(source, features, answer):
        source.quick = False
        return explain(task, version, source, options)
    return replace(answer, warnings=(*source.warnings, *answer.warnings))


def explain_file(
    task: Classifier[Options], version: Version, path: Path, limits: Limits, options: Options
) -> Classification:
    with Source(path, limits, quick=True) as source:
        return explain(task, version, source, options)


def explain_stored(task: Task, version: Version, stored: Stored) -> Classification:
    return explain(task, version, Source(None, stored=stored), task.options())


def predict_stored(task: Task, version: Version, rows: Sequence[Stored]) -> list[Prediction]:
    model, sources = model_at(version.path), [Source(None, stored=stored) for stored in rows]
    views = views_for(task, model, [source.features(*version.extractors) for source in sources])
    return [
        replace(prediction, warnings=(*source.warnings, *prediction.warnings))
        for source, prediction in zip(sources, task.predict(model, views), strict=True)
    ]


def warm_up(versions: Sequence[Version]) -> None:
    for version in versions:
        model_at(version.path)
    for analysis in ANALYSES.values():
        analysis.warm_up()
