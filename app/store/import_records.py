"""An import's items, listed and counted."""

from collections import Counter
from enum import StrEnum
from typing import Any

import sqlalchemy as sa

from app.store.paging import Paging, page
from app.store.tables import Row, import_items


class ItemStatus(StrEnum):
    PENDING = "pending"
    IMPORTED = "imported"
    FAILED = "failed"
    BLOCKED = "blocked"
    MISSING = "missing"


# A file that has been read, and whose track depends on the import's other files. Callers see it as
# pending.
DEFERRED = "deferred"
EIGHT_BIT_NOTE = (
    "Some files have tags in an 8-bit encoding, which was taken to be Windows-1252. If their text "
    "is garbled, import them again with tag_encoding (--tag-encoding), such as cp1251 or gbk."
)


class Outcome(StrEnum):
    """What an import did about a track. Where several apply, the earliest here is given."""

    NEW = "new"
    REPLACED = "replaced"
    MOVED = "moved"
    RETAGGED = "retagged"
    UNCHANGED = "unchanged"
    MISSING = "missing"


def list_items(
    connection: sa.Connection,
    job_id: str,
    status: ItemStatus | None,
    outcome: Outcome | None,
    paging: Paging,
) -> tuple[list[dict[str, Any]], str | None]:
    query = sa.select(import_items).filter_by(job_id=job_id)
    if status:
        stored = [status, DEFERRED] if status is ItemStatus.PENDING else [status]
        query = query.where(import_items.c.status.in_(stored))
    if outcome:
        query = query.filter_by(outcome=outcome)
    rows, cursor = page(connection, query, import_items.c.number, paging, newest_first=False)
    waiting = {"status": ItemStatus.PENDING}
    return [row._asdict() | (waiting if row.status == DEFERRED else {}) for row in rows], cursor


def count_items(connection: sa.Connection, job_id: str, column: str = "status") -> Counter[Any]:
    value = import_items.c[column]
    query = sa.select(value, sa.func.count()).filter_by(job_id=job_id).group_by(value)
    return Counter(dict(connection.execute(query).all()))


def import_result(connection: sa.Connection, job: Row) -> dict[str, Any]:
    """The counts of the items, with what the listing passed over."""
    counts, listing = count_items(connection, job.id), job.state or {}
    outcomes = count_items(connection, job.id, "outcome")
    skipped = +Counter(listing.get("skipped", {}), blocked=counts[ItemStatus.BLOCKED])
    eight_bit = count_items(connection, job.id, "eight_bit_tags")[True]
    is_guessed = eight_bit and not job.parameters.get("tag_encoding")
    return {
        "imported": counts[ItemStatus.IMPORTED],
        **{outcome.value: outcomes[outcome] for outcome in Outcome},
        "failed": counts[ItemStatus.FAILED],
        "skipped": skipped.total(),
        "skipped_by_reason": dict(skipped),
        "unknown_columns": listing.get("unknown_columns", []),
        "files_with_8_bit_tags": eight_bit,
        "notes": [EIGHT_BIT_NOTE] if is_guessed else [],
        "dry_run": job.parameters.get("dry_run", False),
    }
