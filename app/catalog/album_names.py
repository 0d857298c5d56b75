"""What an album's title, its artist's credit and its folder say about the album."""

import re
from collections.abc import Mapping
from pathlib import PurePosixPath
from typing import Any

from app.catalog.text import readable, searchable, short_key

VARIOUS_ARTISTS = "Various Artists"
DISC = r"(?:dis[ck]|disque|disco|cd)\.?\s?0*(\d{1,2})(?:\s?(?:/|of)\s?\d{1,2})?"
DISC_IN_TITLE = re.compile(
    rf"\s*[(\[]{DISC}(?:\s?[:-][^()\[\]]*)?[)\]]|[\s,:\u2013-]+{DISC}$", re.IGNORECASE
)
DISC_FOLDER = re.compile(rf"{DISC}\b.*|side [a-h]", re.IGNORECASE)
GUESTS = re.compile(r"\s[(\[]?(?:feat|ft|featuring)\b.*|;.*", re.IGNORECASE)
SIGNS = re.compile(r"[\s!-/:-@\[-`{-~]+")
SYMBOLS = re.compile(r"[+=#$%*^]")  # Unlike punctuation, these make another title: "Plain+".
YEARS_AND_NOTES = re.compile(r"\b(?:19|20)\d\d\b|\(.*?\)|\[.*?\]")


def album_key(fields: Mapping[str, Any], source: str | None) -> str | None:
    """The same for all tracks that have one album title and one owner, its namesakes."""
    if not fields["album"]:
        return None
    whole = without_disc(fields["album"])
    title = words(whole)
    owner = words(fields["album_artist"] or "") or _owner(title, fields["artist"], source)
    symbols = "" if title == whole else "".join(SYMBOLS.findall(searchable(whole)))
    return short_key(f"{title}{symbols}\n{owner}")


def without_disc(title: str) -> str:
    return DISC_IN_TITLE.sub("", title).strip() or title


def without_guests(artist: str) -> str:
    return GUESTS.sub("", artist)


def disc_number(title: str | None, source: str | None) -> int | None:
    """The disc that an album's title names, or else its file's folder."""
    folder = PurePosixPath(source or "").parent.name
    found = DISC_IN_TITLE.search(title or "") or DISC_FOLDER.fullmatch(folder)
    return (int(found[found.lastindex]) or None) if found and found.lastindex else None


def album_folder(source: str | None) -> PurePosixPath | None:
    """The folder of an imported file, the same for all discs of its release."""
    folder = PurePosixPath(readable(source or "")).parent
    if DISC_FOLDER.fullmatch(folder.name):
        folder = folder.parent
    return folder.parent / without_disc(folder.name) if folder.name else None


def folder_name(source: str | None) -> str | None:
    folder = album_folder(source) if source else None
    return folder.name if folder else None


def is_named_after(folder: PurePosixPath, title: str, artist: str | None) -> bool:
    """A folder may add to the album's title or shorten it, but not down to the artist's name."""
    name, title, lead = words(folder.name), words(title), words(without_guests(artist or ""))
    return holds(name, title) or (holds(title, name) and not holds(lead, name))


def _owner(title: str, artist: str | None, source: str | None) -> str:
    """Without an album artist, only a folder named after the album holds a compilation together."""
    folder = album_folder(source)
    if not (folder and is_named_after(folder, title, artist)):
        return words(without_guests(artist or ""))
    beside_title = words(YEARS_AND_NOTES.sub("", folder.name)).replace(title, "", 1)
    for named in (beside_title.strip(), words(folder.parent.name)):
        if named and (holds(words(artist or ""), named) or named == words(VARIOUS_ARTISTS)):
            return named
    return f"{folder.parent}/{words(folder.name)}"


def words(text: str) -> str:
    """Signs differ between a tag and a folder's name, unless they are all there is."""
    return SIGNS.sub(" ", searchable(text)).strip() or text


def holds(text: str, phrase: str) -> bool:
    return f" {phrase} " in f" {text} "
