"""The composers that a track's credit and titles point to. Importing this costs nothing."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from app.analysis.text import TrackText
from app.composer import names

LONGEST_TEXT = 400  # Characters that are read of any field.
# A thematic catalogue's prefix, and whose it is.
CATALOGUES = {
    r"(?i:BWV(?![ .]*Anh))": "Bach",
    "(?i:BuxWV)": "Buxtehude",
    "(?i:HWV)": "Handel",
    r"(?i:Hob(?:oken)?\.? ?[IVX]+[a-z]?[:/.]?)": "Haydn",
    r"(?i:K\.? ?V)": "Mozart",
    "(?i:MWV ?[A-Z])": "Mendelssohn",
    "(?i:TWV)": "Telemann",
    "WAB": "Bruckner",
    "(?i:WWV)": "Wagner",
}
# Other catalogues share these, as Tartini's does "D.", so a name in the title overrules them.
SHORT_PREFIXES = {
    r"D\.": "Schubert",
    r"[Kk]\.": "Mozart",
    "Kk": "Scarlatti",
    "RV": "Vivaldi",
    "Sz": "Bartók",
    "Wq": "C.P.E. Bach",
}
BESIDE_A_FORM = {"K": "Mozart", "D": "Schubert", "S": "Liszt"}
SCARLATTI_SONATAS = 555  # Kirkpatrick's numbers are written "K." like Köchel's.
NOT_SCARLATTI = re.compile(r"\b(?:piano|violin|klavier|church)\s*sonat|\bsonata no\b|\b[iv]+\. ")
FORM = re.compile(
    r"\b(?:(?:op|opus|woo)\.? ?\d|in [a-g](?:[ -]?(?:flat|sharp|b|#))? (?:major|minor)|"
    r"[a-h](?:is|es|s)?-(?:dur|moll)|(?:symphon(?:y|ie|ies)|sinfoni[ae]|concert[oi]s?|konzert|"
    r"sonat(?:a|as|e|en|ina)|quartett?s?|quintett?s?|nocturnes?|preludes?|etudes?|fugues?|"
    r"toccata|partitas?|cantatas?|mazurkas?|polonaises?|impromptus?|scherzo|overture|requiem|"
    r"allegro|allegretto|andante|adagio|presto|minuet|menuet(?:to)?|sarabande|gigue)\b)"
)
CLASSICAL_GENRE = re.compile(
    r"\b(?:classical|klassik|classique|class?ica|erudita|baroque|barock|opera|chamber music|"
    r"symphon(?:y|ie)|sonata|классика|классическая)\b|古典|クラシック"
)
SEGMENTS = re.compile(r"[:()\[\]|_《》「」【】]|\s[-\u2013\u2014]\s")
TRACK_NUMBER = re.compile(r"^\d{1,3}[. ]+")
# What a credit holds beside the composer: other people's parts, and notes on the composer's.
NOT_THE_COMPOSER = re.compile(
    r"[,(\[]?\s*\b(?:arr|arranged|orch|orchestrated|transcr|transcribed|ed)(?:\.|\s+by\b).*?"
    r"(?=;|$)|[^;]*[(\[](?:arr|orch|transcr|lyric|librett)\w*\.?[)\]]|"
    r"[(\[]?\b(?:composer|composed by|attr(?:ib)?|attributed(?: to)?)\b[.:]?[)\]]?",
    re.IGNORECASE,
)
COMMON_SURNAMES = frozenset({"barber", "byrd", "franck", "joplin", "ravel", "wagner", "weber"})
NO_CREDIT = re.compile(
    r"\W*(?:unknown.*|various.*|none|null|n ?/? ?a|not applicable|tb[acd]|"
    r"public domain|dom[ií]nio p[uú]blico|domaine public|p\.?d|d\.?p|copyright control|"
    r"desconhecido|desconocido|inconnu|unbekannt|неизвест\w+|未知|不明|)\W*",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Mention:
    people: tuple[str, ...]  # As written. With several, the music is by one of them.
    words: str
    bare: bool  # Only a surname, which here may also be a song's title or a songwriter's name.


def credit(text: TrackText) -> Mention | None:
    """Whom the composer field credits, arrangers apart."""
    return _credit(text.composer[:LONGEST_TEXT].strip()) if text.composer else None


def repeats_credit(text: TrackText, label: str | None, reviewed: bool) -> bool:
    """A form's or manifest's `composer` is also stored as a label, and counts only as a credit.

    The exception is how people label pieces by a composer of their own: a bare surname that is not
    well known, on a track that shows no sign of a release.
    """
    if not label or reviewed or text.composer in (None, "", names.UNKNOWN):
        return False
    own_composer = names.is_surname(label) and not names.person_named(label)
    return bool(text.album or text.genre) or not own_composer


def title(text: TrackText) -> Mention | None:
    return in_title(text.title or "") or in_title(text.work or "")


def is_classical(text: TrackText) -> bool:
    """Whether the genre, the title or a well-known composer's full name says so."""
    mentions = (one for one in (credit(text), title(text)) if one and not one.bare)
    return bool(
        CLASSICAL_GENRE.search(names.folded((text.genre or "")[:LONGEST_TEXT]))
        or any(_has_form((one or "")[:LONGEST_TEXT]) for one in (text.title, text.work))
        or any(all(map(names.person_named, one.people)) for one in mentions)
    )


@lru_cache(maxsize=4096)
def _has_form(words: str) -> bool:
    return bool(FORM.search(names.folded(words)))


@lru_cache(maxsize=4096)
def _credit(words: str) -> Mention | None:
    if NO_CREDIT.fullmatch(words):
        return None
    people = tuple(_people(NOT_THE_COMPOSER.sub("", _plain(words))))
    return Mention(people, words, _are_common(people)) if people else None


def _plain(words: str) -> str:
    """With the ASCII forms of East Asian punctuation."""
    return unicodedata.normalize("NFKC", words).replace("、", "; ")


def _are_common(people: Sequence[str]) -> bool:
    return all(names.folded(person) in COMMON_SURNAMES for person in people)


def _people(words: str) -> Iterator[str]:
    """A comma parts two names unless it inverts one, as in "Bach, J. S."."""
    for part in filter(None, (part.strip(" ,.") for part in names.SEVERAL.split(words))):
        pair = [name.strip() for name in re.split("[,-]", part)]
        if names.person_named(part):
            yield part
        elif any(map(names.person_named, pair)) and (
            all(map(names.person_named, pair)) or ("," not in part and " " not in part)
        ):
            yield from pair  # Such as "Schubert-Liszt" and "Bach-Busoni".
        elif names.is_one_person(part):
            yield part
        else:
            yield from filter(None, map(str.strip, part.split(",")))


@lru_cache(maxsize=4096)
def in_title(words: str) -> Mention | None:
    """By a catalogue number, or else by a name that stands apart or leads the title."""
    words = TRACK_NUMBER.sub("", _plain(words[:LONGEST_TEXT]))
    if numbered := _numbered(words, CATALOGUES):
        return numbered
    named = _named(words)
    numbered = _numbered(words, SHORT_PREFIXES | (BESIDE_A_FORM if _has_form(words) else {}))
    if named and numbered and set(map(names.canonical, named.people)) <= set(numbered.people):
        return replace(named, bare=False)
    return named or numbered


def _numbered(words: str, prefixes: Mapping[str, str]) -> Mention | None:
    for prefix, composer in prefixes.items():
        if found := re.search(rf"(?<![^\W_]|\.){prefix}\.?[ _]?(\d{{1,4}})(?!\d)", words):
            or_scarlatti = (
                re.match(r"k[\W_]*\d", found[0].lower())
                and int(found[1]) <= SCARLATTI_SONATAS
                and "sonat" in words.lower()
                and not NOT_SCARLATTI.search(words.lower())
            )
            people = (composer, "Scarlatti") if or_scarlatti else (composer,)
            return Mention(people, found[0], bare=False)
    return None


def _named(words: str) -> Mention | None:
    """As in "Chopin: Nocturne" and "Chopin Nocturne", but not "Variations on a Theme of Chopin"."""
    segments = [segment.strip() for segment in SEGMENTS.split(words)]
    leading = re.sub(r"['\u2019]s\b", "", segments[0]).split()
    starts = [" ".join(leading[:count]) for count in (3, 2, 1)] if _has_form(segments[0]) else []
    for segment in (*segments, *starts):
        if segment and not re.match(r"(?:arr|after|feat|ft|with)\b", segment, re.IGNORECASE):
            people = tuple(_people(segment))
            if people and all(map(names.person_named, people)):
                clear = words.startswith(f"{segment}:") or not all(map(names.is_surname, people))
                return Mention(people, segment, _are_common(people) or not clear)
    return None
