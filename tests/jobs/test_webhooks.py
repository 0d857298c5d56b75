import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from standardwebhooks import Webhook

from tests.servers import until
from tests.sounds import midi


@pytest.fixture
def receiver():
    """Answers each message first with a redirect, then with an error, then with success."""
    calls = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            earlier = sum(
                headers["webhook-id"] == self.headers["webhook-id"] for _, headers, _ in calls
            )
            calls.append(
                (
                    self.path,
                    dict(self.headers),
                    self.rfile.read(int(self.headers["content-length"])),
                )
            )
            self.send_response((307, 500, 200)[min(earlier, 2)])
            self.send_header("Location", "/elsewhere")
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/hook", calls
        server.shutdown()


def test_events_are_signed_retried_and_logged_and_redirects_are_not_followed(stored, receiver):
    url, calls = receiver
    hook = stored.ok("POST", "/admin/webhooks", json={"url": url})
    job_id = stored.add(midi(50))["job_id"]
    versions = sorted(
        stored.ok("GET", "/admin/models?task=composer")["items"], key=lambda item: item["active"]
    )
    for version in versions:
        stored.ok("POST", f"/admin/models/{version['id']}/activate")

    def delivered(subject):
        log = stored.ok("GET", f"/admin/webhooks/{hook['id']}/deliveries?limit=1000")["items"]
        return next(
            (
                d
                for d in log
                if d["payload"]["data"]["id"] == subject and d["status"] == "delivered"
            ),
            None,
        )

    assert [attempt["status_code"] for attempt in until(lambda: delivered(job_id))["attempts"]] == [
        307,
        500,
        200,
    ]
    assert until(lambda: delivered(versions[0]["id"]))["payload"]["type"] == "model.activated"
    stored.ok("DELETE", f"/admin/webhooks/{hook['id']}")
    assert {path for path, _, _ in calls} == {"/hook"}
    assert job_id in {
        Webhook(hook["secret"]).verify(body, headers)["data"]["id"] for _, headers, body in calls
    }


def test_a_host_that_was_not_allowed_is_refused(stored, server, receiver):
    url, calls = receiver
    assert server.api.post("/admin/webhooks", json={"url": url}).status_code == 403
    for other in (
        url.replace("127.0.0.1", "localhost"),
        url.replace("127.0.0.1", "127.0.0.1@localhost"),
    ):
        assert stored.api.post("/admin/webhooks", json={"url": other}).status_code == 403
    assert calls == []
