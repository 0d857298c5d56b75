"""What a track's title, version, album and folder say of where it was recorded."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import lru_cache

from app.analysis.text import TrackText
from app.titles.markers import Marker, Place, marker
from app.vocabulary import LIVE, STUDIO

UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Chinese and Japanese put no spaces between words.
TOKEN = re.compile(rf"[{UNSPACED}]+|[^\W\d_]{{2,}}")
# Stated, not fitted. A title is nearly always right. A live album may carry a studio single.
TITLE_LOG_ODDS, ALBUM_LOG_ODDS = 8.0, 6.0


@dataclass(frozen=True)
class Reading:
    """`log_odds` of live, from the text alone; `field` is where the `words` stand."""

    log_odds: float
    field: str
    words: str

    @property
    def label(self) -> str:
        return LIVE if self.log_odds > 0 else STUDIO


@dataclass(frozen=True)
class OwnWords:
    """An admin's words and phrases. They count wherever they stand, and outrank the rules."""

    live: tuple[str, ...] = ()
    studio: tuple[str, ...] = ()


NO_WORDS = OwnWords()


def read(
    text: TrackText, learned: Mapping[str, float] | None = None, own: OwnWords = NO_WORDS
) -> Reading | None:
    """The track's own text rules, then its release's, then the words that a version `learned`."""

    def said(field: str, place: Place, log_odds: float) -> Reading | None:
        name = getattr(text, field)
        found = name and (_own_marker(name, own) or _marker(name, place, text.artist or ""))
        return (
            Reading(log_odds if found.is_live else -log_odds, field, found.words) if found else None
        )

    is_live_release = text.release_type and LIVE in re.findall(r"\w+", _folded(text.release_type))
    return (
        said("version", Place.VERSION, TITLE_LOG_ODDS)
        or said("title", Place.TITLE, TITLE_LOG_ODDS)
        or (Reading(ALBUM_LOG_ODDS, "release_type", LIVE) if is_live_release else None)
        or said("album", Place.ALBUM, ALBUM_LOG_ODDS)
        or (None if text.album else said("folder", Place.FOLDER, ALBUM_LOG_ODDS))
        or (_learned_reading(text, learned) if learned else None)
    )


def words(name: str) -> set[str]:
    """In Chinese and Japanese, each pair of characters is a word."""
    return {
        word
        for run in TOKEN.findall(_folded(name))
        for word in (map(str.__add__, run, run[1:]) if "\u3040" <= run[0] <= "\u9fff" else [run])
    }


def _learned_reading(text: TrackText, learned: Mapping[str, float]) -> Reading | None:
    readings = (
        Reading(learned[word], field, word)
        for field in ("title", "version", "album")
        for word in sorted(words(getattr(text, field) or "") & learned.keys())
    )
    return max(readings, key=lambda reading: reading.log_odds, default=None)


@lru_cache(maxsize=2**14)  # It holds the names in an operating point's sample.
def _marker(name: str, place: Place, artist: str) -> Marker | None:
    if place is Place.FOLDER and " " not in name:  # As in "live-at-the-roxy".
        name = re.sub(r"(?<=[^\W\d])[-.]|[-.](?=[^\W\d])", " ", name)
    name = re.sub(r"_(?=live$)", "-", name, flags=re.IGNORECASE)  # As in a file's name.
    return marker(_folded(name), place, _folded(artist))


def _own_marker(name: str, own: OwnWords) -> Marker | None:
    """The longest of the admin's phrases that the name holds."""
    if not (own.live or own.studio):
        return None
    pattern, is_live = _own_pattern(own)
    found = max(filter(None, pattern.findall(_folded(name))), key=len, default=None)
    return Marker(is_live[found], found) if found else None


@lru_cache(maxsize=4)
def _own_pattern(own: OwnWords) -> tuple[re.Pattern[str], dict[str, bool]]:
    is_live = {_folded(phrase): phrase in own.live for phrase in (*own.live, *own.studio)}
    phrases = "|".join(map(re.escape, sorted(is_live, key=len, reverse=True)))
    letter = rf"[^\W{UNSPACED}]"
    edge = rf"(?:(?<!{letter})|(?!{letter}))"
    return re.compile(f"{edge}(?:{phrases}){edge}"), is_live


def _folded(name: str) -> str:
    """Lower case, without the accents of Latin, Greek and Cyrillic."""
    parts = unicodedata.normalize("NFKD", name.replace("_", " ").replace("\u0131", "i")).casefold()
    bare = re.sub(r"[\u0300-\u036f]", "", parts).replace("\u2019", "'")
    return " ".join(unicodedata.normalize("NFC", bare).split())
