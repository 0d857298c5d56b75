"""Taking in a batch of an import's files: each is analysed, and then all are stored at once."""

import logging
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any, TypeAlias

import sqlalchemy as sa

from app.catalog import blocks, matching
from app.catalog.deliveries import Receipt, receive
from app.catalog.matching import Found
from app.errors import GreenroomError, JobEndedError, TemporaryError
from app.jobs import analysis
from app.jobs.context import Context
from app.jobs.import_files import Analysed, ImportFile
from app.services import Services
from app.store.database import again_after_a_lost_race, lock
from app.store.files import scratch_file, uncache
from app.store.import_records import DEFERRED, ItemStatus, Outcome
from app.store.job_records import OPEN
from app.store.tables import Row, import_items, jobs

# Analysed files wait no longer than this for the rest of their batch, and fill no more scratch.
STORE_AFTER_S, STORE_AFTER_BYTES = 5, 2**28
MOST_OUTAGES = 2  # Among the files of one batch. With more, the rest would fail too.
log = logging.getLogger(__name__)

SETTLE = import_items.update().filter_by(job_id=sa.bindparam("job"), number=sa.bindparam("item"))
Settled: TypeAlias = dict[str, Any]
"""The new values of an item's row."""


@dataclass(frozen=True)
class Batch:
    """Files that are `ready` to be stored, and those that were refused or have to wait."""

    ready: list[tuple[ImportFile, Analysed]] = field(default_factory=list)
    refused: list[tuple[ImportFile, GreenroomError]] = field(default_factory=list)
    deferred: list[ImportFile] = field(default_factory=list)

    def meets(self, found: Found) -> bool:
        """Whether a file is for the same track as one that is ready, and so must follow it."""
        return any(_claims(one.found) & _claims(found) for _, one in self.ready)


def take_in(context: Context, job: Row, items: Sequence[Row]) -> None:
    """A file that cannot be had for now stays pending, and its error is raised after the others."""
    waiting, outages = list(items), []
    while waiting:
        batch, scratch_bytes = Batch(), 0
        active = cache(context.services.registry.resolve)
        deadline = time.monotonic() + STORE_AFTER_S
        with ExitStack() as scratch:
            while waiting and time.monotonic() < deadline and scratch_bytes < STORE_AFTER_BYTES:
                path = scratch.enter_context(scratch_file(context.services.scratch))
                file, kept = ImportFile(context, job, waiting[0], path), None
                try:
                    if (found := file.match()).target is None:
                        batch.deferred.append(file)
                    elif batch.meets(found):
                        break
                    else:
                        analysed = file.analyse(found, active, [one for _, one in batch.ready])
                        batch.ready.append((file, analysed))
                        kept = analysed.path
                except TemporaryError as error:
                    outages.append(error)
                    if len(outages) > MOST_OUTAGES:
                        del waiting[1:]
                except Exception as error:
                    batch.refused.append((file, _of_one_file(context, error)))
                if kept:
                    scratch_bytes += kept.stat().st_size
                else:
                    path.unlink(missing_ok=True)
                del waiting[0]
            _store_or_blame(context, job, batch)
            for _, one in batch.ready:  # Or a backfill would push the database out of memory.
                if one.path and one.path.stat().st_nlink > 1:
                    uncache(one.path)
    if outages:
        raise outages[0]


def _claims(found: Found) -> set[str | None]:
    assert found.target is not None
    return {found.target.track_id, found.target.external_id} - {None}


def _of_one_file(context: Context, error: Exception) -> GreenroomError:
    """Whatever is wrong with one file or row, it fails alone. An outage is raised again."""
    if isinstance(error, TemporaryError | JobEndedError) or context.stopping.is_set():
        raise error
    if isinstance(error, GreenroomError):
        return error
    log.error("An import's file failed unexpectedly", exc_info=error)
    return GreenroomError("The file failed unexpectedly; the server's log has the cause.")


def _store_or_blame(context: Context, job: Row, batch: Batch) -> None:
    try:
        store(context.services, job, batch)
    except Exception as error:
        cause = _of_one_file(context, error)
        if len(batch.ready) <= 1:
            blamed = [*batch.refused, *((file, cause) for file, _ in batch.ready)]
            store(context.services, job, replace(batch, ready=[], refused=blamed))
            return
        for at, one in enumerate(batch.ready):
            _store_or_blame(context, job, replace(Batch() if at else batch, ready=[one]))


@again_after_a_lost_race
def store(services: Services, job: Row, batch: Batch) -> None:
    """One transaction stores the tracks and settles their items, so that each counts once."""
    is_dry = job.parameters.get("dry_run", False)
    paths = {one.delivery.content: one.path for _, one in batch.ready if one.path}
    with services.contents.uploaded(paths) as uploads, services.database.write() as connection:
        pending = _lock_items(services, connection, job, batch)
        rows = [_deferral(file) for file in batch.deferred if file.item.number in pending]
        for file, error in batch.refused:
            if file.item.number in pending:
                rows.append(_refusal(file, error))
                if isinstance(error, blocks.BlockedError) and file.found and not is_dry:
                    name = file.found.target.external_id if file.found.target else None
                    blocks.add_audio(connection, name, file.found.content)
        mine = [(file, one) for file, one in batch.ready if file.item.number in pending]
        claimed = _claimed_locations(connection, job, [one for _, one in mine])
        stored = []
        for file, one in mine:
            other = claimed.get(one.delivery.fields.external_id)
            if other not in (None, one.found.location) and not file.item.found:
                rows.append(_deferral(file))
            elif is_dry:
                outcome = Outcome.UNCHANGED if other else one.outcome
                rows.append(_success(file, one, file.track_id, outcome))
            else:
                content = uploads.get(one.findings.digest, one.delivery.content)
                stored.append((file, replace(one, delivery=replace(one.delivery, content=content))))
        rows += _receive(services, connection, job, stored) if stored else []
        if rows:
            connection.execute(SETTLE, [row | {"job": job.id} for row in rows])
    # A crash just here leaves the progress short until the import ends and counts its items.
    done = sum(row["status"] != DEFERRED for row in rows)
    progress = jobs.update().where(jobs.c.id == job.id, jobs.c.status.in_(OPEN))
    services.database.execute(progress.values(done=jobs.c.done + done))


def _receive(
    services: Services,
    connection: sa.Connection,
    job: Row,
    ready: Sequence[tuple[ImportFile, Analysed]],
) -> list[Settled]:
    deliveries = [one.delivery for _, one in ready]
    receipts = receive(connection, services.contents, deliveries, job.key_id)
    rows, results = [], []
    for (file, one), receipt in zip(ready, receipts, strict=True):
        if isinstance(receipt, Receipt):
            results.append((receipt, one.findings))
            rows.append(_success(file, one, receipt.track.id, receipt.plan.outcome))
        else:
            rows.append(_refusal(file, receipt))
    analysis.record_imported(services, connection, results)
    return rows


def _lock_items(services: Services, connection: sa.Connection, job: Row, batch: Batch) -> set[int]:
    """Lock those of the items that are still pending, and keep the job from being cancelled."""
    lock(connection, f"job {job.id}", shared=True)
    if services.jobs.get(connection, job.id).status not in OPEN:
        raise JobEndedError
    files = [*batch.deferred, *(file for file, _ in (*batch.ready, *batch.refused))]
    number = import_items.c.number
    pending = sa.select(number).filter_by(job_id=job.id, status=ItemStatus.PENDING)
    mine = pending.where(number.in_([file.item.number for file in files])).order_by(number)
    return set(connection.scalars(mine.with_for_update(key_share=True)))


def _claimed_locations(
    connection: sa.Connection, job: Row, ready: Sequence[Analysed]
) -> dict[str | None, str]:
    """By external_id, the files of other batches that have been imported under these files' ids."""
    names = [name for one in ready if (name := one.delivery.fields.external_id)]
    lock(connection, *(f"import {job.id} {name}" for name in names))
    claims = matching.claims_of(connection, job.id, names)
    return {item.external_id: matching.claimed_location(item) for item in claims}


def _row(file: ImportFile, status: str, **values: object) -> Settled:
    empty = dict.fromkeys(("track_id", "external_id", "outcome", "error", "found"))
    facts = {"item": file.item.number, "status": status, "eight_bit_tags": file.has_8_bit_tags}
    return empty | facts | values


def _deferral(file: ImportFile) -> Settled:
    assert file.found is not None
    return _row(file, DEFERRED, found=replace(file.found, target=None).as_json())


def _success(file: ImportFile, one: Analysed, track_id: str | None, outcome: Outcome) -> Settled:
    """A known track's own audio may still fail all the analyses that were asked for."""
    if failure := one.findings.failure:
        return _row(file, ItemStatus.FAILED, track_id=track_id, error=failure)
    claims = {"track_id": track_id, "external_id": one.delivery.fields.external_id}
    return _row(file, ItemStatus.IMPORTED, outcome=outcome, found=one.found.as_json(), **claims)


def _refusal(file: ImportFile, error: GreenroomError) -> Settled:
    failure = error.summary() | {"detail": str(error).encode(errors="backslashreplace").decode()}
    if isinstance(error, blocks.BlockedError):
        return _row(file, ItemStatus.BLOCKED, error=failure)
    return _row(file, ItemStatus.FAILED, track_id=file.track_id, error=failure)
