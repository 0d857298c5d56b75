import json
import subprocess

import pytest
from standardwebhooks import Webhook

from app.analyses import TASKS
from tests.servers import GREENROOM, environment, mock_server, until
from tests.sounds import midi, studio_wav
from tests.upgrade.steps import idle, label, prediction, sound

KEPT = ("id", "external_id", "isrc", "title", "artist", "sha256", "labels", "created_at")


@pytest.fixture
def receiver():
    received = []

    def answer(request):
        received.append((request.body, dict(request.headers)))
        request.reply(204)

    with mock_server(answer) as url:
        yield url, received


def train_from_files(folder, settings):
    rows = ["file,label,group"]
    for seed in range(20, 26):
        (folder / f"{seed}.wav").write_bytes(sound(seed))
        rows.append(f"{seed}.wav,{('studio', 'live')[seed % 2]},{seed}")
    (folder / "list.csv").write_text("\n".join(rows))
    command = [*GREENROOM, "train", "live-studio", "list.csv"]
    printed = subprocess.check_output(
        command, cwd=folder, env=environment(folder / "data", **settings)
    )
    return json.loads(printed)["model_version"]


def test_what_the_first_release_stored_opens_whole(launch, backend, release, receiver, tmp_path):
    settings = backend | {"webhook_hosts": "127.0.0.1"}
    old = launch(**settings, **release).ready()
    stored = [
        old.add(
            sound(seed),
            external_id=f"old-{seed}",
            title=f"Séculaire {seed}",
            artist=f"Artist {seed}",
            **({"live_studio": ("studio", "live")[seed % 2]} if seed < 4 else {}),
        )
        for seed in range(6)
    ]
    transcribed = old.add(studio_wav(7, 40), ("composer", "transcription"))
    piece = old.add(midi(), ("composer", "transcription"), composer="Tunesmith")
    old.ok("PUT", f"/tracks/{stored[4]['id']}/labels/live-studio", json={"label": "studio"})
    key = old.ok("POST", "/admin/keys", json={"name": "reader", "scopes": ["read"]})["key"]
    run = old.ok("POST", "/admin/cotraining", json={"task": "live-studio", "rounds": 2})
    cotrained = old.ended(run["id"])["result"]["model_version"]
    old.ok("POST", f"/admin/models/{cotrained}/activate")
    from_files = train_from_files(tmp_path, settings | release)
    idle(old)
    answers = {version: label(old, version) for version in (cotrained, from_files)}
    composer = old.ok("POST", "/composer", files={"file": midi(3)})
    old.stop()

    old = launch(keep_audio=False, **settings, **release).ready()
    without_audio = old.analysed(old.add(sound(9)))
    assert not without_audio["file_kept"]
    old.stop()

    old = launch(embedded_worker=False, **settings, **release).ready()
    url, received = receiver
    secret = old.ok("POST", "/admin/webhooks", json={"url": url})["secret"]
    cursor = old.ok("GET", "/changes")["next_cursor"]
    queued = old.add(sound(11))
    transcription = old.ok(
        "POST", "/transcriptions", files={"file": sound(0)}, headers={"Prefer": "respond-async"}
    )
    tracks = old.ok("GET", "/tracks")["items"]
    notes = old.ok("GET", f"/tracks/{transcribed['id']}/notes")["notes"]
    versions = {version["id"] for version in old.ok("GET", "/admin/models")["items"]}
    old.stop()

    # Before any job has run, everything reads as it was stored, and old versions answer as before.
    new = launch(embedded_worker=False, **settings).ready()
    opened = new.client(key).get("/tracks").json()["items"]
    assert [[one[name] for name in KEPT] for one in opened] == [
        [one[name] for name in KEPT] for one in tracks
    ]
    assert len(new.ok("GET", "/tracks?q=seculaire")["items"]) == len(stored)
    assert new.api.get(f"/tracks/{stored[0]['id']}/file").content == sound(0)
    assert new.ok("GET", f"/tracks/{transcribed['id']}/notes")["notes"] == notes
    assert new.ok("GET", f"/tracks/{piece['id']}/results/composer")["probabilities"]
    assert versions <= {version["id"] for version in new.ok("GET", "/admin/models")["items"]}
    assert label(new)["model_version"] == cotrained
    for version, answer in answers.items():
        assert label(new, version)["votes"] == pytest.approx(answer["votes"], abs=0.002)
        assert label(new, version)["probabilities"] == pytest.approx(
            answer["probabilities"], abs=0.002
        )
    again = new.ok(
        "POST",
        "/composer",
        files={"file": midi(3)},
        params={"model_version": composer["model_version"]},
    )
    assert again["probabilities"] == pytest.approx(composer["probabilities"], abs=0.002)

    launch("worker", **settings).ready()
    jobs = idle(new)
    assert new.ended(transcription["id"])["result"]["notes"]
    assert prediction(new, queued)["label"] == "live"
    assert queued["id"] in {
        item["id"] for item in new.ok("GET", f"/changes?cursor={cursor}")["items"]
    }
    assert Webhook(secret).verify(*until(lambda: received)[0])["type"]

    # The features were refilled, and the co-trained version has a successor on them.
    assert {"refill", "refit"} <= {job["kind"] for job in jobs}
    successor = new.ok("GET", f"/admin/models/{label(new)['model_version']}")
    assert (successor["origin"], successor["parent_id"]) == ("refit", cotrained)
    assert successor["extractors"] == ["listening-3", "hidden-1"]
    assert successor["trained_on"]["labelled"] == 5
    for seed, track in enumerate(stored):
        made = prediction(new, track)
        assert (made["model_version"], made["stale"]) == (successor["id"], False)
        assert made["label"] == ("studio", "live")[seed % 2]
    last = prediction(new, without_audio)
    assert (last["model_version"], last["label"], last["stale"]) == (cotrained, "live", True)
    assert prediction(new, piece, "composer")["model_version"] == TASKS["composer"].shipped[0].id

    # A version that cannot be refitted answers for new tracks, and for those stored since.
    since = new.analysed(new.add(sound(13)))
    new.ok("POST", f"/admin/models/{from_files}/activate")
    latest = new.add(sound(15))
    idle(new)
    for track in (since, latest, without_audio):
        made = prediction(new, track)
        assert (made["model_version"], made["stale"]) == (from_files, False)
    run = new.ok("POST", "/admin/cotraining", json={"task": "live-studio", "rounds": 1})
    child = new.ended(run["id"])["result"]["model_version"]
    assert label(new, child)["label"] == "live"
