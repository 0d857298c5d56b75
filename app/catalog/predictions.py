"""Each track's stored predictions."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import sqlalchemy as sa

from app.catalog.review import Opinion, assess
from app.store.tables import labels, predictions, tracks
from app.vocabulary import Task


def label_of(answer: Mapping[str, Any]) -> str | None:
    label: str | None = answer["label"] if "label" in answer else answer["composer"]
    return label


def save(
    connection: sa.Connection, task: Task, version_id: str, answers: Mapping[int, Mapping[str, Any]]
) -> None:
    """Replace the predictions of those of the numbered tracks that still exist."""
    rows = []
    for track in connection.execute(_with_labels(task).where(tracks.c.number.in_(answers))):
        answer = answers[track.number]
        opinion = Opinion(
            label_of(answer), answer["confidence"], answer["uncertain"], answer["disagreement"]
        )
        rows.append(
            {"track": track.number, "task": task, "model_version": version_id}
            | {"probabilities": answer["probabilities"], "warnings": answer["warnings"]}
            | vars(opinion)
            | assess(task, opinion, track.title, track.label, reviewed=bool(track.reviewed))
        )
    if rows:
        connection.execute(
            predictions.delete().where(predictions.c.task == task, predictions.c.track.in_(answers))
        )
        connection.execute(predictions.insert(), rows)


def reassess(connection: sa.Connection, number: int) -> None:
    """Bring a track's place in the review queue up to date with its title and labels."""
    for row in connection.execute(sa.select(predictions).filter_by(track=number)).all():
        task = Task(row.task)
        track = connection.execute(_with_labels(task).where(tracks.c.number == number)).one()
        opinion = Opinion(row.label, row.confidence, row.uncertain, row.disagreement)
        review = assess(task, opinion, track.title, track.label, reviewed=bool(track.reviewed))
        connection.execute(predictions.update().filter_by(track=number, task=task).values(review))


@cache
def _with_labels(task: Task) -> sa.Select[Any]:
    return sa.select(tracks.c.number, tracks.c.title, labels.c.label, labels.c.reviewed).outerjoin(
        labels, (labels.c.track == tracks.c.number) & (labels.c.task == task)
    )
