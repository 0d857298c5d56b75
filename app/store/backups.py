"""A copy of the database at one moment, made while it is in use, and putting it back."""

import os
import shutil
import sqlite3
import subprocess
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import sqlalchemy as sa

from app.errors import ConflictError, InvalidRequestError, UnavailableError
from app.store import urls
from app.store.connections import Connections
from app.store.files import flush
from app.store.tables import contents, loose_files, now

SQLITE_COPY, POSTGRES_COPY = "greenroom.db", "greenroom.dump"


def copy_in(folder: Path, database: Connections) -> Path:
    return folder / (SQLITE_COPY if database.is_sqlite else POSTGRES_COPY)


@contextmanager
def snapshot(database: Connections, target: Path) -> Iterator[sa.Connection]:
    """Write the copy, and yield a connection that sees exactly what the copy holds."""
    with database.read() as connection:
        if not sa.inspect(connection).has_table(contents.name):
            raise InvalidRequestError("There is no Greenroom database here to back up.")
        connection.rollback()
        if database.is_sqlite:
            # Unlike SQLite's backup call, this does not start again whenever someone writes.
            connection.exec_driver_sql("VACUUM INTO ?", (str(target),))
            flush(target)
            copy = sa.URL.create("sqlite", database=str(target))
            with sa.create_engine(copy, poolclass=sa.NullPool).connect() as copied:
                yield copied
        else:
            connection.execution_options(isolation_level="REPEATABLE READ")
            connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
            moment = connection.scalar(sa.select(sa.func.pg_export_snapshot()))
            _run(database, "pg_dump", "--format=custom", f"--snapshot={moment}", f"--file={target}")
            yield connection


def stored_names(connection: sa.Connection) -> Iterator[str]:
    """The files that the database needs: tracks' audio, and uploads that wait for their jobs."""
    query = sa.union_all(
        sa.select(contents.c.file).where(contents.c.file.is_not(None)),
        sa.select(loose_files.c.file).where(loose_files.c.delete_at > now()),
    )
    yield from connection.scalars(query, execution_options={"yield_per": 10_000})


def check_empty(database: Connections) -> None:
    with database.read() as connection:
        if sa.inspect(connection).has_table(contents.name):
            raise ConflictError(
                "This database is in use, and restoring never overwrites one. "
                "Choose a new GREENROOM_DATA_DIR or GREENROOM_DATABASE_URL."
            )


def load(database: Connections, source: Path) -> None:
    """Fill an empty database, in one transaction."""
    if not database.is_sqlite:
        options = ("--single-transaction", "--no-owner", "--no-privileges", "--no-comments")
        _run(database, "pg_restore", *options, str(source))
        return
    database.close()
    with (
        closing(sqlite3.connect(f"{source.resolve().as_uri()}?immutable=1", uri=True)) as copy,
        closing(sqlite3.connect(str(database.url.database))) as target,
    ):
        try:
            copy.backup(target)
        except sqlite3.Error as error:
            raise UnavailableError(f"The database was not restored: {error}.") from error


def _run(database: Connections, program: str, *arguments: str) -> None:
    if not shutil.which(program):
        raise InvalidRequestError(f"{program} is not on PATH. It comes with PostgreSQL's client.")
    # Every user of the machine can read a command line, so the password goes by the environment.
    public, password = urls.for_libpq(database.url)
    done = subprocess.run(
        [program, "--no-password", f"--dbname={public}", *arguments],
        env=os.environ | ({"PGPASSWORD": password} if password else {}),
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        raise UnavailableError(f"{program} failed: {done.stderr.strip()}")
