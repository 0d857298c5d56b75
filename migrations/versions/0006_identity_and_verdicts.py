"""A track's audio identity, more of its fields, its verdicts, and the model's own prediction.

Whatever needs a track's file, such as its new fields, is left to a job.
"""

from importlib import import_module
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
ROWS_AT_ONCE, LONGEST_FOLDED = 10_000, 500
NEW_COLUMNS: dict[str, dict[str, sa.types.TypeEngine[Any]]] = {
    "tracks": {
        **dict.fromkeys(("version", "composer", "work", "genre", "supplier"), sa.Text()),
        **dict.fromkeys(("musicbrainz_album_id", "tag_encoding"), sa.Text()),
        **dict.fromkeys(("album_key", "song_key", "metre", "key"), sa.Text()),
        **dict.fromkeys(("year", "description_revision"), sa.Integer()),
        **dict.fromkeys(("audio_hash", "source_stamp", "import_key"), sa.Text()),
        "tempo_bpm": sa.Double(),
    },
    "blocks": dict.fromkeys(("audio_hash", "title", "artist"), sa.Text()),
    "import_items": {
        **dict.fromkeys(("outcome", "external_id"), sa.Text()),
        "found": sa.JSON(),
        "eight_bit_tags": sa.Boolean(),
    },
    "labels": {"claim": sa.Text()},
    "predictions": {"own": sa.JSON()},
}
BYTES = {"postgresql": "octet_length({})", "sqlite": "length(CAST({} AS BLOB))"}
# Live/studio kept the sound's part under `sources`. Any other prediction is the model's own.
OWN_PREDICTIONS = {
    "postgresql": """
        UPDATE predictions SET own = CASE WHEN sources IS NULL THEN json_build_object(
            'label', label, 'confidence', confidence, 'probabilities', probabilities,
            'uncertain', uncertain, 'details', json_build_object()
        ) ELSE (SELECT json_build_object(
            'label', sources -> 'audio' -> 'label', 'confidence', greatest(live, 1 - live),
            'probabilities', json_build_object('live', live, 'studio', 1 - live),
            'uncertain', greatest(live, 1 - live) < 0.8,
            'details', json_build_object('runs_on', sources -> 'audio' -> 'runs_on')
        ) FROM CAST(sources -> 'audio' ->> 'live' AS numeric) AS live) END
    """,
    "sqlite": """
        UPDATE predictions SET own = CASE WHEN sources IS NULL THEN json_object(
            'label', label, 'confidence', confidence, 'probabilities', json(probabilities),
            'uncertain', json(iif(uncertain, 'true', 'false')), 'details', json_object()
        ) ELSE (SELECT json_object(
            'label', json_extract(sources, '$.audio.label'), 'confidence', max(live, studio),
            'probabilities', json_object('live', live, 'studio', studio),
            'uncertain', json(iif(max(live, studio) < 0.8, 'true', 'false')),
            'details', json_object('runs_on', json(json_type(sources, '$.audio.runs_on')))
        ) FROM (SELECT json_extract(sources, '$.audio.live') AS live,
                round(1 - json_extract(sources, '$.audio.live'), 4) AS studio)) END
    """,
}
VERDICTS = """
    INSERT INTO verdicts (track, task, label, confidence, decided_by)
    SELECT track, task, label, 1, 'label' FROM labels WHERE reviewed
    UNION ALL
    SELECT track, task, label, confidence, 'prediction' FROM predictions WHERE NOT EXISTS (
        SELECT 1 FROM labels
        WHERE reviewed AND labels.track = predictions.track AND labels.task = predictions.task
    )
"""
LARGE_ALBUMS_VERDICTS = """
    UPDATE albums SET verdict = (
        SELECT CASE WHEN count(DISTINCT label) > 1 THEN 'mixed' ELSE min(label) END
        FROM tracks JOIN verdicts ON verdicts.track = tracks.number AND task = 'live-studio'
        WHERE tracks.album_id = albums.id
    ) WHERE track_count > 200
"""


def upgrade() -> None:
    _let_blocks_lack_an_id()
    for table, columns in NEW_COLUMNS.items():
        for name, kind in columns.items():
            op.add_column(table, sa.Column(name, kind))
    op.add_column(
        "tracks", sa.Column("missing", sa.Boolean, nullable=False, server_default=sa.false())
    )
    _fold("tracks", ("artist", "album", "album_artist"), "audio_hash = content_hash")
    _fold("albums", ("title", "artist"))
    op.create_index("tracks_by_audio", "tracks", ["audio_hash", "number"])
    op.create_index("tracks_by_missing", "tracks", ["missing", "number"])
    op.create_index("ix_blocks_audio_hash", "blocks", ["audio_hash"])
    op.create_index("import_items_by_outcome", "import_items", ["job_id", "outcome", "number"])
    op.create_index("import_items_by_track", "import_items", ["job_id", "track_id"])
    op.create_index("import_items_by_external_id", "import_items", ["job_id", "external_id"])
    _index_where_set("tracks_by_source", "tracks", "source")
    _index_where_set("tracks_by_supplier", "tracks", "supplier", "number")
    _index_where_set("tracks_by_album_key", "tracks", "album_key")
    _index_where_set("tracks_by_song_key", "tracks", "song_key", "number")
    _index_where("tracks_to_describe", "tracks", "description_revision IS NULL", "number")
    op.execute("UPDATE labels SET claim = label WHERE NOT reviewed")
    op.execute(OWN_PREDICTIONS[op.get_bind().dialect.name])
    _create_verdicts()


def _let_blocks_lack_an_id() -> None:
    blocks = sa.Table(
        "blocks",
        sa.MetaData(),
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("external_id", sa.Text, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.UniqueConstraint("external_id"),
    )
    with op.batch_alter_table("blocks", copy_from=blocks) as batch:
        batch.alter_column("external_id", nullable=True)


def _index_where(name: str, table: str, condition: str, *columns: str) -> None:
    where = sa.text(condition)
    op.create_index(name, table, columns, sqlite_where=where, postgresql_where=where)


def _index_where_set(name: str, table: str, *columns: str) -> None:
    _index_where(name, table, f"{columns[0]} IS NOT NULL", *columns)


def _fold(table: str, names: tuple[str, ...], *also: str) -> None:
    """Index names without their case and accents. The database folds those in plain ASCII.

    The assignments in `also` share that pass over the table.
    """
    searchable = import_module("app.migrations.versions.0004_albums")._searchable
    connection, last = op.get_bind(), 0
    for name in names:
        op.drop_index(f"{table}_by_{name}", table)
        op.add_column(table, sa.Column(f"folded_{name}", sa.Text))
    collation = ' COLLATE "C"' * (connection.dialect.name == "postgresql")
    lowered = (f"folded_{name} = lower({name}{collation})" for name in names)
    op.execute(f"UPDATE {table} SET {', '.join([*lowered, *also])}")
    length = BYTES[connection.dialect.name].format
    unusual = " OR ".join(f"{length(n)} > length({n}) OR {n} LIKE '%  %'" for n in names)
    chosen = sa.text(
        f"SELECT number, {', '.join(names)} FROM {table} WHERE number > :last AND ({unusual}) "
        f"ORDER BY number LIMIT {ROWS_AT_ONCE}"
    )
    given = ", ".join(f"folded_{name} = :{name}" for name in names)
    while rows := connection.execute(chosen, {"last": last}).mappings().all():
        folded = [
            {name: searchable(row[name] or "")[:LONGEST_FOLDED] or None for name in names}
            | {"number": row["number"]}
            for row in rows
        ]
        connection.execute(sa.text(f"UPDATE {table} SET {given} WHERE number = :number"), folded)
        last = rows[-1]["number"]
    for name in names:
        _index_where_set(f"{table}_by_{name}", table, f"folded_{name}", "number")


def _create_verdicts() -> None:
    op.create_table(
        "verdicts",
        sa.Column(
            "track", SERIAL, sa.ForeignKey("tracks.number", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("task", sa.Text, primary_key=True),
        sa.Column("label", sa.Text),
        sa.Column("confidence", sa.Double, nullable=False),
        sa.Column("decided_by", sa.Text, nullable=False),
    )
    op.execute(VERDICTS)
    op.create_index("verdicts_by_label", "verdicts", ["task", "label", "track", "confidence"])
    op.create_index("verdicts_by_confidence", "verdicts", ["task", "confidence"])
    op.execute(LARGE_ALBUMS_VERDICTS)
