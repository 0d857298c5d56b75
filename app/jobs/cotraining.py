"""The jobs that train: each waits for analyses, then watches a process of its own do the work."""

from collections.abc import Callable
from concurrent.futures import wait

import sqlalchemy as sa

from app.errors import JobEndedError
from app.jobs.context import Context
from app.services import Services
from app.settings import Settings
from app.store.job_records import OPEN, JobKind
from app.store.tables import jobs

POLL_S = 0.3


def run_cotraining(context: Context, job_id: str, _: int) -> None:
    _watch(context, job_id, _cotrain)


def run_refit(context: Context, job_id: str, _: int) -> None:
    _watch(context, job_id, _refit)


def _cotrain(settings: Settings, job_id: str) -> None:
    from app.cotraining import run

    run.run_cotraining(Services(settings), job_id)


def _refit(settings: Settings, job_id: str) -> None:
    from app.cotraining.refit import refit

    refit(Services(settings), job_id)


def _watch(context: Context, job_id: str, work: Callable[[Settings, str], None]) -> None:
    services = context.services

    def still_wanted() -> None:
        with services.database.read() as connection:
            if services.jobs.get(connection, job_id).status not in OPEN:
                raise JobEndedError

    task = context.advance(job_id, stage="waiting for tracks to be analysed").parameters["task"]
    refilling = (jobs.c.kind == JobKind.REFILL) & (
        jobs.c.parameters["analysis"].as_string() == task
    )
    # Only work that was asked for first: a steady stream of uploads must not hold it up for ever.
    earlier = sa.exists().where(
        jobs.c.status.in_(OPEN),
        jobs.c.kind.in_([JobKind.ANALYSIS, JobKind.IMPORT]) | refilling,
        jobs.c.id < job_id,
    )
    while True:
        with services.database.read() as connection:
            if not connection.scalar(sa.select(earlier)):
                break
        context.pause(POLL_S)
        still_wanted()
    future = context.trainer.submit(work, services.settings, job_id)
    try:
        while not wait([future], POLL_S).done:
            still_wanted()
        context.trainer.result(future)
    finally:
        future.cancel()
