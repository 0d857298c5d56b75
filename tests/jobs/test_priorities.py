"""Short work overtakes long. A frozen child stands for one that is busy for a long time."""

import os
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import psutil
import pytest

from app.analyses import ANALYSES
from app.compute.processes import Priority
from tests.servers import Process, until
from tests.sounds import render, studio_wav, tune, wav


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = tmp_path_factory.mktemp("priorities") / "data"
    process = Process(folder, max_niceness=Priority.TRACK + 1).ready()
    yield process
    process.kill()


@pytest.fixture(scope="module")
def long_file():
    return wav(np.tile(render(tune(), 8000), 40), 8000)


def frozen_at_work(server):
    """The child that is reading a file, at a lower priority than any label has."""

    def reader():
        for child in server.children():
            with suppress(psutil.NoSuchProcess):
                lowered = child.nice() >= min(os.nice(0) + Priority.TRACK + 1, 19)
                if lowered and any("scratch" in file.path for file in child.open_files()):
                    return child
        return None

    (child := until(reader)).suspend()
    return child


def assert_labels_come(server):
    assert server.ok("POST", "/live-studio", files={"file": studio_wav()})["label"] == "studio"
    track = server.analysed(server.add(studio_wav(1)))
    assert track["predictions"]["live-studio"]["label"] == "studio"


@pytest.mark.parametrize("path", ["transcriptions", "composer", "fusions"])
def test_a_long_request_holds_up_no_label_and_stops_when_its_client_leaves(server, long_file, path):
    files = [("file", long_file)] * (2 if path == "fusions" else 1)
    request = server.api.build_request("POST", f"/{path}", files=files)
    head = "".join(f"{name}: {value}\r\n" for name, value in request.headers.items())
    with socket.create_connection((request.url.host, request.url.port)) as connection:
        connection.sendall(f"POST /v1/{path} HTTP/1.1\r\n{head}\r\n".encode() + request.read())
        child = frozen_at_work(server)
        assert_labels_come(server)
    until(lambda: f'/v1/{path}", "request_id' in server.log)
    until(lambda: not child.is_running())
    assert '"status": 499' in next(line for line in server.log.splitlines() if f"/{path}" in line)


def test_a_killed_child_is_not_blamed_on_the_file(server, long_file):
    with ThreadPoolExecutor(1) as thread:
        call = thread.submit(server.api.post, "/composer", files={"file": long_file})
        frozen_at_work(server).kill()
        refusal = call.result()
    assert (refusal.status_code, refusal.json()["code"]) == (503, "interrupted")
    assert refusal.headers["retry-after"]


def test_a_long_job_holds_up_no_label_and_stops_when_it_is_cancelled(server, long_file):
    track = server.add(long_file, ["transcription"])
    server.add(long_file[:-2], ["transcription"])
    child = frozen_at_work(server)
    assert_labels_come(server)
    for job in server.ok("GET", "/jobs")["items"]:
        if job["status"] in ("queued", "running"):
            server.ok("POST", f"/jobs/{job['id']}/cancel")
    until(lambda: not child.is_running())
    assert server.ended(track["job_id"])["status"] == "cancelled"


def test_a_first_track_waits_for_no_compiler(server):
    """Most of librosa has numba compile for ten seconds when it is first imported."""
    track = server.analysed(server.add(studio_wav(2, count=40), list(ANALYSES)))
    assert track["status"] == "analysed"
    assert list((server.folder / "cache").rglob("*.nbi")) == []
