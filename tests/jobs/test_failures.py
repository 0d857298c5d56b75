"""Whatever dies, acknowledged tracks stay and each job ends once."""

import math
import os
import random
import shutil
import signal
import time
from contextlib import suppress

import psutil
import pytest

from app.compute.processes import Processes
from app.errors import AnalysisFailedError, ChildKilledError
from app.settings import Settings
from tests.servers import free_port, keys_for, until
from tests.sounds import midi, studio_wav

FILES = 80


@pytest.fixture
def inbox(tmp_path):
    (folder := tmp_path / "inbox").mkdir()
    for seed in range(FILES):
        (folder / f"{seed}.mid").write_bytes(midi(seed))
    return folder


def begin(server, inbox):
    """An import under way, and an upload that has just been acknowledged."""
    job_id = server.ok("POST", "/imports", json={"prefix": str(inbox)})["id"]
    assert until(lambda: server.ok("GET", f"/jobs/{job_id}")["progress"]["done"]) < FILES
    return job_id, server.add(studio_wav())


def assert_nothing_lost(server, job_id, track):
    job = server.ended(job_id)
    assert (job["result"]["imported"], job["progress"]["done"]) == (FILES, FILES)
    assert server.analysed(track)["predictions"]["live-studio"]["label"] == "studio"
    assert len(server.ok("GET", "/tracks?status=analysed&limit=1000")["items"]) == FILES + 1


def test_killing_the_server_loses_nothing_and_leaves_no_children(launch, backend, inbox):
    server = launch(import_roots=inbox, **backend).ready()
    work, children = begin(server, inbox), server.children()
    server.kill()
    server.start()
    assert_nothing_lost(server.ready(), *work)
    assert not [
        child for child in children if child.is_running() and child.status() != psutil.STATUS_ZOMBIE
    ]


def test_processes_start_together_and_a_live_worker_takes_over_from_a_dead_one(
    launch, backend, inbox
):
    settings = backend | {"import_roots": inbox, "embedded_worker": False}
    server, *workers = [launch(command, **settings) for command in ("serve", "worker", "worker")]
    for process in (server, *workers):
        process.ready()
    work = begin(server, inbox)
    time.sleep(0.4)  # One poll, so that both hold batches.
    workers[0].kill()
    assert_nothing_lost(server, *work)
    assert until(lambda: "Taking over" in workers[1].log)


def test_killing_the_pools_children_fails_nothing(launch, backend, inbox):
    server = launch(import_roots=inbox, **backend).ready()
    work = begin(server, inbox)
    for child in server.children():
        with suppress(psutil.NoSuchProcess):
            if child.ppid() != server.process.pid:
                child.kill()
    assert_nothing_lost(server, *work)
    assert server.ok("POST", "/composer", files={"file": midi()})["probabilities"]


def test_a_graceful_stop_hands_over_its_work(launch, inbox):
    server = launch(import_roots=inbox, worker_timeout_s=600).ready()
    work = begin(server, inbox)
    assert server.stop() == 0
    server.start()
    assert_nothing_lost(server.ready(), *work)


def test_a_restart_of_postgresql_loses_nothing(launch, postgres, inbox):
    server = launch(import_roots=inbox, database_url=postgres.new_database()).ready()
    work = begin(server, inbox)
    postgres.crash()
    try:
        refusal = server.api.post("/tracks", files={"file": midi(999)})
        assert (refusal.status_code, refusal.json()["code"]) == (503, "unavailable")
        assert [
            server.api.get(server.url + path).status_code for path in ("/healthz", "/readyz")
        ] == [200, 503]
    finally:
        postgres.start()
    assert_nothing_lost(server, *work)


def test_an_unreachable_store_gives_503_and_no_track(launch, backend):
    nobody = keys_for(f"http://127.0.0.1:{free_port()}")
    server = launch(**backend | nobody | {"storage_url": "s3://nowhere"}).ready()
    refusal = server.api.post("/tracks", files={"file": midi()})
    assert (refusal.status_code, refusal.json()["detail"]) == (
        503,
        "The file store cannot be reached.",
    )
    assert server.ok("GET", "/tracks")["items"] == []


def test_a_full_disk_gives_507_and_no_track(backend, tmp_path, monkeypatch):
    if not os.path.exists("/dev/full"):  # noqa: PTH110
        pytest.skip("needs /dev/full")
    from fastapi.testclient import TestClient

    from app.main import create_app

    # Every scratch file becomes the device on which each write fails for lack of space.
    (tmp_path / "data/scratch").mkdir(parents=True)
    (tmp_path / "data/scratch/full").symlink_to("/dev/full")
    monkeypatch.setattr(
        "app.store.files.secrets", type("Names", (), {"token_hex": lambda _: "full"})
    )
    settings = Settings(
        data_dir=tmp_path / "data",
        database_url=backend.get("database_url"),
        admin_key="k",
        processes=1,
        embedded_worker=False,
    )
    with TestClient(create_app(settings), headers={"Authorization": "Bearer k"}) as client:
        refusal = client.post("/v1/tracks", files={"file": studio_wav()})
        assert (refusal.status_code, refusal.json()["code"]) == (507, "disk_full")
        assert client.get("/v1/tracks").json()["items"] == []
        # Now the upload finds room, and the model, which is not cached, does not.
        shutil.rmtree(cache := tmp_path / "data/models")
        cache.mkdir()
        (cache / "full").symlink_to("/dev/full")
        refusal = client.post("/v1/composer", files={"file": midi()})
        assert (refusal.status_code, refusal.json()["code"]) == (507, "disk_full")
        assert list(cache.iterdir()) == []


@pytest.mark.parametrize(
    "task", [(signal.raise_signal, signal.SIGKILL), (time.sleep, 60)], ids=["crash", "hang"]
)
def test_a_task_that_crashes_or_hangs_fails_alone(task):
    processes = Processes(2, timeout_s=3)
    try:
        innocent, guilty = processes.submit(time.sleep, 1), processes.submit(*task)
        with pytest.raises(AnalysisFailedError):
            processes.result(guilty)
        assert (processes.result(innocent), processes.run(math.sqrt, 9)) == (None, 3)
    finally:
        processes.close()


def test_no_call_hangs_whenever_children_are_killed():
    processes, chance = Processes(2, timeout_s=None), random.Random(0)
    try:
        for _ in range(15):
            victim = psutil.Process(processes.run(os.getpid))
            calls = [processes.submit(bytes.upper, b"x" * 300_000) for _ in range(12)]
            time.sleep(chance.uniform(0, 0.005))
            victim.kill()
            failures = [call.exception(30) for call in calls]
            assert [type(failure) for failure in failures if failure] in ([], [ChildKilledError])
            victim.wait(30)
    finally:
        processes.close()


def test_idle_children_leave_and_new_ones_come():
    processes = Processes(1, timeout_s=None, idle_s=0.4)
    try:
        first = processes.run(os.getpid)
        until(lambda: not psutil.pid_exists(first))
        assert processes.run(os.getpid) != first
    finally:
        processes.close()
