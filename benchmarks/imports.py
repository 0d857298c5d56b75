"""Bulk import beside the bare analysis, with one worker a core, and what a track costs."""

import os
import time
from contextlib import ExitStack, closing
from datetime import datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import typer

from app.analyses import ANALYSES, DEFAULT_TASK, AnalysisName
from app.compute.extraction import extract
from app.compute.processes import Processes
from app.media.limits import DEFAULT_LIMITS
from app.store.database import Database
from benchmarks.measuring import backend, cpu_s, heading, row, running

WARM_UP_FILES = 32  # Four batches, so that each of two workers gets one.
SQLITE_BYTES = "SELECT page_count * page_size FROM pragma_page_count(), pragma_page_size()"
POSTGRES_BYTES = "SELECT pg_database_size(current_database())"


def bare(paths: list[Path], analyses: list[AnalysisName], cores: int) -> list[float]:
    """Files a second, and CPU ms for one, with nothing copied, hashed, predicted or stored."""
    with closing(Processes(cores, None)) as processes:
        for chosen in (paths[: 2 * cores], paths):  # The first round warms the processes up.
            began = time.perf_counter()
            futures = [processes.submit(analyse, path, [*map(str, analyses)]) for path in chosen]
            spent_s = sum(future.result() for future in futures)
        return [len(paths) / (time.perf_counter() - began), 1000 * spent_s / len(paths)]


def analyse(path: Path, analyses: list[str]) -> float:
    began = time.process_time()
    extract(path, DEFAULT_LIMITS, {name: ANALYSES[name].extractors for name in analyses}, {})
    return time.process_time() - began


def imported(settings: dict[str, str], request: dict[str, Any], cores: int) -> list[object]:
    """Files a second; then, for one file, CPU ms and kB of database."""
    database = Database(settings["database_url"])

    def ask(query: str) -> int:
        with database.read() as connection:
            return int(connection.exec_driver_sql(query).scalar_one())

    with ExitStack() as stack:
        server = stack.enter_context(running(**settings))
        workers = [
            stack.enter_context(running("worker", prefix=["taskset", "-c", str(core)], **settings))
            for core in range(cores)
        ]
        # As for the bare rate, a first round warms the processes up.
        warming = request | {"prefix": f"{request['prefix']}/warm"}
        server.ended(server.ok("POST", "/imports", json=warming)["id"])
        size = SQLITE_BYTES if database.is_sqlite else POSTGRES_BYTES
        before_s, before_bytes = sum(map(cpu_s, workers)), ask(size)
        job = server.ok("POST", "/imports", json=request | {"prefix": f"{request['prefix']}/timed"})
        while not job["finished_at"]:
            time.sleep(2)
            job = server.ok("GET", f"/jobs/{job['id']}")
        start, end = (datetime.fromisoformat(job[name]) for name in ("created_at", "finished_at"))
        files, seconds = job["result"]["imported"], (end - start).total_seconds()
        return [
            files / seconds,
            1000 * (sum(map(cpu_s, workers)) - before_s) / files,
            (ask(size) - before_bytes) / 1000 / files,
        ]


def main(
    song: Path,
    analysis: Annotated[list[AnalysisName] | None, typer.Option()] = None,
    cores: Annotated[list[int] | None, typer.Option()] = None,
    postgres: bool = False,
    files: int = 400,
) -> None:
    """The files are copies of SONG, an MP3, made distinct by a few bytes after their audio."""
    analyses = analysis or [DEFAULT_TASK]
    heading("Cores", "Bare files/s", "Bare CPU ms", "Imported files/s", "CPU ms", "Database kB")
    with TemporaryDirectory() as inbox, backend(postgres) as new:
        warm = [Path(inbox, "warm", f"{number}.mp3") for number in range(WARM_UP_FILES)]
        paths = [Path(inbox, "timed", f"{number}.mp3") for number in range(files)]
        for number, path in enumerate(paths + warm):
            path.parent.mkdir(exist_ok=True)
            path.write_bytes(song.read_bytes() + f"{number:<128}".encode())
        os.sync()  # Or the first commits would wait for those copies to reach the disk.
        for count in cores or (1, 2):
            settings = new() | {"import_roots": inbox, "processes": "1", "embedded_worker": "false"}
            settings["max_niceness"] = "0"  # As the bare processes have.
            request = {"prefix": inbox, "analyses": analyses}
            row(
                count,
                *bare(paths[: files // 4], analyses, count),
                *imported(settings, request, count),
            )


if __name__ == "__main__":
    typer.run(main)
