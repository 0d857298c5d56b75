"""The versions of a song: an artist's tracks that have one title once its version is taken off."""

import re
from collections.abc import Mapping
from itertools import takewhile
from typing import Any

from app.catalog.album_names import VARIOUS_ARTISTS, without_guests, words
from app.catalog.text import searchable, short_key
from app.titles import markers
from app.titles.marker_words import PRONOUNS, STAGES, YEAR

# Besides the markers of a live recording, these make a note in brackets a version...
VERSION_WORDS = re.compile(
    r"\b(?:unplugged|sessions?|sessao|sesion|bootleg|(?:r[ei]-?)?master\w*|re-?record\w*|recorded"
    r"|recording|(?:re)?mix|edit|edition|ver|\w*version\w*|versao|wersja|versiyon|mono|stereo|demo"
    r"|take(?= \d|$)|outtake|alternat\w+|rehearsal|bonus|deluxe|explicit|acoustic|acustic[oa]"
    r"|acoustique|akustik|instrumental|e?studio|studyo|feat|ft|featuring|part\. [a-z]\w+"
    r"|participacao|official|soundtrack|версия|ремастер\w*|студиин\w+)\b"
    r"|aufnahme|fassung|版|[バヴ]ァ?ージョン|リマスター|버전|리마스터"
)
# ...and these only as all of it, unlike in "(Single Life)" or "(Summer 1999)".
ONLY_VERSION = re.compile(
    rf"(?:(?:single|radio|original|extended|clean|solo|piano|{YEAR}|{STAGES})\b\W*)+"
)
CREDIT = re.compile(rf"with (?!{PRONOUNS}\b|an? |love\b)|from [\"\u201c]")
NOTE = re.compile(
    r"[(\[{【〈「<]([^()\[\]{}【】〈〉「」<>]*)(?:[)\]}】〉」>]|$)|[~〜]([^~〜]+)[~〜]"
)
DASH = re.compile(r"\s-+\s?|-+\s|\s[/|]\s|: (?=live\b)")
# After a dash may also stand a movement or a subtitle, so there such a word must end the part, or
# start it in one of these ways.
STARTS_VERSION = re.compile(r"(?:recorded|vers(?:ao|ion|ione)|wersja|feat|ft)\b")
BARE_ENDING = re.compile(r"(?<=\S)\s(?:(?:\d{4} )?remaster(?:ed)?|feat|ft|featuring)(?!\w).*")
# Titles that an artist gives to different pieces on different albums.
GENERIC = re.compile(
    r"(?:\d+ )?(?:the |band |spoken |stage |intro )?"
    r"(?:intro|introduction|introductions|introducao|introduccion"
    r"|introduzione|outro|interlude|interludio|intermission|intermezzo|skit"
    r"|prelude|preludio|opening|untitled"
    r"|prologue|prologo|prolog|epilogue|epilogo|epilog|overture|ouverture|abertura|obertura"
    r"|ending|closing|finale?|coda|reprise|medley|pot pourri|jam|improvisation|instrumental"
    r"|sem titulo|sin titulo|sans titre|ohne titel|senza titolo|vinheta|applause|encore|tuning"
    r"|banter|crowd|(?:drum|guitar|bass|piano) solo|theme|interview"
    r"|silence|unknown|bonus|chapter|side [a-h]|mc|drums|commentary|main title|end credits"
    r"|einleitung|zwischenspiel|interludium|intermede|intermedio|applaus|aplausos|интерлюдия"
    r"|[开開][场場]|序章|オープニング|アウトロ|간주|아웃트로"
    r"|(?:hidden |bonus |audio ?)?track"
    r"|faixa|pista|piste|titel|traccia|utwor|wstep|giris|part|live|aria|recitativo?e?"
    r"|(?:[ivx]+ )?(?:allegr|adagi|andant|prest|larg|lent|moderat|vivac|scherz|menuet|minuet|rond)"
    r"(?:o|e|etto|ino|to|issimo)?(?: (?:con|ma|molto|assai|moderato|vivace|non)\b.*)?"
    r"|интро|аутро|вступление|без названия|трек|イントロ|序曲|前奏|間奏|间奏|无题|無題|인트로|)"
    r" ?(?:no )?(?:\d+|[ivx]+)?"
)


def song_key(fields: Mapping[str, Any]) -> str | None:
    """The same for all versions of a song. None without an artist, or for a title like "Intro"."""
    artist = searchable(without_guests(fields["artist"] or fields["album_artist"] or ""))
    if artist in ("", searchable(VARIOUS_ARTISTS)) or not fields["title"]:
        return None
    text = searchable(fields["title"].replace("_", " "))
    title = base_title(markers.without_artist(text, artist)) or base_title(text)
    if GENERIC.fullmatch(title) and not re.fullmatch(r"\d{3,}", title):  # "1979" is a name.
        if not fields["work"]:
            return None
        title = f"{words(fields['work'])}\n{title}"
    lead = _spelled_out(artist.removesuffix(", the")).removeprefix("the ")
    return short_key(f"{lead}\n{title}")


def base_title(title: str) -> str:
    """A searchable title without its version, and without punctuation."""

    def unless_version(note: re.Match[str]) -> str:
        text = (note[1] or note[2] or "").strip()
        if not note.start():  # The start of a title, as in "(I Want to) Live".
            return " " if markers.ONLY_LIVE.fullmatch(text) and note[0] != title else note[0]
        parts = markers.SEPARATORS.split(text)
        return " " if any(_is_version(one.strip(), bracketed=True) for one in parts) else note[0]

    while (shorter := NOTE.sub(unless_version, title)) != title:  # Notes may be nested.
        title = shorter
    first, *later = DASH.split(title.strip())
    kept = takewhile(lambda part: not _is_version(part.strip(" -"), bracketed=False), later)
    text = BARE_ENDING.sub("", " ".join([first, *kept]).strip())
    marker = markers.in_title(text)
    return _spelled_out((marker and text[: text.rindex(marker)]) or text)


def _is_version(note: str, *, bracketed: bool) -> bool:
    is_live = markers.ANYWHERE.search(note) or markers.in_note(note, bracketed=bracketed)
    if is_live or ONLY_VERSION.fullmatch(note) or STARTS_VERSION.match(note):
        return True
    if bracketed:
        return bool(VERSION_WORDS.search(note) or CREDIT.match(note))
    bare = re.sub(r"[\W\d]+$", "", note)
    return any(found.end() == len(bare) for found in VERSION_WORDS.finditer(bare))


def _spelled_out(text: str) -> str:
    sharps = re.sub(r"\b([a-g]) ?[#♯](?!\d)", r"\1 sharp ", text)
    return words(sharps.replace("'", "").replace("&", " and "))
