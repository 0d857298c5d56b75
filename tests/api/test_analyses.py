import io
import json

import numpy as np
import pytest
from PIL import Image

from app.evaluation.note_scores import score_notes
from app.media.midi import read_midi, write_midi
from app.media.note_csv import read_note_csv, write_note_csv
from app.media.notes import FIELDS, Notes
from tests.sounds import CONCERT, dense, midi, render, studio_wav, tune, wav

AUDIO = wav(render(tune()))


def notes_of(answer):
    return Notes.of(*([note[name] for note in answer["notes"]] for name in FIELDS))


def test_the_sample_concert_is_live(server):
    answer = server.ok(
        "POST", "/live-studio", files={"file": ("any name.txt", CONCERT.read_bytes())}
    )
    assert (answer["label"], answer["uncertain"], answer["warnings"]) == ("live", False, [])
    assert answer["confidence"] == answer["probabilities"]["live"]
    assert answer["model_version"].startswith("live-studio-")


@pytest.mark.parametrize("data", [midi(), AUDIO], ids=["midi", "audio"])
def test_a_composer_is_chosen_among_candidates(server, data):
    answer = server.ok(
        "POST", "/composer", files={"file": data}, params={"candidates": ["bach", "Haydn"]}
    )
    assert (
        set(answer["probabilities"])
        == set(answer["votes"]["svm"]["probabilities"])
        == {"Bach", "Haydn"}
    )


@pytest.mark.parametrize("engine", ["neural", "accurate", "nmf"])
def test_every_format_holds_the_same_transcription(server, engine):
    def fetch(form):
        return server.api.post(
            "/transcriptions", files={"file": AUDIO}, params={"engine": engine, "format": form}
        )

    notes = notes_of(fetch("json").json())
    assert score_notes(tune(), notes).f > 0.8
    assert read_note_csv(fetch("csv").content).notes.rows() == notes.rows()
    assert score_notes(notes, read_midi(fetch("midi").content).notes).f_with_offsets == 1
    assert Image.open(io.BytesIO(fetch("png").content)).format == "PNG"


def test_a_warning_reaches_a_caller_who_asked_for_midi(server):
    response = server.api.post(
        "/transcriptions?format=midi", files={"file": AUDIO[: len(AUDIO) // 2]}
    )
    assert "cut off" in json.loads(response.headers["greenroom-warnings"])[0]


def test_a_transcription_can_be_a_job(stored):
    headers = {"Prefer": "respond-async", "Idempotency-Key": "long one"}
    first, again = (
        stored.api.post("/transcriptions", files={"file": AUDIO}, headers=headers) for _ in range(2)
    )
    assert (first.status_code, again.json()["id"]) == (202, first.json()["id"])
    job = stored.ended(first.json()["id"])
    assert score_notes(tune(), notes_of(job["result"])).f > 0.9
    assert len(
        read_midi(stored.api.get(f"/jobs/{job['id']}/notes?format=midi").content).notes
    ) == len(job["result"]["notes"])


def test_audio_midi_and_csv_fuse_on_the_first_clock(server):
    files = {
        "take.wav": AUDIO,
        "late.mid": write_midi(tune().retimed(shift_s=4)),
        "notes.csv": write_note_csv(tune().retimed(shift_s=1)),
        "other.mid": write_midi(dense(200)),
    }
    answer = server.ok(
        "POST",
        "/fusions",
        files=[("file", item) for item in files.items()],
        data={"weights": "1, 2,1,1"},
    )
    assert score_notes(tune(), notes_of(answer)).f == 1
    assert [item["offset_s"] for item in answer["inputs"][:3]] == pytest.approx([0, 4, 1], abs=0.02)
    assert [item["used"] for item in answer["inputs"]] == [True, True, True, False]
    assert "other.mid" in answer["warnings"][0]


@pytest.mark.parametrize(
    ("path", "files", "status", "code", "cause"),
    [
        ("/live-studio", [b""], 415, "unsupported_media", "empty"),
        ("/live-studio", [midi()], 415, "unsupported_media", "MIDI"),
        ("/live-studio", [wav(np.zeros(80_000))], 422, "silent", "silence"),
        ("/live-studio", [], 422, "invalid_request", "file"),
        ("/live-studio", [AUDIO, AUDIO], 422, "invalid_request", "one file"),
        ("/live-studio", [bytes(9_000_000)], 413, "too_large", "8,000,000"),
        ("/live-studio?model_version=nope", [AUDIO], 404, "not_found", "version"),
        ("/composer", [studio_wav(count=3)], 422, "too_short", "notes"),
        ("/composer?candidate=Bach", [midi()], 422, "invalid_request", "candidates"),
        ("/transcriptions?engine=magic", [AUDIO], 422, "invalid_request", "nmf"),
        ("/fusions", [midi()], 422, "invalid_request", "at least 2"),
        ("/fusions", [midi(), b"%PDF-1.4 etc"], 415, "unsupported_media", "(file 2): The file"),
        ("/fusions", [midi(1), write_midi(dense(300))], 422, "different_performances", "No two"),
        ("/fusions?weights=1", [midi(), midi()], 422, "invalid_request", "2 weights"),
        ("/fusions?weights=1,nan", [midi(), midi()], 422, "invalid_request", "weights"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_gets_a_problem_that_names_the_cause(server, path, files, status, code, cause):
    response = server.api.post(path, files=[("file", data) for data in files])
    assert (response.status_code, response.json()["code"]) == (status, code)
    assert response.headers["content-type"] == "application/problem+json"
    assert cause in response.json()["detail"]


def test_an_upload_without_a_length_is_cut_off_at_the_limit(server):
    head = b'--x\r\nContent-Disposition: form-data; name="file"; filename="a"\r\n\r\n'
    headers = {"Content-Type": "multipart/form-data; boundary=x"}
    assert (
        server.api.post(
            "/live-studio", content=iter([head, *[bytes(10**6)] * 9]), headers=headers
        ).status_code
        == 413
    )


def test_the_analyses_store_nothing(launch):
    server = launch().ready()
    for path in ("/live-studio", "/composer", "/transcriptions"):
        server.ok("POST", path, files={"file": AUDIO})
    assert server.ok("GET", "/tracks")["items"] == []
    assert [*(server.folder / "files").iterdir(), *(server.folder / "scratch").iterdir()] == []
