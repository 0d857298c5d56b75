"""Work and events that take effect if, and only if, their transaction commits."""

from collections.abc import Callable
from functools import partial
from typing import Any

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer, EnqueueOptions
from dbos._migration import ensure_dbos_schema, run_dbos_migrations, should_migrate

from app.store import tables
from app.store.connections import after_commit
from app.store.database import Database
from app.store.events import Event as Event
from app.store.queues import Queue
from app.store.tables import Row, new_id, now

WORKFLOW = "work"
APPLICATION = "greenroom"
APPLICATION_VERSION = "1"  # DBOS would hash the source, and any edit would strand running jobs.
DELIVERY = "delivery"
DBOS_SCHEMA = "dbos"


class Outbox:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.on_enqueued: Callable[[Queue], None] = lambda _: None  # For a worker in this process.
        self.client = DBOSClient(
            system_database_engine=database.engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
            lazy=True,
        )

    def migrate(self) -> None:
        """Create or upgrade DBOS's tables. The caller is inside `Connections.migrating`.

        On PostgreSQL `DBOS.migrate` would take a session's lock, which a pooler never gives back.
        """
        engine = self._database.engine
        if self._database.is_sqlite:
            DBOS.migrate(engine.url.render_as_string())
        elif should_migrate(engine, DBOS_SCHEMA, use_listen_notify=True):
            ensure_dbos_schema(engine, DBOS_SCHEMA)
            run_dbos_migrations(engine, DBOS_SCHEMA, use_listen_notify=True)

    def enqueue(
        self,
        connection: sa.Connection,
        queue: Queue,
        kind: str,
        subject: str,
        part: int = 0,
        delay_s: float = 0,
    ) -> None:
        """Have a worker call the handler of `kind` with `subject` and `part`."""
        options: EnqueueOptions = {
            "workflow_name": WORKFLOW,
            "workflow_id": f"{subject}/{new_id(kind)}",
            "queue_name": queue.value,
            "app_version": APPLICATION_VERSION,
        }
        if delay_s:
            options["delay_seconds"] = delay_s
        else:
            after_commit(connection, queue, partial(self.on_enqueued, queue))
        self.client.enqueue_in_transaction(connection, options, kind, subject, part)

    def announce(self, connection: sa.Connection, event: Event, data: dict[str, Any]) -> None:
        for hook in subscribers(connection, event):
            self.send(connection, hook.id, event, data)

    def send(
        self, connection: sa.Connection, webhook_id: str, event: Event, data: dict[str, Any]
    ) -> None:
        payload = {"type": event, "timestamp": now().isoformat(), "data": data}
        delivery = {"id": new_id("msg"), "webhook_id": webhook_id, "status": "pending"}
        connection.execute(tables.deliveries.insert().values(payload=payload, **delivery))
        self.enqueue(connection, Queue.WEBHOOKS, DELIVERY, delivery["id"])


def subscribers(connection: sa.Connection, event: Event) -> list[Row]:
    hooks = connection.execute(sa.select(tables.webhooks).filter_by(disabled_at=None))
    return [hook for hook in hooks if event in hook.events]
