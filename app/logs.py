"""Logs as JSON lines on standard error."""

import json
import logging
from contextvars import ContextVar
from datetime import UTC, datetime

request_id: ContextVar[str | None] = ContextVar("request_id", default=None)
ORDINARY_FIELDS = {*vars(logging.makeLogRecord({})), "message", "color_message", "taskName"}


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            "request_id": request_id.get(),
            "exception": record.exc_info and self.formatException(record.exc_info),
        } | {name: value for name, value in vars(record).items() if name not in ORDINARY_FIELDS}
        return json.dumps(
            {name: value for name, value in entry.items() if value is not None}, default=str
        )


def configure_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.getLogger("app").setLevel(logging.INFO)
    dbos = logging.getLogger("dbos")  # It adds a handler of its own unless it finds one.
    dbos.handlers, dbos.propagate = [handler], False
