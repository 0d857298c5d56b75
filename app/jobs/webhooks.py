"""Signed deliveries in the Standard Webhooks form, to allowed hosts only."""

import asyncio
import json
import random
import ssl
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import cache

import httpx
from standardwebhooks import Webhook

from app.access import audit
from app.errors import ForbiddenError, InvalidRequestError
from app.jobs.context import Context
from app.settings import Settings
from app.store import webhook_records
from app.store.outbox import DELIVERY
from app.store.queues import Queue
from app.store.tables import Row, now
from app.store.webhook_records import DeliveryStatus, Try

ATTEMPTS, BACKOFF = 11, 4  # From 5 s, the last attempt comes after about three days.
LONGEST_WAIT_S = 86_400
JITTER = 0.2  # So that what failed together does not come back together.


def allowed_url(url: str, settings: Settings) -> httpx.URL:
    """Parsed by the library that will send to it, so the host checked is the host reached."""
    try:
        parsed = httpx.URL(url)
        host, port = parsed.host, parsed.port or {"http": 80, "https": 443}[parsed.scheme]
    except (httpx.InvalidURL, KeyError, UnicodeError) as error:
        raise InvalidRequestError("The URL must be a valid http or https address.") from error
    allowed = {entry.lower() for entry in settings.webhook_hosts}
    if parsed.scheme not in ("http", "https") or not allowed & {host, f"{host}:{port}"}:
        raise ForbiddenError(f"The host {host!r} is not in GREENROOM_WEBHOOK_HOSTS.")
    return parsed


def deliver(context: Context, delivery_id: str, attempt: int) -> None:
    services, settings = context.services, context.services.settings
    with services.database.read() as connection:
        delivery = webhook_records.due(connection, delivery_id, attempt)
    if delivery is None:
        return
    moment = now()
    tried, retry_after = Try(at=moment.isoformat(), status_code=None, error=None), ""
    try:
        response = asyncio.run(_post(delivery, moment, settings))
        tried["status_code"] = response.status_code
        retry_after = response.headers.get("retry-after", "")
    except TimeoutError:
        tried["error"] = f"No answer came within {settings.webhook_timeout_s:g} seconds."
    except (httpx.HTTPError, ForbiddenError) as failure:
        tried["error"] = f"{type(failure).__name__}: {failure}"
    gone = tried["status_code"] == httpx.codes.GONE
    status: DeliveryStatus = "failed" if gone or attempt + 1 >= ATTEMPTS else "pending"
    if httpx.codes.is_success(tried["status_code"] or 0):
        status = "delivered"
    with services.database.write() as connection:
        if gone:
            webhook_records.disable(connection, delivery.webhook_id)
            audit.record(connection, None, "webhook.disabled", delivery.webhook_id)
        if webhook_records.record(connection, delivery, tried, status) and status == "pending":
            delay_s = wait_s(attempt, settings.webhook_retry_s, retry_after)
            services.outbox.enqueue(
                connection, Queue.WEBHOOKS, DELIVERY, delivery_id, attempt + 1, delay_s
            )


def wait_s(attempt: int, first_s: float, retry_after: str = "") -> float:
    """The wait after an attempt, counted from 0. The endpoint may ask for more, up to a day."""
    scheduled_s = min(first_s * BACKOFF**attempt, LONGEST_WAIT_S)
    asked_s = min(_seconds_in(retry_after), LONGEST_WAIT_S)
    return float(max(scheduled_s, asked_s) * random.uniform(1, 1 + JITTER))


def _seconds_in(retry_after: str) -> float:
    """The header is a number of seconds or a date."""
    if retry_after.isascii() and retry_after.isdigit():
        return float(retry_after)
    try:
        moment = parsedate_to_datetime(retry_after)
    except (ValueError, OverflowError):
        return 0
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - now()).total_seconds()


async def _post(delivery: Row, moment: datetime, settings: Settings) -> httpx.Response:
    """One limit covers the whole exchange: httpx's own start again with each byte that arrives."""
    url, body = allowed_url(delivery.url, settings), json.dumps(delivery.payload)
    headers = {
        "content-type": "application/json",
        "webhook-id": delivery.id,
        "webhook-timestamp": str(int(moment.timestamp())),
        "webhook-signature": Webhook(delivery.secret).sign(delivery.id, moment, body),
    }
    async with (
        asyncio.timeout(settings.webhook_timeout_s),
        httpx.AsyncClient(verify=_trusted(), timeout=None, follow_redirects=False) as client,
        client.stream("POST", url, content=body, headers=headers) as response,
    ):
        return response


@cache
def _trusted() -> ssl.SSLContext:
    """Reading the certificates costs more than a delivery."""
    return httpx.create_ssl_context()
