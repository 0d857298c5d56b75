"""How many tracks a second PostgreSQL takes when their analyses are ready-made.

Each writer is a process that stores batches as an import does, with real features and a real
prediction, in albums of twelve. No audio is copied.
"""

import multiprocessing
import secrets
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
import sqlalchemy as sa
import typer
from pydantic import SecretStr

from app.analyses import DEFAULT_TASK, TASKS
from app.catalog.contents import Content
from app.catalog.deliveries import Delivery, Imported
from app.catalog.fields import TrackFields
from app.catalog.matching import Found, Target
from app.catalog.releases import Release
from app.compute.extraction import extract
from app.compute.prediction import predict_stored
from app.compute.processes import Processes
from app.jobs.analysis import Findings
from app.jobs.context import Context
from app.jobs.import_batches import Batch, store
from app.jobs.import_files import Analysed, ImportFile
from app.jobs.imports import LARGE_BATCH
from app.media.kinds import Kind
from app.services import Services
from app.settings import Settings
from app.store import feed
from app.store.import_records import Outcome
from app.store.job_records import JobKind
from app.store.tables import import_items
from app.weights import shipped
from benchmarks.measuring import heading, row
from tests.servers import Postgres

ALBUM_TRACKS = 12


def ready_made(services: Services) -> Findings:
    task = TASKS[DEFAULT_TASK]
    version, wanted = services.registry.resolve(task), {task.name: task.extractors}
    extraction = extract(shipped("sample/concert.mp3"), services.limits, wanted, {})
    (prediction,) = predict_stored(task, version, [extraction.features])
    return Findings("", [task], extraction, {(task.name, version.id): prediction})


def write(settings: Settings, job_id: str, findings: Findings, starts: range) -> float:
    """Store the batches that start at these items, and return the CPU seconds that it took."""
    services, began = Services(settings), time.process_time()
    idle = Processes(1, None)
    context = Context(services, idle, idle, threading.Event())
    for start in starts:
        numbers = import_items.c.number.between(start, start + LARGE_BATCH - 1)
        with services.database.read() as connection:
            job = services.jobs.get(connection, job_id)
            items = connection.execute(
                sa.select(import_items).filter_by(job_id=job_id).where(numbers)
            ).all()
        batch = Batch()
        for item in items:
            digest, (album, place) = secrets.token_hex(32), divmod(item.number, ALBUM_TRACKS)
            tags = {"title": f"Song {digest[:8]}", "artist": f"Artist {album // 4}"}
            tags |= {"album": f"Album {album}", "track": str(place + 1)}
            source = f"/music/{tags['artist']}/{tags['album']}/{place + 1:02}.mp3"
            content = Content(digest, Kind.AUDIO, 4_000_000, 200, audio_hash=digest[::-1])
            delivery = Delivery(
                content,
                TrackFields(external_id=source),
                tags,
                imported=Imported(source, in_place=True),
                status=findings.status,
            )
            found = Found(source, source, "", "", content, Release(), target=Target(None, source))
            analysed = Analysed(
                found, None, delivery, replace(findings, digest=digest), Outcome.NEW
            )
            batch.ready.append((ImportFile(context, job, item, Path()), analysed))
        store(services, job, batch)
    return time.process_time() - began


def server_cpu_s(services: Services) -> float:
    """That of PostgreSQL's processes, those that have ended included."""
    with services.database.read() as connection:
        backend = connection.exec_driver_sql("SELECT pg_backend_pid()").scalar_one()
    server = psutil.Process(psutil.Process(backend).ppid())
    total_s = 0.0
    for one in (*server.children(), server):
        with suppress(psutil.NoSuchProcess):  # Its time has passed to the server, which comes last.
            total_s += sum(one.cpu_times()[:4])
    return total_s


def main(tracks: int = 16_000, writers: int = 8) -> None:
    with TemporaryDirectory() as folder, closing(Postgres()) as postgres:
        url = SecretStr(postgres.new_database())
        services = Services(settings := Settings(data_dir=Path(folder), database_url=url))
        services.prepare()
        findings = ready_made(services)
        with services.database.write() as connection:
            job_id = services.jobs.create(connection, JobKind.IMPORT, {"in_place": True}, None)
            item = {"job_id": job_id, "source": "", "fields": {}, "status": "pending"}
            connection.execute(import_items.insert(), [item | {"number": n} for n in range(tracks)])
        services.database.close()
        with ProcessPoolExecutor(writers, multiprocessing.get_context("fork")) as pool:
            began, before_s = time.perf_counter(), server_cpu_s(services)
            services.database.close()
            futures = [
                pool.submit(
                    write, settings, job_id, findings, range(start, tracks, writers * LARGE_BATCH)
                )
                for start in range(0, writers * LARGE_BATCH, LARGE_BATCH)
            ]
            writers_s = sum(future.result() for future in futures)
            publishing = time.process_time()
            feed.announce(services.database, services.outbox)
            writers_s += time.process_time() - publishing
            wall_s, server_s = time.perf_counter() - began, server_cpu_s(services) - before_s
        with services.database.read() as connection:
            size = connection.exec_driver_sql("SELECT pg_database_size(current_database())")
            kilobytes = size.scalar_one() / 1000 / tracks
    heading("Tracks a second", "Writers' CPU ms", "PostgreSQL's CPU ms", "Database kB")
    row(tracks / wall_s, 1000 * writers_s / tracks, 1000 * server_s / tracks, kilobytes)


if __name__ == "__main__":
    typer.run(main)
