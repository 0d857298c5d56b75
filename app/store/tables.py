"""The schema. A change here needs a migration, which a test checks."""

import os
import secrets
from datetime import UTC, datetime
from typing import Any, TypeAlias

import sqlalchemy as sa
from sqlalchemy import JSON, BigInteger, Boolean, Column, Double, Index, LargeBinary, Table, Text

Row: TypeAlias = sa.Row[*tuple[Any, ...]]
Serial = BigInteger().with_variant(sa.Integer, "sqlite")  # SQLite only counts INTEGER keys.
metadata = sa.MetaData()


class Moment(sa.TypeDecorator[datetime]):
    """A time in UTC, which SQLite would return without its zone."""

    impl = sa.DateTime(timezone=True)
    cache_ok = True

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and (value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC))


class Location(sa.TypeDecorator[str]):
    """A file's place, kept as bytes since a name on disk need not be UTF-8."""

    impl = LargeBinary
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> bytes | None:
        return None if value is None else os.fsencode(value)

    def process_result_value(self, value: bytes | None, dialect: sa.Dialect) -> str | None:
        return None if value is None else os.fsdecode(value)


def now() -> datetime:
    return datetime.now(UTC)


def new_id(prefix: str) -> str:
    """An id that sorts by time of creation."""
    return id_at(prefix, now()) + secrets.token_hex(5)


def id_at(prefix: str, moment: datetime) -> str:
    return f"{prefix}_{round(moment.timestamp() * 1e6):014x}"


def _needed(name: str, kind: Any, *more: Any, **options: Any) -> Column[Any]:
    return Column(name, kind, *more, nullable=False, **options)


def _part_of(name: str, kind: Any, target: str) -> Column[Any]:
    return Column(name, kind, sa.ForeignKey(target, ondelete="CASCADE"), primary_key=True)


def _id() -> Column[Any]:
    return Column("id", Text, primary_key=True)


def _created() -> Column[Any]:
    return _needed("created_at", Moment, default=now)


def _index_where(name: str, condition: str, *columns: str) -> Index:
    where = sa.text(condition)
    return Index(name, *columns, sqlite_where=where, postgresql_where=where)


def _index_where_set(name: str, column: str, *more: str) -> Index:
    return _index_where(name, f"{column} IS NOT NULL", column, *more)


contents = Table(
    "contents",
    metadata,
    Column("hash", Text, primary_key=True),
    _needed("kind", Text),
    _needed("bytes", BigInteger),
    _needed("duration_s", Double),
    Column("file", Text),
)
features = Table(
    "features",
    metadata,
    _part_of("content_hash", Text, "contents.hash"),
    Column("extractor", Text, primary_key=True),
    _needed("data", LargeBinary),
    _needed("warnings", JSON),
)
loose_files = Table(
    "loose_files",
    metadata,
    Column("file", Text, primary_key=True),
    _needed("delete_at", Moment),
)
albums = Table(
    "albums",
    metadata,
    Column("number", Serial, primary_key=True),
    _needed("id", Text, unique=True),
    Column("title", Text),
    Column("artist", Text),
    Column("upc", Text),
    Column("release_type", Text),
    Column("verdict", Text),
    _needed("track_count", sa.Integer, default=0),
    _needed("disc_count", sa.Integer, default=0),
    _needed("search_text", Text, default=""),
    _created(),
    Column("folded_title", Text),  # As filters compare it: see `catalog.text.folded`.
    Column("folded_artist", Text),
    _index_where_set("albums_by_title", "folded_title", "number"),
    _index_where_set("albums_by_artist", "folded_artist", "number"),
    _index_where_set("albums_by_verdict", "verdict", "number"),
    _index_where_set("albums_by_upc", "upc", "number"),
    sqlite_autoincrement=True,
)
tracks = Table(
    "tracks",
    metadata,
    Column("number", Serial, primary_key=True),
    _needed("id", Text, unique=True),
    Column("external_id", Text, unique=True),
    Column("isrc", Text),
    Column("title", Text),
    Column("artist", Text),
    _needed("search_text", Text),
    _needed("content_hash", Text, sa.ForeignKey("contents.hash"), index=True),
    _needed("status", Text),
    _needed("errors", JSON, default=dict),
    Column("job_id", Text),
    _created(),
    Column("album", Text),
    Column("album_artist", Text),
    Column("upc", Text),
    Column("release_type", Text),
    Column("disc_number", sa.Integer),
    Column("track_number", sa.Integer),
    Column("metadata", JSON(none_as_null=True)),
    Column("origins", JSON(none_as_null=True)),  # By field. Null until the tags have been read.
    Column("album_id", Text),
    Column("source", Location),  # Where an import found the file.
    _needed("in_place", Boolean, server_default=sa.false()),  # The file is read from there.
    Column("analysed_at", Moment),
    Column("updated_at", Moment),
    Column("version", Text),
    Column("composer", Text),
    Column("work", Text),
    Column("genre", Text),
    Column("supplier", Text),
    Column("year", sa.Integer),
    Column("musicbrainz_album_id", Text),
    Column("tag_encoding", Text),
    Column("album_key", Text),
    Column("song_key", Text),
    Column("description_revision", sa.Integer),  # Null until a job has described it anew.
    Column("folded_artist", Text),  # As filters compare it: see `catalog.text.folded`.
    Column("folded_album", Text),
    Column("folded_album_artist", Text),
    Column("tempo_bpm", Double),
    Column("metre", Text),
    Column("key", Text),
    Column("audio_hash", Text),  # Of the encoded audio without its tags.
    Column("source_stamp", Text),  # The source's size and times when it last had this content.
    Column("import_key", Text),  # A digest of the row and options that it was last imported with.
    _needed("missing", Boolean, server_default=sa.false()),  # An import found its source gone.
    Index("tracks_by_audio", "audio_hash", "number"),
    _index_where_set("tracks_by_source", "source"),
    Index("tracks_by_missing", "missing", "number"),
    _index_where_set("tracks_by_album_id", "album_id", "number"),
    _index_where_set("tracks_by_album", "folded_album", "number"),
    _index_where_set("tracks_by_album_artist", "folded_album_artist", "number"),
    _index_where_set("tracks_by_upc", "upc", "number"),
    Index("tracks_by_status", "status", "number"),
    _index_where_set("tracks_by_artist", "folded_artist", "number"),
    _index_where_set("tracks_by_supplier", "supplier", "number"),
    _index_where_set("tracks_by_album_key", "album_key"),
    _index_where_set("tracks_by_song_key", "song_key", "number"),
    _index_where("tracks_to_describe", "description_revision IS NULL", "number"),
    Index("tracks_by_isrc", "isrc", "number"),
    sqlite_autoincrement=True,
)
labels = Table(
    "labels",
    metadata,
    _part_of("track", Serial, "tracks.number"),
    Column("task", Text, primary_key=True),
    _needed("label", Text),
    _needed("reviewed", Boolean),
    Column("claim", Text),  # What the supplier last said, also once a person has overruled it.
    Index("labels_by_task", "task", "track"),
    Index("labels_by_label", "task", "label", "track"),
)
label_spellings = Table(
    "label_spellings",
    metadata,
    Column("task", Text, primary_key=True),
    Column("key", Text, primary_key=True),
    _needed("label", Text),
)
blocks = Table(
    "blocks",
    metadata,
    _id(),
    Column("external_id", Text, unique=True),
    _created(),
    Column("audio_hash", Text, index=True),
    Column("title", Text),
    Column("artist", Text),
)
predictions = Table(
    "predictions",
    metadata,
    _part_of("track", Serial, "tracks.number"),
    Column("task", Text, primary_key=True),
    _needed("model_version", Text),
    Column("label", Text),
    _needed("confidence", Double),
    _needed("probabilities", JSON),
    _needed("uncertain", Boolean),
    _needed("disagreement", Double),
    _needed("warnings", JSON),
    _needed("review_priority", Double),
    _needed("review_reasons", JSON),
    _needed("stale", Boolean, server_default=sa.false()),
    Column("sources", JSON(none_as_null=True)),
    Column("revision", sa.Integer),  # Of the operating point that it was weighed by.
    Column("own", JSON),  # The model's prediction for the file alone.
    Index("predictions_by_label", "task", "label", "track"),
    Index("predictions_by_doubt", "task", "uncertain", "track"),
    Index("predictions_by_priority", "task", "review_priority", "track"),
)
verdicts = Table(
    "verdicts",
    metadata,
    _part_of("track", Serial, "tracks.number"),
    Column("task", Text, primary_key=True),
    Column("label", Text),
    _needed("confidence", Double),
    _needed("decided_by", Text),
    Index("verdicts_by_label", "task", "label", "track", "confidence"),
    Index("verdicts_by_confidence", "task", "confidence"),
)
changes = Table(
    "changes",
    metadata,
    Column("number", Serial, primary_key=True),
    _needed("track_id", Text, unique=True),
    Column("external_id", Text),
    sqlite_autoincrement=True,
)
pending_changes = Table(
    "pending_changes",
    metadata,
    Column("number", Serial, primary_key=True),
    _needed("track_id", Text),
    Column("external_id", Text),
)
feed_marks = Table(
    "feed_marks",
    metadata,
    Column("last_number", Serial, primary_key=True, autoincrement=False),
    _needed("token", Text),
)
model_files = Table(
    "model_files",
    metadata,
    Column("hash", Text, primary_key=True),
    _needed("data", LargeBinary),
)
model_versions = Table(
    "model_versions",
    metadata,
    _id(),
    _needed("task", Text),
    _needed("origin", Text),
    Column("parent_id", Text, sa.ForeignKey("model_versions.id")),
    _needed("model_hash", Text, sa.ForeignKey("model_files.hash")),
    _needed("pool_hash", Text, sa.ForeignKey("model_files.hash")),
    Column("fingerprint", Text),
    _needed("description", JSON),
    _created(),
    Column("activated_at", Moment),
)
active_models = Table(
    "active_models",
    metadata,
    Column("task", Text, primary_key=True),
    _needed("version_id", Text, sa.ForeignKey("model_versions.id")),
    _needed("chosen", Boolean),
)
operating_points = Table(
    "operating_points",
    metadata,
    Column("task", Text, primary_key=True),
    _needed("asked", JSON),
    _needed("point", JSON),
    _needed("revision", sa.Integer),
)
version_tracks = Table(
    "version_tracks",
    metadata,
    _part_of("version_id", Text, "model_versions.id"),
    Column("track_id", Text, primary_key=True),
    _needed("role", Text),
    _needed("label", Text),
    Column("confidence", Double),
)
label_changes = Table(
    "label_changes",
    metadata,
    _part_of("version_id", Text, "model_versions.id"),
    _part_of("track", Serial, "tracks.number"),
    Column("label", Text),
    _needed("confidence", Double),
    Index("label_changes_by_track", "track"),
)
jobs = Table(
    "jobs",
    metadata,
    _id(),
    _needed("kind", Text),
    _needed("status", Text),
    _needed("parameters", JSON),
    _needed("done", BigInteger, default=0),
    Column("total", BigInteger),
    Column("stage", Text),
    Column("result", JSON),
    Column("error", JSON),
    Column("key_id", Text),
    _created(),
    Column("finished_at", Moment),
    Column("track_id", Text),
    Column("state", JSON(none_as_null=True)),  # What its handler keeps between its parts.
    _index_where_set("jobs_by_track", "track_id"),
    Index("jobs_by_status", "status", "kind", "id"),
    Index("jobs_by_key", "key_id", "status"),
    Index("jobs_by_kind", "kind", "id"),
    Index("jobs_newest_by_status", "status", "id"),
    Index("jobs_newest_by_key", "key_id", "id"),
)
import_items = Table(
    "import_items",
    metadata,
    _part_of("job_id", Text, "jobs.id"),
    Column("number", BigInteger, primary_key=True, autoincrement=False),
    _needed("source", Text),
    _needed("fields", JSON),
    _needed("status", Text),
    Column("track_id", Text),
    Column("error", JSON),
    Column("outcome", Text),
    Column("external_id", Text),
    Column("found", JSON(none_as_null=True)),
    Column("eight_bit_tags", Boolean),
    Index("import_items_by_outcome", "job_id", "outcome", "number"),
    Index("import_items_by_track", "job_id", "track_id"),
    Index("import_items_by_external_id", "job_id", "external_id"),
    Index("import_items_by_status", "job_id", "status", "number"),
)
import_batches = Table(
    "import_batches",
    metadata,
    _part_of("job_id", Text, "jobs.id"),
    Column("part", BigInteger, primary_key=True, autoincrement=False),
    _needed("queued", Boolean),
    Index("import_batches_in_line", "job_id", "queued", "part"),
)
refill_items = Table(
    "refill_items",
    metadata,
    _part_of("job_id", Text, "jobs.id"),
    Column("content_hash", Text, primary_key=True),
)
workers = Table("workers", metadata, _id(), _needed("seen_at", Moment))
api_keys = Table(
    "api_keys",
    metadata,
    _id(),
    _needed("name", Text),
    _needed("secret_hash", Text, unique=True),
    _needed("scopes", JSON),
    _needed("max_in_flight", sa.Integer),
    _created(),
    Column("revoked_at", Moment),
)
audit_log = Table(
    "audit_log",
    metadata,
    _id(),
    Column("key_id", Text),
    _needed("action", Text),
    _needed("subject", Text, index=True),
    _needed("detail", JSON),
    _created(),
)
idempotency = Table(
    "idempotency",
    metadata,
    Column("key_id", Text, primary_key=True),
    Column("token", Text, primary_key=True),
    _needed("fingerprint", Text),
    _needed("resource_id", Text),
    _needed("created_at", Moment, default=now, index=True),
)
webhooks = Table(
    "webhooks",
    metadata,
    _id(),
    _needed("url", Text),
    _needed("secret", Text),
    _needed("events", JSON),
    _created(),
    Column("disabled_at", Moment),
    Column("told_of_change", BigInteger),  # The feed's last number when it was last told.
)
deliveries = Table(
    "deliveries",
    metadata,
    _id(),
    _needed("webhook_id", Text, sa.ForeignKey("webhooks.id", ondelete="CASCADE")),
    _needed("payload", JSON),
    _needed("status", Text),
    _needed("attempts", JSON, default=list),
    _needed("created_at", Moment, default=now, index=True),
    Index("deliveries_by_webhook", "webhook_id", "id"),
)


def is_described(name: str | None, *_: object) -> bool:
    """The text indexes differ by database, and are described only by their migrations."""
    return not (name or "").startswith(("track_text", "album_text"))
