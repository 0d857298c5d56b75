"""The wording that marks a name as live or studio, in twelve languages.

A name is a main part and its notes: "Song (Live) - 2011 Remaster" has two notes. The same words
weigh differently by where they stand. "Live in Tokyo" is a concert as a note or as an album, and a
sentence as a song's title. Wording that could be either is no marker, and the sound decides.

All patterns match folded text: lower case, without accents.
"""

import re
from dataclasses import dataclass
from enum import Enum, auto

from app.titles.marker_words import (
    ABSTRACT,
    AUXILIARIES,
    DETERMINERS,
    EVENTS,
    KINDS,
    MONTHS,
    PLACE_PREPOSITIONS,
    PLACES,
    PRONOUNS,
    STAGES,
    VENUES,
    YEAR,
    any_of,
)


class Place(Enum):
    """Where a name stands."""

    TITLE = auto()
    VERSION = auto()
    ALBUM = auto()
    FOLDER = auto()


@dataclass(frozen=True)
class Marker:
    is_live: bool
    words: str


BRACKETS = re.compile(r"[(\[{【「〈《<]([^()\[\]{}【】「」〈〉《》<>]*)(?:[)\]}】」〉》>]|$)")
SEPARATORS = re.compile(r"[()\[\]{}~〜|:;\u2013\u2014]|(?<!\d)/|/(?!\d)|\s-+|-+\s|-$")
DATE = re.compile(
    r"(?<!\d)(?:(?:19|20)\d\d([-./])[01]?\d\1[0-3]?\d"
    r"|(?![23]\d.[23]\d)[0-3]?\d([-./])[0-3]?\d\2(?:19|20)?\d\d"
    rf"|\b(?:{MONTHS} \d\d?\w*|\d\d?\w* {MONTHS}),? {YEAR})(?!\d)"
)
LIVE_WORD = re.compile(r"(?<![a-z0-9'])live(?![a-z'])")
ONLY_LIVE = re.compile(rf"(?:{KINDS}\W+)*live(?:\W+{KINDS})*\W*")
LIVE_PLACE = re.compile(rf"live,? (?:{PLACE_PREPOSITIONS}(?: |(?<=['@]))|@)(?=.*\w)")
VENUE_OR_YEAR = re.compile(rf"\b{VENUES}\b|{YEAR}")
OCCASION = re.compile(rf"\b(?:{VENUES}|{EVENTS}|{PLACES})\b|{YEAR}")
# "Live" as a verb or an adjective, by the words after it. Clubs have abstract names too, so after
# "at" such a noun must stand bare or lead to "of": "at Peace", "at the Edge of Town"...
OBJECT = re.compile(
    r"live (?:to|like|for|by|or|as|without|through|until|while|up|out|well|wires?|action|crew|on$"
    rf"|at (?:{PRONOUNS}|{ABSTRACT}$|(?:the )?{ABSTRACT} of)"
    rf"|(?!at )(?:(?:{PLACE_PREPOSITIONS}|on|with|and|&) )?"
    rf"(?:{PRONOUNS}|{DETERMINERS}|(?:(?:the|a|an) )?{ABSTRACT}))\b"
)
# ...and by the word before it. A singular subject would take "lives", so "Queen Live" is no verb.
VERB_AFTER = re.compile(
    rf"(?:\b(?:{PRONOUNS}|{AUXILIARIES}|feat\.?|ft\.?)|^(?:where|how|why|when|only)\b.*)[ -]$"
)
PLURAL = re.compile(
    r"(?:\b(?:people|folk|men|women|children|sheep|fish|deer|mice|geese)"
    r"|(?<!\bhit)(?<!\bsong)(?<!\bclassic)(?<![su'])s) $"
)

# These mean a concert wherever they stand.
ANYWHERE = re.compile(
    r"\b"
    + any_of(
        r"live-?version livealbum konzertversion (?:recorded|performed)_live"
        r" live_(?:in|on)_(?:concert|tour|stage)$ mtv_unplugged vh1_storytellers audience_recording"
        r" tiny_desk acustico_mtv mtv_acustico luau_mtv (?:live|konzert)-?(?:mitschnitt|aufnahme)"
        r" enregistrement_public canli_(?:performans|kayit|konser|versiyon)\w* живои_концерт"
        r" концертн\w+_(?:запис|верси|вариант|альбом)\w* живое_(?:выступление|исполнение)"
    )
    + r"\b|[现現][场場](?:版|录音|錄音|专辑|專輯)|演唱[会會]版|live版|[实實実][况況][录錄録]音"
    r"|ライ[ブヴ]・?(?:バージョン|ヴァージョン|ツアー|アルバム|音源|映像|録音|盤|イン|アット)"
    r"|라이브 ?(?:버전|앨범)|실황"
)
LIVE_KIND = re.compile(
    r"live[ -](?:version|recording|session|performance|album|concert|tour|bootleg)s?\b"
)
# These also occur in sentences, so in a song's own title they must end it or lead to a place.
ADVERBS = r"\b" + any_of(
    r"ao[_-]?vivo en_vivo dal_vivo en_directo na_zywo unplugged in_concert u?zivo nazivo наживо"
)
ENDS_TITLE = re.compile(
    rf"(?<=\w\W)(?<!got )(?<!get ){ADVERBS}"
    r"(?=\W*$| (?:em|no|na|en|desde|a|in|at|w|feat|ft|part|\d+)\b)"
)
# These count in a note or an album's title.
BESIDE = re.compile(
    rf"(?:{ADVERBS}\b|\b"
    + any_of(
        r"in_concerto em_concerto en_concierto en_concert en_public en_direct im_konzert"
        r" desenchufado primera_fila bez_pradu koncertow[aeo] konser(?:i|leri)? вживую"
        r" живьем квартирник живои_звук \u0441_концерта soundboard official_bootleg"
        r" sur_scene"
    )
    + r"\b)"
)
UNSPACED_BESIDE = re.compile(
    r"演唱[会會]|音[乐樂][会會]|不插[电電]|(?<![ァ-ヶー])ライ[ブヴ](?![ァ-ヶー])|コンサート|公演$"
    r"|(?<![가-힣])라이브(?![가-힣])|콘서트"
)
SCENE = re.compile(r"(?<!案发)(?<!案發)(?<!犯罪)(?<!事件)(?<!第一)[现現][场場]$")
LONGEST_UNSPACED_NOTE = 5  # Characters. After a dash, a longer part may be a song's title.
# A concert's name, as opposed to a concerto's: it ends with the word, or goes on to a place.
CONCERT_WORDS = any_of(r"concert concierto konzert koncert концерт")
CONCERT = re.compile(
    rf"(?:^|(?<!de)(?<!du)(?<!le)(?<! a) )"
    rf"(?:{CONCERT_WORDS}|concerts|(?:abschieds|jubilaums)konzert)"
    rf"(?=,? {YEAR}|(?: {KINDS})*$| (?:at|in|by|for|from|en|au|a|im|w|в) "
    r"(?!(?:[a-h]|do|re|mi|fa|sol|la|si|ut|[a-h]i?s|two|three|piano|violin|orchestra)\b))"
    r"|^(?:directo|show) (?:en|em|no|na|desde) (?!(?:ti|mi|tu|una?|mercy)\b)"
    rf"|^vivo .*(?:{VENUE_OR_YEAR.pattern})"  # Without one, it is "I live".
)
# These are also songs' and albums' names, so they count only as a whole note.
WHOLE_NOTE = re.compile(
    rf"(?:{KINDS} )*(?:directo|canli|лаив|gira(?= \d)"
    rf"|(?:directo|concierto|canli,?) .* \d+|.* tour,? {YEAR}|directo acustico|on stage)"
    rf"(?:,? {KINDS})*"
)
AT_STAGE = re.compile(rf"(?:recorded )?(?:at |a l'|au )(?:.* )?{STAGES}\b.*")
DATED_STAGE = re.compile(rf"\b{STAGES}\b.*{YEAR}")
STAGE_AND_YEAR = re.compile(rf"(?!hall|festival|prison){STAGES},? (?:{YEAR}|\d\d)")
# "Live" in the name of a remixer or a show.
BORROWED = re.compile(r"\S \S+ remix|^(?:theme )?from \W?\w+ .*live\W*$| (?:edit|mix) by ")
DVD = re.compile(r"^(?:audio d[oe] )?dvd\b(?!.?(?:audio|a\b|rip|menu))")
NOT_A_CONCERT = re.compile(
    r"\b(?:demos?|studios?|sessions?|rehearsals?|(?:re)?mix(?:es)?|(?:re)?master(?:s|ed)?|edit"
    r"|outtakes?|episode|podcast|release|single|ep|promo|delivery|backup|chart|top"
    r"|soundtrack|anthem)\b"
)
PARTLY_LIVE = re.compile(
    r"^(?!live\b).*\b(?:(?:bonus|incl\w*)\b.*\blive\b|live bonus"
    r"|(?:plus|with) (?:\w+ )?live\b(?!$| (?:at|in|from) ))"
    r"|\bstudio\W+(?:and\W+)?live\b|\blive\W+(?:and\W+)?studio$"
)
STUDIO_NOTE = re.compile(
    r"(?:(?:versao|version|versione) (?:de |en |in )?)?e?studio(?: (?:version|recording|take|mix))?"
    r"|studio-?(?:version|aufnahme)|wersja studyjna|студииная (?:версия|запись)"
    r"|studyo(?: versiyonu?| kaydi)?"
    r"|[录錄]音室版本?|スタジオ・?(?:録音|版|バージョン)|스튜디오 ?버전"
)


def marker(name: str, place: Place, artist: str = "") -> Marker | None:
    """What a folded name says. The artist's name tells "Eagles Live" from "Where Giants Live"."""
    is_release = place in (Place.ALBUM, Place.FOLDER)
    if is_release and PARTLY_LIVE.search(name):
        return None
    name = without_artist(name, artist, is_release=is_release)
    name = f"({name})" if place is Place.VERSION and not BRACKETS.search(name) else name
    main, *later = _parts(BRACKETS.sub(" ", name))
    notes = [part for note in BRACKETS.finditer(name) for part in _parts(note[1])]
    if place is Place.VERSION:
        main, later, notes = "", [], [main, *later, *notes]
    elif name.startswith("(") and main and not ONLY_LIVE.fullmatch(notes[0] if notes else ""):
        notes = notes[1:]  # The start of a title, as in "(I Want to) Live Again".
        main = re.sub(r"[()]", "", _parts(name.replace("(", "", 1).replace(")", "", 1))[0])
    if studio := next(filter(STUDIO_NOTE.fullmatch, [*later, *notes]), None):
        return Marker(False, studio)
    found = (
        _matched(ANYWHERE, name)
        or (_in_release(main, name, place) if is_release else in_title(main))
        or next(filter(None, (in_note(part, bracketed=True) for part in notes)), None)
        or next(filter(None, (in_note(part, bracketed=False) for part in later)), None)
    )
    return Marker(True, found.strip()) if found else None


def without_artist(name: str, artist: str, *, is_release: bool = False) -> str:
    """A name without the artist that it starts with, as in "Artist - Song"."""
    rest = name.removeprefix("the ").removeprefix(artist.removeprefix("the "))
    joint = re.match(r" -+ |: |,? (?=live\b)" if is_release else r" -+ ", rest)
    return rest[joint.end() :] if artist and joint else name


def _parts(text: str) -> list[str]:
    return [" ".join(part.split()).strip(" .") for part in SEPARATORS.split(text)]


def _matched(pattern: re.Pattern[str], text: str) -> str | None:
    found = pattern.search(text)
    return found[0] if found else None


def in_title(title: str) -> str | None:
    """A marker without brackets, as file names have it: "Song Live at Leeds", "song-live"."""
    before, rest = _around_live(title)
    if rest and not VERB_AFTER.search(before):
        if re.search(r"\w-$|[\u3040-\u9fff가-힣] ?$", before) and ONLY_LIVE.fullmatch(rest):
            return "live"
        is_sentence = PLURAL.search(before) and not _is_surely_a_concert(rest)
        is_at = before and rest.startswith(("live at ", "live @"))
        is_placed = is_at or (OCCASION if before else VENUE_OR_YEAR).search(rest)
        if is_placed and not is_sentence and _names_a_place(rest):
            return rest
        if before and LIVE_KIND.match(rest):
            return rest
    return _matched(ENDS_TITLE, title)


def _in_release(title: str, whole: str, place: Place) -> str | None:
    before, rest = _around_live(title)
    if rest and not VERB_AFTER.search(before):
        is_plural = PLURAL.search(before) and not rest.startswith("live at the ")
        # A band's name may be a plural too: "Eagles Live in Paris".
        is_subject = is_plural and (
            re.match(rf"{DETERMINERS} ", before) or rest.startswith("live in the ")
        )
        is_doubtful = is_subject or OBJECT.match(rest)
        if _is_surely_a_concert(rest) if is_doubtful else OCCASION.search(rest):
            return rest
        if LIVE_KIND.match(rest) or (not is_plural and _names_a_place(rest)):
            return rest
        # A folder named "live" alone may be a server's, or the band's.
        is_bare = place is Place.FOLDER and title == "live"
        if is_bare and (DATE.search(whole) or OCCASION.search(whole)):
            return "live"
        if ONLY_LIVE.fullmatch(rest) and not is_bare and (rest != "live" or not is_plural):
            return "live"
    if (date := DATE.search(whole)) and not NOT_A_CONCERT.search(whole):
        # A delivery's folder has a date too, so there it takes a venue or a town and its state.
        beside = whole[date.end() :] if date.start() <= len("abc ") else ""
        is_placed = re.search(rf"\b{VENUES}\b|\w, (?!uk|us|eu)[a-z]{{2}}\b", whole)
        if is_placed or (place is Place.ALBUM and re.search(r"[^\W\d]{3}", beside)):
            return date[0]
    if AT_STAGE.fullmatch(title) or STAGE_AND_YEAR.fullmatch(title):
        return title
    patterns = BESIDE, UNSPACED_BESIDE, CONCERT, DVD
    return next(filter(None, (_matched(pattern, title) for pattern in patterns)), None)


def in_note(note: str, *, bracketed: bool) -> str | None:
    """After a dash may also stand a song's title, as in "Oasis - Live Forever"."""
    before, rest = _around_live(note)
    is_verb = VERB_AFTER.search(before) and not (LIVE_KIND.match(rest) or re.search(r"\d", before))
    if ONLY_LIVE.fullmatch(note):
        return note
    if rest and not is_verb and not BORROWED.search(note):
        is_sure = re.match("live(?:,| at | from )", rest) or OCCASION.search(note)
        is_likely = bracketed or _names_a_place(rest) or re.match("live (?:on|with) ", note)
        if is_sure or LIVE_KIND.match(rest) or (is_likely and not OBJECT.match(rest)):
            return note
    is_dated = DATED_STAGE.search(note) or (
        DATE.search(note) and OCCASION.search(DATE.sub("", note))
    )
    is_staged = AT_STAGE.fullmatch(note) or STAGE_AND_YEAR.fullmatch(note)
    if is_staged or DVD.match(note) or (is_dated and not NOT_A_CONCERT.search(note)):
        return note
    is_note = bracketed or re.search(YEAR, note) or len(note) <= LONGEST_UNSPACED_NOTE
    if is_note and (unspaced := _matched(UNSPACED_BESIDE, note) or _matched(SCENE, note)):
        return unspaced
    is_concert = WHOLE_NOTE.fullmatch(note) or CONCERT.search(note)
    return _matched(BESIDE, note) or (note if is_concert else None)


def _around_live(text: str) -> tuple[str, str]:
    """The text before the word "live", and from it on."""
    found = LIVE_WORD.search(text)
    return (text[: found.start()], text[found.start() :]) if found else (text, "")


def _is_surely_a_concert(rest: str) -> bool:
    """What no sentence with the verb goes on to. One lives in a park, but not at one."""
    at_venue = rest.startswith(("live at ", "live from ", "live @")) and VENUE_OR_YEAR.search(rest)
    is_dated = LIVE_PLACE.match(rest) and re.search(YEAR, rest)
    return bool(at_venue or is_dated or re.search(rf"\b{STAGES}\b", rest))


def _names_a_place(rest: str) -> bool:
    """Few towns take an article, so "Live in the Wild" could be either."""
    if not LIVE_PLACE.match(rest) or (OBJECT.match(rest) and not _is_surely_a_concert(rest)):
        return False
    has_article = re.match(r"live (?:in|a|i|no|over) (?:the|a|an) ", rest)
    return not has_article or bool(re.search(rf"\b(?:{VENUES}|{PLACES})\b|{YEAR}", rest))
