"""PostgreSQL connections that tell a slow statement from a server whose processes are frozen.

The kernel of such a server still acknowledges every packet, so TCP's own limits never end the wait.
"""

import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any

import psycopg
from psycopg.abc import RV, PQGen


class WatchedConnection(psycopg.Connection[Any]):
    """After each `silence_s` without an answer, it gives up unless the server `is_alive`."""

    silence_s: float
    is_alive: Callable[[], bool]

    def wait(self, gen: PQGen[RV], *args: Any, **kwargs: Any) -> RV:
        return super().wait(self._watched(gen), *args, **kwargs)

    def _watched(self, steps: PQGen[RV]) -> PQGen[RV]:
        heard_at = time.monotonic()
        try:
            awaited = next(steps)
            while True:
                ready = yield awaited  # psycopg also resumes this after each 0.1 s of silence.
                if ready or time.monotonic() > heard_at + self.silence_s:
                    if not (ready or self.is_alive()):
                        self.close()
                        raise psycopg.errors.ConnectionTimeout("the server does not answer")
                    heard_at = time.monotonic()
                awaited = steps.send(ready)
        except StopIteration as end:
            result: RV = end.value
            return result


def connect(*args: Any, silence_s: float, **parameters: Any) -> WatchedConnection:
    """Takes psycopg's arguments, of which `connect_timeout` also limits the check on the server."""
    connection = WatchedConnection.connect(*args, **parameters)
    # Ask this very server: after a failover, a list of hosts or a DNS name leads to another one.
    info = connection.info
    same_server: dict[str, Any] = parameters | {
        "host": info.host,
        "hostaddr": info.hostaddr or None,
        "port": info.port,
        "target_session_attrs": "any",
    }

    def answers() -> bool:
        with suppress(psycopg.Error):  # A refusal, as of one connection too many, is an answer.
            try:
                with closing(WatchedConnection.connect(*args, **same_server)) as other:
                    other.silence_s = float(parameters["connect_timeout"]) or silence_s
                    other.is_alive = lambda: False
                    other.execute("SELECT 1")  # A pooler would accept the connection by itself.
            except psycopg.errors.ConnectionTimeout:
                return False
        return True

    connection.silence_s, connection.is_alive = silence_s, answers
    return connection
