"""The oldest SQLite that Greenroom supports, and the one before it.

OLD_SQLITE names a folder with an installation of each, in `3.35` and `3.34`. `.ci/run` makes it.
"""

import os
import sqlite3  # noqa: F401
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from tests.servers import missing
from tests.sounds import studio_wav


def using(version):
    libraries = Path(
        os.environ.get("OLD_SQLITE") or missing("OLD_SQLITE is not set"), version, "lib"
    )
    # The usual library follows, for the functions that this Python links to and never calls.
    usual = [part.path for part in psutil.Process().memory_maps() if "libsqlite3" in part.path]
    settings = {"LD_PRELOAD": " ".join([str(libraries / "libsqlite3.so"), *usual])}
    command = [sys.executable, "-c", "import sqlite3; print(sqlite3.sqlite_version)"]
    loaded = subprocess.check_output(command, env=os.environ | settings, text=True)
    if not loaded.startswith(version):
        pytest.skip("this Python has its SQLite built in")
    return settings


def test_the_service_works_on_sqlite_3_35(launch):
    server = launch(**using("3.35")).ready()
    track = server.analysed(server.add(studio_wav(), title="Séculaire", album="Nuits", artist="A"))
    assert track["predictions"]["live-studio"]["label"] == "studio"
    server.ok("PUT", f"/tracks/{track['id']}/labels/live-studio", json={"label": "live"})
    for path in ("/tracks?q=seculaire", "/albums?q=nuits", "/changes", "/jobs", "/admin/audit"):
        assert server.ok("GET", path)["items"], path
    server.ok("DELETE", f"/tracks/{track['id']}")
    assert server.stop() == 0
    assert '"error"' not in server.log


@pytest.mark.parametrize("command", ["serve", "worker"])
def test_an_older_sqlite_is_named(launch, command):
    refused = launch(command, **using("3.34"))
    assert refused.process.wait(60) == 1
    assert "uses SQLite 3.34" in refused.log
    assert "needs 3.35 or later" in refused.log
    assert "Traceback" not in refused.log
