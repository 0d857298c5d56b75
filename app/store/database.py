"""Connections to SQLite or PostgreSQL."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from importlib.resources import files
from typing import Any

import sqlalchemy as sa
from alembic import command
from alembic.config import Config
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_random

from app.errors import DiskFullError, UnavailableError

WRITE_LOCK = 0x6772_6E72  # Any number that other users of the database do not lock.
TAKE_TURN = sa.select(
    sa.func.pg_advisory_xact_lock(WRITE_LOCK),
    # A writer that vanishes with its host must not keep the others waiting.
    sa.func.set_config("idle_in_transaction_session_timeout", "20s", True),
)
POSTGRES_DISK_FULL = "53100"


class Database:
    """Reads run side by side. Writes are short and take turns, on both databases.

    Taking turns makes "check, then insert" safe without retries, and gives the feed of changes the
    order of their commits.
    """

    def __init__(self, url: str) -> None:
        parsed = sa.make_url(url)
        self.is_sqlite = parsed.get_backend_name() == "sqlite"
        self.url = parsed if self.is_sqlite else parsed.set(drivername="postgresql+psycopg")
        self.engine = sa.create_engine(
            self.url,
            pool_size=8,
            max_overflow=8,
            pool_pre_ping=not self.is_sqlite,
            hide_parameters=True,
            connect_args={"timeout": 30} if self.is_sqlite else {"connect_timeout": 5},
        )
        self._turn = threading.Lock()  # SQLite waits by sleeping, so threads queue here instead.
        if self.is_sqlite:
            sa.event.listen(self.engine, "connect", _prepare_sqlite)

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        with _explained(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        turn = self._turn if self.is_sqlite else nullcontext()
        with turn, _explained(), self.engine.begin() as connection:
            if self.is_sqlite:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
            else:
                connection.execute(TAKE_TURN)
            yield connection

    def migrate(self) -> None:
        with self.write() as connection:
            config = Config(attributes={"connection": connection})
            location = str(files("app.migrations")).replace("%", "%%")
            config.set_main_option("script_location", location)
            command.upgrade(config, "head")


# Changing the journal mode fails at once, without waiting, if another process is doing the same.
@retry(
    retry=retry_if_exception_type(sqlite3.OperationalError),
    stop=stop_after_delay(5),
    wait=wait_random(0, 0.1),
    reraise=True,
)
def _prepare_sqlite(connection: sqlite3.Connection, _: Any) -> None:
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA foreign_keys = ON")


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (sa.exc.OperationalError, sa.exc.TimeoutError) as error:
        cause = getattr(error, "orig", None)
        if (
            getattr(cause, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL
            or getattr(cause, "sqlstate", None) == POSTGRES_DISK_FULL
        ):
            raise DiskFullError("The database's disk is full.") from error
        raise UnavailableError("The database cannot be reached.") from error
