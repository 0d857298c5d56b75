"""A large catalogue, a crowd of clients, memory and a worker's death, on either backend."""

import os
import subprocess
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import sqlalchemy as sa
import typer

from app.analysis.packing import Packed
from app.catalog.features import save_features
from app.compute.extraction import extract
from app.learning.files import load_seed_set
from app.live_studio.analysis import LiveStudio
from app.live_studio.extractors import HIDDEN
from app.media.limits import DEFAULT_LIMITS
from app.store import tables
from app.store.database import Database
from app.weights import shipped
from benchmarks.measuring import backend, heading, memory_mb, peak_mb, row, running, timed
from tests.servers import until

cli = typer.Typer()


def fill(url: str, count: int, *, albums: bool = True, per_album: int = 10) -> None:
    """Rows made up in SQL: a tenth of titles with accents, a fifth up for review.

    A tenth of the tracks are live, and a third of those have a studio version.
    """
    label = "CASE WHEN n % 10 = 0 THEN 'live' ELSE 'studio' END"
    word = "CASE WHEN n % 10 = 3 THEN 'été ' ELSE 'title ' END"
    made = {"created_at": "CURRENT_TIMESTAMP"}
    track = {"number": "n", "id": "'t' || n", "external_id": "'e' || n", "content_hash": "'h' || n"}
    track |= {"title": "'Title ' || n", "artist": "'Artist ' || (n % 50000)", **made}
    track |= {"search_text": f"{word} || n", "status": "'analysed'", "errors": "'{}'"}
    of_album = f"((n - 1) / {per_album} + 1)"
    on_album = {"album_id": f"'a' || {of_album}", "album": f"'Album ' || ({of_album} % 5000)"}
    album = {
        "id": "'a' || n",
        "title": "'Album ' || (n % 5000)",
        "artist": "'Artist ' || (n % 50000)",
    }
    album |= {
        "search_text": "'album ' || n",
        "track_count": str(per_album),
        "disc_count": "1",
        **made,
    }
    of_task = {"track": "n", "task": "'live-studio'", "label": label}
    prediction = of_task | {"model_version": "'old'", "confidence": "0.9", "disagreement": "0"}
    prediction |= {
        "probabilities": """'{"live": 0.1}'""",
        "warnings": "'[]'",
        "review_reasons": "'[]'",
    }
    prediction |= {
        "uncertain": "n % 50 = 0",
        "review_priority": "n % 5 / 4 * (n % 997 + 1) / 999.0",
    }
    own = """'{"label": "studio", "confidence": 0.9, "probabilities": {"live": 0.1}, """
    own += """"uncertain": false}'"""
    verdict = of_task | {"confidence": "0.5 + n % 9973 / 20000.0", "decided_by": "'prediction'"}
    on_album |= {"folded_album": f"lower({on_album['album']})", "supplier": "'s' || (n % 40)"}
    on_album |= {"folded_artist": f"lower({track['artist']})", "description_revision": "1000"}
    on_album |= {"song_key": "'k' || (n - CASE WHEN n % 30 = 0 THEN 1 ELSE 0 END)"}
    album |= {f"folded_{name}": f"lower({album[name]})" for name in ("title", "artist")}
    content = {"hash": "'h' || n", "kind": "'audio'", "bytes": "1", "duration_s": "200"}
    inserts = [
        ("contents", content, "TRUE"),
        ("tracks", track | (on_album | {"origins": "'{}'"} if albums else {}), "TRUE"),
        *([("albums", album | {"verdict": label}, f"n <= {count // per_album}")] if albums else []),
        ("predictions", prediction | ({"own": own} if albums else {}), "TRUE"),
        *([("verdicts", verdict, "TRUE")] if albums else []),
        ("labels", of_task | {"reviewed": "FALSE"}, "n % 1001 = 0"),
        *(_history() if albums else []),
    ]
    numbers = f"WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < {count})"
    with Database(url).write() as connection:
        for table, columns, test in inserts:
            select = f"{numbers} SELECT {', '.join(columns.values())} FROM s WHERE {test}"
            statement = f"INSERT INTO {table} ({', '.join(columns)}) {select}"
            connection.execute(sa.text(statement.replace(":", r"\:")))
        if connection.dialect.name == "postgresql":
            connection.exec_driver_sql(f"SELECT setval('tracks_number_seq', {count})")
            connection.exec_driver_sql("ANALYZE")  # As autovacuum would have, during an import.


def _history() -> list[tuple[str, dict[str, str], str]]:
    """The rows that pile up beside tracks. Their ids sort before real ones, as older ones do."""
    made = {"created_at": "CURRENT_TIMESTAMP"}
    job = {"id": "'job_-' || n", "kind": "'analysis'", "status": "'succeeded'", "done": "1"}
    job |= {"parameters": "'{}'", "track_id": "'t' || n", "finished_at": "CURRENT_TIMESTAMP"}
    entry = {"id": "'aud_-' || n", "action": "'label.set'", "subject": "'t' || n", "detail": "'{}'"}
    return [
        ("jobs", job | made, "TRUE"),
        ("audit_log", entry | made, "TRUE"),
        ("changes", {"track_id": "'t' || n", "external_id": "'e' || n"}, "TRUE"),
        ("blocks", {"id": "'blk_-' || n", "external_id": "'b' || n", **made}, "n % 100 = 0"),
    ]


def fill_features(url: str, count: int) -> None:
    """The shipped seed set's with noise, and made-up embeddings. Titles mark 70% of the live."""
    seed_set, rng = (
        load_seed_set(LiveStudio.shipped[0].seed_set_path.read_bytes()),
        np.random.default_rng(0),
    )
    wanted = {LiveStudio.name: LiveStudio.extractors}
    sample = extract(shipped("sample/concert.mp3"), DEFAULT_LIMITS, wanted, {}).features
    shapes = {name: packed.unpack() for name, packed in sample.items()}
    width, is_live = len(shapes[HIDDEN.name]["hidden"]), seed_set.labels == "live"
    hidden = rng.standard_normal((len(seed_set), width)) + 0.1 * is_live[:, None]
    for start in range(1, count + 1, 5000):
        computed = {}
        for number in range(start, min(start + 5000, count + 1)):
            views = {
                name: view[number % len(seed_set)]
                + 0.05 * rng.standard_normal(view.shape[1:], np.float32)
                for name, view in seed_set.views.items()
            }
            noisy = hidden[number % len(seed_set)] + rng.standard_normal(width, np.float32)
            views["hidden"] = np.exp(noisy / 4).astype(np.float16)
            computed[f"h{number}"] = {
                extractor: Packed.of({name: views.get(name, one) for name, one in arrays.items()})
                for extractor, arrays in shapes.items()
            }
        with Database(url).write() as connection:
            save_features(connection, computed)
            numbers = range(start, start + len(computed))
            titled = [
                n for n in numbers if seed_set.labels[n % len(seed_set)] == "live" and n % 10 < 7
            ]
            chosen = tables.tracks.update().where(tables.tracks.c.number.in_(titled))
            connection.execute(chosen.values(title=tables.tracks.c.title + " (Live)"))


@cli.command()
def lists(postgres: bool = False, tracks: int = 1_000_000) -> None:
    """A page of 50 under each filter."""
    with backend(postgres) as new, running(**(settings := new()), embedded_worker=False) as server:
        fill(settings["database_url"], tracks)
        heading("Query", "Wall ms")
        server.ok("GET", "/review?task=composer")  # An empty queue, to warm the call up.
        began = time.perf_counter()
        server.ok("GET", "/review")
        row("/review, when it counts", 1000 * (time.perf_counter() - began))
        queries = [
            *("", f"cursor={tracks // 9}", "external_id=e77&external_id=e78", "status=failed"),
            *("predicted=live", "predicted=live&uncertain=true", "label=live"),
            *("label=studio&predicted=live", "labelled=true", "labelled=false"),
            *("artist=Artist 77", "artist=Artist 77&predicted=studio"),
            *("album=Album 77", "album_id=a77&predicted=live", "upc=602547924032"),
            *("verdict=live", "verdict=studio&min_confidence=0.9", "min_confidence=0.99999"),
            *("verdict=live&min_confidence=0.995", "supplier=s10&verdict=live", "missing=true"),
            *("has_studio_version=true", "has_studio_version=false"),
            "verdict=live&predicted=studio",
            *("q=title", "q=777777", "q=777777&predicted=studio", "q=nowhere"),
            # No track matches these, and no index says so.
            *("q=zz", "supplier=s1&verdict=live"),
        ]
        of_albums = ["", "q=album", "q=77777", "q=nowhere", "title=Album 77", "verdict=live"]
        for path in (
            *(f"/tracks?{query}" for query in queries),
            *(f"/albums?{query}" for query in of_albums),
            *(
                "/albums/a77",
                "/tracks/t77/versions",
                "/suppliers",
                "/review",
                "/review?cursor=0.01_1",
            ),
        ):
            row(path, timed(partial(server.ok, "GET", path), budget_s=0.2)[0])


@cli.command()
def migration(postgres: bool = False, tracks: int = 1_000_000) -> None:
    """Seconds to bring a catalogue from before albums up to date."""
    with backend(postgres) as new:
        database = Database(url := new()["database_url"])
        database.migrate("0003")
        fill(url, tracks, albums=False)
        began = time.perf_counter()
        database.migrate()
        print(f"Migrated in {time.perf_counter() - began:.0f} s.")


@cli.command()
def cotraining(song: Path, postgres: bool = False, tracks: int = 100_000) -> None:
    """A live/studio run, with predictions going on, and the re-scoring after it."""
    with backend(postgres) as new, running(**(settings := new())) as server:
        fill(settings["database_url"], tracks)
        fill_features(settings["database_url"], tracks)
        predict = partial(server.ok, "POST", "/live-studio", files={"file": song.read_bytes()})
        idle_ms, idle_mb, began = timed(predict)[0], memory_mb(server), time.perf_counter()
        job_id = server.ok("POST", "/admin/cotraining", json={"task": "live-studio"})["id"]
        busy_ms = timed(predict, budget_s=3)[0]
        peak = peak_mb(server, partial(server.ended, job_id, 600))
        run_s, result = time.perf_counter() - began, server.ended(job_id)["result"]
        server.ok("POST", f"/admin/models/{result['model_version']}/activate")
        rescoring = server.ended(server.ok("GET", "/jobs?kind=rescoring")["items"][0]["id"], 600)
        if rescoring["status"] != "succeeded":
            raise RuntimeError(server.log)
        heading(
            "Run s", "Peak MB", "Idle MB", "Prediction ms, idle", "During the run", "Re-scoring s"
        )
        row(run_s, peak, idle_mb, idle_ms, busy_ms, time.perf_counter() - began - run_s)


@cli.command()
def memory(song: Path, long_recording: Path) -> None:
    """Peak memory while transcribing each file."""
    with running(processes=1) as server:
        heading("File", "Peak MB")
        for path in (song, long_recording):
            row(
                path.name,
                peak_mb(
                    server,
                    partial(
                        server.ok, "POST", "/transcriptions", files={"file": path.read_bytes()}
                    ),
                ),
            )


@cli.command()
def crowd(song: Path, postgres: bool = False, clients: int = 64, seconds: int = 60) -> None:
    """Clients that ask for labels, store tracks and list them, and honour Retry-After."""
    data, statuses, health_ms, sizes_mb = song.read_bytes(), Counter[int](), [], []
    with (
        backend(postgres) as new,
        running(**new()) as server,
        ThreadPoolExecutor(clients) as threads,
    ):
        deadline = time.monotonic() + seconds

        def client(number: int) -> None:
            while time.monotonic() < deadline:
                response = server.api.post(
                    "/live-studio" if number % 8 else "/tracks?analyses=live-studio",
                    files={"file": data},
                )
                statuses.update(
                    [
                        response.status_code,
                        *([] if number % 8 else [server.api.get("/tracks").status_code]),
                    ]
                )
                time.sleep(int(response.headers.get("retry-after", 0)))

        futures = [threads.submit(client, number) for number in range(clients)]
        # From another process, since this one's threads queue for the interpreter.
        probe = ["curl", "-so", os.devnull, "-w", "%{time_total}", f"{server.url}/healthz"]
        while time.monotonic() < deadline:
            health_ms += [1000 * float(subprocess.check_output(probe)) for _ in range(3)]
            sizes_mb.append(memory_mb(server))
            time.sleep(1)
        for future in futures:
            future.result()
    heading(
        "Statuses",
        "Successes a second",
        "/healthz ms: median",
        "worst",
        "MB: first third",
        "last third",
    )
    third, successes = (
        len(sizes_mb) // 3,
        sum(count for status, count in statuses.items() if status < 300),
    )
    row(
        dict(statuses),
        successes / seconds,
        float(np.median(health_ms)),
        max(health_ms),
        max(sizes_mb[:third]),
        max(sizes_mb[-third:]),
    )


@cli.command()
def takeover(song: Path, postgres: bool = False) -> None:
    """Seconds from `kill -9` of a worker until another has its job."""
    with (
        backend(postgres) as new,
        running(**(settings := new()), embedded_worker=False) as server,
        running("worker", **settings) as doomed,
    ):
        job_id = server.add(song.read_bytes(), ["transcription"])["job_id"]
        until(lambda: server.ok("GET", f"/jobs/{job_id}")["status"] == "running")
        doomed.kill()
        began = time.perf_counter()
        with running("worker", **settings) as heir:
            until(lambda: "Taking over" in heir.log)
            print(f"Taken over in {time.perf_counter() - began:.0f} s.")
            print("The job", server.ended(job_id)["status"])


if __name__ == "__main__":
    cli()
