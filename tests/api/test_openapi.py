import os
import subprocess
import sys
from pathlib import Path

from tests.servers import KEY
from tests.sounds import CONCERT

CLIENT_SCRIPT = """
import sys, time
from greenroom_client import AuthenticatedClient
from greenroom_client.api.analyse import label_live_or_studio, transcribe
from greenroom_client.api.catalogue import add_track, export_tracks, get_notes_file, get_track
from greenroom_client.api.jobs import get_job
from greenroom_client.models import ExportFormat, FileForm, TrackForm
from greenroom_client.types import File

client = AuthenticatedClient(sys.argv[1], sys.argv[2])
file = lambda: File(open(sys.argv[3], "rb"), "concert.mp3")
print(label_live_or_studio.sync(client=client, body=FileForm(file())).label)
print(len(transcribe.sync(client=client, body=FileForm(file())).notes) > 50)
track = add_track.sync(client=client, body=TrackForm(file(), title="Generated"))
print(get_track.sync(track.id, client=client).title)
while not (job := get_job.sync(track.job_id, client=client)).finished_at:
    time.sleep(0.1)
print(type(job.result).__name__)
print(get_notes_file.sync(track.id, client=client).payload.read(4).decode())
for form in ExportFormat:
    print(b"Generated" in export_tracks.sync(client=client, format_=form).payload.read())
"""


def run(folder, program, *arguments):
    programs = Path(sys.executable).parent  # The client's generator calls ruff.
    done = subprocess.run(
        [programs / program, *arguments],
        cwd=folder,
        env=os.environ | {"PATH": f"{programs}{os.pathsep}{os.environ['PATH']}"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-2000:]
    return done.stdout


def test_schemathesis_finds_no_server_error_and_no_departure_from_the_document(
    launch, backend, tmp_path
):
    server = launch(**backend).ready()
    checks = "not_a_server_error,status_code_conformance,"
    checks += "content_type_conformance,response_schema_conformance"
    options = [
        "--checks",
        checks,
        "--max-examples",
        "8",
        "--seed",
        "1",
        "--phases",
        "examples,fuzzing",
        "--suppress-health-check",
        "all",
    ]
    assert "passed" in run(
        tmp_path,
        "schemathesis",
        "run",
        f"{server.url}/openapi.json",
        "-H",
        f"Authorization: Bearer {KEY}",
        *options,
    )


def test_a_generated_client_runs_the_main_calls(server, tmp_path):
    run(
        tmp_path,
        "openapi-python-client",
        "generate",
        "--url",
        f"{server.url}/openapi.json",
        "--meta",
        "none",
        "--fail-on-warning",
    )
    assert run(tmp_path, "python", "-c", CLIENT_SCRIPT, server.url, KEY, CONCERT).split() == [
        "live",
        "True",
        "Generated",
        *("AnalysisResult", "MThd", "True", "True"),
    ]
