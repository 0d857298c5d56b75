"""Connections to SQLite or PostgreSQL: their pools, their time limits and their errors."""

import sqlite3
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_random

from app.errors import DiskFullError, InvalidRequestError, UnavailableError
from app.store import liveness, urls

DEFAULT_TIMEOUT_S = 10
OLDEST_SQLITE = (3, 35)  # The first with RETURNING, which DBOS needs too.
READERS, WRITERS = 8, 8
# PostgreSQL ends the transaction of a writer that is silent for this share of the wait for a lock,
# so that those behind it still get their turn.
FROZEN_SHARE, LONGEST_FROZEN_S = 0.8, 20
MIGRATION_WAIT_S = 3600
MIGRATION_LOCK = 0x6772_6D67  # Any number that other users of the database do not lock.
DISK_FULL, READ_ONLY, LOCK_TIMEOUT = "53100", "25006", "55P03"  # PostgreSQL's SQLSTATE codes.
AFTER_COMMIT, SILENCE_S = "after_commit", "silence_s"
BUSY = "The database is too busy to answer."
NOT_WRITABLE = "The database is read-only at the moment."
# For one transaction, because a pooler hands the session to someone else afterwards.
SET_LIMITS = sa.text(
    "SELECT set_config('lock_timeout', :lock, true),"
    " set_config('idle_in_transaction_session_timeout', :idle, true)"
)


class Connections:
    """Readers and writers have a pool each, so writers that wait never hold up a read.

    A wait for a connection or a lock ends after `timeout_s`, with UnavailableError.
    """

    def __init__(self, url: str, timeout_s: float = DEFAULT_TIMEOUT_S) -> None:
        self.url = urls.parse(url)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        if self.is_sqlite:
            _check_sqlite_version()
        # Any engine that is made with these has this class's time limits.
        self.connect_args = {"timeout" if self.is_sqlite else SILENCE_S: timeout_s}
        self._timeout_s = timeout_s
        self._readers, self.engine = self._pool(READERS), self._pool(WRITERS)
        self._turn = threading.Lock()  # SQLite waits by sleeping, so threads queue here instead.

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        with _explained(), self._readers.connect() as connection:
            yield connection

    @contextmanager
    def write(self, *, patient: bool = False) -> Iterator[sa.Connection]:
        """One transaction. A `patient` one waits as long as another process's migration takes."""
        wait_s = MIGRATION_WAIT_S if patient else self._timeout_s
        begin = self._sqlite_write if self.is_sqlite else self._postgres_write
        with _explained(), begin(wait_s) as connection:
            callbacks = connection.info[AFTER_COMMIT] = dict[object, Callable[[], None]]()
            yield connection
        for callback in callbacks.values():
            callback()

    @contextmanager
    def migrating(self) -> Iterator[None]:
        """Let one process at a time into the block, which may use other connections.

        It asks again and again, because a statement that waited for the lock would keep a
        snapshot, and CREATE INDEX CONCURRENTLY in the block would wait for that.
        """
        if self.is_sqlite:
            yield
            return
        while True:
            with self.read() as connection:
                asked = f"SELECT pg_try_advisory_xact_lock({MIGRATION_LOCK})"
                if connection.exec_driver_sql(asked).scalar():
                    connection.exec_driver_sql("SET LOCAL idle_in_transaction_session_timeout = 0")
                    yield
                    return
            time.sleep(0.2)

    def check(self) -> None:
        """Raise UnavailableError unless the database answers and takes writes."""
        question = "PRAGMA query_only" if self.is_sqlite else "SHOW transaction_read_only"
        with self.read() as connection:
            if connection.exec_driver_sql(question).scalar() in (1, "on"):
                connection.invalidate()  # A new one may reach the new primary.
                raise UnavailableError(NOT_WRITABLE)

    def close(self) -> None:
        self._readers.dispose()
        self.engine.dispose()

    def _pool(self, size: int) -> sa.Engine:
        engine = sa.create_engine(
            self.url,
            pool_size=size,
            max_overflow=0,
            pool_timeout=self._timeout_s,
            pool_use_lifo=True,
            pool_pre_ping=not self.is_sqlite,
            hide_parameters=True,
            connect_args=self.connect_args,
        )
        if self.is_sqlite:
            sa.event.listen(engine, "connect", _prepare_sqlite)
        return engine

    @contextmanager
    def _postgres_write(self, wait_s: float) -> Iterator[sa.Connection]:
        idle_s = min(FROZEN_SHARE * max(wait_s, DEFAULT_TIMEOUT_S), LONGEST_FROZEN_S)
        with self.engine.begin() as connection:
            limits = {"lock": f"{1000 * wait_s:.0f}ms", "idle": f"{1000 * idle_s:.0f}ms"}
            connection.execute(SET_LIMITS, limits)
            yield connection

    @contextmanager
    def _sqlite_write(self, wait_s: float) -> Iterator[sa.Connection]:
        deadline = time.monotonic() + wait_s
        if not self._turn.acquire(timeout=wait_s):
            raise UnavailableError(BUSY)
        try:
            with self.engine.begin() as connection:
                left_ms = round(1000 * (deadline - time.monotonic()))
                driver: Any = connection.connection.driver_connection
                driver.execute(f"PRAGMA busy_timeout = {left_ms}")
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                yield connection
        finally:
            self._turn.release()


def after_commit(connection: sa.Connection, key: object, callback: Callable[[], None]) -> None:
    """Call this, once for each key, when the connection's `write` block has committed."""
    connection.info.get(AFTER_COMMIT, {})[key] = callback


def _check_sqlite_version() -> None:
    if sqlite3.sqlite_version_info < OLDEST_SQLITE:
        raise InvalidRequestError(
            f"This Python uses SQLite {sqlite3.sqlite_version}, and Greenroom needs "
            f"{'.'.join(map(str, OLDEST_SQLITE))} or later. Use a Python that brings its own, as "
            "conda's and uv's do, or set GREENROOM_DATABASE_URL to a PostgreSQL database."
        )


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


# The next three listen on the classes, so that they also reach the engines that DBOS makes.
@sa.event.listens_for(sa.Engine, "do_connect")
def _connect_watched(_dialect: Any, _record: Any, args: Any, parameters: dict[str, Any]) -> Any:
    return liveness.connect(*args, **parameters) if SILENCE_S in parameters else None


@sa.event.listens_for(sa.Pool, "connect")
def _prepare_nothing_behind_a_pooler(connection: Any, _: Any) -> None:
    """A pooler runs each transaction on any server connection, and names none as the client's."""
    if hasattr(connection, "prepare_threshold"):
        (server_pid,) = connection.execute("SELECT pg_backend_pid()").fetchone()
        connection.rollback()
        if server_pid != connection.info.backend_pid:
            connection.prepare_threshold = None


@sa.event.listens_for(sa.Engine, "handle_error")
def _leave_a_read_only_server(context: sa.engine.ExceptionContext) -> None:
    """Count it as a lost connection: the pool then connects anew, and DBOS tries again."""
    if getattr(context.original_exception, "sqlstate", None) == READ_ONLY:
        context.is_disconnect = True


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except sa.exc.TimeoutError as error:
        raise UnavailableError(BUSY) from error
    except sa.exc.DBAPIError as error:
        code = getattr(error.orig, "sqlstate", getattr(error.orig, "sqlite_errorcode", None))
        if code in (DISK_FULL, sqlite3.SQLITE_FULL):
            raise DiskFullError("The database's disk is full.") from error
        if code in (LOCK_TIMEOUT, sqlite3.SQLITE_BUSY):
            raise UnavailableError(BUSY) from error
        if code in (READ_ONLY, sqlite3.SQLITE_READONLY):
            raise UnavailableError(NOT_WRITABLE) from error
        if error.connection_invalidated or isinstance(error, sa.exc.OperationalError):
            raise UnavailableError("The database cannot be reached.") from error
        raise
