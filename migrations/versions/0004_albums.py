"""Albums, tags, blocked ids, audio left in place, and writers that do not take turns.

No table is rebuilt, and only tracks whose text has letters outside ASCII are rewritten.
"""

import hashlib
import re
import unicodedata
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

MOMENT = sa.DateTime(timezone=True)
SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
ROWS_AT_ONCE = 10_000
NEW_COLUMNS: dict[str, dict[str, sa.types.TypeEngine[Any]]] = {
    "tracks": {
        **dict.fromkeys(("album", "album_artist", "upc", "release_type", "album_id"), sa.Text()),
        **dict.fromkeys(("disc_number", "track_number"), sa.Integer()),
        **dict.fromkeys(("metadata", "origins"), sa.JSON()),
        **dict.fromkeys(("analysed_at", "updated_at"), MOMENT),
        "source": sa.LargeBinary(),
    },
    "jobs": {"track_id": sa.Text(), "state": sa.JSON()},
    "webhooks": {"told_of_change": sa.BigInteger()},
}
ADD = "INSERT INTO album_text (rowid, search_text) VALUES (new.number, new.search_text);"
REMOVE = (
    "INSERT INTO album_text (album_text, rowid, search_text) "
    "VALUES ('delete', old.number, old.search_text);"
)
ALBUM_TEXT_INDEX = {
    "postgresql": ("CREATE INDEX album_text ON albums USING gin (search_text gin_trgm_ops)",),
    # A migration that rebuilds `albums` on SQLite drops these triggers, and must make them again.
    "sqlite": (
        "CREATE VIRTUAL TABLE album_text USING fts5(search_text, content=albums, "
        "content_rowid=number, tokenize='trigram case_sensitive 1', detail=none, columnsize=0)",
        f"CREATE TRIGGER album_text_added AFTER INSERT ON albums BEGIN {ADD} END",
        f"CREATE TRIGGER album_text_removed AFTER DELETE ON albums BEGIN {REMOVE} END",
        "CREATE TRIGGER album_text_changed AFTER UPDATE OF search_text ON albums "
        f"WHEN old.search_text != new.search_text BEGIN {REMOVE} {ADD} END",
    ),
}
NOT_ASCII = {
    "postgresql": "octet_length(search_text) > length(search_text)",
    "sqlite": "length(CAST(search_text AS BLOB)) > length(search_text)",
}


def upgrade() -> None:
    for table, columns in NEW_COLUMNS.items():
        for name, kind in columns.items():
            op.add_column(table, sa.Column(name, kind))
    op.add_column(
        "tracks", sa.Column("in_place", sa.Boolean, nullable=False, server_default=sa.false())
    )
    _create_albums()
    _create_feed()
    _create_spellings()
    op.create_table(
        "blocks",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("external_id", sa.Text, nullable=False, unique=True),
        sa.Column("created_at", MOMENT, nullable=False),
    )
    op.create_table(
        "import_batches",
        sa.Column(
            "job_id", sa.Text, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("part", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("queued", sa.Boolean, nullable=False),
        sa.Index("import_batches_in_line", "job_id", "queued", "part"),
    )
    jobs = sa.table(
        "jobs", *map(sa.column, ("track_id", "status")), sa.column("parameters", sa.JSON)
    )
    still_open = jobs.update().where(jobs.c.status.in_(["queued", "running"]))
    op.execute(still_open.values(track_id=jobs.c.parameters["track_id"].as_string()))
    _index_where_set("jobs_by_track", "jobs", "track_id")
    op.create_index("labels_by_task", "labels", ["task", "track"])
    _drop_accents()


def _index_where_set(name: str, table: str, *columns: str) -> None:
    is_set = sa.text(f"{columns[0]} IS NOT NULL")
    op.create_index(name, table, columns, sqlite_where=is_set, postgresql_where=is_set)


def _create_albums() -> None:
    op.create_table(
        "albums",
        sa.Column("number", SERIAL, primary_key=True),
        sa.Column("id", sa.Text, nullable=False, unique=True),
        *(sa.Column(name, sa.Text) for name in ("title", "artist", "upc", "release_type")),
        sa.Column("verdict", sa.Text),
        sa.Column("track_count", sa.Integer, nullable=False),
        sa.Column("disc_count", sa.Integer, nullable=False),
        sa.Column("search_text", sa.Text, nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sqlite_autoincrement=True,
    )
    for column in ("title", "artist", "upc", "verdict"):
        _index_where_set(f"albums_by_{column}", "albums", column, "number")
    for column in ("album_id", "album", "album_artist", "upc"):
        _index_where_set(f"tracks_by_{column}", "tracks", column, "number")
    for statement in ALBUM_TEXT_INDEX[op.get_bind().dialect.name]:
        op.execute(statement)


def _create_feed() -> None:
    op.create_table(
        "pending_changes",
        sa.Column("number", SERIAL, primary_key=True),
        sa.Column("track_id", sa.Text, nullable=False),
        sa.Column("external_id", sa.Text),
    )
    op.create_table(
        "feed_marks",
        sa.Column("last_number", SERIAL, primary_key=True, autoincrement=False),
        sa.Column("token", sa.Text, nullable=False),
    )
    op.execute("INSERT INTO feed_marks SELECT coalesce(max(number), 0), '' FROM changes")


def _create_spellings() -> None:
    spellings = op.create_table(
        "label_spellings",
        sa.Column("task", sa.Text, primary_key=True),
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("label", sa.Text, nullable=False),
    )
    in_use = op.get_bind().execute(sa.text("SELECT DISTINCT task, label FROM labels"))
    names = {(task, _label_key(task, label)): label for task, label in in_use}
    op.bulk_insert(
        spellings,
        [{"task": task, "key": key, "label": label} for (task, key), label in names.items()],
    )


def _drop_accents() -> None:
    connection, last = op.get_bind(), 0
    chosen = sa.text(
        "SELECT number, search_text FROM tracks WHERE number > :last AND "
        f"{NOT_ASCII[connection.dialect.name]} ORDER BY number LIMIT {ROWS_AT_ONCE}"
    )
    rewrite = sa.text("UPDATE tracks SET search_text = :text WHERE number = :number")
    while rows := connection.execute(chosen, {"last": last}).all():
        if changed := [
            {"number": number, "text": bare}
            for number, text in rows
            if (bare := _searchable(text)) != text
        ]:
            connection.execute(rewrite, changed)
        last = rows[-1].number


# The rest is how release 0.2.0 compared names. It is a copy, so that this migration's result
# stays the same when the application's rules change.
UNDIVIDED = str.maketrans(
    {"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ħ": "h", "\u0131": "i", "æ": "ae", "œ": "oe"}
    | dict.fromkeys("\u2018\u2019\u02bc", "'")
    | dict.fromkeys("\u2010\u2013\u2014", "-")
)
# Spellings of a surname, the first being its key: the given names, and the year of birth.
COMPOSERS = {
    "bach бах": ("johann/john/jean/joh sebastian/sebastien/seb", 1685),  # noqa: RUF001
    "beethoven бетховен": ("ludwig/louis", 1770),
    "brahms брамс": ("johannes/joh", 1833),
    "chopin szopen шопен": (
        "frederic/frederick/frederik/fryderyk/friedrich francois/franciszek",
        1810,
    ),
    "debussy дебюсси": ("achille claude achille", 1862),
    "grieg григ": ("edvard/edward hagerup", 1843),
    "handel haendel гендель": (
        "george/georg/georges frideric/friedrich/frederick/frederic/friederich/fredrick",
        1685,
    ),
    "haydn гайдн": ("franz joseph/josef", 1732),
    "joplin": ("scott", 1868),
    "liszt лист": ("franz/ferenc", 1811),
    "mendelssohn mendelsohn мендельсон": ("jakob/jacob ludwig felix", 1809),
    "mozart моцарт": ("wolfgang/wolfg amadeus/amade/amadeo", 1756),
    "rachmaninoff rachmaninov rachmaninow rakhmaninov rakhmaninoff rahmaninov рахманинов": (
        "sergei/sergey/serge/sergej/serguei/sergi "
        "vasilievich/vasilyevich/vassilievich/wassiljewitsch",
        1873,
    ),
    "scarlatti скарлатти": ("giuseppe domenico", 1685),
    "schubert шуберт": ("franz peter", 1797),
    "schumann шуман": ("robert alexander", 1810),
    "tchaikovsky tchaikovski tchaikowsky tschaikowsky "
    "tschaikowski tschaikovsky chaikovsky chaikovski "
    "chaykovsky cajkovskij czajkowski tsjaikovski чайковский": (
        "pyotr/peter/piotr/petr/pjotr ilyich/ilich/ilyitch/ilitch/iljitsch/illich/ilych",
        1840,
    ),
    "vivaldi вивальди": ("antonio lucio", 1678),
}
NAMESAKES = {"giuseppe scarlatti", "sebastian bach"}
PARTICLES = {"van", "von", "v"}
NOBODY = {
    "unknown", "unknown composer", "unknown artist", "anon", "anonymous", "trad", "traditional",
    "various", "various artists", "various composers", "none", "other", "n a",
}  # fmt: skip
SEVERAL = re.compile(r"[/;&+|]|\b(?:and|with|feat|ft|arr)\b", re.IGNORECASE)
DATES = re.compile(
    r"[(\[,]?\s*(?:b\.\s*)?(\d{4})\s*(?:[-\u2010-\u2015]\s*(?:\d{2,4})?)?\s*[)\]]?\s*$"
)


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def _searchable(text: str) -> str:
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", _plain(text)))
    return unicodedata.normalize("NFC", bare).translate(UNDIVIDED)


def _label_key(task: str, label: str) -> str:
    key = (_known_composer(label) or _name_key(label)) if task == "composer" else _plain(label)
    return hashlib.sha256(key.encode(errors="surrogatepass")).hexdigest()[:24]


def _words(text: str) -> list[str]:
    letters = unicodedata.normalize("NFKD", text.casefold())
    return re.findall(r"[^\W_]+", "".join(c for c in letters if not unicodedata.combining(c)))


def _given_names_first(name: str) -> list[str]:
    surname, _, given = DATES.sub("", name).partition(",")
    return _words(f"{given} {surname}") or _words(name)


def _known_composer(name: str) -> str | None:
    words = _given_names_first(name)
    found = [spellings for spellings in COMPOSERS if set(_words(spellings)) & set(words)]
    if len(found) != 1 or " ".join(words) in NAMESAKES or SEVERAL.search(name):
        return None
    surnames, (given, born) = _words(found[0]), COMPOSERS[found[0]]
    if (dates := DATES.search(name)) and abs(int(dates[1]) - born) > 1:
        return None
    extra = {"mendelssohn": {"bartholdy"}, "beethoven": PARTICLES}.get(surnames[0], set())
    rest = [word for word in words if word not in surnames and word not in extra]
    return surnames[0] if _fits(rest, [one.split("/") for one in given.split()]) else None


def _fits(typed: list[str], given: list[list[str]]) -> bool:
    """Whether the typed words are some of the given names or their initials, in order."""
    if not typed or not given:
        return not typed
    word, *rest = typed
    is_initials = len(word) <= len(given) and any(one[0] == word[0] for one in given[0])
    return (
        (word in given[0] and _fits(rest, given[1:]))
        or (is_initials and _fits([*word[1:], *rest], given[1:]))
        or _fits(typed, given[1:])
    )


def _name_key(typed: str) -> str:
    name = " ".join(typed.split())
    if " ".join(_words(name)) in NOBODY:
        return "unknown"
    parts = [_words(part) for part in DATES.sub("", name).split(",")]
    parts = [words for words in parts if words and words[0] not in ("jr", "sr", "ii")]
    named = [[word for word in words if word not in PARTICLES] for words in parts]
    full_names = sum(len(words) > 1 and len(words[-1]) > 1 for words in named)
    several = len(parts) > 2 or full_names == 2 or SEVERAL.search(name)
    return " ".join(_words(name) if several else _given_names_first(name)) or name
