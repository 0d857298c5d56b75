"""The steps of an import that compare it with the catalogue: unchanged, moved and missing files."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any, TypeAlias

import sqlalchemy as sa

from app.catalog import locks
from app.catalog.contents import GONE, hash_of
from app.catalog.inventory import Inventory
from app.catalog.listing import Entry, shown
from app.catalog.matching import Found, Matcher, Target
from app.compute.extraction import audio_hash_of
from app.errors import AnalysisFailedError, GreenroomError, StoreRefusedError
from app.jobs.context import Context
from app.jobs.identities import identify, identify_blocks
from app.jobs.import_batches import SETTLE
from app.jobs.import_files import import_key
from app.services import Services
from app.store.feed import touch
from app.store.files import scratch_file
from app.store.import_records import DEFERRED, ItemStatus, Outcome
from app.store.tables import Row, contents, import_items, tracks

ROWS_PER_WRITE, TRACKS_PER_WRITE = 2000, 200
Write: TypeAlias = Callable[[Callable[[sa.Connection], object]], None]
"""Runs work in a transaction, unless the job has ended or another attempt has taken it over."""

_AT_LOCATIONS = (
    sa.select(*tracks.c["id", "external_id", "source", "source_stamp", "import_key", "missing"])
    .add_columns(*contents.c["file", "bytes"])
    .join(contents, contents.c.hash == tracks.c.content_hash)
    .where(tracks.c.source.in_(sa.bindparam("locations", expanding=True)))
)


def items_for(
    services: Services, job: Row, entries: Sequence[Entry], inventory: Inventory
) -> list[dict[str, Any]]:
    """The rows of listed files. One that is as it was last imported is settled without a read."""
    locations = [entry["file"] for entry in entries]
    known = _tracks_at(services, locations)
    if not job.parameters["prefix"]:  # A manifest may write a location in another way.
        unknown = [location for location in locations if location not in known]
        found = services.sources.find_all(unknown)
        known |= _tracks_at(services, [new for old, new in found.items() if new != old])
        locations = [found.get(location, location) for location in locations]
        stamps = services.sources.stamps([one for one in locations if one in known])
    else:
        stamps = {entry["file"]: entry.get("stamp") or "" for entry in entries}
    rows, reread = [], job.parameters.get("reread")
    lost = inventory.lost({one.file: one.bytes for one in chain(*known.values()) if one.file})
    for entry, location in zip(entries, locations, strict=True):
        here = known.get(location, ())
        row: dict[str, Any] = {
            "source": shown(entry["file"]),
            "fields": entry | {"location": location},
        }
        row |= {"status": ItemStatus.PENDING, "outcome": None, "external_id": None}
        row |= {"track_id": here[0].id if here else None}
        for track in here if not reread and stamps.get(location) and "problem" not in entry else ():
            is_whole = track.source_stamp == stamps[location] and track.file not in lost
            is_current = track.import_key == import_key(services, job.parameters, entry)
            if is_whole and is_current and not track.missing:
                row |= {"status": ItemStatus.IMPORTED, "outcome": Outcome.UNCHANGED}
                row |= {"track_id": track.id, "external_id": track.external_id}
        rows.append(row)
    return rows


def _tracks_at(services: Services, locations: Sequence[str]) -> dict[str, list[Row]]:
    found = defaultdict(list)
    with services.database.read() as connection:
        possible = list(filter(services.sources.is_location, locations))
        for track in connection.execute(_AT_LOCATIONS, {"locations": possible}):
            found[track.source].append(track)
    return dict(found)


def has_tracks_under(services: Services, prefix: str | None) -> bool:
    with services.database.read() as connection:
        return bool(prefix and connection.scalar(sa.select(sa.exists().where(_under(prefix)))))


def identify_earlier(context: Context, job: Row) -> None:
    """Let an earlier release's blocks and tracks be known in files that were moved and retagged."""
    identify_blocks(context.services, context.run)
    for chunk in _unlisted(context.services, job, tracks.c.audio_hash == tracks.c.content_hash):
        for track in chunk:
            identify(context.services, context.run, track)


def match_deferred(context: Context, job: Row, write: Write) -> None:
    """Give each file that has waited its track, or its error. It is still deferred afterwards."""
    waiting = sa.select(*import_items.c["number", "found"]).filter_by(
        job_id=job.id, status=DEFERRED
    )
    with context.services.database.read() as connection:
        files = {
            n: Found.from_json(one) for n, one in connection.execute(waiting.order_by("number"))
        }
    audio_at = {file.location: file.content for file in files.values()}

    def has_left(track: Row) -> bool:
        content = audio_at.get(track.source)
        return not content.is_audio_of(track) if content else _has_left(context, track)

    last_track = job.state.get("last_track", 0)
    matcher = Matcher(context.services.database, job.id, last_track, has_left)
    targets = matcher.match(list(files.values()))
    rows = [
        {"job": job.id, "item": number} | _decision(file, target)
        for (number, file), target in zip(files.items(), targets, strict=True)
    ]
    for start in range(0, len(rows), ROWS_PER_WRITE):
        write(lambda one: one.execute(SETTLE, rows[start : start + ROWS_PER_WRITE]))  # noqa: B023


def _decision(file: Found, target: Target | GreenroomError) -> dict[str, Any]:
    if isinstance(target, Target):
        found = replace(file, target=target).as_json()
        return {"status": DEFERRED, "track_id": target.track_id, "found": found, "error": None}
    return {"status": ItemStatus.FAILED, "track_id": None, "found": None, "error": target.summary()}


def mark_missing(context: Context, job: Row, write: Write) -> None:
    """Add an item for each track under the prefix whose file has gone, and mark the track."""
    earlier = import_items.delete().filter_by(job_id=job.id, status=ItemStatus.MISSING)
    write(lambda connection: connection.execute(earlier))
    count = job.total
    for chunk in _unlisted(context.services, job):
        if gone := [track for track in chunk if _has_left(context, track)]:
            write(partial(_record_missing, job=job, gone=gone, first=count))
            count += len(gone)


def _record_missing(connection: sa.Connection, job: Row, gone: Sequence[Row], first: int) -> None:
    item = {"job_id": job.id, "status": ItemStatus.MISSING, "outcome": Outcome.MISSING}
    rows = [
        item | {"number": number, "source": shown(track.source), "fields": {}, "track_id": track.id}
        for number, track in enumerate(gone, first)
    ]
    connection.execute(import_items.insert(), rows)
    if job.parameters.get("dry_run"):
        return
    seen = {one.number: (one.source, one.source_stamp) for one in gone if not one.missing}
    numbers = [
        track.number
        for track in locks.lock_tracks(connection, seen)
        if (track.source, track.source_stamp) == seen[track.number]  # No import has found it since.
    ]
    connection.execute(tracks.update().where(tracks.c.number.in_(numbers)).values(missing=True))
    touch(connection, numbers)


def _under(prefix: str) -> sa.ColumnElement[bool]:
    """Locations are compared as bytes, where "0" follows "/"."""
    folder = prefix.rstrip("/")
    return (tracks.c.source >= f"{folder}/") & (tracks.c.source < f"{folder}0")


def _unlisted(
    services: Services, job: Row, *conditions: sa.ColumnElement[bool]
) -> Iterator[Sequence[Row]]:
    """The tracks under the import's prefix that none of its items is for, some at a time."""
    if not (prefix := job.state.get("prefix")):
        return
    # Not a join: PostgreSQL has no statistics of a new job's items, and may take quadratic time.
    with services.database.read() as connection:
        query = sa.select(tracks.c.id, tracks.c.number).where(_under(prefix), *conditions)
        unlisted = dict(connection.execute(query).all())
        listed = sa.select(import_items.c.track_id).filter_by(job_id=job.id)
        for track_id in connection.scalars(listed) if unlisted else ():
            unlisted.pop(track_id, None)
    numbers = sorted(unlisted.values())
    for start in range(0, len(numbers), TRACKS_PER_WRITE):
        chosen = tracks.c.number.in_(numbers[start : start + TRACKS_PER_WRITE])
        with services.database.read() as connection:
            chunk = connection.execute(sa.select(tracks).where(chosen).order_by("number")).all()
        yield chunk


def _has_left(context: Context, track: Row) -> bool:
    """Whether a track's location is empty, or has other audio now. False if nobody can tell."""
    services = context.services
    with suppress(StoreRefusedError, AnalysisFailedError), scratch_file(services.scratch) as path:
        try:
            if services.sources.info(track.source).stamp == track.source_stamp:
                return False
            services.sources.fetch(track.source, path, services.settings.max_upload_bytes)
        except GONE:
            return True
        is_same = hash_of(path) == track.content_hash
        return not (is_same or context.run(audio_hash_of, path) == track.audio_hash)
    return False
