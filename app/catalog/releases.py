"""Whether two files are from the same release, as far as their fields say."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from app.catalog.text import searchable
from app.store.tables import Row


@dataclass(frozen=True)
class Release:
    """A field that either side lacks is no evidence."""

    upc: str | None = None
    album: str | None = None
    release_type: str | None = None
    track_number: int | None = None

    @classmethod
    def of(cls, track: Row | None) -> Self:
        return cls.of_fields(track._asdict() if track else {})

    @classmethod
    def of_fields(cls, fields: Mapping[str, Any]) -> Self:
        upc, album = (fields.get("upc") or "").lstrip("0"), searchable(fields.get("album"))
        return cls(
            upc or None, album or None, fields.get("release_type"), fields.get("track_number")
        )

    def differs(self, other: "Release") -> bool:
        if self.upc and other.upc:
            return self.upc != other.upc
        return _clash(self.album, other.album)

    def may_differ(self, other: "Release") -> bool:
        """A single often has the title of its album."""
        return self.differs(other) or (not (self.upc and other.upc) and self._is_elsewhere(other))

    def surely_differs(self, other: "Release") -> bool:
        """Another album title alone may be a correction of the same one."""
        return _clash(self.upc, other.upc) or (self.differs(other) and self._is_elsewhere(other))

    def _is_elsewhere(self, other: "Release") -> bool:
        is_other_kind = _clash(self.release_type, other.release_type)
        return is_other_kind or _clash(self.track_number, other.track_number)


def _clash(one: object, other: object) -> bool:
    return one is not None and other is not None and one != other
