"""The record of who changed labels, models, keys and webhooks."""

import sqlalchemy as sa

from app.store.tables import audit_log, new_id


def record(
    connection: sa.Connection, key_id: str | None, action: str, subject: str, **detail: object
) -> None:
    connection.execute(
        audit_log.insert().values(
            id=new_id("log"), key_id=key_id, action=action, subject=subject, detail=detail
        )
    )
