from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from app.store.database import Database
from app.store.tables import is_described, metadata


def test_the_migrations_build_the_schema_that_the_code_uses(backend, tmp_path):
    database = Database(backend.get("database_url", f"sqlite:///{tmp_path}/test.db"))
    database.migrate()
    database.migrate()
    with database.read() as connection:
        context = MigrationContext.configure(connection, opts={"include_name": is_described})
        assert compare_metadata(context, metadata) == []
