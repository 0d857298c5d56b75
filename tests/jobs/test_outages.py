"""A part that hangs or half works holds up only the calls that need it, and loses nothing."""

import json
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import psutil
import psycopg
import pytest
from dbos._sys_db_postgres import MIGRATION_LOCK_ID

from app.errors import UnavailableError
from app.store.connections import Connections
from tests.servers import PgBouncer, Postgres, Process, keys_for, mock_server, until
from tests.sounds import midi


@pytest.fixture(scope="module")
def pooled(postgres, s3, tmp_path_factory):
    """A server and a worker that start together, behind PgBouncer in transaction mode."""
    bouncer, folder = PgBouncer(postgres), tmp_path_factory.mktemp("pooled")
    (inbox := folder / "inbox").mkdir()
    settings = s3.settings | {
        "database_url": bouncer.new_database(),
        "storage_url": "s3://greenroom/pooled",
        "import_roots": inbox,
        "embedded_worker": False,
        "store_timeout_s": 3,
        "database_timeout_s": 4,
    }
    server, worker = (Process(folder / "data", name, **settings) for name in ("serve", "worker"))
    try:
        server.inbox, server.worker = inbox, worker.ready()
        yield server.ready()
    finally:
        server.kill()
        worker.kill()
        bouncer.close()


def outcome(response):
    return response.status_code, response.json()["code"]


def assert_the_rest_answers(server, track):
    assert server.api.get(f"{server.url}/readyz").status_code == 200
    assert server.ok("GET", f"/tracks/{track['id']}")["id"] == track["id"]
    assert server.ok("POST", "/composer", files={"file": midi()})["probabilities"]


def test_work_goes_through_pgbouncer(pooled):
    with ThreadPoolExecutor(4) as threads:
        tracks = list(threads.map(lambda seed: pooled.analysed(pooled.add(midi(seed))), range(12)))
    assert {track["status"] for track in tracks} == {"analysed"}
    assert "prepared statement" not in pooled.log + pooled.worker.log


def test_migrating_behind_pgbouncer_leaves_no_lock(pooled):
    with psycopg.connect(pooled.settings["database_url"]) as connection:
        of_dbos = "SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND objid = %s"
        assert connection.execute(of_dbos, [MIGRATION_LOCK_ID]).fetchall() == []


def test_statements_are_prepared_only_without_a_pooler(pooled, postgres):
    for url, prepared in (
        (pooled.settings["database_url"], False),
        (postgres.url("postgres"), True),
    ):
        with closing(Connections(url)) as database, database.read() as connection:
            assert bool(connection.connection.driver_connection.prepare_threshold) == prepared


def test_a_stopped_store_fails_only_the_calls_that_need_it(pooled, s3):
    track = pooled.analysed(pooled.add(midi(20)))
    path, store = f"/tracks/{track['id']}/file", psutil.Process(s3.process.pid)
    store.suspend()
    try:
        with ThreadPoolExecutor(64) as threads:
            stuck = [threads.submit(pooled.api.get, path) for _ in range(48)] + [
                threads.submit(pooled.api.post, "/tracks", files={"file": midi(100 + seed)})
                for seed in range(16)
            ]
            assert_the_rest_answers(pooled, track)
            assert not all(call.done() for call in stuck)
            assert {outcome(call.result(30)) for call in stuck} == {(503, "unavailable")}
    finally:
        store.resume()
    assert until(lambda: pooled.api.get(path).content == midi(20))


def test_waiting_writers_leave_readers_alone_and_give_up(pooled):
    track = pooled.analysed(pooled.add(midi(21)))
    path = f"/tracks/{track['id']}/labels/composer"
    with psycopg.connect(pooled.settings["database_url"]) as frozen, ThreadPoolExecutor(64) as pool:
        frozen.execute("SELECT FROM tracks WHERE id = %s FOR UPDATE", [track["id"]])
        stuck = [pool.submit(pooled.api.put, path, json={"label": "Bach"}) for _ in range(64)]
        assert_the_rest_answers(pooled, track)
        assert not all(call.done() for call in stuck)
        assert {outcome(call.result(30)) for call in stuck} == {(503, "unavailable")}
    assert pooled.ok("PUT", path, json={"label": "Bach"})["labels"] == {"composer": "Bach"}


def test_a_read_only_database_gives_503_and_its_jobs_go_on_afterwards(pooled, postgres):
    for seed in range(60):
        (pooled.inbox / f"{seed}.mid").write_bytes(midi(200 + seed))
    with ExitStack() as outage:
        with psycopg.connect(pooled.settings["database_url"]) as holder:  # Keeps the job running.
            holder.execute("LOCK TABLE contents IN EXCLUSIVE MODE")
            job_id = pooled.ok("POST", "/imports", json={"prefix": str(pooled.inbox)})["id"]
            until(lambda: holder.execute("SELECT 1 FROM pg_locks WHERE NOT granted").fetchone())
            outage.enter_context(postgres.read_only())
        until(lambda: pooled.api.get(f"{pooled.url}/readyz").status_code == 503)
        refusal = pooled.api.post("/tracks", files={"file": midi(999)})
        assert outcome(refusal) == (503, "unavailable")
        until(lambda: "will go on: The database is read-only" in pooled.worker.log)
        assert pooled.ok("GET", f"/jobs/{job_id}")["status"] == "running"
    assert pooled.ended(job_id)["result"]["imported"] == 60
    assert pooled.api.get(f"{pooled.url}/readyz").status_code == 200


def test_a_frozen_database_gives_503_and_a_slow_statement_is_waited_for():
    server = Postgres()
    url = server.url("postgres?connect_timeout=2")
    with closing(server), closing(Connections(url, 0.2)) as database:
        with database.read() as connection:
            assert connection.exec_driver_sql("SELECT 1 FROM pg_sleep(0.6)").scalar() == 1
            backend = psutil.Process(connection.exec_driver_sql("SELECT pg_backend_pid()").scalar())
        frozen = backend, backend.parent()

        def ask_while_frozen():
            with database.read() as connection:
                for process in frozen:
                    process.suspend()
                connection.exec_driver_sql("SELECT 1")

        try:
            with pytest.raises(UnavailableError):
                ask_while_frozen()
        finally:
            for process in frozen:
                process.resume()
        database.check()


def test_a_failing_bucket_holds_up_neither_another_import_nor_its_own_sound_files(launch):
    failing = {f"/broken/{number}" for number in range(0, 40, 8)}  # One in each of five batches.

    def answer(request):
        bucket, name = request.path.split("/")[1:]
        if request.path in failing:
            request.reply(500, b"<Error><Code>InternalError</Code></Error>")
        elif name == "list.csv":
            rows = range(40 if bucket == "broken" else 2)
            request.reply(200, "\n".join(["file", *map(str, rows)]).encode())
        else:
            request.reply(200, midi())

    def started(bucket):
        return server.ok("POST", "/imports", json={"manifest": f"s3://{bucket}/list.csv"})["id"]

    with mock_server(answer) as url:
        roots = "s3://broken,s3://sound"
        server = launch(import_roots=roots, store_timeout_s=1, **keys_for(url)).ready()
        broken = started("broken")
        until(lambda: server.ok("GET", f"/jobs/{broken}")["progress"]["done"] == 35)
        assert server.ended(started("sound"))["result"]["imported"] == 2
        assert server.ok("GET", f"/jobs/{broken}")["status"] == "running"
        failing.clear()
        assert server.ended(broken)["result"]["imported"] == 40


def test_a_refused_file_fails_alone_and_a_clean_restart_costs_a_job_no_try(launch):
    refusals = {
        "denied": (403, "AccessDenied"),
        "archived": (403, "InvalidObjectState"),
        "abroad": (301, "PermanentRedirect"),
        "late": (503, "SlowDown"),
    }

    def answer(request):
        name = request.path.rpartition("/")[2]
        if name in refusals:
            status, code = refusals[name]
            request.reply(status, f"<Error><Code>{code}</Code></Error>".encode())
        elif name == "list.csv":
            request.reply(200, b"file\ndenied\narchived\nabroad\nlate\ngood\n")
        else:
            request.reply(200, midi(len(name) + ord(name[0])))

    def tries():
        with closing(sqlite3.connect(server.folder / "greenroom.db")) as database:
            query = "SELECT max(recovery_attempts) FROM workflow_status WHERE status = 'PENDING'"
            return database.execute(query).fetchone()[0]

    with mock_server(answer) as url:
        server = launch(import_roots="s3://label", **keys_for(url)).ready()
        job_id = server.ok("POST", "/imports", json={"manifest": "s3://label/list.csv"})["id"]
        line = until(lambda: next((one for one in server.log.splitlines() if "waits" in one), 0))
        assert json.loads(line)["job_id"] == job_id
        assert server.stop() == 0
        server.start()
        until(lambda: "waits" in server.ready().log)
        assert tries() == 1
        del refusals["late"]
        assert server.ended(job_id)["result"]["imported"] == 2
    failed = server.ok("GET", f"/imports/{job_id}/items?status=failed")["items"]
    assert [item["error"]["detail"] for item in failed] == [
        "In s3://label, access is denied (403 AccessDenied).",
        "In s3://label, the file is archived, and must be restored first (403 InvalidObjectState).",
        "In s3://label, the bucket is in another region than AWS_REGION (301 PermanentRedirect).",
    ]
