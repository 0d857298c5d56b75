"""A reverse proxy that serves Greenroom under a sub-path, and can delay or cut its traffic."""

import re
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

from tests.servers import NO_TLS

SUB_PATH = "/tools/greenroom/"
OWN_HEADERS = ("connection", "content-length", "transfer-encoding")


class Proxy:
    def __init__(self, upstream):
        self.reset()
        self._holds = []
        self._client = httpx.Client(base_url=upstream, timeout=120, trust_env=False, verify=NO_TLS)
        proxy = self

        class Handler(BaseHTTPRequestHandler):
            def handle_one_request(self):
                with suppress(ConnectionError, httpx.TransportError):
                    super().handle_one_request()

            def forward(self):
                proxy._forward(self)

            def log_message(self, *_):
                pass

        for method in ("GET", "POST", "PUT", "PATCH", "DELETE"):
            setattr(Handler, f"do_{method}", Handler.forward)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler, bind_and_activate=False)
        self._server.request_queue_size = 64
        self._server.server_bind()
        self._server.server_activate()
        self.url = f"http://127.0.0.1:{self._server.server_port}{SUB_PATH}"
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()

    def reset(self):
        self.is_cut = False
        self.calls = []  # "METHOD path" of each request, as it arrives.
        self.strays = []  # Requests outside the sub-path.
        self.abandoned = []  # Requests whose sender stopped part-way.

    @contextmanager
    def holding(self, pattern):
        """Keep back the calls that match until the block ends."""
        hold = (pattern, threading.Event())
        self._holds.append(hold)
        try:
            yield
        finally:
            self._holds.remove(hold)
            hold[1].set()

    def count(self, pattern):
        return sum(bool(re.search(pattern, call)) for call in self.calls)

    def _forward(self, request):
        body = request.rfile.read(length := int(request.headers.get("Content-Length", 0)))
        if len(body) < length:
            self.abandoned.append(request.path)
            return
        if not request.path.startswith(SUB_PATH):
            self.strays.append(request.path)
            request.send_error(404)
            return
        path = request.path.removeprefix(SUB_PATH)
        call, holds = f"{request.command} {path}", list(self._holds)
        self.calls.append(call)
        for pattern, released in holds:
            if re.search(pattern, call):
                released.wait()
        if self.is_cut:
            return
        headers = [
            (name, value.encode("latin-1"))
            for name, value in request.headers.items()
            if name.lower() not in (*OWN_HEADERS, "accept-encoding")
        ]
        answer = self._client.request(request.command, f"/{path}", content=body, headers=headers)
        if path.startswith("console/"):  # Each test would otherwise ask for every module again.
            answer.headers["Cache-Control"] = "max-age=3600"
        request.send_response_only(answer.status_code)
        for name, value in answer.headers.items():
            if name not in (*OWN_HEADERS, "content-encoding"):
                request.send_header(name, value)
        request.send_header("Content-Length", str(len(answer.content)))
        request.end_headers()
        request.wfile.write(answer.content)

    def close(self):
        self._server.shutdown()
        self._server.server_close()
        self._client.close()
