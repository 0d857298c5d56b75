"""What the released migrations make of stored rows. These values must never change."""

import ast
import hashlib
from importlib.resources import files

import pytest
import sqlalchemy as sa

from app.store.database import Database

# A stored label, and the text whose hash is its key in `label_spellings`.
LABEL_KEYS = {
    ("live-studio", "Live"): "live",
    ("composer", "J.S. Bach"): "bach",
    ("composer", "C.P.E. Bach"): "c p e bach",
    ("composer", "Sebastian Bach"): "sebastian bach",
    ("composer", "Bach/Gounod"): "bach gounod",
    ("composer", "Beethoven, Ludwig van (1770-1827)"): "beethoven",
    ("composer", "Mozart (1791-1844)"): "mozart",
    ("composer", "Felix Mendelssohn Bartholdy"): "mendelssohn",
    ("composer", "PI Tschaikowsky"): "tchaikovsky",
    ("composer", "Рахманинов"): "rachmaninoff",
    ("composer", "Dvořák, Antonín"): "antonin dvorak",
    ("composer", "Ann Smith, Bob Jones"): "ann smith bob jones",
    ("composer", "Davis, Sammy, Jr."): "sammy jr davis",
    ("composer", "Trad."): "unknown",
    ("composer", "!!!"): "!!!",
}
SEARCH_TEXTS = {
    "plain words": "plain words",
    "séculaire ἄλφα йод": "seculaire αλφα иод",
    "søren łódź œuvre ı": "soren lodz oeuvre i",
    "don’t – stop": "don't - stop",
    "ガラス 한글": "ガラス 한글",
}


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request, tmp_path):
    on_sqlite = request.param == "sqlite"
    postgres = None if on_sqlite else request.getfixturevalue("postgres")
    database = Database(f"sqlite:///{tmp_path}/old.db" if on_sqlite else postgres.new_database())
    yield database
    database.close()


def add(database, table, *rows):
    with database.write() as connection:
        columns = sa.Table(table, sa.MetaData(), autoload_with=connection).c
        blank = {sa.JSON: {}, sa.DateTime: sa.func.now(), sa.LargeBinary: b"", sa.String: ""}
        required = {
            column.name: next((v for kind, v in blank.items() if isinstance(column.type, kind)), 0)
            for column in columns
            if not (column.nullable or column.primary_key)
        }
        for row in rows:
            connection.execute(columns[0].table.insert().values(required | row))


def rows(database, query):
    with database.read() as connection:
        return [tuple(row) for row in connection.exec_driver_sql(query)]


def test_0003_marks_the_versions_that_were_ever_active(database):
    database.migrate("0002")
    add(database, "model_files", {"hash": ""})
    add(database, "model_versions", *({"id": name} for name in ("first", "second", "never")))
    activation = {"action": "model.activated", "subject": "second", "detail": {"previous": "first"}}
    add(database, "audit_log", activation | {"id": "a"})
    database.migrate("0003")
    marked = "SELECT id FROM model_versions WHERE activated_at IS NOT NULL ORDER BY id"
    assert rows(database, marked) == [("first",), ("second",)]


def test_0004_keys_labels_drops_accents_and_links_open_jobs(database):
    database.migrate("0003")
    texts = [*SEARCH_TEXTS, *[""] * len(LABEL_KEYS)]
    add(database, "contents", {"hash": "h"})
    tracks = [{"id": f"t{n}", "search_text": text} for n, text in enumerate(texts)]
    add(database, "tracks", *(track | {"content_hash": "h"} for track in tracks))
    labels = [{"task": task, "label": label} for task, label in LABEL_KEYS]
    add(database, "labels", *(label | {"track": n} for n, label in enumerate(labels, 1)))
    jobs = [{"id": status, "status": status} for status in ("queued", "succeeded")]
    add(database, "jobs", *(job | {"parameters": {"track_id": "t0"}} for job in jobs))
    database.migrate("0004")
    assert set(rows(database, "SELECT task, key, label FROM label_spellings")) == {
        (task, hashlib.sha256(key.encode()).hexdigest()[:24], label)
        for (task, label), key in LABEL_KEYS.items()
    }
    stored = rows(database, "SELECT search_text FROM tracks WHERE search_text > '' ORDER BY number")
    assert [text for (text,) in stored] == list(SEARCH_TEXTS.values())
    linked = rows(database, "SELECT id, track_id FROM jobs ORDER BY id")
    assert linked == [("queued", "t0"), ("succeeded", None)]
    assert rows(database, "SELECT * FROM feed_marks") == [(0, "")]


def test_no_migration_imports_the_application():
    """The application changes, and a migration's result would change with it."""
    scripts = list(files("app.migrations.versions").glob("0*.py"))
    assert scripts
    for script in scripts:
        for node in ast.walk(ast.parse(script.read_text())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                modules = [getattr(node, "module", None) or alias.name for alias in node.names]
                assert all(module.split(".")[0] != "app" for module in modules), script.name
