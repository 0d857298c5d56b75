"""Real processes on loopback: Greenroom, PostgreSQL and an S3 server."""

import os
import re
import shutil
import socket
import ssl
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import psutil
import psycopg
import pytest
import yaml

from tests.launcher import Forked

KEY = "test-admin-key"
COMPOSE = Path(__file__).parents[1] / "docker-compose.yml"
SERVER_USER = "postgres" if os.geteuid() == 0 else None  # The servers refuse to run as root.
NO_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # Each client would load the certificates.
GREENROOM = [sys.executable, "-m", "app"]


def until(condition, timeout_s=90):
    began = time.monotonic()
    while not (value := condition()):
        waited_s = time.monotonic() - began
        assert waited_s < timeout_s, "waited too long"
        time.sleep(min(0.02 + waited_s / 10, 0.25))  # Asking costs the server time too.
    return value


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def keys_for(endpoint):
    """The settings for a mock of S3."""
    return {
        "AWS_ENDPOINT": endpoint,
        "AWS_ALLOW_HTTP": "true",
        "AWS_ACCESS_KEY_ID": "a",
        "AWS_SECRET_ACCESS_KEY": "b",
    }


def listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def missing(reason):
    (pytest.fail if os.environ.get("TESTS_NEED_EVERYTHING") else pytest.skip)(reason)


def program(name):
    path = shutil.which(name) or shutil.which(name, path="/usr/sbin")
    return path or missing(f"{name} is not on PATH")


def environment(folder, **settings):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("GREENROOM_", "AWS_"))}
    settings = {
        "data_dir": folder,
        "admin_key": KEY,
        "processes": 1,
        "worker_timeout_s": 6,
        "max_niceness": 2,  # Other tests run beside this one, and must not starve its jobs.
        "store_timeout_s": 30,
        "database_timeout_s": 30,
        "AWS_EC2_METADATA_DISABLED": "true",
    } | settings
    return inherited | {
        k if k.isupper() else f"GREENROOM_{k.upper()}": str(v) for k, v in settings.items()
    }


class Process:
    """`greenroom serve` or `greenroom worker`, with a client for the former.

    In a test it is forked with its imports done, unless it needs a `fresh` interpreter.
    """

    def __init__(self, folder, command="serve", prefix=(), fresh=False, **settings):
        self.folder, self.settings, self._prefix = Path(folder), settings, prefix
        other_code = any(name.startswith(("PYTHON", "LD_")) for name in settings)
        self._fresh = fresh or prefix or other_code or "PYTEST_VERSION" not in os.environ
        self._arguments = ["serve", "--port", "0"] if command == "serve" else [command]
        self.start()

    def start(self):
        self._log = Path(tempfile.mkstemp(dir=self.folder.parent, suffix=".log")[1])
        env = environment(self.folder, **self.settings)
        if not self._fresh:
            self.process = Forked(self._arguments, env, self.folder.parent, self._log)
            return
        with self._log.open("w") as log:
            self.process = subprocess.Popen(
                [*self._prefix, *GREENROOM, *self._arguments],
                env=env,
                cwd=self.folder.parent,
                stdout=log,
                stderr=log,
            )

    def ready(self):
        until(lambda: "is ready" in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        if found := re.search(r"Console: (\S+)", self.log):
            self.url = found[1]
            self.api = self.client(KEY)
        return self

    def client(self, key):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        return httpx.Client(
            base_url=f"{self.url}/v1", headers=headers, timeout=120, trust_env=False, verify=NO_TLS
        )

    @property
    def log(self):
        return self._log.read_text()

    def children(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def ok(self, method, path, **options):
        response = self.api.request(method, path, **options)
        assert response.is_success, response.text
        return response.json() if response.content else None

    def add(self, data, analyses=("live-studio",), **fields):
        return self.ok(
            "POST", "/tracks", files={"file": data}, data=fields, params={"analyses": analyses}
        )

    def ended(self, job_id, timeout_s=180):
        def job_if_ended():
            job = self.api.get(f"/jobs/{job_id}").json()
            return job if job["status"] in ("succeeded", "failed", "cancelled") else None

        return until(job_if_ended, timeout_s)

    def analysed(self, track):
        self.ended(track["job_id"])
        return self.ok("GET", f"/tracks/{track['id']}")


class Postgres:
    def __init__(self):
        self._control, self.port, self._count = program("pg_ctl"), free_port(), 0
        self._folder = tempfile.mkdtemp()
        if SERVER_USER:
            shutil.chown(self._folder, SERVER_USER)
        self.control("initdb", "-o", "--auth=trust --username=greenroom --encoding=UTF8 --no-sync")
        self.start()

    def control(self, *arguments):
        command = [self._control, "-D", f"{self._folder}/data", *arguments]
        subprocess.run(
            command, check=True, user=SERVER_USER, cwd=self._folder, stdout=subprocess.DEVNULL
        )

    def start(self):
        options = f"-p {self.port} -h 127.0.0.1 -k {self._folder} -c max_connections=200"
        options += " -c fsync=off"  # The tests kill processes, never the machine.
        self.control("start", "-w", "-l", f"{self._folder}/log", "-o", options)

    def crash(self):
        self.control("stop", "-m", "immediate")

    def url(self, name):
        return f"postgresql://greenroom@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        self._count += 1
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE test{self._count}")
        return self.url(f"test{self._count}")

    @contextmanager
    def read_only(self):
        """As a standby is: every write fails with SQLSTATE 25006."""
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute("SET default_transaction_read_only = off")
            try:
                connection.execute("ALTER SYSTEM SET default_transaction_read_only = on")
                connection.execute("SELECT pg_reload_conf()")
                yield
            finally:
                connection.execute("ALTER SYSTEM RESET default_transaction_read_only")
                connection.execute("SELECT pg_reload_conf()")

    def close(self):
        self.crash()
        shutil.rmtree(self._folder)


class S3:
    def __init__(self, folder):
        ports = {
            f"{part}.port{kind}": free_port()
            for part in ("master", "volume", "filer", "s3")
            for kind in ("", ".grpc")
        }
        self.settings = {
            "AWS_ENDPOINT": f"http://127.0.0.1:{ports['s3.port']}",
            "AWS_ALLOW_HTTP": "true",
            "AWS_ACCESS_KEY_ID": "test-access",
            "AWS_SECRET_ACCESS_KEY": "test-secret",
        }
        # Its options are those in docker-compose.yml, but for the folder, ports and volumes.
        services = yaml.safe_load(COMPOSE.read_text())["services"]
        self.socket = Path(tempfile.mkdtemp()) / "s3.sock"  # A socket's path must be short.
        mine = ports | {"dir": folder, "s3.localSocket": self.socket, "volume.max": 200}
        self.process = subprocess.Popen(
            [
                program("weed"),
                *services["seaweedfs"]["command"],
                *(f"-{name}={value}" for name, value in mine.items()),
            ],
            env=os.environ | self.settings,
            cwd=folder,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        until(self._answers)

    def _answers(self):
        try:
            url = f"{self.settings['AWS_ENDPOINT']}/healthz"
            return httpx.get(url, trust_env=False, verify=NO_TLS).is_success
        except httpx.TransportError:
            return False

    def store(self, url):
        import obstore.store

        config = {
            name.lower(): value for name, value in self.settings.items() if name != "AWS_ALLOW_HTTP"
        }
        return obstore.store.from_url(url, config=config, client_options={"allow_http": True})

    def close(self):
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.socket.parent)


class PgBouncer:
    """In transaction mode, in front of every database of a PostgreSQL server."""

    def __init__(self, postgres):
        self._postgres, self.port = postgres, free_port()
        self._folder = Path(tempfile.mkdtemp())
        self._folder.chmod(0o755)
        (self._folder / "ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={postgres.port} user=greenroom\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self.port}\n"
            "unix_socket_dir =\nauth_type = any\npool_mode = transaction\n"
            "server_round_robin = 1\nmax_client_conn = 200\n"
        )
        self.process = subprocess.Popen(
            [program("pgbouncer"), "--quiet", self._folder / "ini"], user=SERVER_USER
        )
        until(lambda: listens(self.port))

    def new_database(self):
        return self._postgres.new_database().replace(f":{self._postgres.port}/", f":{self.port}/")

    def close(self):
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self._folder)


@contextmanager
def mock_server(answer):
    """Yields the URL of a server on loopback that calls `answer` with each request's handler."""

    class Handler(BaseHTTPRequestHandler):
        def handle_any(self):
            if self.headers.get("expect"):
                self.wfile.write(b"HTTP/1.1 100 Continue\r\n\r\n")
            self.body = self.rfile.read(int(self.headers.get("content-length", 0)))
            with suppress(ConnectionError):
                answer(self)

        def reply(self, status, body=b"", headers=()):
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **dict(headers)}.items():
                self.send_header(name, str(value))
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(body)

        def log_message(self, *_):
            pass

    for method in ("GET", "HEAD", "PUT", "POST", "DELETE"):
        setattr(Handler, f"do_{method}", Handler.handle_any)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
