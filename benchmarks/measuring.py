"""Servers, clocks and tables."""

import secrets
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import psutil

from tests.servers import S3, Postgres, Process

# The tests' servers shorten these. An empty value leaves the product's default.
SHORTENED = ("worker_timeout_s", "max_niceness", "store_timeout_s", "database_timeout_s")
DEFAULTS = {"processes": 2} | dict.fromkeys(SHORTENED, "")


@contextmanager
def running(command: str = "serve", **settings: object) -> Iterator[Any]:
    with TemporaryDirectory() as folder:
        process = Process(Path(folder) / "data", command, **DEFAULTS | settings)
        try:
            yield process.ready()
        finally:
            process.stop()


@contextmanager
def backend(postgres: bool) -> Iterator[Callable[[], dict[str, str]]]:
    """Yields a maker of settings for an empty deployment."""
    with ExitStack() as stack:
        folder = stack.enter_context(TemporaryDirectory())
        if not postgres:
            yield lambda: {
                "database_url": f"sqlite:///{folder}/{secrets.token_hex(4)}.db",
                "storage_url": folder,
            }
            return
        database, store = Postgres(), S3(folder)
        stack.callback(database.close)
        stack.callback(store.close)
        yield (
            lambda: (
                {"database_url": database.new_database(), "storage_url": "s3://greenroom"}
                | store.settings
            )
        )


def total(server: Any, measure: Callable[[Any], float]) -> float:
    """A quantity summed over a server and all its children."""
    amount, family = 0.0, []
    with suppress(psutil.Error):  # A command may just have ended.
        family = [root := psutil.Process(server.process.pid), *root.children(recursive=True)]
    for process in family:
        with suppress(psutil.Error):
            amount += measure(process)
    return amount


def cpu_s(server: Any) -> float:
    """With that of children that have ended."""
    return total(server, lambda process: sum(process.cpu_times()[:4]))


def memory_mb(server: Any) -> float:
    """Proportional set size, which counts shared pages once."""
    return total(server, lambda process: process.memory_full_info().pss) / 1e6


def peak_mb(server: Any, work: Callable[[], object]) -> float:
    with ThreadPoolExecutor(1) as thread:
        future, peak = thread.submit(work), memory_mb(server)
        while not wait([future], 0.25).done:
            peak = max(peak, memory_mb(server))
        future.result()
    return peak


def timed(
    work: Callable[[], object],
    clock: Callable[[], float] = time.process_time,
    budget_s: float = 1.0,
) -> tuple[float, float]:
    """The median wall time and the mean time by `clock`, in ms. A quick first run only warms up."""
    walls: list[float] = []
    before, warm = clock(), False
    while sum(walls) < budget_s:
        began = time.perf_counter()
        work()
        walls.append(time.perf_counter() - began)
        if not warm and walls[0] < 3:
            walls, before = [], clock()
        warm = True
    return 1000 * median(walls), 1000 * (clock() - before) / len(walls)


def _shown(cell: object) -> str:
    if not isinstance(cell, float):
        return str(cell)
    return f"{cell:,.0f}" if cell >= 100 else f"{cell:.3g}"


def row(*cells: object) -> None:
    print("|", " | ".join(map(_shown, cells)), "|", flush=True)


def heading(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))
