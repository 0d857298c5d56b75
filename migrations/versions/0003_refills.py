"""Refills after an upgrade, a prediction's sources, the operating point, and disabled webhooks."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

# The audit log has every activation but a task's first, which the next one names as `previous`.
ONCE_ACTIVE = """
UPDATE model_versions SET activated_at = COALESCE(
    (SELECT MAX(created_at) FROM audit_log
     WHERE action = 'model.activated' AND subject = model_versions.id),
    (SELECT model_versions.created_at FROM active_models WHERE version_id = model_versions.id),
    (SELECT model_versions.created_at FROM audit_log
     WHERE action = 'model.activated' AND {previous} = model_versions.id LIMIT 1)
)
"""
# SQLite has `->>` only from 3.38 on.
PREVIOUS = {"postgresql": "detail ->> 'previous'", "sqlite": "json_extract(detail, '$.previous')"}


def upgrade() -> None:
    op.add_column(
        "predictions", sa.Column("stale", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.add_column("predictions", sa.Column("sources", sa.JSON(none_as_null=True)))
    op.add_column("predictions", sa.Column("revision", sa.Integer))
    op.add_column("model_versions", sa.Column("activated_at", sa.DateTime(timezone=True)))
    op.execute(ONCE_ACTIVE.format(previous=PREVIOUS[op.get_bind().dialect.name]))
    points = op.create_table(
        "operating_points",
        sa.Column("task", sa.Text, primary_key=True),
        sa.Column("asked", sa.JSON, nullable=False),
        sa.Column("point", sa.JSON, nullable=False),
        sa.Column("revision", sa.Integer, nullable=False),
    )
    op.bulk_insert(points, [{"task": "live-studio", "asked": {}, "point": {}, "revision": 0}])
    op.add_column("webhooks", sa.Column("disabled_at", sa.DateTime(timezone=True)))
    op.create_table(
        "refill_items",
        sa.Column(
            "job_id", sa.Text, sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("content_hash", sa.Text, primary_key=True),
    )
