"""GREENROOM_DATABASE_URL, as SQLAlchemy and as PostgreSQL's own programs read it."""

import re

import sqlalchemy as sa
from psycopg.conninfo import make_conninfo

from app.errors import InvalidRequestError

# With these, libpq notices a vanished host in about 20 s, where the kernel would take hours.
SOCKET_LIMITS = {
    "connect_timeout": "5",
    "keepalives_idle": "5",
    "keepalives_interval": "5",
    "tcp_user_timeout": "20000",
}
# libpq allows h1:5432,h2:5432 where SQLAlchemy expects one host.
HOST_LIST = re.compile(r"([\w+]+://(?:[^@]*@)?)([^@/?]*,[^@/?]*)((?:/[^@?]*)?(?:\?.*)?)")
HOST_AND_PORT = re.compile(r"(\[.+\]|[^:]*):(\d+)")


def parse(text: str) -> sa.URL:
    """The URL with this service's defaults for the parameters that it does not set."""
    listed = HOST_LIST.fullmatch(text)
    try:
        url = sa.make_url(listed[1] + listed[3] if listed else text)
    except (sa.exc.ArgumentError, ValueError):
        # Without its cause, which would show the password.
        raise InvalidRequestError(
            "GREENROOM_DATABASE_URL must look like postgresql://user:password@host:5432/name."
        ) from None
    if url.get_backend_name() == "sqlite":
        return url
    hosts = ",".join(url.normalized_query.get("host", [listed[2] if listed else ""])).split(",")
    query = SOCKET_LIMITS | dict(url.query)
    if len(hosts) > 1:
        # Or after a failover, every connection would go to the old primary once it is a standby.
        query = {"target_session_attrs": "read-write"} | query | _hosts_and_ports(hosts, url)
    return url.set(drivername="postgresql+psycopg", query=query)


def _hosts_and_ports(hosts: list[str], url: sa.URL) -> dict[str, str]:
    """Two lists of one length, which is the form that both SQLAlchemy and libpq accept."""
    given = ",".join(url.normalized_query.get("port", [str(url.port or "")])).split(",")
    ports = given * len(hosts) if len(given) == 1 else given
    if len(ports) != len(hosts):
        raise InvalidRequestError("GREENROOM_DATABASE_URL needs one port, or one for each host.")
    pairs = [
        found.groups() if (found := HOST_AND_PORT.fullmatch(host)) else (host, port)
        for host, port in zip(hosts, ports, strict=True)
    ]
    return {
        "host": ",".join(host.strip("[]") for host, _ in pairs),
        "port": ",".join(port or "5432" for _, port in pairs),
    }


def for_libpq(url: sa.URL) -> tuple[str, str | None]:
    """A connection string without the password, and the password."""
    _, parameters = url.get_dialect()().create_connect_args(url)
    password = parameters.pop("password", None)
    return make_conninfo(**parameters), password
