"""Indexes that give a page of jobs or deliveries without sorting them all."""

from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_index("jobs_newest_by_status", "jobs", ["status", "id"])
    op.create_index("jobs_newest_by_key", "jobs", ["key_id", "id"])
    op.create_index("deliveries_by_webhook", "deliveries", ["webhook_id", "id"])
    op.drop_index("ix_deliveries_webhook_id", "deliveries")
