"""An index of the three-letter runs in each track's text, for searching."""

from alembic import op

revision = "0002"
down_revision = "0001"

ADD = "INSERT INTO track_text (rowid, search_text) VALUES (new.number, new.search_text);"
REMOVE = (
    "INSERT INTO track_text (track_text, rowid, search_text) "
    "VALUES ('delete', old.number, old.search_text);"
)
STATEMENTS = {
    "postgresql": (
        "CREATE EXTENSION IF NOT EXISTS pg_trgm",
        "CREATE INDEX track_text ON tracks USING gin (search_text gin_trgm_ops)",
    ),
    # A migration that rebuilds `tracks` on SQLite drops these triggers, and must make them again.
    "sqlite": (
        "CREATE VIRTUAL TABLE track_text USING fts5(search_text, content=tracks, "
        "content_rowid=number, tokenize='trigram case_sensitive 1', detail=none, columnsize=0)",
        "INSERT INTO track_text (track_text) VALUES ('rebuild')",
        f"CREATE TRIGGER track_text_added AFTER INSERT ON tracks BEGIN {ADD} END",
        f"CREATE TRIGGER track_text_removed AFTER DELETE ON tracks BEGIN {REMOVE} END",
        "CREATE TRIGGER track_text_changed AFTER UPDATE OF search_text ON tracks "
        f"BEGIN {REMOVE} {ADD} END",
    ),
}


def upgrade() -> None:
    for statement in STATEMENTS[op.get_bind().dialect.name]:
        op.execute(statement)
