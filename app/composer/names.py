"""Composers' names as people and catalogues write them. Importing this costs nothing.

A class is a surname. It stands for its best-known bearer, so "J.S. Bach", "Bach, Johann Sebastian
(1685-1750)" and "BACH" are one class, while "C.P.E. Bach" and "Clara Schumann" are other people.
"""

import re
import unicodedata
from collections.abc import Iterable
from difflib import SequenceMatcher
from functools import lru_cache

from app.composer.people import OTHERS, SHIPPED, Person

# Two classes are learned and never given as a name.
UNKNOWN = "unknown"  # Music by anyone else. Beside OTHER_MUSIC, only classical music.
OTHER_MUSIC = "other music"  # Not classical. Versions from 0.2.0 and before lack this class.
UNNAMED = (UNKNOWN, OTHER_MUSIC)
# Other musicians whose whole name is a part of a famous one.
NAMESAKES = frozenset({"giuseppe scarlatti", "sebastian bach"})
LONGEST_NAME_WORDS = 8
LIKENESS = 0.8  # Above it two spellings are one given name, as Ludvig and Ludwig are. Stated.
PARTICLES = frozenset({"van", "von", "v"})
ANONYMOUS = frozenset({
    UNKNOWN, "unknown composer", "unknown artist", "anon", "anonymous", "trad", "traditional",
    "various", "various artists", "various composers", "none", "other", "n a",
})  # fmt: skip
SEVERAL = re.compile(r"[/;&+|]|\b(?:and|with|feat|ft|arr)\b", re.IGNORECASE)
DATES = re.compile(
    r"[(\[,]?\s*(?:b\.\s*)?(\d{4})\s*(?:[-\u2010-\u2015]\s*(?:\d{2,4})?)?\s*[)\]]?\s*$"
)


def folded(text: str) -> str:
    """In lower case, without accents."""
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(c for c in letters if not unicodedata.combining(c))


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", folded(text))


SURNAMES = {
    "".join(_words(spelling)): person
    for person in (*SHIPPED, *OTHERS)
    for spelling in f"{person.surname} {person.spellings}".split()
}


def _in_order(typed: str) -> list[str]:
    """A name's words without its dates, given names first."""
    surname, _, given = DATES.sub("", typed).partition(",")
    return _words(f"{given} {surname}") or _words(typed)


def _spells(word: str, name: str) -> bool:
    """Whether a word is the name, an abbreviation of it or a close spelling."""
    if name.startswith(word):
        return True
    if not name.isascii():
        return word.startswith(name)
    return word[0] == name[0] and SequenceMatcher(None, word, name).ratio() > LIKENESS


def _fits(typed: list[str], given: list[list[str]]) -> bool:
    """Whether the typed words are some of the given names or their initials, in order."""
    if not typed or not given:
        return not typed
    word, spellings = typed[0], given[0]
    if any(_spells(word, name) for name in spellings) and _fits(typed[1:], given[1:]):
        return True
    # Initials may run together, as in "JS Bach".
    if len(word) <= len(given) and any(name[0] == word[0] for name in spellings):
        rest = [*word[1:], *typed[1:]]
        if _fits(rest, given[1:]):
            return True
    return _fits(typed, given[1:])


def _joined(words: list[str]) -> list[str]:
    """With a double surname, such as Saint-Saëns, as one word."""
    for at in range(len(words) - 1):
        if words[at] + words[at + 1] in SURNAMES and len(words[at]) > 3 < len(words[at + 1]):
            return [*words[:at], words[at] + words[at + 1], *words[at + 2 :]]
    return words


@lru_cache(maxsize=65536)
def person_named(typed: str) -> Person | None:
    """The well-known composer whom the whole text names, if any."""
    typed = re.sub("['\u2019\u02b9]", "", unicodedata.normalize("NFKC", typed))  # As in Il'yich.
    words = _joined(_in_order(typed))
    if len(words) > LONGEST_NAME_WORDS:
        return None
    found = {SURNAMES[word] for word in words if word in SURNAMES}
    if len(found) != 1 or " ".join(words) in NAMESAKES or SEVERAL.search(typed):
        return None
    person = found.pop()
    if (dates := DATES.search(typed)) and abs(int(dates[1]) - person.born) > 1:
        return None
    particles = _words(person.particles)
    rest = [word for word in words if word not in SURNAMES and word not in particles]
    return person if _fits(rest, [_words(name) for name in person.given.split()]) else None


def canonical(typed: str) -> str:
    """The class that a name stands for: a shipped one, `unknown`, or else the name as typed."""
    if (person := person_named(typed)) and person in SHIPPED:
        return person.surname
    return UNKNOWN if " ".join(_words(typed)) in ANONYMOUS else " ".join(typed.split())


def name_key(typed: str) -> str:
    """The same for every spelling of one name: "Dvořák, Antonín" and "antonin dvorak"."""
    name = canonical(typed)
    return " ".join(_in_order(name) if is_one_person(name) else _words(name)) or name


@lru_cache(maxsize=65536)
def person_key(typed: str) -> str:
    """Like `name_key`, which is stored, but "Verdi" and "Giuseppe Verdi" are one person too."""
    return name_key(person.surname if (person := person_named(typed)) else typed)


def surname_key(typed: str) -> str:
    """The last word of `person_key`, by which a search finds the name."""
    return person_key(typed).rpartition(" ")[2]


def match(typed: str, classes: Iterable[str]) -> str | None:
    """The class that was meant by `typed`, if any."""
    fitting = [name for name in classes if person_key(name) == person_key(typed)]
    return typed if typed in fitting else next(iter(fitting), None)


def mentions(credit: str, classes: Iterable[str]) -> bool:
    """Whether a shared credit, such as "Bach/Gounod", has the surname of one of the classes."""
    words = {surname_key(word) for word in _words(credit)}
    return any(surname_key(name) in words for name in classes if name not in UNNAMED)


def is_shipped(typed: str) -> bool:
    """Whether it is one of the composers that the default shipped model knows."""
    return person_named(typed) in SHIPPED


def is_surname(typed: str) -> bool:
    return len(typed.split()) == 1


def is_one_person(typed: str) -> bool:
    """False for a credit shared by several, such as "Lennon/McCartney" or "A. Smith, B. Jones"."""
    parts = [_words(part) for part in DATES.sub("", typed).split(",")]
    parts = [words for words in parts if words and words[0] not in ("jr", "sr", "ii")]
    listed = len(parts) > 2 or (len(parts) == 2 and all(_is_full_name(words) for words in parts))
    return not listed and not SEVERAL.search(typed)


def _is_full_name(words: list[str]) -> bool:
    named = [word for word in words if word not in PARTICLES]
    return len(named) > 1 and len(named[-1]) > 1
