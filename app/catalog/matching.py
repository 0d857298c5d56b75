"""Which track each file of an import is for.

A file belongs to the first of these that exists, and a track gets one file from an import:

1. The track with the caller's external_id, if the file has one. Otherwise that of rule 2 if it has
   no id of the caller's yet, or else a new track.
2. The track that was imported from the same location and has the same audio.
3. A track with the same audio whose own file no longer has it: the file was moved.
4. The track that was imported from the same location: its audio is to be replaced.
5. A new track.

Most files can be placed by themselves, by `match_alone`. The answer for the others depends on the
rest of the import, as when two files were swapped, so they wait for `Matcher`. Both go by what the
import's items have claimed and change no track, which is why a dry run gets the same answers.
"""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any, Self, TypeVar

import sqlalchemy as sa

from app.catalog import blocks
from app.catalog.contents import Content
from app.catalog.fields import MAX_TEXT
from app.catalog.listing import shown
from app.catalog.releases import Release
from app.catalog.text import LATIN_1, short_key
from app.errors import ConflictError
from app.media.kinds import Kind
from app.store.database import Database
from app.store.import_records import Outcome
from app.store.tables import Row, import_items, tracks

Item = TypeVar("Item")
Key = TypeVar("Key")
_NAMED = sa.select(tracks).where(tracks.c.external_id == sa.bindparam("name"))
_AT_LOCATION = sa.select(tracks).where(
    (tracks.c.source == sa.bindparam("location"))
    | tracks.c.external_id.in_(sa.bindparam("names", expanding=True))
)
_TWINS = sa.select(tracks).where(
    tracks.c.audio_hash.in_(sa.bindparam("hashes", expanding=True)),
    tracks.c.number <= sa.bindparam("last_track"),
)
_ANY_TWIN = sa.select(_TWINS.exists())
# Only imported items have an outcome. Asking for their status would lead SQLite to a worse index.
_CLAIMS = sa.select(import_items).where(
    import_items.c.job_id == sa.bindparam("job"), import_items.c.outcome != Outcome.MISSING
)
_CLAIMS_OF_IDS = _CLAIMS.where(
    import_items.c.external_id.in_(sa.bindparam("names", expanding=True))
)
_IS_CLAIMED = _CLAIMS.where(import_items.c.track_id == tracks.c.id).correlate(tracks).exists()
_FREE_TWINS = _TWINS.where(tracks.c.source.is_not(None), ~_IS_CLAIMED).order_by(tracks.c.number)
_FREE_AT_LOCATION = _AT_LOCATION.where(~_IS_CLAIMED)


@dataclass(frozen=True)
class Target:
    """A known track or else a new one, with the external_id that it is to have.

    `displaces` is the track that had this id because its file used to lie at this location.
    """

    track_id: str | None
    external_id: str | None
    displaces: str | None = None


@dataclass(frozen=True)
class Found:
    """What reading a file showed. `external_id` is the caller's, from its row or from a tag."""

    location: str
    written: str  # The location as the manifest spells it.
    stamp: str
    import_key: str
    content: Content
    release: Release
    external_id: str | None = None
    id_is_tag: bool = False
    target: Target | None = None

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> Self:
        content, target = values["content"], values["target"]
        parts: dict[str, Any] = {
            "content": Content(**content | {"kind": Kind(content["kind"])}),
            "release": Release(**values["release"]),
            "target": target and Target(**target),
        }
        return cls(**{**values, **parts})


def location_id(location: str) -> str:
    """A location as an external_id, which is text of a limited length."""
    text = location.translate(LATIN_1).encode(errors="replace").decode().replace("\0", "?").strip()
    return text if len(text) <= MAX_TEXT else f"{text[: MAX_TEXT - 25]}~{short_key(text)}"


def spelling_in_use(connection: sa.Connection, written: str, plain: str) -> str:
    """An id in its plain form, unless a track or a block already has it as it is written."""
    in_use = connection.execute(_NAMED, {"name": written}).first()
    return written if in_use or blocks.matching(connection, [written]) else plain


def candidates(connection: sa.Connection, file: Found) -> list[Row]:
    """The track that has the file's external_id, or else those at its location."""
    if file.external_id:
        return list(connection.execute(_NAMED, {"name": file.external_id}))
    return _at_location(connection, _AT_LOCATION, file)


def match_alone(
    connection: sa.Connection, file: Found, known: Sequence[Row], last_track: int
) -> Target | None:
    """None if the answer depends on other files. `known` are the file's `candidates`.

    `last_track` is the number of the newest track when the import began.
    """
    if file.external_id and known:
        return Target(known[0].id, file.external_id) if known[0].source == file.location else None
    if file.external_id:
        may_be_known = _at_location(connection, _AT_LOCATION, file)
        return None if may_be_known else Target(None, file.external_id)
    for track in known:
        if file.content.is_audio_of(track) and not track.missing:
            return Target(track.id, track.external_id)
    twins = {"hashes": file.content.hashes, "last_track": last_track}
    if known or connection.scalar(_ANY_TWIN, twins):
        return None
    return Target(None, location_id(file.location))


def claims_of(connection: sa.Connection, job_id: str, external_ids: Sequence[str]) -> Sequence[Row]:
    """The items of an import that have been imported under these ids."""
    return connection.execute(_CLAIMS_OF_IDS, {"job": job_id, "names": external_ids}).all()


def claimed_location(item: Row) -> str:
    return str((item.found or item.fields)["location"])


class Matcher:
    """Places the files of an import that had to wait, once every other file is in.

    `has_left` tells whether a track's audio is no longer at the track's location.
    """

    def __init__(
        self, database: Database, job_id: str, last_track: int, has_left: Callable[[Row], bool]
    ) -> None:
        self._database, self._has_left = database, has_left
        self._job_id, self._scope = job_id, {"job": job_id, "last_track": last_track}
        self._taken: set[str] = set()  # The ids of tracks.

    def match(self, files: Sequence[Found]) -> list[Target | ConflictError]:
        by_id: dict[Found, Target | ConflictError] = {}
        for name, group in _grouped(files, lambda file: file.external_id).items():
            by_id |= self._by_id(name, group) if name else {}
        # A manifest may name one file in several rows.
        rest = list({file.location: file for file in files if file not in by_id}.values())
        by_location = {
            file.location: self._target(file, track)
            for group in _grouped(rest, lambda file: file.content.audio).values()
            for file, track in self._by_audio(group)
        }
        for file in rest:
            if file.location not in by_location:
                free = self._free_at(file)
                by_location[file.location] = self._target(file, free[0] if free else None)
        return [by_id.get(file) or by_location[file.location] for file in files]

    def _by_id(self, name: str, files: Sequence[Found]) -> dict[Found, Target | ConflictError]:
        """One file gets the id. Other releases with the same tag are placed as if without it."""
        with self._database.read() as connection:
            track = connection.execute(_NAMED, {"name": name}).first()
            claims = claims_of(connection, self._job_id, [name])
        holder: tuple[str, Release, Target] | None = None
        for claim in claims:
            holder = claimed_location(claim), _release(claim, track), Target(_id(track), name)
        matched: dict[Found, Target | ConflictError] = {}
        for file in sorted(files, key=lambda file: _distance(file, track) if track else ()):
            if holder and file.location == holder[0]:
                matched[file] = holder[2]
            elif holder:
                if not (file.id_is_tag and file.release.may_differ(holder[1])):
                    other = f"{shown(holder[0])} has the same external_id in this import."
                    matched[file] = ConflictError(other)
            elif not (file.id_is_tag and track and self._is_other_release(file, track)):
                chosen = track or self._renamed(file)
                self._taken |= {chosen.id} if chosen else set()
                matched[file] = target = Target(_id(chosen), name)
                holder = file.location, file.release, target
        return matched

    def _is_other_release(self, file: Found, track: Row) -> bool:
        release = Release.of(track)
        if file.content.hash == track.content_hash or not file.release.may_differ(release):
            return False
        return file.release.surely_differs(release) or not (track.source and self._has_left(track))

    def _renamed(self, file: Found) -> Row | None:
        """The track of a file that now gets its first id, or whose tag now gives another."""
        for track in self._free_at(file):
            had_tag = file.id_is_tag and track.import_key == file.import_key
            if (had_tag or _follows_location(track)) and file.content.is_audio_of(track):
                return track
        return None

    def _by_audio(self, files: Sequence[Found]) -> Iterator[tuple[Found, Row]]:
        """Pair files of one audio with the tracks that had it, the most alike first."""
        hashes = list({one for file in files for one in file.content.hashes})
        with self._database.read() as connection:
            twins = connection.execute(_FREE_TWINS, self._scope | {"hashes": hashes}).all()
        locations = {file.location for file in files}
        free = [
            track
            for track in twins
            if track.id not in self._taken and (track.source in locations or self._has_left(track))
        ]
        for alike in LIKENESSES:
            similar = _grouped(reversed(free), lambda track: alike(_Traits.of_track(track)))  # noqa: B023
            unpaired = []
            for file in files:
                found = similar.get(alike(_Traits.of_file(file)))
                if found and _may_have_moved(file, found[-1]):
                    self._taken.add(found[-1].id)
                    yield file, found.pop()
                else:
                    unpaired.append(file)
            files, free = unpaired, [track for track in free if track.id not in self._taken]

    def _free_at(self, file: Found) -> list[Row]:
        with self._database.read() as connection:
            found = _at_location(connection, _FREE_AT_LOCATION.params(job=self._job_id), file)
        return [track for track in found if track.id not in self._taken]

    def _target(self, file: Found, track: Row | None) -> Target:
        """An id that stands for a location goes with the location."""
        self._taken |= {track.id} if track else set()
        name = location_id(file.location)
        if track and not (_follows_location(track) and file.content.is_audio_of(track)):
            return Target(track.id, track.external_id)
        with self._database.read() as connection:
            holder = connection.execute(_NAMED, {"name": name}).first()
            is_blocked = bool(track and blocks.matching(connection, [name]))
        if is_blocked or (holder and not _follows_location(holder)):
            return Target(_id(track), None)
        is_other = holder and holder.id != _id(track)
        return Target(_id(track), name, holder.id if holder and is_other else None)


@dataclass(frozen=True)
class _Traits:
    location: str
    hash: str
    album: str | None

    @classmethod
    def of_file(cls, file: Found) -> Self:
        return cls(file.location, file.content.hash, file.release.album)

    @classmethod
    def of_track(cls, track: Row) -> Self:
        return cls(track.source, track.content_hash, Release.of(track).album)

    def path_end(self, parts: int) -> tuple[str, ...]:
        return tuple(self.location.split("/")[-parts:])


# What a moved file may still share with its track, from the most telling to nothing at all.
LIKENESSES: tuple[Callable[[_Traits], Hashable], ...] = (
    lambda one: one.location,
    lambda one: (one.hash, one.path_end(2)),
    lambda one: (one.hash, one.path_end(1)),
    lambda one: one.hash,
    lambda one: (one.album, one.path_end(1)),
    lambda one: one.album,
    lambda one: one.path_end(1),
    lambda _: None,
)


def _may_have_moved(file: Found, track: Row) -> bool:
    """A single that goes while its album arrives has not become that album's track.

    A file that keeps its name or its album's title has only had its tags corrected.
    """
    ours, theirs = _Traits.of_file(file), _Traits.of_track(track)
    return (
        ours.hash == theirs.hash
        or ours.path_end(1) == theirs.path_end(1)
        or ours.album == theirs.album
        or not file.release.surely_differs(Release.of(track))
    )


def _id(track: Row | None) -> str | None:
    return track.id if track else None


def _distance(file: Found, track: Row) -> tuple[bool, ...]:
    return (
        file.content.hash != track.content_hash,
        file.release.may_differ(Release.of(track)),
        not file.content.is_audio_of(track),
    )


def _release(item: Row, track: Row | None) -> Release:
    """That of an item's file. One that was not read is as its track says."""
    return Found.from_json(item.found).release if item.found else Release.of(track)


def _follows_location(track: Row) -> bool:
    """Whether a track has no id of the caller's."""
    return bool(track.source) and track.external_id in (None, location_id(track.source))


def _at_location(connection: sa.Connection, query: sa.Select[Any], file: Found) -> list[Row]:
    """A track keeps an id that it was given for another way to write its location."""
    names = [location_id(file.written), location_id(file.location)]
    found = connection.execute(query, {"location": file.location, "names": names})
    return sorted(found, key=lambda one: (one.missing, one.external_id not in names, one.number))


def _grouped(items: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups
