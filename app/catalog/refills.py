"""The contents that a refill job has still to visit."""

from collections.abc import Collection, Iterable, Sequence

import sqlalchemy as sa

from app.analysis.protocol import Analysis
from app.analysis.source import Extractor
from app.store.job_records import OPEN, JobKind, JobRecords
from app.store.tables import features, jobs, refill_items
from app.vocabulary import JobStatus

PART_DIGITS = 2  # Of the hash. Each of the 256 parts can go to another worker.
_PART = sa.func.substr(refill_items.c.content_hash, 1, PART_DIGITS)


def request(
    connection: sa.Connection,
    records: JobRecords,
    analysis: Analysis,
    extractors: Iterable[Extractor],
    *,
    upgrade: bool = False,
) -> None:
    """Start a job that fills in these features, unless one is at it or an upgrade's has been."""
    names = [extractor.name for extractor in extractors]
    covering = (*OPEN, JobStatus.SUCCEEDED) if upgrade else OPEN
    others = sa.select(jobs.c.parameters).where(
        jobs.c.kind == JobKind.REFILL, jobs.c.status.in_(covering)
    )
    for other in connection.scalars(others).all():
        if set(names) <= set(other["extractors"]) and other["upgrade"] >= upgrade:
            return
    parameters = {"analysis": analysis.name, "extractors": names, "upgrade": upgrade}
    records.create(connection, JobKind.REFILL, parameters, None)


def request_after_upgrade(
    connection: sa.Connection, records: JobRecords, analysis: Analysis
) -> None:
    """A release that brings an extractor leaves features of an earlier one behind."""
    earlier = features.c.extractor.in_([extractor.name for extractor in analysis.earlier])
    # Naming only this column lets the search stay in the index, which is far smaller.
    if analysis.earlier and connection.scalar(
        sa.select(features.c.extractor).where(earlier).limit(1)
    ):
        request(connection, records, analysis, analysis.extractors, upgrade=True)


def _lacking(analysis: Analysis, names: Collection[str]) -> sa.Select[str]:
    """The contents that had the analysis, of any generation, and lack some named features."""
    own = [extractor.name for extractor in analysis.all_extractors]
    present = sa.func.sum(sa.case((features.c.extractor.in_(names), 1), else_=0))
    return (
        sa.select(features.c.content_hash)
        .where(features.c.extractor.in_(own))
        .group_by(features.c.content_hash)
        .having(present < len(set(names)))
    )


def enlist(
    connection: sa.Connection, job_id: str, analysis: Analysis, names: Collection[str]
) -> int:
    found = _lacking(analysis, names).add_columns(sa.literal(job_id))
    connection.execute(refill_items.insert().from_select(["content_hash", "job_id"], found))
    count = sa.select(sa.func.count()).where(refill_items.c.job_id == job_id)
    return connection.execute(count).scalar_one()


def parts(connection: sa.Connection, job_id: str) -> list[int]:
    """Numbered from 1."""
    found = connection.scalars(sa.select(_PART).where(refill_items.c.job_id == job_id).distinct())
    return sorted(int(prefix, 16) + 1 for prefix in found)


def waiting(connection: sa.Connection, job_id: str, part: int, limit: int) -> Sequence[str]:
    prefix, digest = f"{part - 1:0{PART_DIGITS}x}", refill_items.c.content_hash
    query = sa.select(digest).filter_by(job_id=job_id).where(digest.between(prefix, f"{prefix}g"))
    return connection.scalars(query.limit(limit)).all()


def strike(connection: sa.Connection, job_id: str, digest: str) -> bool:
    """False if another attempt has done so already."""
    mine = refill_items.delete().filter_by(job_id=job_id, content_hash=digest)
    return bool(connection.execute(mine).rowcount)
