"""Runs on the connection, and inside the lock, that `Database.migrate` provides."""

from alembic import context

from app.store.tables import is_described, metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    include_name=is_described,
    render_as_batch=True,
)
context.run_migrations()
