"""Running the server and the worker."""

import gc
import logging
import os
import shlex
import signal
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from queue import SimpleQueue
from typing import NoReturn

from app.compute.processes import start_template
from app.errors import InvalidRequestError
from app.logs import configure_logging
from app.settings import Settings, load_settings

DRAIN_S = 20


def serve(host: str, port: int) -> NoReturn:
    settings = _settings()
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, OverflowError) as error:
        raise InvalidRequestError(
            f"Cannot listen on {host}:{port}: {error}. Choose another --port."
        ) from error
    with _importing():
        import uvicorn

        from app.access.keys import admin_key
        from app.main import create_app
        from app.weights import shipped

    # A key is printed only when it is new, so that later logs do not hold it.
    key_path = settings.admin_key_path
    key = f"$(cat {shlex.quote(str(key_path))})" if key_path.exists() else admin_key(settings)
    key = "$GREENROOM_ADMIN_KEY" if settings.admin_key else key
    shown = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
    url, sample = f"http://{shown}:{listener.getsockname()[1]}", shipped("sample/concert.mp3")
    upload = shlex.quote(f"file=@{sample}")
    greeting = (
        f"\nGreenroom is ready. Console: {url}  API: {url}/docs\nTry it:\n\n"
        f'  curl -H "Authorization: Bearer {key}" -F {upload} {url}/v1/live-studio\n'
    )
    app = create_app(settings, lambda: print(greeting, flush=True))
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        timeout_keep_alive=settings.keep_alive_s,
        timeout_graceful_shutdown=DRAIN_S,
    )
    server = uvicorn.Server(config)
    # uvicorn raises the signal again after it stops.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)
    server.run([listener])
    _exit(0 if server.started else 1)


def work(metrics_host: str, metrics_port: int | None) -> NoReturn:
    settings = _settings()
    with _importing():
        from prometheus_client import start_http_server

        from app.jobs.worker import Worker
        from app.services import Services

    # Unlike an Event, it can be written by a handler that interrupts another.
    signals: SimpleQueue[int] = SimpleQueue()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: signals.put(received))
    services = Services(settings)
    services.prepare()
    worker = Worker(services)
    worker.start()
    if metrics_port:
        start_http_server(metrics_port, metrics_host)
    logging.getLogger(__name__).info("The worker is ready", extra={"worker_id": worker.id})
    signals.get()
    worker.stop()
    _exit(0)


@contextmanager
def _importing() -> Iterator[None]:
    """The children's imports run beside the block's, which are a quarter faster without the GC."""
    start_template()
    configure_logging()
    gc.disable()
    yield
    gc.freeze()
    gc.enable()


def _settings() -> Settings:
    settings = load_settings()
    # Importing librosa fails unless numba may write somewhere, and a service often has no home.
    os.environ.setdefault("NUMBA_CACHE_DIR", str(settings.data_dir.resolve() / "cache"))
    return settings


def _exit(code: int) -> NoReturn:
    """Leave without waiting for the threads of jobs that another worker will take over."""
    sys.stdout.flush()
    logging.shutdown()
    os._exit(code)
