"""What a track's tags, manifest row and folder say about it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class TrackText:
    title: str | None = None
    album: str | None = None
    release_type: str | None = None
    version: str | None = None
    artist: str | None = None
    composer: str | None = None
    work: str | None = None
    genre: str | None = None
    folder: str | None = None  # The name of the one that it was imported from.
