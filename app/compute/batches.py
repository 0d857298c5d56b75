"""Running many calls on every core, with a progress bar."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from functools import partial

from rich.console import Console
from rich.progress import track

from app.compute.child import run_call
from app.compute.processes import Processes, Result, start_template
from app.errors import GreenroomError
from app.settings import Settings

IN_PROCESS_UP_TO = 2  # Starting children costs more than a file or two.
AHEAD = 64


def run_all(
    settings: Settings, calls: Sequence[Callable[[], Result]], description: str
) -> Iterator[Result | GreenroomError]:
    """Yield each result in order, or the error that took its place."""
    console = Console(stderr=True)
    for result in track(
        _results(settings, calls),
        description,
        len(calls),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    ):
        try:
            yield result()
        except GreenroomError as error:
            yield error


def _results(
    settings: Settings, calls: Sequence[Callable[[], Result]]
) -> Iterator[Callable[[], Result]]:
    if len(calls) <= IN_PROCESS_UP_TO:
        yield from (partial(run_call, call) for call in calls)
        return
    start_template(preload=False)
    processes = Processes(settings.processes, settings.analysis_timeout_s)
    pending: deque[Future[Result]] = deque()
    try:
        for call in calls:
            pending.append(processes.submit(call))
            if len(pending) > AHEAD:
                yield partial(processes.result, pending.popleft())
        yield from (partial(processes.result, future) for future in pending)
    finally:
        processes.close()
