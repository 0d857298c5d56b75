"""How readily stored tracks are called live: by its share of them, or an admin's choice."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

import sqlalchemy as sa

from app.catalog.queries import predicted_for
from app.live_studio import share
from app.live_studio.analysis import LiveStudio
from app.live_studio.share import Rate, logit, stepped
from app.live_studio.weighing import OperatingPoint, estimated_point
from app.store.job_records import OPEN, JobKind, JobRecords
from app.store.tables import Row, jobs, labels, operating_points, predictions, tracks
from app.vocabulary import LIVE, STUDIO

SAMPLE = 5000  # Tracks, the first by hash. A catalogue up to this size is used whole.
LABEL_LOG_ODDS = 10
TASK = LiveStudio.name
_STORED = sa.select(operating_points).filter_by(task=TASK)
_HAS_LABEL = (labels.c.track == predictions.c.track) & (labels.c.task == TASK)
_JUDGED = (
    sa.select(*predictions.c["sources", "probabilities", "revision"], labels.c.label)
    .select_from(predictions)
    .where(predictions.c.task == TASK)
)


@dataclass(frozen=True)
class Asked:
    live_share: float | None = None
    precision: float | None = None


@dataclass(frozen=True)
class OnLabels:
    """How the stored predictions of `live` do on the tracks that have a label of yours."""

    tracks: int
    precision: Rate | None
    recall: Rate | None


@dataclass(frozen=True)
class Standing:
    asked: Asked
    point: OperatingPoint
    estimated_share: float | None
    on_labels: OnLabels


def current(connection: sa.Connection) -> tuple[OperatingPoint, int]:
    stored = connection.execute(_STORED).one()
    return OperatingPoint(**stored.point), stored.revision


def standing(connection: sa.Connection) -> Standing:
    stored, sample = connection.execute(_STORED).one(), _sample(connection)
    estimate = (
        round(_shares(sample, None).live_share, 4) if len(sample) >= share.FEWEST_TRACKS else None
    )
    return Standing(
        Asked(**stored.asked), OperatingPoint(**stored.point), estimate, _on_labels(connection)
    )


def ask(connection: sa.Connection, records: JobRecords, asked: Asked, key_id: str | None) -> None:
    connection.execute(operating_points.update().filter_by(task=TASK).values(asked=asdict(asked)))
    if due := next_point(connection, insist=True):
        move(connection, records, *due, key_id)


def next_point(
    connection: sa.Connection, *, insist: bool = False
) -> tuple[OperatingPoint, int] | None:
    """The point to weigh the tracks by and the revision that it replaces, if that is due."""
    stored, sample = connection.execute(_STORED).one(), _sample(connection)
    asked, old = Asked(**stored.asked), OperatingPoint(**stored.point)
    exact = _shares(sample, asked.live_share)
    point = OperatingPoint(
        asked.live_share or stepped(exact.live_share), stepped(exact.untitled_share)
    )
    pairs = (exact.live_share, old.live_share), (exact.untitled_share, old.untitled_share)
    # A large catalogue would otherwise be weighed again each time its estimate wavered.
    if (
        len(sample) == SAMPLE
        and not insist
        and all(abs(logit(a) - logit(b)) < share.STEP for a, b in pairs)
    ):
        point = replace(old, margin=0)
    settled = all(row.revision == stored.revision for row in sample)
    if asked.precision:
        # The margin is read off the stored predictions, so it waits until they have these shares.
        ready = settled and point == replace(old, margin=0)
        margin = _margin(connection, sample, asked.precision, old.margin) if ready else old.margin
        if len(sample) == SAMPLE and not insist and old.margin - share.STEP <= margin < old.margin:
            margin = old.margin
        point = replace(point, margin=margin)
    return None if point == old and settled else (point, stored.revision)


def move(
    connection: sa.Connection,
    records: JobRecords,
    point: OperatingPoint,
    revision: int,
    key_id: str | None = None,
) -> None:
    """Put a point in force and have the tracks weighed by it, unless another process just has."""
    unmoved = operating_points.update().filter_by(task=TASK, revision=revision)
    if connection.execute(unmoved.values(point=asdict(point), revision=revision + 1)).rowcount:
        records.create(connection, JobKind.REWEIGHING, {"revision": revision + 1}, key_id)


def is_moving(connection: sa.Connection) -> bool:
    """Whether tracks are being scored or weighed again, so that an estimate should wait."""
    kinds = jobs.c.kind.in_([JobKind.REWEIGHING, JobKind.RESCORING])
    return bool(connection.scalar(sa.select(sa.exists().where(jobs.c.status.in_(OPEN), kinds))))


def _sample(connection: sa.Connection) -> Sequence[Row]:
    judged = sa.select(tracks.c.number).where(predicted_for(TASK))
    chosen = predictions.c.track.in_(judged.order_by(tracks.c.content_hash).limit(SAMPLE))
    return connection.execute(_JUDGED.outerjoin(labels, _HAS_LABEL).where(chosen)).all()


def _shares(sample: Sequence[Row], asked: float | None) -> OperatingPoint:
    titled = 0
    untitled: list[float] = []
    for row in sample:
        if row.sources and row.sources["text"]:
            titled += row.sources["text"]["label"] == LIVE
        elif row.label:
            untitled.append(LABEL_LOG_ODDS * (1 if row.label == LIVE else -1))
        else:
            untitled.append(
                logit(row.sources["audio"]["live"] if row.sources else row.probabilities[LIVE])
            )
    return estimated_point(len(sample), titled, untitled, asked)


def _margin(
    connection: sa.Connection, sample: Sequence[Row], precision: float, old: float
) -> float:
    labelled = connection.execute(
        _JUDGED.join(labels, _HAS_LABEL).order_by(labels.c.track).limit(SAMPLE)
    )
    return share.margin_for(
        precision,
        [logit(row.probabilities[LIVE]) + old for row in sample],
        [(logit(row.probabilities[LIVE]) + old, row.label == LIVE) for row in labelled],
    )


def _on_labels(connection: sa.Connection) -> OnLabels:
    pair = labels.c.label, predictions.c.label
    query = (
        _JUDGED.with_only_columns(*pair, sa.func.count()).join(labels, _HAS_LABEL).group_by(*pair)
    )
    counts = Counter({(own, said): count for own, said, count in connection.execute(query)})
    found = counts[LIVE, LIVE]
    return OnLabels(
        tracks=counts.total(),
        precision=share.rate(found, found + counts[STUDIO, LIVE]),
        recall=share.rate(found, found + counts[LIVE, STUDIO]),
    )
