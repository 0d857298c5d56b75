import os
import secrets

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("POT_BACKEND_DISABLE_PYTORCH", "1")
os.environ.setdefault("MALLOC_MMAP_THRESHOLD_", str(2**25))  # As in app/compute/processes.py.
os.environ.setdefault("MALLOC_TRIM_THRESHOLD_", str(2**27))
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

import pytest
from hypothesis import settings

from tests.servers import S3, Postgres, Process

settings.register_profile("quick", max_examples=60, derandomize=True, deadline=None, database=None)
settings.load_profile("quick")
BACKENDS = ("sqlite", "postgresql")
SLOWEST_FIRST = ("upgrade", "jobs", "cli", "console", "api", "store")


def pytest_collection_modifyitems(items):
    """So that no core waits at the end for one long test."""
    place = {folder: at for at, folder in enumerate(SLOWEST_FIRST)}
    items.sort(key=lambda item: (place.get(item.path.parent.name, len(place)), item.path))


@pytest.fixture(scope="session")
def postgres():
    server = Postgres()
    yield server
    server.close()


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    server = S3(tmp_path_factory.mktemp("s3"))
    yield server
    server.close()


def backend_settings(request):
    """SQLite with a folder, or PostgreSQL with S3."""
    if request.param == "sqlite":
        return {}
    database, store = request.getfixturevalue("postgres"), request.getfixturevalue("s3")
    location = f"s3://greenroom/{secrets.token_hex(4)}"
    return {"database_url": database.new_database(), "storage_url": location} | store.settings


@pytest.fixture(params=BACKENDS)
def backend(request):
    return backend_settings(request)


@pytest.fixture
def launch(tmp_path):
    """Starts processes that share one data folder, and kills them afterwards."""
    started = []

    def start(command="serve", **settings):
        started.append(Process(tmp_path / "data", command, **settings))
        return started[-1]

    yield start
    for process in started:
        process.kill()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """For tests that do not depend on what is stored."""
    process = Process(
        tmp_path_factory.mktemp("server") / "data", max_upload_bytes=8_000_000
    ).ready()
    yield process
    process.kill()


@pytest.fixture(scope="module", params=BACKENDS)
def stored(request, tmp_path_factory):
    """A server on each backend, which may import from its `inbox` and call 127.0.0.1."""
    folder = tmp_path_factory.mktemp("stored")
    (inbox := folder / "inbox").mkdir()
    allowed = {
        "import_roots": f"{inbox},s3://inbox/allowed",
        "webhook_hosts": "127.0.0.1",
        "webhook_retry_s": 0.1,
        "webhook_timeout_s": 2,
    }
    process = Process(folder / "data", **allowed, **backend_settings(request)).ready()
    process.inbox = inbox
    yield process
    process.kill()
