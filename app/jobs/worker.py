"""A DBOS executor that runs the jobs.

There is one workflow. Its handlers keep their progress in the database and skip finished work, so
DBOS can run one again from the top after a crash.
"""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import NoReturn

import sqlalchemy as sa
from dbos import DBOS, DBOSPortableJSONSerializer
from tenacity import (
    RetryCallState,
    Retrying,
    retry,
    retry_if_exception_type,
    stop_after_delay,
    stop_before_delay,
    wait_exponential,
)

from app.compute.processes import Priority, Processes
from app.errors import GreenroomError, JobEndedError, TemporaryError
from app.jobs.context import Context
from app.jobs.following import FOLLOW_EVERY_S, ShareFollower
from app.jobs.handlers import HANDLERS
from app.jobs.janitor import Janitor
from app.services import Services
from app.store.outbox import APPLICATION, APPLICATION_VERSION, DELIVERY, WORKFLOW
from app.store.queues import Queue
from app.store.tables import new_id

RECOVERY_ATTEMPTS = 5
OUTAGE_S = 3600  # How long a job waits for the database or the file store to come back.
REQUEUE_DELAY_S = 5
GRACE_S = 5
HAND_OVER_S = 10
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class QueueSettings:
    """How a worker serves a queue.

    Jobs also wait on the store and the database, so it runs more of them than it has children.
    """

    priority: Priority
    poll_s: float
    jobs_per_child: int = 0
    more_jobs: int = 0
    jobs_in_deployment: int | None = None  # Such jobs also keep their turn through an outage.


QUEUES = {
    Queue.UPLOADS: QueueSettings(Priority.TRACK, poll_s=0.25, jobs_per_child=3),
    Queue.NOTES: QueueSettings(
        Priority.TRANSCRIBING_JOB, poll_s=0.25, jobs_per_child=1, more_jobs=1
    ),
    Queue.BULK: QueueSettings(Priority.IMPORT, poll_s=0.5, jobs_per_child=1, more_jobs=2),
    Queue.UPKEEP: QueueSettings(Priority.UPKEEP, poll_s=1, jobs_per_child=1),
    Queue.MODELS: QueueSettings(Priority.TRAINING, poll_s=1, more_jobs=1, jobs_in_deployment=1),
    Queue.WEBHOOKS: QueueSettings(Priority.UPKEEP, poll_s=1, more_jobs=32),
}


class Worker:
    def __init__(self, services: Services) -> None:
        self.id, self._services, settings = new_id("wrk"), services, services.settings
        self._stopping = threading.Event()
        niceness = min(Priority.TRAINING, settings.max_niceness)
        self._trainer = Processes(1, None, niceness=niceness, max_tasks=1)
        self._contexts = {
            queue: Context(
                services, Processes.at(serving.priority, settings), self._trainer, self._stopping
            )
            for queue, serving in QUEUES.items()
        }
        self._janitor = Janitor(services, self.id, self._stopping)
        self._draining, self._running, self._changed = False, 0, threading.Condition()
        self._waiting_since: dict[tuple[str, int], float] = {}  # By job and part.

    def start(self) -> None:
        database, outbox = self._services.database, self._services.outbox
        DBOS(
            config={
                "name": APPLICATION,
                "application_version": APPLICATION_VERSION,
                "executor_id": self.id,
                "system_database_url": database.url.render_as_string(hide_password=False),
                "db_engine_kwargs": {"connect_args": dict(database.connect_args)},
                "sys_db_pool_size": 8,
                "run_migrations": False,
                "use_listen_notify": False,  # It is for DBOS's messages, which no job sends.
                "serializer": DBOSPortableJSONSerializer(),
                "log_level": "WARNING",
            }
        )

        @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=RECOVERY_ATTEMPTS)
        def work(kind: str, subject: str, part: int) -> None:
            queue = DBOS.run_step({"name": kind}, self._serve, kind, subject, part)
            if queue:  # Not if a step that an earlier release finished is replayed.
                self._poll_now(Queue(queue))

        self._janitor.beat()
        children = self._services.settings.processes
        for queue, serving in QUEUES.items():  # DBOS would take a second to notice them later.
            outbox.client.register_queue(
                queue,
                worker_concurrency=serving.jobs_per_child * children + serving.more_jobs,
                global_concurrency=serving.jobs_in_deployment,
                polling_interval_sec=serving.poll_s,
            )
        DBOS.launch()
        outbox.on_enqueued = self._poll_now
        self._janitor.start()
        self._janitor.repeat(ShareFollower(self._services), FOLLOW_EVERY_S)

    def stop(self) -> None:
        """Let short jobs finish, and leave the rest for the next worker to take over at once."""
        with self._changed:
            self._draining = True
            self._changed.wait_for(lambda: not self._running, GRACE_S)
        self._stopping.set()
        for processes in (self._trainer, *(each.processes for each in self._contexts.values())):
            processes.close()
        DBOS.destroy(workflow_completion_timeout_sec=1)  # For it to record the jobs that ended.
        # DBOS would wait for ever for a database that is away; the jobs are then recovered later.
        leaving = threading.Thread(target=self._hand_over, daemon=True)
        leaving.start()
        leaving.join(HAND_OVER_S)

    def _hand_over(self) -> None:
        """Put unfinished work back in its queue. Unlike recovery, that counts as no failed try."""
        client = self._services.outbox.client
        unfinished = client.list_workflows(
            status="PENDING", executor_id=self.id, load_input=False, load_output=False
        )
        client.resume_workflows([workflow.workflow_id for workflow in unfinished])
        with suppress(TemporaryError):
            self._janitor.resign()

    def _poll_now(self, queue: Queue) -> None:
        """When a job is added or ends, the cores need not stay idle until the next poll."""
        with self._changed:
            if not self._draining:
                DBOS.wake_queue(queue)

    def _serve(self, kind: str, subject: str, part: int) -> str:
        with self._counted():
            queue = _current_queue()
            self._handle(queue, kind, subject, part)
        return queue.value

    @contextmanager
    def _counted(self) -> Iterator[None]:
        """A job that begins or ends too late for DBOS to record it is left for `_hand_over`."""
        if self._draining:
            _wait_for_exit()
        with self._changed:
            self._running += 1
        try:
            yield
        finally:
            with self._changed:
                self._running -= 1
                self._changed.notify_all()
            if self._stopping.is_set():
                _wait_for_exit()

    def _handle(self, queue: Queue, kind: str, subject: str, part: int) -> None:
        context = replace(self._contexts[queue], job_id=None if kind == DELIVERY else subject)

        def report(state: RetryCallState) -> None:
            assert state.outcome is not None
            self._report_wait(subject, state.outcome.exception())

        retrying = Retrying(
            retry=retry_if_exception_type(TemporaryError),
            wait=wait_exponential(0.5, max=10),
            stop=stop_after_delay(OUTAGE_S),
            sleep=context.pause,
            before_sleep=report,
            reraise=True,
        )
        try:
            if QUEUES[queue].jobs_in_deployment:
                retrying(HANDLERS[kind], context, subject, part)
            else:
                self._run_or_requeue(retrying, context, queue, kind, subject, part)
        except JobEndedError:
            pass
        except Exception as error:
            if self._stopping.is_set():
                return  # Neither done nor failed: the next worker runs it again.
            if not isinstance(error, GreenroomError):
                log.exception("A job failed unexpectedly", extra={"job_id": subject})
                error = GreenroomError(
                    "The job failed unexpectedly; the server's log has the cause."
                )
            retrying(self._janitor.fail, subject, error)

    def _run_or_requeue(
        self, retrying: Retrying, context: Context, queue: Queue, kind: str, subject: str, part: int
    ) -> None:
        """Work that keeps waiting is queued again, so that one failing bucket holds up no other."""
        services = self._services
        briefly = retrying.copy(stop=stop_before_delay(services.settings.store_timeout_s))
        since = self._waiting_since.pop((subject, part), time.monotonic())

        def queue_again() -> None:
            with services.database.write() as connection:
                services.outbox.enqueue(connection, queue, kind, subject, part, REQUEUE_DELAY_S)

        try:
            briefly(HANDLERS[kind], context, subject, part)
        except TemporaryError as error:
            if self._stopping.is_set() or time.monotonic() > since + OUTAGE_S:
                raise
            self._waiting_since[subject, part] = since
            self._report_wait(subject, error)
            retrying(queue_again)

    def _report_wait(self, job_id: str, error: BaseException | None) -> None:
        if not self._stopping.is_set():
            facts = {"job_id": job_id, "cause": error and error.__cause__}
            log.warning("A job waits, and will go on: %s", error, extra=facts)


def _wait_for_exit() -> NoReturn:
    while True:
        time.sleep(3600)


@retry(
    retry=retry_if_exception_type(sa.exc.SQLAlchemyError),
    wait=wait_exponential(0.5, max=10),
    stop=stop_after_delay(OUTAGE_S),
    reraise=True,
)
def _current_queue() -> Queue:
    workflow = DBOS.get_workflow_status(DBOS.workflow_id or "")
    assert workflow is not None
    return Queue(workflow.queue_name or Queue.UPLOADS)
