"""A bounded pool of warm child processes. A crash or a time-out fails only its own call."""

import asyncio
import multiprocessing
import multiprocessing.forkserver
import os
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, InvalidStateError, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from enum import IntEnum
from functools import partial
from typing import ParamSpec, TypeVar

from app.compute.child import Child
from app.errors import ClientLeftError, UnavailableError
from app.settings import Settings

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
ONE_THREAD = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)
STOPPING = "The server is stopping."
IDLE_S = 600

client_left: ContextVar[Future[None] | None] = ContextVar("client_left", default=None)
"""Once this future is done, the calls made in its context are stopped."""


class Priority(IntEnum):
    """Each kind of work has children of its own, with this niceness.

    So short work never queues behind long work, and the kernel gives it most of a core: three
    steps of niceness halve a process's share. All are below the server itself.
    """

    REQUEST = 1
    TRACK = 4
    PLAYBACK = 5
    TRANSCRIBING_REQUEST = 9
    TRANSCRIBING_JOB = 10
    IMPORT = 11
    TRAINING = 12
    UPKEEP = 19


def start_template(*, preload: bool = True) -> None:
    """Begin importing the numerical libraries in the process that children are forked from.

    Without `preload`, each child imports only what its calls need. The first start decides.
    """
    os.environ.update(dict.fromkeys(ONE_THREAD, "1"))
    # Without these, glibc hands each large array back to the kernel and faults the next one in.
    os.environ.setdefault("MALLOC_MMAP_THRESHOLD_", str(2**25))
    os.environ.setdefault("MALLOC_TRIM_THRESHOLD_", str(2**27))
    libraries = "app.compute.template" if preload else "app.learning.files"
    multiprocessing.set_forkserver_preload([__name__, libraries])
    multiprocessing.forkserver.ensure_running()


class Processes:
    """A call's function, arguments and result are pickled, so the function must be importable.

    A child is started when a call finds none free, and first runs `warm_up`. With `idle_s`, it
    leaves after that long without a call, and gives its memory back.
    """

    def __init__(
        self,
        count: int,
        timeout_s: float | None,
        *,
        niceness: int = 0,
        max_tasks: int = 0,
        warm_up: Callable[[], None] | None = None,
        idle_s: float | None = None,
    ) -> None:
        start_template()
        self.count, self._timeout_s, self._max_tasks = count, timeout_s, max_tasks
        self._new_child = partial(Child, niceness, warm_up)
        self._waiters = ThreadPoolExecutor(count)  # A thread waits for each busy child.
        self._idle: list[Child] = []  # The most recently used is last, and is used next.
        self._busy: set[Child] = set()
        self._lock, self._closed = threading.Lock(), threading.Event()
        if idle_s:
            threading.Thread(target=self._retire_idle, args=[idle_s], daemon=True).start()

    @classmethod
    def at(
        cls, priority: Priority, settings: Settings, warm_up: Callable[[], None] | None = None
    ) -> "Processes":
        """A server's children for one kind of work. Those for short work stay warm."""
        return cls(
            settings.processes,
            settings.analysis_timeout_s,
            niceness=min(priority, settings.max_niceness),
            warm_up=warm_up,
            idle_s=IDLE_S if priority > Priority.TRACK else None,
        )

    def start(self, check: Callable[[], None]) -> None:
        """Before any call: start every child, side by side, and wait until each has run `check`."""
        self._idle = [self._new_child() for _ in range(self.count)]
        for child in self._idle:
            child.call(check, self._timeout_s)

    def submit(
        self,
        function: Callable[Arguments, Result],
        /,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Future[Result]:
        """Cancelling the future stops the call, even after it has begun."""
        future: Future[Result] = Future()
        with self._lock:
            if self._closed.is_set():
                raise UnavailableError(STOPPING)
            self._waiters.submit(self._fulfil, future, partial(function, *args, **kwargs))
        if left := client_left.get():
            left.add_done_callback(lambda _: future.cancel())
        return future

    def result(self, future: Future[Result]) -> Result:
        with _explained():
            return future.result()

    def run(
        self,
        function: Callable[Arguments, Result],
        /,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        return self.result(self.submit(function, *args, **kwargs))

    async def call(
        self,
        function: Callable[Arguments, Result],
        /,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        with _explained():
            return await asyncio.wrap_future(self.submit(function, *args, **kwargs))

    def close(self) -> None:
        with self._lock:
            self._closed.set()
            children, self._idle = [*self._idle, *self._busy], []
        for child in children:
            child.kill()
        self._waiters.shutdown()

    def _fulfil(self, future: Future[Result], call: Callable[[], Result]) -> None:
        """The future is never marked as running, since it could then not be cancelled."""
        with suppress(InvalidStateError):
            try:
                if not future.cancelled():
                    with self._borrowed() as child:
                        result = child.call(call, self._timeout_s, future.cancelled)
                    future.set_result(result)
            except Exception as error:
                future.set_exception(UnavailableError(STOPPING) if self._closed.is_set() else error)

    @contextmanager
    def _borrowed(self) -> Iterator[Child]:
        with self._lock:
            if self._closed.is_set():
                raise UnavailableError(STOPPING)
            self._idle = [child for child in self._idle if child.is_alive]
            free = self._idle.pop() if self._idle else None
        child = free or self._new_child()
        try:
            with self._lock:
                if self._closed.is_set():
                    raise UnavailableError(STOPPING)
                self._busy.add(child)
            yield child
        finally:
            with self._lock:
                self._busy.discard(child)
                if self._closed.is_set() or 0 < self._max_tasks <= child.calls:
                    child.kill()
                else:
                    self._idle.append(child)

    def _retire_idle(self, idle_s: float) -> None:
        while not self._closed.wait(idle_s / 4):
            with self._lock:
                while self._idle and time.monotonic() - self._idle[0].used_at > idle_s:
                    self._idle.pop(0).kill()


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except (CancelledError, asyncio.CancelledError) as error:
        if (left := client_left.get()) and left.done():
            raise ClientLeftError("The work was stopped.") from error
        raise
