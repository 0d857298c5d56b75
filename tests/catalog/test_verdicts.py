import csv
import io
import json
import secrets

import pytest

from benchmarks.scale import fill
from tests.sounds import live_wav, midi, studio_wav

TASK = "live-studio"


def label(server, track, name, **body):
    return server.api.put(f"/tracks/{track['id']}/labels/{TASK}", json={"label": name} | body)


def ids(server, **filters):
    return [track["id"] for track in server.ok("GET", "/tracks", params=filters)["items"]]


@pytest.fixture
def supplier():
    return secrets.token_hex(4)


def test_the_verdict_is_the_reviewed_label_or_else_the_prediction(stored, supplier):
    track = stored.analysed(stored.add(studio_wav(1), supplier=supplier, live_studio="live"))
    confidence = track["predictions"][TASK]["confidence"]
    by_model = {"label": "studio", "confidence": confidence, "decided_by": "prediction"}
    assert track["verdicts"] == {TASK: by_model}  # A supplier's claim decides nothing.
    assert ids(stored, supplier=supplier, verdict="studio") == [track["id"]]
    assert ids(stored, supplier=supplier, min_confidence=1) == []

    verdict = label(stored, track, "live").json()["verdicts"][TASK]
    assert verdict == {"label": "live", "confidence": 1, "decided_by": "label"}
    assert ids(stored, supplier=supplier, verdict="studio") == []
    assert ids(stored, supplier=supplier, verdict="Live", min_confidence=1) == [track["id"]]
    assert ids(stored, supplier=supplier, verdict="live", predicted="studio") == [track["id"]]
    line = stored.api.get("/export", params={"supplier": supplier}).text
    assert json.loads(line)["verdicts"][TASK] == verdict
    table = stored.api.get("/export", params={"supplier": supplier, "format": "csv"}).content
    (row,) = csv.DictReader(io.StringIO(table.decode("utf-8-sig")))
    columns = ("verdict", "verdict_confidence", "decided_by", "label_reviewed", "predicted")
    cells = [row[f"live_studio_{name}"] for name in columns]
    assert cells == ["live", "1.0", "label", "true", "studio"]
    assert (row["missing"], row["updated_at"]) == ("false", json.loads(line)["updated_at"])

    assert label(stored, track, None).json()["verdicts"][TASK]["decided_by"] == "prediction"


def test_a_key_that_may_not_read_gets_no_verdict_from_a_write(stored):
    track = stored.analysed(stored.add(studio_wav(1)))
    key = stored.ok("POST", "/admin/keys", json={"name": "writer", "scopes": ["write"]})["key"]
    answer = stored.client(key).patch(f"/tracks/{track['id']}", json={"title": "New"})
    assert answer.json()["verdicts"] == {}


def test_an_undo_does_not_erase_a_later_label(stored):
    track = stored.analysed(stored.add(studio_wav(1)))
    assert label(stored, track, "live", expected={"label": None}).status_code == 200
    assert label(stored, track, "studio").status_code == 200  # A colleague's.
    refused = label(stored, track, None, expected={"label": "live"})
    assert (refused.status_code, "is now studio" in refused.json()["detail"]) == (409, True)
    as_claim = label(stored, track, None, expected={"label": "studio", "reviewed": False})
    assert as_claim.status_code == 409
    assert label(stored, track, None, expected={"label": " Studio"}).json()["labels"] == {}


def test_a_suppliers_claims_count_even_once_an_editor_has_corrected_them(stored, supplier):
    claims = [(studio_wav, "live"), (studio_wav, "studio"), (live_wav, "live"), (live_wav, "")]
    tracks = [
        stored.analysed(
            stored.add(sound(1), supplier=supplier, live_studio=claim, title="A (Live)")
        )
        for sound, claim in claims
    ]
    label(stored, tracks[0], "studio")
    found = stored.ok("GET", "/suppliers?limit=1000")["items"]
    (report,) = (one for one in found if one["supplier"] == supplier)
    sure = tracks[0]["predictions"][TASK]["sources"]["audio"]["live"] <= 0.2
    assert report == {
        "supplier": supplier,
        "tracks": 4,
        "claims": 3,
        "compared": 3,
        "disagreeing": 1,
        "surely_disagreeing": sure,
        "disagreement_rate": 0.3333,
        "overruled": 1,
    }


def test_names_are_found_whatever_their_case_and_a_track_by_its_id_or_composer(stored):
    names = {"artist": "Nírvana Étoile", "album": "In UTÉRO", "album_artist": "Nírvana"}
    track = stored.add(midi(), ("composer",), composer="Fanny Vélasquez-Ort", **names)
    for name, value in names.items():
        assert ids(stored, **{name: value.lower().replace("í", "i")}) == [track["id"]]
    (album,) = stored.ok("GET", "/albums?title=in utero&artist=NIRVANA")["items"]
    assert album["id"] == track["album_id"]
    assert ids(stored, q=track["id"]) == [track["id"]]
    other = stored.add(midi(1), ("composer",))
    stored.ok("PUT", f"/tracks/{other['id']}/labels/composer", json={"label": "Ilse Brandvold"})
    assert ids(stored, task="composer", label="brandvold") == [other["id"]]
    assert ids(stored, q="Brandvold") == [other["id"]]


def test_the_tasks_are_listed_with_their_labels(server):
    live, composer = server.ok("GET", "/tasks")["items"]
    assert (live["name"], live["labels"], live["any_label"]) == (TASK, ["live", "studio"], False)
    assert "Chopin" in composer["labels"]
    assert composer["any_label"]


def test_an_album_of_any_size_is_listed_labelled_and_has_a_verdict(launch, backend, tmp_path):
    settings = {"database_url": f"sqlite:///{tmp_path}/db"} | backend
    server = launch(**settings, embedded_worker=False).ready()
    fill(settings["database_url"], 1200, per_album=1200)
    labelled = server.ok("PUT", f"/albums/a1/labels/{TASK}", json={"label": "live"})
    assert len(labelled["track_ids"]) == 1200
    assert labelled["previous"]["t1001"] == {"label": "studio", "reviewed": False}
    album = server.ok("GET", "/albums/a1")
    assert (album["verdict"], len(album["tracks"]), album["next_cursor"]) == ("live", 1200, None)
    first = server.ok("GET", "/albums/a1?limit=700")
    rest = server.ok("GET", f"/albums/a1?cursor={first['next_cursor']}")
    assert first["tracks"] + rest["tracks"] == album["tracks"]
    label(server, {"id": "t7"}, "studio")
    assert server.ok("GET", "/albums/a1?limit=1")["verdict"] == "mixed"
