"""The versions of a song: an artist's tracks that have one title once its version is taken off."""

import re
from collections.abc import Mapping
from typing import Any

from app.catalog.album_names import without_guests, words
from app.catalog.text import searchable, short_key

# What a note in brackets or after a dash holds if it names a version, and not "(Part 2)".
VERSION_WORDS = re.compile(
    r"\b(?:live|unplugged|concert|(?:em|in) concerto|konzert|sessions?|sessao|sesion"
    r"|tour|festival|bootleg|single|radio"
    r"|(?:re-?)?master\w*|re-?record\w*|recorded|recording|(?:re)?mix|edit|edition|ver|version\w*"
    r"|versao|wersja|versiyon|mono|stereo|demo|take(?= \d|$)|outtake|alternat\w+|rehearsal"
    r"|original|extended|bonus|deluxe|explicit|clean|acoustic|acustic[oa]|acoustique|akustik"
    r"|instrumental|e?studio|estudio|feat|ft|featuring|part\. [a-z]\w+|participacao|official"
    r"|(?:ao ?|en |dal )vivo|directo|en direct|en public|concierto|na zywo|koncert\w*|canli|konser"
    r"|(?:19|20)\d\d|концерт\w*|вживую|живьем|лаив|версия|ремастер\w*|студиин\w+)\b"
    r"|mitschnitt|aufnahme|fassung|[\u3040-\u9fff]live|live[\u3040-\u9fff]"
    r"|版|[现現][场場]|演唱[会會]|[实實実][况況]|ライ[ブヴ]|[バヴ]ァ?ージョン|リマスター|라이브|실황|콘서트|버전"
)
NOTE = re.compile(r"[(\[{【〈<]([^()\[\]{}【】〈〉<>]*)[)\]}】〉>]|[~〜]([^~〜]+)[~〜]")
DASH = re.compile(r"\s-+\s?|-+\s|\s/\s|\s\|\s")
# After a dash may also stand a movement or a subtitle, so there such a word must end the part, or
# start it in one of these ways.
LEADS_TO_PLACE = re.compile(
    r"(?:live,|live (?:at|in|from|on|with|im|aus|a|au|al|en|@)|(?:ao ?|en |dal )vivo|en directo"
    r"|recorded|vers(?:ao|ion|ione)|wersja|feat|ft)\b"
)
BARE_ENDING = re.compile(
    r"(?<=\S)(?:\s(?:ao ?vivo|en vivo|dal vivo|en directo|na zywo|unplugged|live (?:at|@|version)"
    r"|(?:\d{4} )?remaster(?:ed)?|feat|ft|featuring)(?!\w).*|(?:-|(?<=[\u3040-\u9fff]) ?)live$)"
)
# Titles that an artist gives to different pieces on different albums.
GENERIC = re.compile(
    r"(?:\d+ )?(?:the |band )?(?:intro|introduction|introductions|introducao|introduccion"
    r"|introduzione|outro|interlude|interludio|intermission|intermezzo|skit"
    r"|prelude|preludio|opening|untitled"
    r"|prologue|prologo|prolog|epilogue|epilogo|epilog|overture|ouverture|abertura|obertura"
    r"|ending|closing|finale?|coda|reprise|medley|pot pourri|jam|improvisation|instrumental"
    r"|sem titulo|sin titulo|sans titre|ohne titel|senza titolo|vinheta|applause|encore|tuning"
    r"|banter|crowd|(?:drum|guitar|bass|piano) solo|theme|interview"
    r"|(?:hidden |bonus |audio ?)?track"
    r"|faixa|pista|piste|titel|traccia|utwor|wstep|giris|part|live|aria|recitativo?e?"
    r"|(?:[ivx]+ )?(?:allegr|adagi|andant|prest|larg|lent|moderat|vivac|scherz|menuet|minuet|rond)"
    r"(?:o|e|etto|ino|to|issimo)?(?: (?:con|ma|molto|assai|moderato|vivace|non)\b.*)?"
    r"|интро|аутро|вступление|без названия|трек|イントロ|序曲|前奏|間奏|间奏|无题|無題|인트로|)"
    r" ?(?:no )?(?:\d+|[ivx]+)?"
)


def song_key(fields: Mapping[str, Any]) -> str | None:
    """The same for all versions of a song. None without an artist, or for a title like "Intro"."""
    artist = fields["artist"] or fields["album_artist"]
    if not (artist and fields["title"]):
        return None
    title = base_title(fields["title"])
    if GENERIC.fullmatch(title) and not re.fullmatch(r"\d{3,}", title):  # "1979" is a name.
        if not fields["work"]:
            return None
        title = f"{words(fields['work'])}\n{title}"
    lead = _spelled_out(searchable(without_guests(artist))).removeprefix("the ")
    return short_key(f"{lead}\n{title}")


def base_title(title: str) -> str:
    """A title without its version, and without case, accents or punctuation."""

    def unless_version(note: re.Match[str]) -> str:
        return " " if note.start() and VERSION_WORDS.search(note[0]) else note[0]

    text = searchable(title.replace("_", " "))
    while (shorter := NOTE.sub(unless_version, text)) != text:  # Notes may be nested.
        text = shorter
    first, *later = DASH.split(text)
    kept = next((at for at, part in enumerate(later) if _is_version(part)), len(later))
    return _spelled_out(BARE_ENDING.sub("", " ".join([first, *later[:kept]]).strip()))


def _is_version(part: str) -> bool:
    bare = re.sub(r"[\W\d]+$", "", part).strip()
    ends_so = any(found.end() == len(bare) for found in VERSION_WORDS.finditer(bare))
    return ends_so or bool(LEADS_TO_PLACE.match(bare))


def _spelled_out(text: str) -> str:
    return words(text.replace("'", "").replace("&", " and "))
