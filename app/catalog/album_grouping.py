"""Dividing the tracks that share an album title and owner into releases.

The result depends on the set of tracks alone, and so not on the order in which they arrived.
Barcodes and MusicBrainz ids identify a release. Folders and years are weaker evidence, since one
release may come in several folders and a best-of may give each song its own year: the track numbers
then tell whether two parts complete each other.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import PurePosixPath
from typing import Any, TypeAlias

from app.catalog.album_names import VARIOUS_ARTISTS, album_folder, is_named_after, without_disc
from app.catalog.text import short_key

Track: TypeAlias = Mapping[str, Any]
COLUMNS = (
    *("album_key", "album", "artist", "album_artist", "upc", "musicbrainz_album_id"),
    *("year", "source", "disc_number", "track_number"),
)


@dataclass
class _Release:
    """What some tracks say of their release. `members` are their indexes."""

    upcs: set[str] = field(default_factory=set)
    mbids: set[str] = field(default_factory=set)
    folders: set[PurePosixPath] = field(default_factory=set)
    own_folders: set[PurePosixPath] = field(default_factory=set)  # Named after the album.
    years: set[int] = field(default_factory=set)
    positions: set[tuple[int, int | None]] = field(default_factory=set)  # Disc and track.
    members: set[int] = field(default_factory=set)

    def absorb(self, other: "_Release") -> None:
        for one in fields(self):
            getattr(self, one.name).update(getattr(other, one.name))

    @property
    def is_identified(self) -> bool:
        return bool(self.upcs or self.mbids)

    @property
    def is_stray(self) -> bool:
        """As a corrected master is: one track, in a folder that is not the album's."""
        return len(self.members) == 1 and not self.own_folders


def lone_album_id(track: Track) -> str | None:
    """A track's album if it has no namesakes."""
    if track["upc"]:
        return "alb_" + short_key(track["upc"].lstrip("0"))
    return track["album_key"] and f"alb_{track['album_key']}"


def marks(track: Track) -> tuple[str, str, str, int]:
    """Namesakes with the same marks are always on one album."""
    return (
        (track["upc"] or "").lstrip("0"),
        track["musicbrainz_album_id"] or "",
        str(album_folder(track["source"]) or ""),
        track["year"] or 0,
    )


def album_ids(namesakes: Sequence[Track]) -> list[str]:
    """The album of each of the tracks, which have one `album_key`."""
    key = namesakes[0]["album_key"]
    by_year = all(track["album_artist"] != VARIOUS_ARTISTS for track in namesakes)
    releases: list[_Release] = []
    for part in _parts(namesakes):
        if release := _home(part, releases, by_year=by_year):
            release.absorb(part)
        else:
            releases.append(part)
    are_several, ids = sum(not release.upcs for release in releases) > 1, dict[int, str]()
    for release in releases:
        first = min(marks(namesakes[at]) for at in release.members)
        name = min(release.upcs, default=f"{key}\n{first}" if are_several else None)
        ids |= dict.fromkeys(release.members, "alb_" + (short_key(name) if name else key))
    return [ids[at] for at in range(len(namesakes))]


def _parts(namesakes: Iterable[Track]) -> list[_Release]:
    """The tracks by their marks. Those with the strongest come first, and found the releases."""
    parts: dict[tuple[str, str, str, int], _Release] = defaultdict(_Release)
    for at, track in enumerate(namesakes):
        upc, mbid, _, year = its_marks = marks(track)
        part = parts[its_marks]
        part.upcs.update(filter(None, [upc]))
        part.mbids.update(filter(None, [mbid]))
        part.years.update(filter(None, [year]))
        if (folder := album_folder(track["source"])) and not part.own_folders:
            part.folders.add(folder)
            if is_named_after(folder, without_disc(track["album"]), track["artist"]):
                part.own_folders.add(folder)
        part.positions.add((track["disc_number"] or 1, track["track_number"]))
        part.members.add(at)
    return [parts[one] for one in sorted(parts, key=lambda one: ([not mark for mark in one], one))]


def _home(part: _Release, releases: Iterable[_Release], *, by_year: bool) -> _Release | None:
    """The release that has most in common with a part. Between two editions, nothing is guessed."""

    def shared(release: _Release) -> list[bool]:
        names = ("upcs", "mbids", "folders", "years")
        return [bool(getattr(release, name) & getattr(part, name)) for name in names]

    possible = [one for one in releases if not _differ(part, one, by_year=by_year)]
    most = max(map(shared, possible), default=None)
    best = [one for one in possible if shared(one) == most]
    if len(best) > 1:
        best = [one for one in best if not one.is_identified] or best * part.is_identified
    return best[0] if best else None


def _differ(a: _Release, b: _Release, *, by_year: bool) -> bool:
    for ours, theirs in ((a.upcs, b.upcs), (a.mbids, b.mbids)):
        if ours and theirs:
            return ours.isdisjoint(theirs)
    repeats = any(number for _, number in a.positions & b.positions)
    complete = not repeats and all(number for _, number in a.positions | b.positions)
    other_discs = _apart(*({disc for disc, _ in one.positions} for one in (a, b)))
    other_years = _apart(a.years, b.years)
    if _apart(a.own_folders, b.own_folders):
        tails = ({folder.parts[-2:] for folder in one.own_folders} for one in (a, b))
        return not complete or (_apart(*tails) and not other_discs)
    if _apart(a.folders, b.folders):
        belong_together = complete or (a.is_stray != b.is_stray and not repeats)
        return not other_discs and (not belong_together or (other_years and by_year))
    together = not by_year or a.own_folders & b.own_folders
    return other_years and (repeats or not (complete or together))


def _apart(ours: set[Any], theirs: set[Any]) -> bool:
    return bool(ours and theirs and ours.isdisjoint(theirs))
