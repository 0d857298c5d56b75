"""A DBOS executor that runs the jobs.

There is one workflow. Its handlers keep their progress in the database and skip finished work, so
DBOS can run one again from the top after a crash.
"""

import logging
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, replace

import sqlalchemy as sa
from dbos import DBOS, DBOSClient, DBOSPortableJSONSerializer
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
from app.store.lanes import Lane
from app.store.outbox import APPLICATION, APPLICATION_VERSION, DELIVERY, WORKFLOW
from app.store.tables import new_id

RECOVERY_ATTEMPTS = 5
OUTAGE_S = 3600  # How long a job waits for the database or the file store to come back.
STEP_ASIDE_S = 5
GRACE_S = 5
HAND_OVER_S = 10
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Service:
    """How a worker serves a lane.

    Jobs also wait on the store and the database, so it runs more of them than it has children.
    """

    priority: Priority
    poll_s: float
    jobs_per_child: int = 0
    more_jobs: int = 0
    jobs_in_deployment: int | None = None  # Such jobs also keep their turn through an outage.


SERVICE = {
    Lane.UPLOADS: Service(Priority.TRACK, poll_s=0.25, jobs_per_child=3),
    Lane.NOTES: Service(Priority.TRANSCRIBING_JOB, poll_s=0.25, jobs_per_child=1, more_jobs=1),
    Lane.BULK: Service(Priority.IMPORT, poll_s=0.5, jobs_per_child=1, more_jobs=2),
    Lane.UPKEEP: Service(Priority.UPKEEP, poll_s=1, jobs_per_child=1),
    Lane.MODELS: Service(Priority.TRAINING, poll_s=1, more_jobs=1, jobs_in_deployment=1),
    Lane.WEBHOOKS: Service(Priority.UPKEEP, poll_s=1, more_jobs=32),
}


class Worker:
    def __init__(self, services: Services) -> None:
        self.id, self._services, settings = new_id("wrk"), services, services.settings
        self._stopping = threading.Event()
        niceness = min(Priority.TRAINING, settings.max_niceness)
        self._trainer = Processes(1, None, niceness=niceness, max_tasks=1)
        self._contexts = {
            lane: Context(
                services, Processes.at(service.priority, settings), self._trainer, self._stopping
            )
            for lane, service in SERVICE.items()
        }
        self._janitor = Janitor(services, self.id, self._stopping)
        self._launched, self._launch_lock = False, threading.Lock()
        self._waiting_since: dict[tuple[str, int], float] = {}  # By job and part.

    def start(self) -> None:
        DBOS(
            config={
                "name": APPLICATION,
                "application_version": APPLICATION_VERSION,
                "executor_id": self.id,
                "system_database_url": self._services.database.url.render_as_string(
                    hide_password=False
                ),
                "sys_db_pool_size": 8,
                "serializer": DBOSPortableJSONSerializer(),
                "log_level": "WARNING",
            }
        )

        @DBOS.workflow(name=WORKFLOW, max_recovery_attempts=RECOVERY_ATTEMPTS)
        def work(kind: str, subject: str, part: int) -> None:
            lane = DBOS.run_step({"name": kind}, self._serve, kind, subject, part)
            if lane:  # Not if a step that an earlier release finished is replayed.
                self._ask_for_more(Lane(lane))

        self._janitor.beat()
        DBOS.launch()
        children = self._services.settings.processes
        for lane, service in SERVICE.items():
            DBOS.register_queue(
                lane,
                worker_concurrency=service.jobs_per_child * children + service.more_jobs,
                global_concurrency=service.jobs_in_deployment,
                polling_interval_sec=service.poll_s,
            )
        self._launched = True
        self._janitor.start()
        self._janitor.repeat(ShareFollower(self._services), FOLLOW_EVERY_S)

    def stop(self) -> None:
        """Let short jobs finish, and leave the rest for the next worker to take over at once."""
        with self._launch_lock:
            self._launched = False
        DBOS.destroy(workflow_completion_timeout_sec=GRACE_S)
        self._stopping.set()
        for processes in (self._trainer, *(each.processes for each in self._contexts.values())):
            processes.close()
        # DBOS would wait for ever for a database that is away; the jobs are then recovered later.
        leaving = threading.Thread(target=self._hand_over, daemon=True)
        leaving.start()
        leaving.join(HAND_OVER_S)

    def _hand_over(self) -> None:
        """Put unfinished work back in its lane. Unlike recovery, that counts as no failed try."""
        client = DBOSClient(
            system_database_engine=self._services.database.engine,
            serializer=DBOSPortableJSONSerializer(),
            application_name=APPLICATION,
            lazy=True,
        )
        unfinished = client.list_workflows(
            status="PENDING", executor_id=self.id, load_input=False, load_output=False
        )
        client.resume_workflows([workflow.workflow_id for workflow in unfinished])
        with suppress(TemporaryError):
            self._janitor.resign()

    def _ask_for_more(self, lane: Lane) -> None:
        """Jobs that began together end together, and would leave the cores idle until a poll."""
        with self._launch_lock:
            if self._launched:
                DBOS.wake_queue(lane)

    def _serve(self, kind: str, subject: str, part: int) -> str:
        lane = _current_lane()
        self._handle(lane, kind, subject, part)
        return lane.value

    def _handle(self, lane: Lane, kind: str, subject: str, part: int) -> None:
        context = replace(self._contexts[lane], job_id=None if kind == DELIVERY else subject)

        def report(state: RetryCallState) -> None:
            assert state.outcome is not None
            _report_wait(subject, state.outcome.exception())

        patiently = Retrying(
            retry=retry_if_exception_type(TemporaryError),
            wait=wait_exponential(0.5, max=10),
            stop=stop_after_delay(OUTAGE_S),
            sleep=context.pause,
            before_sleep=report,
            reraise=True,
        )
        try:
            if SERVICE[lane].jobs_in_deployment:
                patiently(HANDLERS[kind], context, subject, part)
            else:
                self._run_or_step_aside(patiently, context, lane, kind, subject, part)
        except JobEndedError:
            pass
        except Exception as error:
            if self._stopping.is_set():
                threading.Event().wait()  # Neither done nor failed: the process is about to exit.
            if not isinstance(error, GreenroomError):
                log.exception("A job failed unexpectedly", extra={"job_id": subject})
                error = GreenroomError(
                    "The job failed unexpectedly; the server's log has the cause."
                )
            patiently(self._janitor.fail, subject, error)

    def _run_or_step_aside(
        self, patiently: Retrying, context: Context, lane: Lane, kind: str, subject: str, part: int
    ) -> None:
        """Work that keeps waiting is queued again, so that one failing bucket holds up no other."""
        services = self._services
        briefly = patiently.copy(stop=stop_before_delay(services.settings.store_timeout_s))
        since = self._waiting_since.pop((subject, part), time.monotonic())

        def queue_again() -> None:
            with services.database.write() as connection:
                services.outbox.enqueue(connection, lane, kind, subject, part, STEP_ASIDE_S)

        try:
            briefly(HANDLERS[kind], context, subject, part)
        except TemporaryError as error:
            if time.monotonic() > since + OUTAGE_S:
                raise
            self._waiting_since[subject, part] = since
            _report_wait(subject, error)
            patiently(queue_again)


def _report_wait(job_id: str, error: BaseException | None) -> None:
    facts = {"job_id": job_id, "cause": error and error.__cause__}
    log.warning("A job waits, and will go on: %s", error, extra=facts)


@retry(
    retry=retry_if_exception_type(sa.exc.SQLAlchemyError),
    wait=wait_exponential(0.5, max=10),
    stop=stop_after_delay(OUTAGE_S),
    reraise=True,
)
def _current_lane() -> Lane:
    workflow = DBOS.get_workflow_status(DBOS.workflow_id or "")
    assert workflow is not None
    return Lane(workflow.queue_name or Lane.UPLOADS)
