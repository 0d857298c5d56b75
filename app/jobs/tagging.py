"""Bringing stored tracks' fields, albums and songs up to date. Each part queues the next."""

from collections.abc import Mapping, Sequence

import sqlalchemy as sa

from app.catalog import albums, locks, predictions
from app.catalog.describing import REVISION, Origin, Retag, describe
from app.catalog.tags import has_8_bit_text
from app.catalog.tracks import follow_up, rewrite
from app.compute.extraction import tags_of
from app.errors import GreenroomError, TemporaryError
from app.jobs.context import Context
from app.jobs.identities import identify_blocks, identify_file
from app.store.files import scratch_file
from app.store.job_records import JobKind
from app.store.tables import Row, audit_log, tracks

TRACKS_PER_PART = 50
Tags = Mapping[str, str]


def read_tags(context: Context, job_id: str, after: int) -> None:
    """`after` is the number of the last track that earlier parts have visited."""
    services, job = context.services, context.advance(job_id, stage="reading tags")
    with services.database.read() as connection:
        everything = sa.select(sa.func.count(), sa.func.max(tracks.c.number))
        total, last = connection.execute(everything).one() if not job.state else (job.total, None)
        state = job.state or {"after": 0, "last": last or 0, "updated": 0, "without_audio": 0}
        query = sa.select(tracks).where(tracks.c.number.between(after + 1, state["last"]))
        rows = connection.execute(query.order_by(tracks.c.number).limit(TRACKS_PER_PART)).all()
    if state["after"] != after:
        return  # An earlier attempt at this part has finished it.
    if not after:
        identify_blocks(services, context.run)
    found = [_tags_of_file(context, track) for track in rows]
    updated = services.database.transact(lambda connection: _redescribe(connection, rows, found))
    counts = {
        "updated": state["updated"] + updated,
        "without_audio": state["without_audio"] + found.count(None),
    }
    with services.database.write() as connection:
        if services.jobs.advance(connection, job_id, total=total).state != job.state:
            return
        if not rows:
            services.jobs.succeed(connection, job_id, counts)
            return
        state = state | counts | {"after": rows[-1].number}
        services.jobs.advance(connection, job_id, done=job.done + len(rows), state=state)
        queue = JobKind.TAGGING.queue
        services.outbox.enqueue(connection, queue, JobKind.TAGGING, job_id, state["after"])


def _tags_of_file(context: Context, track: Row) -> Tags | None:
    """None if the file was not kept, or cannot be read. The download also serves its identity."""
    services = context.services
    with scratch_file(services.scratch) as path:
        try:
            if not services.contents.download(track.content_hash, path):
                return None
            identify_file(services, context.run, track, path)
            return context.run(tags_of, path, services.limits)
        except TemporaryError:
            raise
        except GreenroomError:
            return None


def _redescribe(
    connection: sa.Connection, rows: Sequence[Row], found: Sequence[Tags | None]
) -> int:
    """Describe the tracks again, those without a file by their stored fields. Count the changed."""
    read = {(row.number, row.content_hash): tags for row, tags in zip(rows, found, strict=True)}
    claimed = locks.claim(connection, tracks.c.number.in_([row.number for row in rows]))
    replacements = sa.select(audit_log.c.subject).filter_by(action="track.replaced")
    replaced = set(
        connection.scalars(replacements.where(audit_log.c.subject.in_([row.id for row in rows])))
    )
    described = []
    for track in claimed:
        tags = read.get((track.number, track.content_hash))
        if tags is not None and track.id not in replaced:
            values = describe(track, {}, _without_doubtful_title(track, tags), retag=Retag.MIRROR)
        else:
            # A track keeps its fields when its audio is replaced, so only new kinds are filled in.
            is_outdated = track.description_revision != REVISION
            values = describe(track, {}, tags if tags and is_outdated else {}, retag=Retag.FILL)
        described.append(values | {"description_revision": REVISION})
    placed = albums.place(connection, claimed, described)
    numbers = [track.number for track in claimed]
    current = {track.number: track for track in locks.lock_rows(connection, numbers)}
    changed = [
        track
        for track, values in zip(claimed, described, strict=True)
        if rewrite(connection, current[track.number], values)
    ]
    follow_up(connection, [*changed, *placed.moved], placed.held)
    if unchanged := set(numbers) - {track.number for track in changed}:
        predictions.rejudge(connection, unchanged)  # The rules that read their titles may be new.
    return len(changed) + len(placed.moved)


def _without_doubtful_title(track: Row, tags: Tags) -> Tags:
    """A title from a file's name is readable, and one in an unnamed code page may not be."""
    is_named = (track.origins or {}).get("title") == Origin.NAME
    if is_named and not track.tag_encoding and has_8_bit_text({"title": tags.get("title", "")}):
        return {name: text for name, text in tags.items() if name != "title"}
    return tags
