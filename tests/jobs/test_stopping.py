"""SIGTERM in the middle of work is an ordinary event."""

import json

from tests.servers import until
from tests.sounds import midi


def test_stopping_during_an_import_logs_no_fault(launch, tmp_path):
    (inbox := tmp_path / "inbox").mkdir()
    for seed in range(400):
        (inbox / f"{seed}.mid").write_bytes(midi(seed % 10))
    server = launch(import_roots=inbox).ready()
    job_id = server.ok("POST", "/imports", json={"prefix": str(inbox)})["id"]
    assert until(lambda: server.ok("GET", f"/jobs/{job_id}")["progress"]["done"]) < 400
    assert server.stop() == 0
    entries = [json.loads(line) for line in server.log.splitlines() if line.startswith("{")]
    assert [entry for entry in entries if entry["level"] != "info"] == []
    assert "Traceback" not in server.log
