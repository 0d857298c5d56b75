"""Which stored tracks a run learns from. The worker imports this, so it needs no numpy."""

from collections.abc import Mapping
from typing import Any

import sqlalchemy as sa

from app.analyses import Task
from app.catalog.judging import TEXT_COLUMNS
from app.store.tables import Row, labels, predictions, tracks
from app.vocabulary import Strategy

PAPER_MAX_UNLABELLED = 10_000  # Their SVMs and trees are refitted in every round.


def choose(
    connection: sa.Connection,
    task: Task,
    parameters: Mapping[str, Any],
    most_unlabelled: int = PAPER_MAX_UNLABELLED,
) -> list[Row]:
    """One track for each content. Ordering by hash makes any cut a fair and repeatable sample."""
    if parameters["strategy"] != Strategy.CONSENSUS:
        most_unlabelled = min(most_unlabelled, PAPER_MAX_UNLABELLED)
    limit = min(parameters["max_unlabelled"] or most_unlabelled, most_unlabelled)
    columns = tracks.c["id", "content_hash", "album_id", "source", *TEXT_COLUMNS]
    query = (
        sa.select(*columns, *labels.c["label", "reviewed"])
        .join(
            predictions,
            sa.and_(predictions.c.track == tracks.c.number, predictions.c.task == task.name),
        )
        .outerjoin(labels, sa.and_(labels.c.track == tracks.c.number, labels.c.task == task.name))
    )
    without = query.where(labels.c.label.is_(None)).order_by(tracks.c.content_hash, tracks.c.number)
    chosen = {row.content_hash: row for row in connection.execute(without.limit(limit))}
    # Where copies of one file disagree, a reviewed label wins, and then the newest.
    labelled = query.where(labels.c.label.is_not(None)).order_by(labels.c.reviewed, tracks.c.number)
    chosen |= {row.content_hash: row for row in connection.execute(labelled)}
    return [chosen[digest] for digest in sorted(chosen)]
