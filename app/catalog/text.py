"""Names as they are compared and searched."""

import hashlib
import re
import unicodedata

from app.vocabulary import plain

# Only the accents of Latin, Greek and Cyrillic: in other scripts a mark makes another letter.
ACCENTS = re.compile("[\u0300-\u036f]")
LATIN_1 = {0xDC00 + byte: byte for byte in range(0x80, 0x100)}
LONGEST_FOLDED = 500
UNDIVIDED = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe"}
    | dict.fromkeys("\u2018\u2019\u02bc", "'")
    | dict.fromkeys("\u2010\u2013\u2014", "-")
)


def searchable(*texts: str | None) -> str:
    """The texts as one, without differences of case, spacing, Unicode form or accents."""
    text = plain(" ".join(filter(None, texts)))
    if text.isascii():
        return text
    bare = ACCENTS.sub("", unicodedata.normalize("NFD", text))
    return unicodedata.normalize("NFC", bare).translate(UNDIVIDED)


def folded(name: str | None) -> str | None:
    """A name as filters compare it. It is cut so that it fits an index, as folding can lengthen."""
    return searchable(name)[:LONGEST_FOLDED] or None


def short_key(text: str) -> str:
    """A stand-in for text of any length, which fits an index."""
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()[:24]


def readable(name: str) -> str:
    """A file's name or tag as text: bytes that are not UTF-8 as Latin-1, and accents composed."""
    return unicodedata.normalize("NFC", name.translate(LATIN_1))
