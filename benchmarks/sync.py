"""The time of an import that finds every file unchanged, or a few of them gone.

The tracks are written straight into the database, as a first import would have left them, and their
files hold no audio: a file that was read would fail. `benchmarks.imports` times the first import.
"""

import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import typer
from pydantic import SecretStr

from app.api.routes.imports import ImportRequest
from app.catalog.sources import local_stamp
from app.jobs.import_files import import_key
from app.services import Services
from app.settings import Settings
from app.store import tables
from benchmarks.measuring import backend, cpu_s, heading, row, running

ALBUM_TRACKS, GONE_SHARE = 12, 0.01


def seed(services: Services, paths: list[Path], request: dict[str, Any]) -> None:
    key = import_key(services, ImportRequest(**request).model_dump(), {})
    content = {"kind": "audio", "bytes": 0, "duration_s": 200}
    track = {"status": "analysed", "in_place": True, "import_key": key, "description_revision": 1}
    rows = [
        track
        | {"id": f"trk_{n}", "content_hash": f"h{n}", "audio_hash": f"a{n}", "search_text": ""}
        | {"external_id": str(path), "source": str(path), "source_stamp": local_stamp(str(path))}
        for n, path in enumerate(paths)
    ]
    with services.database.write(patient=True) as connection:
        hashes = [content | {"hash": one["content_hash"]} for one in rows]
        connection.execute(tables.contents.insert(), hashes)
        connection.execute(tables.tracks.insert(), rows)


def main(files: int = 100_000, postgres: bool = False) -> None:
    heading("Import", "Unchanged", "Missing", "Seconds", "The server's CPU seconds")
    with TemporaryDirectory() as inbox, TemporaryDirectory() as data, backend(postgres) as new:
        paths = [
            Path(inbox, f"Artist {n // 48}", f"Album {n // ALBUM_TRACKS}", f"{n:06} Song.mp3")
            for n in range(files)
        ]
        for path in paths:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
        manifest = Path(inbox, "list.csv")
        manifest.write_text("file\n" + "".join(f"{p.relative_to(inbox)}\n" for p in paths))
        settings = new() | {"import_roots": inbox}
        services = Services(
            Settings(data_dir=Path(data), database_url=SecretStr(settings["database_url"]))
        )
        services.prepare()
        seed(services, paths, {"prefix": inbox, "in_place": True})
        with running(**settings) as server:

            def timed(name: str, **source: str) -> None:
                began, before_s = time.perf_counter(), cpu_s(server)
                job = server.ok("POST", "/imports", json=source | {"in_place": True})
                while not job["finished_at"]:
                    time.sleep(0.2)
                    job = server.ok("GET", f"/jobs/{job['id']}")
                counts = job["result"]["unchanged"], job["result"]["missing"]
                row(name, *counts, time.perf_counter() - began, cpu_s(server) - before_s)

            timed("A folder", prefix=inbox)
            timed("A manifest", manifest=str(manifest))
            for path in paths[:: round(1 / GONE_SHARE)]:
                path.unlink()
            timed("A folder that lost files", prefix=inbox)


if __name__ == "__main__":
    typer.run(main)
