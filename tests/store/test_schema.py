from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

from app.store.database import Database
from app.store.tables import metadata


def test_the_migrations_build_the_schema_that_the_code_uses(backend, tmp_path):
    database = Database(backend.get("database_url", f"sqlite:///{tmp_path}/test.db"))
    database.migrate()
    database.migrate()
    with database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), metadata) == []
