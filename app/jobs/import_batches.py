"""Taking in a batch of an import's files: each is analysed, and then all are stored at once."""

import logging
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import sqlalchemy as sa

from app.analyses import named
from app.catalog import blocks
from app.catalog.contents import Content, hash_of
from app.catalog.deliveries import (
    Delivery,
    OnConflict,
    Receipt,
    analyses_so_far,
    check_replaceable,
    receive,
)
from app.catalog.fields import MAX_TEXT, TrackFields
from app.catalog.tags import tag
from app.catalog.text import LATIN_1, short_key
from app.catalog.tracks import analyses_for, with_external_ids
from app.compute.extraction import probe
from app.errors import GreenroomError, InvalidRequestError, JobEndedError, TemporaryError
from app.jobs import analysis
from app.jobs.analysis import Active, Findings
from app.jobs.context import Context
from app.media.kinds import Kind, kind_of
from app.services import Services
from app.store.database import again_after_a_lost_race, lock
from app.store.files import scratch_file, uncache
from app.store.import_records import ItemStatus
from app.store.job_records import OPEN
from app.store.tables import Row, import_items, jobs

# Analysed files wait no longer than this for the rest of their batch, and fill no more scratch.
STORE_AFTER_S, STORE_AFTER_BYTES = 5, 2**28
MOST_OUTAGES = 2  # Among the files of one batch. With more, the rest would fail too.
log = logging.getLogger(__name__)

_SETTLE = import_items.update().filter_by(job_id=sa.bindparam("job"), number=sa.bindparam("item"))


@dataclass(frozen=True)
class Analysed:
    item: Row
    path: Path
    delivery: Delivery
    findings: Findings


def take_in(context: Context, job: Row, items: Sequence[Row]) -> None:
    """A file that cannot be had for now stays pending, and its error is raised after the others."""
    waiting, outages = list(items), []
    while waiting:
        ready: list[Analysed] = []
        refused: list[tuple[Row, GreenroomError]] = []
        active = cache(context.services.registry.resolve)
        deadline = time.monotonic() + STORE_AFTER_S
        with ExitStack() as scratch:
            while waiting and time.monotonic() < deadline and _bytes(ready) < STORE_AFTER_BYTES:
                path = scratch.enter_context(scratch_file(context.services.scratch))
                try:
                    if (one := _analyse(context, job, waiting[0], path, ready, active)) is None:
                        break
                    ready.append(one)
                except TemporaryError as error:
                    outages.append(error)
                    if len(outages) > MOST_OUTAGES:
                        del waiting[1:]
                except Exception as error:
                    refused.append((waiting[0], _of_one_file(context, error)))
                    path.unlink(missing_ok=True)
                del waiting[0]
            _store_or_blame(context, job, ready, refused)
            for one in ready:  # Or a backfill would push the database out of memory.
                if one.path.stat().st_nlink > 1:
                    uncache(one.path)
    if outages:
        raise outages[0]


def _bytes(ready: Sequence[Analysed]) -> int:
    return sum(one.delivery.content.bytes for one in ready)


def _of_one_file(context: Context, error: Exception) -> GreenroomError:
    """Whatever is wrong with one file or row, it fails alone. An outage is raised again."""
    if isinstance(error, TemporaryError | JobEndedError) or context.stopping.is_set():
        raise error
    if isinstance(error, GreenroomError):
        return error
    log.error("An import's file failed unexpectedly", exc_info=error)
    return GreenroomError("The file failed unexpectedly; the server's log has the cause.")


def _analyse(
    context: Context, job: Row, item: Row, path: Path, ready: Sequence[Analysed], active: Active
) -> Analysed | None:
    """None if the item has the id or the bytes of one that is `ready`, and so must follow it."""
    services, options, written = context.services, job.parameters, item.fields["file"]
    if not written or "problem" in item.fields:
        raise InvalidRequestError(item.fields.get("problem", "The row names no file."))
    fields = TrackFields.checked({} if options["prefix"] else item.fields)
    source = services.sources.find(written)
    id_tag = None if fields.external_id else options.get("external_id_tag")
    if id_tag:
        services.sources.fetch(source, path, services.settings.max_upload_bytes)
        if not (tagged := tag(context.run(probe, path, services.limits).tags, id_tag)):
            raise InvalidRequestError(f"The file has no tag {id_tag!r} to take its id from.")
        names = [TrackFields.checked({"external_id": tagged}).external_id or ""]
    else:
        # A track keeps an id that it was given for another way to write its location.
        names = [fields.external_id] if fields.external_id else [_id_at(written), _id_at(source)]
    with services.database.read() as connection:
        if blocks.among(connection, names):
            raise blocks.BlockedError
        known = min(with_external_ids(connection, names), key=lambda one: one.number, default=None)
    fields.external_id = known.external_id if known else names[-1]
    if not id_tag:
        services.sources.fetch(source, path, services.settings.max_upload_bytes)
    digest, asked = hash_of(path), named(options["analyses"])
    if any(
        one.delivery.fields.external_id == fields.external_id or one.delivery.content.hash == digest
        for one in ready
    ):
        return None
    on_conflict = OnConflict(options.get("on_conflict", OnConflict.ERROR))
    if known and known.content_hash != digest:
        check_replaceable(known, on_conflict)
        with services.database.read() as connection:
            asked += analyses_so_far(connection, known)
    kind = Kind.MIDI if kind_of(path) is Kind.MIDI else Kind.AUDIO
    probed, findings = analysis.examine_new(
        context, digest, analyses_for(kind, asked, fields.labels), path, active
    )
    delivery = Delivery(
        Content.of(path, probed, digest),
        fields,
        probed.tags,
        on_conflict,
        source=source,
        in_place=options.get("in_place", False),
        status=findings.status,
        errors=findings.extraction.errors,
    )
    return Analysed(item, path, delivery, findings)


def _id_at(location: str) -> str:
    """A location as an external_id, which is text of a limited length."""
    text = location.translate(LATIN_1).encode(errors="replace").decode().replace("\0", "?").strip()
    return text if len(text) <= MAX_TEXT else f"{text[: MAX_TEXT - 25]}~{short_key(text)}"


def _store_or_blame(
    context: Context,
    job: Row,
    ready: Sequence[Analysed],
    refused: Sequence[tuple[Row, GreenroomError]],
) -> None:
    try:
        store(context.services, job, ready, refused)
    except Exception as error:
        cause = _of_one_file(context, error)
        if len(ready) <= 1:
            store(context.services, job, [], [*refused, *((one.item, cause) for one in ready)])
            return
        for at, one in enumerate(ready):
            _store_or_blame(context, job, [one], () if at else refused)


@again_after_a_lost_race
def store(
    services: Services,
    job: Row,
    ready: Sequence[Analysed],
    refused: Sequence[tuple[Row, GreenroomError]] = (),
) -> None:
    """One transaction stores the tracks and settles their items, so that each counts once."""
    copied = services.settings.keep_audio and not job.parameters.get("in_place")
    paths = {one.delivery.content: one.path for one in ready if copied}
    with services.contents.uploaded(paths) as uploads, services.database.write() as connection:
        items = [*(one.item for one in ready), *(item for item, _ in refused)]
        pending = _claim(services, connection, job, items)
        mine = [one for one in ready if one.item.number in pending]
        batch = [
            replace(one.delivery, content=uploads.get(one.findings.digest, one.delivery.content))
            for one in mine
        ]
        receipts = receive(connection, services.contents, batch, job.key_id) if batch else []
        outcomes = [_refusal(item, error) for item, error in refused if item.number in pending]
        stored = []
        for one, receipt in zip(mine, receipts, strict=True):
            if isinstance(receipt, Receipt):
                stored.append((receipt, one.findings))
                outcomes.append(_outcome(one, receipt))
            else:
                outcomes.append(_refusal(one.item, receipt))
        analysis.record_imported(services, connection, stored)
        if outcomes:
            connection.execute(_SETTLE, [one | {"job": job.id} for one in outcomes])
    # A crash just here leaves the progress short until the import ends and counts its items.
    progress = jobs.update().where(jobs.c.id == job.id, jobs.c.status.in_(OPEN))
    services.database.execute(progress.values(done=jobs.c.done + len(outcomes)))


def _claim(
    services: Services, connection: sa.Connection, job: Row, items: Sequence[Row]
) -> set[int]:
    """Lock those of the items that are still pending, and keep the job from being cancelled."""
    lock(connection, f"job {job.id}", shared=True)
    if services.jobs.get(connection, job.id).status not in OPEN:
        raise JobEndedError
    number = import_items.c.number
    pending = sa.select(number).filter_by(job_id=job.id, status=ItemStatus.PENDING)
    mine = pending.where(number.in_([item.number for item in items])).order_by(number)
    return set(connection.scalars(mine.with_for_update(key_share=True)))


def _outcome(one: Analysed, receipt: Receipt) -> dict[str, Any]:
    errors = list(one.findings.extraction.errors.values())
    error = errors[0] if errors and len(errors) == len(one.findings.analyses) else None
    status = ItemStatus.FAILED if error else ItemStatus.IMPORTED
    return {"item": one.item.number, "track_id": receipt.track.id, "status": status, "error": error}


def _refusal(item: Row, error: GreenroomError) -> dict[str, Any]:
    status = ItemStatus.BLOCKED if isinstance(error, blocks.BlockedError) else ItemStatus.FAILED
    failure = error.summary() | {"detail": str(error).encode(errors="backslashreplace").decode()}
    return {"item": item.number, "track_id": None, "status": status, "error": failure}
