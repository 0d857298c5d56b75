"""What a job's handler works with."""

import threading
from collections.abc import Callable, Iterator
from concurrent.futures import wait
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from app.compute.processes import Arguments, Processes, Result
from app.errors import AnalysisFailedError, JobEndedError, NotFoundError, TemporaryError
from app.services import Services
from app.store.job_records import OPEN
from app.store.tables import Row

WATCH_EVERY_S = 1


@dataclass(frozen=True)
class Context:
    """Each queue has one, with its own children. A handler gets a copy that names its job."""

    services: Services
    processes: Processes
    trainer: Processes
    stopping: threading.Event
    job_id: str | None = None
    _busy: set[str] = field(default_factory=set)
    _freed: threading.Condition = field(default_factory=threading.Condition)

    def run(
        self,
        function: Callable[Arguments, Result],
        /,
        *args: Arguments.args,
        **kwargs: Arguments.kwargs,
    ) -> Result:
        """Call a function in a child, which is stopped if the job is cancelled meanwhile.

        A child may die for reasons other than its file, so a file gets a second try.
        """

        def attempt() -> Result:
            future = self.processes.submit(function, *args, **kwargs)
            try:
                while not wait([future], WATCH_EVERY_S).done:
                    self._check_wanted()
                return self.processes.result(future)
            finally:
                future.cancel()

        try:
            return attempt()
        except AnalysisFailedError:
            return attempt()

    def pause(self, seconds: float) -> None:
        if self.stopping.wait(seconds):
            raise InterruptedError

    def advance(self, job_id: str, **values: Any) -> Row:
        with self.services.database.write() as connection:
            return self.services.jobs.advance(connection, job_id, **values)

    @contextmanager
    def alone_with(self, digest: str) -> Iterator[None]:
        """Make this queue's second track of the same bytes wait for the first one's features."""
        with self._freed:
            self._freed.wait_for(lambda: digest not in self._busy)
            self._busy.add(digest)
        try:
            yield
        finally:
            with self._freed:
                self._busy.remove(digest)
                self._freed.notify_all()

    def _check_wanted(self) -> None:
        if self.job_id is None:
            return
        with suppress(TemporaryError, NotFoundError), self.services.database.read() as connection:
            if self.services.jobs.get(connection, self.job_id).status not in OPEN:
                raise JobEndedError
