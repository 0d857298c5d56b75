"""The wording that marks a name as live or studio, in twelve languages.

A name is a main part and its notes: "Song (Live) - 2011 Remaster" has two notes. The same words
weigh differently by where they stand. "Live in Tokyo" is a concert as a note or as an album, and a
sentence as a song's title. Wording that could be either is no marker, and the sound decides.

All patterns match folded text: lower case, without accents.
"""

import re
from dataclasses import dataclass
from enum import Enum, auto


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


def _any(words: str) -> str:
    """A pattern for any of the words. An underscore stands for a space."""
    return "(?:" + "|".join(words.split()).replace("_", " ") + ")"


BRACKETS = re.compile(r"[(\[{【「〈《<]([^()\[\]{}【】「」〈〉《》<>]*)(?:[)\]}】」〉》>]|$)")
SEPARATORS = re.compile(r"[()\[\]{}~〜|:;\u2013\u2014]|(?<!\d)/|/(?!\d)|\s-+|-+\s|-$")
YEAR = r"(?:(?<!\d)(?:19|20)\d\d(?!\d)|'\d\d\b)"
DATE = re.compile(
    r"(?<!\d)(?:(?:19|20)\d\d([-./])[01]?\d\1[0-3]?\d|[0-3]?\d([-./])[0-3]?\d\2(?:19|20)?\d\d)(?!\d)"
)
# Words that stand beside a marker and add nothing to it.
KINDS = _any(
    r"versions? ver recordings? sessions? performance edit take album concert tour acoustic bonus"
    r" track remaster(?:ed)? mix audio video official mono stereo set cut hd hq ep edition deluxe"
    r" vol volume disc cd dvd versao versione aufnahme mitschnitt akustik \d+ '\d\d"
)
VENUES = _any(
    r"hall arena stadium stadio estadio \w*stadion theat(?:re|er) teatro auditorium auditorio club"
    r" ballroom coliseum coliseu forum bowl dome pavilion festival fest prison jail university"
    r" opera_house palais zenith cafe lounge wembley budokan fillmore olympia bercy bobino bataclan"
    r" montreux glastonbury woodstock coachella roskilde lollapalooza wacken rockpalast newport"
    r" hammersmith apollo winterland paradiso vanguard rock_in_rio red_rocks square_garden"
)
# After "live", these show a concert whatever else the words could mean.
OCCASION = re.compile(
    rf"\b(?:{VENUES}|concerts?|tour|sessions?|show|radio|tv|bbc|mtv|studios?|orchestra|symphony"
    rf"|broadcast|bootleg|rehearsal|aid|u\.?s\.?a|u\.?k|ussr)\b|{YEAR}"
)
PLACE_PREPOSITIONS = _any(
    r"at from in @ over aus im am auf bei vom a au aux al all' allo alla da dal en em no na desde"
    r" op pa i w z v в из"
)
PRONOUNS = _any("i me my you your yourself he him his she her it its we us our they them their")
# What one lives in, on or for. Places are an open class, and these a far smaller one.
ABSTRACT = _any(
    r"moment past now present future life love lie lies little dreams? fear peace hope harmony sin"
    r" pain vain shame doubt denial silence sorrow misery faith grace joy freedom truth hell heaven"
    r" paradise colou?r light dark shadows? sun sunshine heart head mind soul edge today tomorrow"
    r" more forever again once twice alone free fast long sword world time day night let learn die"
    r" another each every this that these those some one"
    r" \w{3,}ness \w{3,}tion \w{4,}ity"
)
# "Live" as a verb or an adjective, by the word after it...
VERB_BEFORE = re.compile(
    rf"live (?:{PRONOUNS}|to|like|for|by|or|as|without|through|until|while|up|out|well|wires?|evil"
    rf"|on$|(?:(?:{PLACE_PREPOSITIONS}|on|with|and|&) )?(?:(?:the|a|an) )?"
    rf"(?:{PRONOUNS}|{ABSTRACT})(?![ ,]+(?:{VENUES}|{YEAR})))(?!\w)"
)
# ...and by the word before it. A singular subject would take "lives", so "Queen Live" is no verb.
SUBJECT = re.compile(
    rf"(?:\b(?:{PRONOUNS}|to|ll|t|d|will|would|can|could|shall|should|may|must|do|did|long|let|and"
    r"|only|just|all|still|never|gonna|wanna|gotta|who|that|people|men|women|children|feat|ft)\.?"
    r"|(?<!\bhit)(?<!\bsong)(?<!\bclassic)(?<![su'])s|,|^(?:where|how|why|when)\b.*) $"
)
LIVE_WORD = re.compile(r"(?<![a-z0-9'])live(?![a-z'])")
ONLY_LIVE = re.compile(rf"(?:{KINDS}\W+)*live(?:\W+{KINDS})*\W*")
LIVE_PLACE = re.compile(rf"live,? (?:{PLACE_PREPOSITIONS}(?: |(?<=['@]))|@)(?=.*\w)")

# These mean a concert wherever they stand.
ANYWHERE = re.compile(
    r"\b"
    + _any(
        r"live[_-]?(?:versions?|recordings?|sessions?|performances?|albums?|concerts?|tour|bootleg)"
        r" (?:recorded|performed)_live live_(?:in|on)_(?:concert|tour|stage$) mtv_unplugged"
        r" tiny_desk acustico_mtv mtv_acustico luau_mtv (?:live|konzert)-?(?:mitschnitt|aufnahme)"
        r" enregistrement_public canli_(?:performans|kayit|konser)\w* живои_концерт"
        r" концертн\w+_(?:запис|верси)\w+"
    )
    + r"\b|[现現][场場](?:版|录音|錄音)|演唱[会會]版|live版|[实實実][况況][录錄録]音"
    r"|ライ[ブヴ]・?(?:バージョン|ヴァージョン|ツアー|アルバム|音源|映像|録音|盤|イン|アット)"
    r"|라이브 ?(?:버전|앨범)|실황"
)
# These also occur in sentences, so in a song's own title they must end it or lead to a place.
ADVERBS = r"\b" + _any(
    r"ao[_-]?vivo en_vivo dal_vivo en_directo na_zywo unplugged in_concert u?zivo nazivo наживо"
)
ENDS_TITLE = re.compile(rf"(?<=\w\W){ADVERBS}(?=\W*$| (?:em|no|na|en|desde|a|in|at|w|\d+)\b)")
# These count in a note or an album's title.
BESIDE = re.compile(
    rf"(?:{ADVERBS}\b(?! [ey] )|\b"
    + _any(
        r"in_concerto em_concerto en_concierto en_concert en_public en_direct im_konzert"
        r" desenchufado primera_fila bez_pradu koncertow[aeo] konser\w* вживую живьем квартирник"
        r" живои_звук \u0441_концерта soundboard official_bootleg"
    )
    + r"\b)|演唱[会會]|音[乐樂][会會]|不插[电電]|(?<![ァ-ヶー])ライ[ブヴ](?![ァ-ヶー])|コンサート"
    r"|(?<![가-힣])라이브(?![가-힣])|콘서트"
)
# A concert's name, as opposed to a concerto's: it ends with the word, or goes on to a place.
CONCERT_WORDS = _any(r"concert concierto konzert koncert концерт")
CONCERT = re.compile(
    rf"(?:^|(?<!de)(?<!du)(?<!le) )(?:{CONCERT_WORDS}|concerts|(?:abschieds|jubilaums)konzert)"
    rf"(?=,? {YEAR}|(?: {KINDS})*$| (?:at|in|for|from|en|au|a|im|w|в) (?!(?:[a-h]|do|re|mi|fa|sol"
    rf"|la|si|ut|[a-h]i?s|two|three|piano|violin|orchestra)\b))"
    r"|^(?:directo|vivo|show) (?:en|em|no|na|desde) (?!(?:ti|mi|tu)\b)"
)
# These are also songs' and albums' names, so they count only as a whole note.
WHOLE_NOTE = re.compile(
    rf"(?:{KINDS} )*(?:directo|canli|elo|лаив|gira(?= \d)"
    rf"|(?:directo|concierto) .* \d+|.*[现現][场場])(?:,? {KINDS})*"
)
AT_VENUE = re.compile(rf"(?:recorded )?(?:at |a l'|au )(?:.* )?{VENUES}\b.*")
DATED_VENUE = re.compile(rf"\b{VENUES}\b.*{YEAR}|{YEAR}.*\b{VENUES}\b")
DVD = re.compile(r"^(?:audio d[oe] )?dvd\b(?!.?(?:audio|a\b|rip))")
NOT_A_CONCERT = re.compile(
    r"\b(?:demos?|studios?|sessions?|rehearsals?|(?:re)?mix(?:es)?|(?:re)?master(?:s|ed)?|edit"
    r"|outtakes?|episode|podcast|release|single|ep|promo|delivery|backup|chart|top)\b"
)
PARTLY_LIVE = re.compile(
    r"\b(?:bonus|incl\w*|plus|with)\b.*\blive\b|\blive bonus|\bstudio\W+(?:and\W+)?live\b"
    r"|\blive\W+(?:and\W+)?studio$"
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
    if artist and name != artist:
        name = _without_artist(name, artist)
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
        or (_in_release(main, name, place) if is_release else _in_title(main))
        or next(filter(None, (_in_note(part, bracketed=True) for part in notes)), None)
        or next(filter(None, (_in_note(part, bracketed=False) for part in later)), None)
    )
    return Marker(True, found.strip()) if found else None


def _without_artist(name: str, artist: str) -> str:
    rest = name.removeprefix("the ").removeprefix(artist.removeprefix("the "))
    joint = re.match(r" -+ |: |,? (?=live\b)", rest)
    return rest[joint.end() :] if joint else name


def _parts(text: str) -> list[str]:
    return [" ".join(part.split()).strip(" .") for part in SEPARATORS.split(text)]


def _matched(pattern: re.Pattern[str], text: str) -> str | None:
    found = pattern.search(text)
    return found[0] if found else None


def _in_title(title: str) -> str | None:
    """A marker without brackets, as file names have it: "Song Live at Leeds", "song-live"."""
    if live := LIVE_WORD.search(title):
        before, rest = title[: live.start()], title[live.start() :]
        if re.search(r"\w-$|[\u3040-\u9fff가-힣] ?$", before) and ONLY_LIVE.fullmatch(rest):
            return "live"
        if (before or OCCASION.search(rest)) and _leads_to_a_place(before, rest):
            return rest
    return _matched(ENDS_TITLE, title)


def _in_release(title: str, whole: str, place: Place) -> str | None:
    if live := LIVE_WORD.search(title):
        before, rest = title[: live.start()], title[live.start() :]
        if _leads_to_a_place(before, rest):
            return rest
        # A folder named "live" alone may be a server's, or the band's.
        stands_alone = ONLY_LIVE.fullmatch(rest) and (place is Place.ALBUM or title != "live")
        if stands_alone and (rest.endswith("!") or not SUBJECT.search(before)):
            return "live"
    if (date := DATE.search(whole)) and not NOT_A_CONCERT.search(whole):
        # A delivery's folder has a date too, so there it takes a venue or a town and its state.
        beside = whole[date.end() :] if date.start() <= len("abc ") else ""
        is_placed = re.search(rf"\b{VENUES}\b|\w, [a-z]{{2}}\b", whole)
        if is_placed or (place is Place.ALBUM and re.search(r"[^\W\d]{3}", beside)):
            return date[0]
    if AT_VENUE.fullmatch(title):
        return title
    return _matched(BESIDE, title) or _matched(CONCERT, title) or _matched(DVD, title)


def _leads_to_a_place(before: str, rest: str) -> bool:
    """Whether `rest`, which starts with "live", says where or when, and is no sentence."""
    if VERB_BEFORE.match(rest):
        return False
    if OCCASION.search(rest):
        return not re.search(rf"\b(?:{PRONOUNS}|to) $", before)
    if SUBJECT.search(before) or not LIVE_PLACE.match(rest):
        return False
    # Few towns take an article: "Live in the Wild" could be either.
    return not re.match(r"live (?:in|a|i|no|over) (?:the|a|an) ", rest)


def _in_note(note: str, *, bracketed: bool) -> str | None:
    """After a dash may also stand a song's title, as in "Oasis - Live Forever"."""
    if live := LIVE_WORD.search(note):
        before, rest = note[: live.start()], note[live.start() :]
        if ONLY_LIVE.fullmatch(note) or _leads_to_a_place(before, rest) or rest.startswith("live,"):
            return note
        if rest == "live" and OCCASION.search(before):
            return note
        is_sentence = VERB_BEFORE.match(rest) or (SUBJECT.search(before) and rest != "live")
        is_sentence = is_sentence or re.search(rf"\b(?:{PRONOUNS}|to|long|let|feat|ft)\b", before)
        if not is_sentence and (bracketed or re.match("live (?:on|with) ", note)):
            return None if re.search(r"\b(?:remix|from \")", note) else note
    is_dated = DATED_VENUE.search(note) or (
        DATE.search(note) and OCCASION.search(DATE.sub("", note))
    )
    if WHOLE_NOTE.fullmatch(note) or AT_VENUE.fullmatch(note) or DVD.match(note):
        return note
    if is_dated and not NOT_A_CONCERT.search(note):
        return note
    return _matched(BESIDE, note) or (note if CONCERT.search(note) else None)
