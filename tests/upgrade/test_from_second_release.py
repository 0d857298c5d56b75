import subprocess

import pytest

from app.analyses import TASKS
from tests.servers import GREENROOM, environment
from tests.sounds import midi, studio_wav
from tests.tagged import tagged
from tests.upgrade.steps import idle, label, prediction, sound

TASK = "live-studio"


def imported(server, folder):
    job = server.ok("POST", "/imports", json={"prefix": str(folder), "in_place": True})
    return server.ended(job["id"])["result"]


def greenroom(folder, settings, *arguments):
    command = [*GREENROOM, *map(str, arguments)]
    subprocess.run(command, cwd=folder.parent, env=environment(folder, **settings), check=True)


def test_what_the_second_release_stored_opens_whole(
    launch, backend, second_release, request, tmp_path
):
    (delivery := tmp_path / "inbox" / "week 1").mkdir(parents=True)
    (delivery / "01.flac").write_bytes(tagged(title="Rain", version="Live at Wembley", album="Été"))
    settings = backend | {"import_roots": tmp_path / "inbox"}
    old = launch(**settings, **second_release).ready()
    stored = [
        old.add(
            sound(seed),
            artist=f"Ártist {seed}",
            **({"album": "Nights", "album_artist": "Band"} if seed < 2 else {}),
            **({"live_studio": ("studio", "live")[seed % 2]} if seed < 4 else {}),
        )
        for seed in range(6)
    ]
    transcribed = old.add(studio_wav(7, 40), ("composer", "transcription"))
    piece = old.add(midi(), ("composer",), composer="Tunesmith")
    old.ok("PUT", f"/tracks/{stored[4]['id']}/labels/{TASK}", json={"label": "live"})
    old.ok("DELETE", "/tracks?external_id=taken-down&block=true")
    old.ok("PUT", "/admin/operating-point", json={"live_share": 0.4})
    assert imported(old, delivery)["imported"] == 1
    run = old.ok("POST", "/admin/cotraining", json={"task": TASK, "rounds": 2})
    cotrained = old.ended(run["id"])["result"]["model_version"]
    old.ok("POST", f"/admin/models/{cotrained}/activate")
    idle(old)
    answer, composer = label(old), old.ok("POST", "/composer", files={"file": midi(3)})
    exported = old.api.get(f"/admin/models/{cotrained}/file").content
    tracks, albums = (old.ok("GET", path)["items"] for path in ("/tracks", "/albums"))
    notes = old.ok("GET", f"/tracks/{transcribed['id']}/notes")["notes"]
    old.stop()

    # The new release opens a backup that the old one made, in a new place.
    greenroom(tmp_path / "data", settings | second_release, "backup", tmp_path / "backup")
    (tmp_path / "data").rename(tmp_path / "old data")
    if "database_url" in settings:
        settings["database_url"] = request.getfixturevalue("postgres").new_database()
        settings["storage_url"] += "-restored"
    greenroom(tmp_path / "data", settings, "restore", tmp_path / "backup")

    new = launch(embedded_worker=False, **settings).ready()
    opened = new.ok("GET", "/tracks")["items"]
    assert [{name: one[name] for name in tracks[0]} for one in opened] == tracks
    assert new.ok("GET", "/albums")["items"] == albums
    assert new.ok("GET", f"/tracks/{transcribed['id']}/notes")["notes"] == notes
    assert new.api.get(f"/tracks/{stored[0]['id']}/file").content == sound(0)
    assert new.ok("GET", "/admin/operating-point")["live_share"] == 0.4
    assert label(new)["probabilities"] == pytest.approx(answer["probabilities"], abs=0.002)
    pinned = {"model_version": composer["model_version"]}
    again = new.ok("POST", "/composer", files={"file": midi(3)}, params=pinned)
    assert again["probabilities"] == pytest.approx(composer["probabilities"], abs=0.002)
    blocked = new.api.post("/tracks", files={"file": sound(9)}, data={"external_id": "taken-down"})
    assert blocked.json()["code"] == "blocked"

    # The migration gave verdicts, folded names, and each model's own prediction.
    (corrected,) = new.ok("GET", "/tracks?artist=artist 4&verdict=live")["items"]
    assert corrected["verdicts"][TASK]["decided_by"] == "label"
    for track in stored[:2]:
        before = prediction(new, track)
        new.ok("PATCH", f"/tracks/{track['id']}", json={"metadata": {"judged": "again"}})
        assert prediction(new, track)["sources"]["audio"] == before["sources"]["audio"]

    launch("worker", **settings).ready()
    idle(new)
    successor = new.ok("GET", f"/admin/models/{label(new)['model_version']}")
    assert (successor["origin"], successor["parent_id"]) == ("refit", cotrained)
    for seed, track in enumerate(stored):
        made = prediction(new, track)
        assert (made["model_version"], made["stale"]) == (successor["id"], False)
        assert made["sources"]["audio"]["label"] == ("studio", "live")[seed % 2]
    assert prediction(new, piece, "composer")["model_version"] == TASKS["composer"].shipped[0].id
    assert new.ok("GET", f"/tracks/{piece['id']}")["labels"] == {"composer": "Tunesmith"}
    assert new.ok("GET", f"/tracks/{transcribed['id']}")["key"]

    # A job has read the new fields and the audio's identity, so a moved file is the same track.
    (rain,) = new.ok("GET", "/tracks?album=ete")["items"]
    assert (rain["version"], rain["verdicts"][TASK]["label"]) == ("Live at Wembley", "live")
    result = imported(new, delivery.rename(delivery.with_name("week 2")))
    assert (result["moved"], result["new"]) == (1, 0)
    assert new.api.get(f"/tracks/{rain['id']}/file").status_code == 200

    new.ok("DELETE", f"/admin/models/{cotrained}")
    new.ok("POST", "/admin/models", files={"file": exported})
    assert label(new, cotrained)["probabilities"] == pytest.approx(
        answer["probabilities"], abs=0.002
    )
