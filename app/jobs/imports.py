"""Bulk import. Part 0 lists the files; every other part takes in one batch of them.

The part that finds no file pending matches those that were deferred (see `catalog.matching`), and
queues their batches once more. When none is left either, it marks what is missing and ends the job.

Only as many batches are queued as keep the workers busy, and each one that ends queues more. So a
cancelled import is soon out of the way, and imports that run together take turns. Batches share no
row that they hold locked, so a frozen worker delays only its own.
"""

import secrets
from collections.abc import Callable, Iterator
from datetime import timedelta
from itertools import islice
from typing import Any

import sqlalchemy as sa

from app.catalog.inventory import Inventory
from app.catalog.listing import Entry, Listing
from app.errors import ConflictError, InvalidRequestError, JobEndedError, NotFoundError
from app.jobs import import_sync
from app.jobs.context import Context
from app.jobs.import_batches import take_in
from app.jobs.import_sync import ROWS_PER_WRITE, Write
from app.services import Services
from app.store.files import scratch_file
from app.store.import_records import DEFERRED, ItemStatus, count_items
from app.store.job_records import OPEN, JobKind
from app.store.queues import Queue
from app.store.tables import Row, import_batches, import_items, jobs, now, tracks, workers
from app.vocabulary import JobStatus

# Small batches spread a few files over the workers; large ones cost less for each file.
SMALL_BATCH, LARGE_BATCH, LARGE_FROM_FILES = 8, 16, 256
NO_BATCH = -1  # A part that only queues batches, or closes the import.
KEEP_ITEMS, PRUNED_AT_ONCE = timedelta(days=7), 20_000


def run_import(context: Context, job_id: str, part: int) -> None:
    services = context.services
    if part == 0:
        _start(context, job_id)
    elif part != NO_BATCH:
        with services.database.read() as connection:
            job = services.jobs.get(connection, job_id)
            if job.status not in OPEN or job.total is None:
                return
            size = _batch_size(job)
            batch = import_items.c.number.between((part - 1) * size, part * size - 1)
            items = connection.execute(_pending(job_id).where(batch).order_by("number")).all()
        take_in(context, job, items)
        # Its deferred files may have been queued again already, under the same part.
        ended = import_batches.delete().filter_by(job_id=job_id, part=part)
        services.database.execute(ended.where(~_pending(job_id).where(batch).exists()))
    # In a transaction of its own, so that the last batch to end sees that it is the last.
    with services.database.write() as connection:
        if _any_pending(connection, job_id):
            _queue_more(services, connection, job_id)
            return
    _close(context, job_id)


def resume(services: Services, connection: sa.Connection, job_id: str) -> None:
    """Put an ended import's failed items back in line. One without items is listed again."""
    job = connection.execute(
        sa.select(jobs).filter_by(id=job_id).with_for_update(key_share=True)
    ).one()
    counts = count_items(connection, job_id)
    waiting = counts[ItemStatus.PENDING] + counts[DEFERRED] + counts[ItemStatus.FAILED]
    is_whole = counts.total() - counts[ItemStatus.MISSING] == job.total
    is_done = is_whole and not waiting and job.status == JobStatus.SUCCEEDED
    if job.kind != JobKind.IMPORT or job.status in OPEN or is_done:
        raise ConflictError("Only an import that ended with files left or failed can be resumed.")
    progress = {"done": job.total - waiting} if is_whole else {"done": 0, "total": None}
    if is_whole:
        failed = import_items.update().filter_by(job_id=job_id, status=ItemStatus.FAILED)
        connection.execute(failed.values(status=ItemStatus.PENDING, error=None))
        missing = import_items.delete().filter_by(job_id=job_id, status=ItemStatus.MISSING)
        connection.execute(missing)
    connection.execute(jobs.update().filter_by(id=job_id).values(progress))
    services.jobs.reopen(connection, job)


def prune(services: Services) -> None:
    """Delete some items of imports that ended long ago, or before their listing did."""
    useless = sa.select(jobs.c.id).where(
        jobs.c.kind == JobKind.IMPORT,
        jobs.c.status.not_in(OPEN),
        jobs.c.total.is_(None) | (jobs.c.finished_at < now() - KEEP_ITEMS),
        sa.exists().where(import_items.c.job_id == jobs.c.id),
    )
    with services.database.write() as connection:
        held = useless.limit(1).with_for_update(key_share=True, skip_locked=True, of=jobs)
        if job_id := connection.scalar(held):
            last = connection.execute(
                sa.select(sa.func.max(import_items.c.number)).filter_by(job_id=job_id)
            ).scalar_one()
            some = import_items.c.number > last - PRUNED_AT_ONCE
            connection.execute(import_items.delete().filter_by(job_id=job_id).where(some))
            connection.execute(import_batches.delete().filter_by(job_id=job_id))


def _pending(job_id: str) -> sa.Select[*tuple[Any, ...]]:
    return sa.select(import_items).filter_by(job_id=job_id, status=ItemStatus.PENDING)


def _any_pending(connection: sa.Connection, job_id: str) -> bool:
    """The order keeps PostgreSQL from scanning earlier imports' items, hoping for a quick hit."""
    return connection.execute(_pending(job_id).order_by("number").limit(1)).first() is not None


def _batch_size(job: Row) -> int:
    """It is fixed with the listing, since queued parts are numbered by it."""
    return int((job.state or {}).get("batch", SMALL_BATCH))


def _start(context: Context, job_id: str) -> None:
    job = context.advance(job_id)
    if job.total is None:
        _list(context.services, job)
    job = context.advance(job_id)
    if not context.services.database.is_sqlite and _batch_size(job) == LARGE_BATCH:
        # PostgreSQL takes a job that its statistics lack to have one item, and so searches all of
        # them through any index that starts with the job, for each file.
        context.services.database.execute(sa.text(f"ANALYZE {import_items.name}"))
    import_sync.identify_earlier(context, job)
    with context.services.database.write() as connection:
        _make_batches(context.services, connection, job_id)


def _make_batches(services: Services, connection: sa.Connection, job_id: str) -> None:
    job = services.jobs.advance(connection, job_id, stage="importing")
    if job.total is None:
        raise JobEndedError
    part = import_items.c.number // _batch_size(job) + 1
    waiting = _pending(job_id).with_only_columns(import_items.c.job_id, part, sa.false())
    connection.execute(import_batches.delete().filter_by(job_id=job_id))
    connection.execute(
        import_batches.insert().from_select(["job_id", "part", "queued"], waiting.distinct())
    )


def _take_over(services: Services, connection: sa.Connection, job: Row, stage: str) -> Write:
    """Two attempts at a step may run, as after a cancel and a resume. The later one goes on."""
    attempt = secrets.token_hex(8)
    state = (job.state or {}) | {"attempt": attempt}
    services.jobs.advance(connection, job.id, state=state, stage=stage)

    def write(work: Callable[[sa.Connection], object]) -> None:
        def if_still_mine(connection: sa.Connection) -> None:
            if services.jobs.advance(connection, job.id).state.get("attempt") != attempt:
                raise JobEndedError
            work(connection)

        services.database.transact(if_still_mine)

    return write


def _list(services: Services, job: Row) -> None:
    listing, count, settled = Listing(services.sources), 0, 0
    with services.database.write() as connection:
        if (job := services.jobs.advance(connection, job.id)).total is not None:
            raise JobEndedError
        write = _take_over(services, connection, job, "listing")
        connection.execute(import_items.delete().filter_by(job_id=job.id))
        last_track = connection.scalar(sa.select(sa.func.max(tracks.c.number))) or 0

    def add(connection: sa.Connection) -> None:
        services.jobs.advance(connection, job.id, stage=f"listed {count:,} files")
        connection.execute(import_items.insert(), rows)

    def end(connection: sa.Connection) -> None:
        state = {
            "skipped": dict(listing.skipped),
            "unknown_columns": listing.unknown_columns,
            "prefix": listing.prefix,
            "last_track": last_track,
            "batch": LARGE_BATCH if count >= LARGE_FROM_FILES else SMALL_BATCH,
        }
        total = None if is_empty else count
        services.jobs.advance(connection, job.id, total=total, done=settled, state=state)

    entries, inventory = _entries(services, listing, job), Inventory(services.contents, last_track)
    while chunk := list(islice(entries, ROWS_PER_WRITE)):
        items = enumerate(import_sync.items_for(services, job, chunk, inventory), count)
        rows = [item | {"job_id": job.id, "number": number} for number, item in items]
        count += len(rows)
        settled += sum(row["status"] != ItemStatus.PENDING for row in rows)
        write(add)
    is_empty = not (count or import_sync.has_tracks_under(services, listing.prefix))
    write(end)
    if is_empty:
        raise InvalidRequestError("There are no music files to import there.")


def _entries(services: Services, listing: Listing, job: Row) -> Iterator[Entry]:
    if job.parameters["prefix"]:
        try:
            entries = listing.under(job.parameters["prefix"])
        except NotFoundError:  # The tracks of a folder that has gone are missing.
            if import_sync.has_tracks_under(services, listing.prefix):
                return
            raise
        yield from entries
        return
    manifest = services.sources.allowed(services.sources.find(job.parameters["manifest"]))
    with scratch_file(services.scratch) as path:
        services.sources.fetch(manifest, path, services.settings.max_upload_bytes)
        yield from listing.manifest(path, manifest)


def _queue_more(services: Services, connection: sa.Connection, job_id: str) -> None:
    """Keep half as many batches again queued as the workers can run at once."""
    count = sa.select(sa.func.count())
    at_once = connection.execute(count.select_from(workers)).scalar_one() or 1
    at_once *= services.settings.processes + 2
    queued = count.select_from(import_batches).filter_by(job_id=job_id, queued=True)
    room = max((3 * at_once + 1) // 2 - connection.execute(queued).scalar_one(), 0)
    part = import_batches.c.part
    following = sa.select(part).filter_by(job_id=job_id, queued=False).order_by(part).limit(room)
    parts = connection.scalars(following.with_for_update(skip_locked=True)).all()
    taken = import_batches.update().filter_by(job_id=job_id).where(part.in_(parts))
    connection.execute(taken.values(queued=True))
    for number in parts:
        services.outbox.enqueue(connection, Queue.BULK, JobKind.IMPORT, job_id, number)


def _close(context: Context, job_id: str) -> None:
    services = context.services
    deferred = import_items.c.job_id == job_id, import_items.c.status == DEFERRED
    with services.database.write() as connection:
        job = services.jobs.advance(connection, job_id)
        # Look again under the job's lock: it may have been resumed meanwhile.
        if job.total is None or _any_pending(connection, job_id):
            return
        any_deferred = connection.scalar(sa.select(sa.exists().where(*deferred)))
        stage = "matching moved files" if any_deferred else "looking for missing files"
        write = _take_over(services, connection, job, stage)

    def go_on(connection: sa.Connection) -> None:
        connection.execute(import_items.update().where(*deferred).values(status=ItemStatus.PENDING))
        _make_batches(services, connection, job_id)
        services.outbox.enqueue(connection, Queue.BULK, JobKind.IMPORT, job_id, NO_BATCH)

    def finish(connection: sa.Connection) -> None:
        if not _any_pending(connection, job_id):
            services.jobs.succeed(connection, job_id, {})

    if any_deferred:
        import_sync.match_deferred(context, job, write)
        write(go_on)
    else:
        import_sync.mark_missing(context, job, write)
        write(finish)
