"""The jobs that train: each waits for analyses, then watches a process of its own do the work."""

from collections.abc import Callable, Mapping
from concurrent.futures import wait
from typing import Any

import sqlalchemy as sa

from app.analyses import TASKS
from app.cotraining.choosing import choose
from app.errors import JobEndedError
from app.jobs.context import Context
from app.jobs.refill import fill_features
from app.services import Services
from app.settings import Settings
from app.store.job_records import OPEN, JobKind
from app.store.tables import jobs
from app.vocabulary import Strategy

POLL_S = 0.3
REPORT_EVERY = 20  # Tracks.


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

    parameters = context.advance(job_id, stage="waiting for tracks to be analysed").parameters
    task = parameters["task"]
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
    _fill_on_demand(context, job_id, parameters)
    future = context.trainer.submit(work, services.settings, job_id)
    try:
        while not wait([future], POLL_S).done:
            still_wanted()
        context.trainer.result(future)
    finally:
        future.cancel()


def _fill_on_demand(context: Context, job_id: str, parameters: Mapping[str, Any]) -> None:
    """Compute the features that only the paper's strategies read, and imports do not store."""
    services, task = context.services, TASKS[parameters["task"]]
    with services.database.read() as connection:
        if refitted := parameters.get("model_version"):
            parameters = services.registry.get(connection, refitted).description.get(
                "parameters", {}
            )
        if not task.on_demand or parameters.get("strategy") in (None, Strategy.CONSENSUS):
            return
        rows = choose(connection, task, parameters)
    for done, row in enumerate(rows):
        if done % REPORT_EVERY == 0:
            context.advance(job_id, stage="extracting features", done=done, total=len(rows))
        fill_features(context, row.content_hash, task, task.on_demand)
