"""Running one task on many files, on every core, with a progress bar."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from functools import partial
from typing import Any

from rich.console import Console
from rich.progress import track

from app.analysis.processes import Processes, run_task
from app.errors import GreenroomError
from app.settings import Settings

IN_PROCESS_UP_TO = 2  # Starting children costs more than a file or two.
AHEAD = 64


def run_all(
    settings: Settings, task: str, arguments: Sequence[Sequence[Any]], description: str
) -> Iterator[Any]:
    """Yield each result in order, or the GreenroomError that took its place."""
    console = Console(stderr=True)
    results = _results(settings, task, arguments)
    for result in track(
        results,
        description,
        len(arguments),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    ):
        try:
            yield result()
        except GreenroomError as error:
            yield error


def _results(
    settings: Settings, task: str, arguments: Sequence[Sequence[Any]]
) -> Iterator[Callable[[], Any]]:
    if len(arguments) <= IN_PROCESS_UP_TO:
        yield from (partial(run_task, task, *given) for given in arguments)
        return
    processes = Processes(settings.processes, settings.analysis_timeout_s)
    pending: list[Future[Any]] = []
    try:
        for given in arguments:
            pending.append(processes.submit(task, *given))
            if len(pending) > AHEAD:
                yield partial(processes.result, pending.pop(0))
        yield from (partial(processes.result, future) for future in pending)
    finally:
        processes.close()
