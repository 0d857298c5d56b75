"""Filling in features that stored tracks lack: after an upgrade, or for an earlier version.

Part 0 lists the contents. Every other part visits those whose hash starts in one way.
"""

from collections.abc import Sequence
from functools import partial

import sqlalchemy as sa

from app.analyses import ANALYSES, Task
from app.analysis.protocol import Analysis, Classifier
from app.analysis.source import Extractor, with_inputs
from app.catalog import predictions, refills, summaries
from app.catalog.features import has_all, load_features, save_features
from app.catalog.locks import lock_tracks
from app.errors import GreenroomError, TemporaryError
from app.jobs.analysis import extract_stored
from app.jobs.context import Context
from app.jobs.scoring import predicted, store_scores
from app.services import Services
from app.store.job_records import JobKind
from app.store.tables import Row, jobs

BATCH = 16


def refill(context: Context, job_id: str, part: int) -> None:
    services, job = context.services, context.advance(job_id)
    analysis = ANALYSES[job.parameters["analysis"]]
    if part == 0:
        if job.total is None:
            _list(services, job, analysis)
        return
    while True:
        with services.database.read() as connection:
            digests = refills.waiting(connection, job_id, part, BATCH)
        if not digests:
            return
        for digest in digests:
            _visit(context, job, analysis, digest)


def fill_features(
    context: Context, digest: str, analysis: Analysis, extractors: Sequence[Extractor]
) -> bool:
    """Store whichever of a content's features are missing. False if some cannot be had."""
    services = context.services
    with services.database.read() as connection:
        readable = with_inputs([*extractors, *analysis.earlier])  # Some make do with earlier ones.
        stored = load_features(connection, [digest], readable)[digest]
    if has_all(stored, extractors):
        return True
    try:
        extraction = extract_stored(context, digest, {analysis.name: extractors}, stored)
    except TemporaryError:
        raise
    except GreenroomError:  # Its file has gone from the store, or from where it was imported.
        return False
    with services.database.write(f"content {digest}") as connection:
        if services.contents.find(connection, digest):
            save_features(connection, {digest: extraction.features})
    return not extraction.errors


def _list(services: Services, job: Row, analysis: Analysis) -> None:
    with services.database.write(patient=True) as connection:
        total = refills.enlist(connection, job.id, analysis, job.parameters["extractors"])
        job = services.jobs.advance(
            connection, job.id, total=total, stage="extracting features", state={"stale": 0}
        )
        for part in refills.parts(connection, job.id):
            services.outbox.enqueue(connection, JobKind.REFILL.queue, JobKind.REFILL, job.id, part)
        _end_if_done(services, connection, job, analysis)


def _visit(context: Context, job: Row, analysis: Analysis, digest: str) -> None:
    services = context.services
    filled = fill_features(
        context, digest, analysis, analysis.extractors_named(job.parameters["extractors"])
    )
    if analysis.summarised:
        services.database.transact(partial(summaries.refresh_content, digest=digest))
    if isinstance(analysis, Classifier):
        _score(context, analysis, digest)
    with services.database.write() as connection:
        if refills.strike(connection, job.id, digest):
            job = services.jobs.advance(connection, job.id, done=jobs.c.done + 1)
            if not filled:
                job = services.jobs.advance(
                    connection, job.id, state={"stale": job.state["stale"] + 1}
                )
            _end_if_done(services, connection, job, analysis)


def _score(context: Context, task: Task, digest: str) -> None:
    """A track that the active version cannot judge keeps its prediction, marked as stale."""
    services = context.services
    version = services.registry.resolve(task)
    with services.database.read() as connection:
        rows = predictions.by_other_versions(connection, task, digest, version.id)
    if not rows:
        return
    if made := predicted(context, task, version, rows):
        services.database.transact(partial(store_scores, services, task, version, rows, made))
        return
    with services.database.write() as connection:
        locked = lock_tracks(connection, [row.number for row in rows])
        if services.registry.stays_active(connection, task, version.id):
            predictions.mark_stale(connection, task, [row.number for row in locked], version.id)


def _end_if_done(
    services: Services, connection: sa.Connection, job: Row, analysis: Analysis
) -> None:
    if job.done < job.total:
        return
    stale = job.state["stale"]
    result = {"analysis": analysis.name, "refilled": job.total - stale, "stale": stale}
    services.jobs.succeed(connection, job.id, result)
    if job.parameters["upgrade"] and isinstance(analysis, Classifier):
        active = services.registry.active(connection, analysis)
        today = {extractor.name for extractor in (*analysis.extractors, *analysis.on_demand)}
        if active.origin != "shipped" and not today.issuperset(active.description["extractors"]):
            parameters = {"task": analysis.name, "model_version": active.id}
            services.jobs.create(connection, JobKind.REFIT, parameters, None)
