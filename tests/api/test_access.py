import json
import re
import socket
import stat
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import pytest

from tests.servers import KEY, program, until
from tests.sounds import midi


def operations(server):
    document = server.api.get(f"{server.url}/openapi.json").json()
    return [
        (method, path, about)
        for path, methods in document["paths"].items()
        for method, about in methods.items()
    ]


def new_key(server, *scopes, **more):
    return server.ok("POST", "/admin/keys", json={"name": "test", "scopes": scopes, **more})


def stalled_upload(server, key):
    """Sends a request's head and none of its body."""
    url = httpx.URL(server.url)
    connection = socket.create_connection((url.host, url.port), timeout=20)
    connection.sendall(
        f"POST /v1/composer HTTP/1.1\r\nHost: test\r\nAuthorization: Bearer {key}\r\n"
        "Content-Type: multipart/form-data; boundary=x\r\nContent-Length: 5000\r\n\r\n".encode()
    )
    return connection


def test_every_call_needs_a_key_and_its_scope(server):
    clients = {
        scope: server.client(new_key(server, scope)["key"])
        for scope in ("analyze", "read", "write")
    }
    for method, path, about in operations(server):
        url = server.url + re.sub(r"{\w+}", "x", path)
        if path in ("/healthz", "/readyz"):
            assert server.client(None).get(url).status_code == 200
            continue
        assert server.client(None).request(method, url).status_code == 401, path
        assert server.client("wrong").request(method, url).status_code == 401, path
        assert about["x-scope"] == "admin" or "/admin/" not in path
        for scope, client in clients.items():
            assert (client.request(method, url).status_code == 403) == (
                about["x-scope"] not in (scope, "any")
            ), path


def test_every_call_is_described_with_its_errors(server):
    for _, path, about in operations(server):
        assert about["description"], path
        assert "401" in about["responses"] or path in ("/healthz", "/readyz")


def test_the_key_is_checked_before_the_body_is_read(server):
    with stalled_upload(server, "wrong") as connection:
        assert b" 401 " in connection.recv(100)


def test_a_key_is_stored_hashed_and_can_be_revoked(server):
    key = new_key(server, "read")
    assert server.client(key["key"]).get("/tracks").status_code == 200
    assert all(
        key["key"].encode() not in path.read_bytes() for path in server.folder.glob("greenroom.db*")
    )
    server.ok("DELETE", f"/admin/keys/{key['id']}")
    assert server.client(key["key"]).get("/tracks").status_code == 401
    assert [
        entry["action"] for entry in server.ok("GET", f"/admin/audit?subject={key['id']}")["items"]
    ] == ["key.revoked", "key.created"]


def test_a_job_is_hidden_from_other_keys(server):
    mine, other = (server.client(new_key(server, "write")["key"]) for _ in range(2))
    job_id = mine.post("/tracks", files={"file": midi()}).json()["job_id"]
    assert [client.get(f"/jobs/{job_id}").status_code for client in (mine, other, server.api)] == [
        200,
        404,
        200,
    ]


def test_work_past_a_cap_is_refused_in_good_order(launch):
    server = launch(requests_per_process=2, upload_idle_s=5).ready()
    key = new_key(server, "analyze", max_in_flight=1)["key"]
    with ExitStack() as held:
        for holder, status in ((key, 429), (KEY, 503)):
            connection = held.enter_context(stalled_upload(server, holder))
            assert server.api.get(f"{server.url}/healthz").status_code == 200
            refusal = server.client(holder).post("/composer", files={"file": midi()})
            assert (refusal.status_code, refusal.headers["retry-after"]) == (status, "2")
        assert b" 408 " in connection.recv(100)
    assert server.client(key).post("/composer", files={"file": midi()}).status_code == 200


def test_a_crowd_of_clients_gets_answers_or_refusals(stored):
    def call(number):
        path = "/tracks" if number % 2 else "/composer"
        return stored.api.post(path, files={"file": midi(number % 7)}).status_code

    with ThreadPoolExecutor(32) as pool:
        statuses = set(pool.map(call, range(64)))
    assert {200, 201} & statuses
    assert statuses <= {200, 201, 503}


def test_the_first_start_prints_a_line_that_works_and_later_ones_hide_the_key(launch):
    program("curl")
    for first in (True, False):
        server = launch(admin_key="").ready()
        line = re.search(r"curl .*", server.log)[0]
        answer = subprocess.run(line, shell=True, capture_output=True, check=True).stdout
        assert json.loads(answer)["label"] == "live"
        saved = server.folder / "admin.key"
        assert stat.S_IMODE(saved.stat().st_mode) == 0o600
        assert (saved.read_text().strip() in server.log) == first
        assert server.stop() == 0


def test_requests_show_in_the_log_and_the_metrics(server):
    server.api.post("/composer", files={"file": midi()}, headers={"X-Request-Id": "abc-1"})
    (line,) = until(lambda: [line for line in server.log.splitlines() if "abc-1" in line])
    assert (
        json.loads(line).items()
        >= {"request_id": "abc-1", "status": 200, "key_id": "admin"}.items()
    )
    metrics = server.api.get(f"{server.url}/metrics").text
    for name in (
        'route="/v1/composer"',
        "greenroom_predictions_total{",
        "greenroom_queue_age_seconds{",
    ):
        assert name in metrics


@pytest.mark.parametrize(
    "path",
    [
        "/tracks/%00",
        "/tracks?q=%00",
        "/tracks?cursor=x",
        "/tracks?limit=0",
        "/tracks?predicted=maybe",
    ],
)
def test_a_bad_address_is_refused(stored, path):
    assert stored.api.get(path).status_code == 422
