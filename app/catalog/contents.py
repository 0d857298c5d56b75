"""Uploaded bytes, kept once however many tracks share them.

A file is listed in `loose_files` whenever no row owns it, so a crash leaks nothing. Whoever adopts,
discards or releases a content holds the lock of its name (see `locks`).
"""

import hashlib
import logging
import secrets
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TypeAlias, TypeVar

import sqlalchemy as sa

from app.catalog.sources import Sources
from app.compute.extraction import Probe
from app.errors import (
    ForbiddenError,
    GreenroomError,
    NotFoundError,
    StoreRefusedError,
    TemporaryError,
    TooLargeError,
)
from app.media.kinds import Kind
from app.store.database import Database, LostRaceError
from app.store.files import Files
from app.store.tables import Row, contents, loose_files, now, tracks

ABANDONED_AFTER, REFUSED_DELETION_WAIT = timedelta(hours=6), timedelta(hours=1)
COPIES_PER_QUERY, HASHED_AT_ONCE_BYTES = 100, 2**23
MOVED = "The file that was imported in place has been moved or changed. Import it again."
LOST = "The track's file is missing from the file store. Send or import it again."
# The text of a ForbiddenError names a path on the server, and a file that has grown is too large.
GONE = (NotFoundError, ForbiddenError, TooLargeError)
COLUMNS = contents.c.keys()
Result = TypeVar("Result")
log = logging.getLogger(__name__)

_FILES = sa.select(contents.c.hash, contents.c.file).where(
    contents.c.hash.in_(sa.bindparam("digests", expanding=True))
)
_IN_PLACE = (
    sa.select(*tracks.c["number", "source", "source_stamp"])
    .filter_by(in_place=True)
    .order_by(tracks.c.number)
    .limit(COPIES_PER_QUERY)
)
_CLAIM = loose_files.delete().where(
    loose_files.c.file.in_(sa.bindparam("names", expanding=True)),
    loose_files.c.delete_at > sa.bindparam("moment"),
)


Read: TypeAlias = Callable[[int, int], bytes]
"""So many bytes, the second argument, from an offset."""


@dataclass(frozen=True)
class Content:
    """`file` is its name in the store, and `lost_file` that of an earlier copy which has gone."""

    hash: str
    kind: Kind
    bytes: int
    duration_s: float
    file: str | None = None
    audio_hash: str | None = None
    lost_file: str | None = None

    @classmethod
    def of(cls, path: Path, probed: Probe) -> "Content":
        size = path.stat().st_size
        return cls(hash_of(path), probed.kind, size, probed.duration_s, None, probed.audio_hash)

    @property
    def audio(self) -> str:
        """The identity of the recording. A MIDI file has none apart from its bytes."""
        return self.audio_hash or self.hash

    @property
    def hashes(self) -> tuple[str, str]:
        """What a track or a block of this audio has as its `audio_hash`.

        That is the file's hash until the file of a track from an earlier release has been read.
        """
        return self.audio, self.hash

    def is_audio_of(self, track: Row) -> bool:
        return bool(track.audio_hash == self.audio or track.content_hash == self.hash)


def hash_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


class Contents:
    def __init__(self, database: Database, files: Files, sources: Sources) -> None:
        self._database, self.files, self._sources = database, files, sources

    def find(self, connection: sa.Connection, digest: str) -> Row | None:
        return connection.execute(sa.select(contents).where(contents.c.hash == digest)).first()

    def has_audio(self, connection: sa.Connection, content: Row) -> bool:
        copies = _IN_PLACE.filter_by(content_hash=content.hash)
        return bool(content.file or connection.scalar(sa.select(copies.exists())))

    def is_intact(self, file: str | None, size: int) -> bool:
        """Whether the store still has a file, and all of it."""
        with suppress(NotFoundError):
            return file is not None and self.files.info(file).bytes == size
        return False

    def reader(self, content: Row, track: Row) -> Read | None:
        """Reads a track's bytes in the store, or where an import left them. None if not kept."""
        if content.file:
            return partial(self._read_stored, content)
        return self._from_a_copy(content, partial(self._checked_reader, content), track)

    def download(self, digest: str, target: Path) -> bool:
        """Copy a content's bytes to `target`. False if they were not kept."""
        with self._database.read() as connection:
            content = self.find(connection, digest)
        if content is None:
            return False
        if content.file:
            with _naming_a_loss():
                self.files.download(content.file, target)
            return True
        return bool(self._from_a_copy(content, lambda copy: self._fetch(content, copy, target)))

    @contextmanager
    def uploaded(self, paths: Mapping[Content, Path]) -> Iterator[dict[str, Content]]:
        """By hash, the contents with their files in the store. Those not adopted then go again."""
        with self._database.read() as connection:
            known = _files_of(connection, list(paths))
        stored, new = {}, {}
        for content, path in paths.items():
            if self.is_intact(name := known.get(content.hash), content.bytes):
                stored[content.hash] = replace(content, file=name)
            else:
                new[fresh := _name(f"{content.hash[:2]}/{content.hash}")] = path
                stored[content.hash] = replace(content, file=fresh, lost_file=name)
        try:
            self._put(new, ABANDONED_AFTER)
            yield stored
        finally:
            self.abandon(*new)

    def put(self, path: Path, stem: str, keep: timedelta = ABANDONED_AFTER) -> str:
        """Store a loose file and return its name."""
        self._put({(name := _name(stem)): path}, keep)
        return name

    def adopt(self, connection: sa.Connection, offered: Sequence[Content]) -> None:
        known = _files_of(connection, offered)
        wanted = {
            content.hash: content
            for content in offered
            if content.hash not in known
            or (content.file and known[content.hash] in (None, content.lost_file))
        }
        if names := [content.file for content in wanted.values() if content.file]:
            claimed = connection.execute(_CLAIM, {"names": names, "moment": now()})
            if claimed.rowcount < len(names):
                raise LostRaceError  # The copy that `uploaded` found has since been let go.
        if new := [content for digest, content in wanted.items() if digest not in known]:
            rows = [{name: getattr(one, name) for name in COLUMNS} for one in new]
            connection.execute(contents.insert(), rows)
        for digest in wanted.keys() & known.keys():
            self.discard_file(connection, digest)
            refiled = contents.update().filter_by(hash=digest).values(file=wanted[digest].file)
            connection.execute(refiled)

    def abandon(self, *names: str) -> None:
        """Delete uploads now, unless they were adopted."""
        if not names:
            return
        mine = loose_files.c.file.in_(names)
        with suppress(TemporaryError):
            with self._database.read() as connection:
                if not connection.scalar(sa.select(sa.exists().where(mine))):
                    return
            self._database.execute(loose_files.update().where(mine).values(delete_at=now()))
            self.sweep()

    def discard_file(self, connection: sa.Connection, digest: str) -> None:
        if (known := self.find(connection, digest)) and known.file:
            connection.execute(loose_files.insert().values(file=known.file, delete_at=now()))
            connection.execute(contents.update().filter_by(hash=digest).values(file=None))

    def release(self, connection: sa.Connection, digest: str) -> None:
        """Drop the file and the features, if no track needs them any more."""
        if not connection.scalar(sa.select(sa.exists().where(tracks.c.content_hash == digest))):
            self.discard_file(connection, digest)
            connection.execute(contents.delete().filter_by(hash=digest))

    def sweep(self, most: int = 100) -> None:
        """Delete the loose files that are due. One that the store refuses is tried again later."""
        due = sa.select(loose_files.c.file).where(loose_files.c.delete_at <= now()).limit(most)
        with self._database.read() as connection:
            names = connection.scalars(due).all()
        for name in names:
            outcome: sa.Executable = loose_files.delete().filter_by(file=name)
            try:
                self.files.delete(name)
            except TemporaryError:
                raise
            except GreenroomError as error:
                log.warning("The file %s could not be deleted: %s", name, error)
                later = now() + REFUSED_DELETION_WAIT
                outcome = loose_files.update().filter_by(file=name).values(delete_at=later)
            self._database.execute(outcome)

    def _read_stored(self, content: Row, start: int, count: int) -> bytes:
        with _naming_a_loss():
            return self.files.read(content.file, start, count)

    def _from_a_copy(
        self, content: Row, use: Callable[[Row], Result], own: Row | None = None
    ) -> Result | None:
        """Use the first intact copy that was left in place. None if there never was one."""
        failure: GreenroomError | None = None
        for copy in chain([own] if own and own.in_place else [], self._copies(content, own)):
            try:
                return use(copy)
            except StoreRefusedError as error:
                failure = error
            except GONE:
                failure = failure or NotFoundError(MOVED)
        if failure:
            raise failure
        return None

    def _copies(self, content: Row, but: Row | None) -> Iterator[Row]:
        copies, after = _IN_PLACE.filter_by(content_hash=content.hash), 0
        while True:
            with self._database.read() as connection:
                rows = connection.execute(copies.where(tracks.c.number > after)).all()
            yield from (row for row in rows if not but or row.number != but.number)
            if len(rows) < COPIES_PER_QUERY:
                return
            after = rows[-1].number

    def _fetch(self, content: Row, copy: Row, target: Path) -> Path:
        self._sources.fetch(copy.source, target, content.bytes)
        if hash_of(target) != content.hash:
            raise NotFoundError(MOVED)
        return target

    def _checked_reader(self, content: Row, copy: Row) -> Read:
        """A file is hashed again only if it has been touched since it last had these bytes."""
        info = self._sources.info(copy.source)
        if info.bytes != content.bytes:
            raise NotFoundError(MOVED)

        def read(start: int, count: int) -> bytes:
            with suppress(*GONE):
                files, name = self._sources.locate(copy.source)
                data = files.read(name, start, count)
                if files.info(name) == info:
                    return data
            raise NotFoundError(MOVED)

        if info.stamp != copy.source_stamp:
            digest = hashlib.sha256()
            for start in range(0, info.bytes, HASHED_AT_ONCE_BYTES):
                digest.update(read(start, HASHED_AT_ONCE_BYTES))
            if digest.hexdigest() != content.hash:
                raise NotFoundError(MOVED)
            same = {"number": copy.number, "source": copy.source, "content_hash": content.hash}
            checked = tracks.update().filter_by(**same).values(source_stamp=info.stamp)
            with suppress(TemporaryError):
                self._database.execute(checked)
        return read

    def _put(self, paths: Mapping[str, Path], keep: timedelta) -> None:
        if paths:
            rows = [{"file": name, "delete_at": now() + keep} for name in paths]
            with self._database.write() as connection:
                connection.execute(loose_files.insert(), rows)
        for name, path in paths.items():
            self.files.put(name, path)


@contextmanager
def _naming_a_loss() -> Iterator[None]:
    try:
        yield
    except NotFoundError as error:
        raise NotFoundError(LOST) from error


def _name(stem: str) -> str:
    """The suffix keeps this copy safe from the late deletion of an earlier one."""
    return f"{stem}-{secrets.token_hex(4)}"


def _files_of(connection: sa.Connection, some: Sequence[Content]) -> dict[str, str | None]:
    return dict(connection.execute(_FILES, {"digests": [one.hash for one in some]}).all())
