"""A label's delivery through the API: tags, albums, corrections and takedowns."""

import csv
import io
import secrets

import numpy as np
import pytest

from tests.sounds import live_wav, midi, studio_wav, wav
from tests.tagged import tagged


def key_with(server, *scopes, **more):
    issued = server.ok("POST", "/admin/keys", json={"name": "x", "scopes": scopes} | more)
    return server.client(issued["key"])


def ids(server, path, **query):
    return [item["id"] for item in server.ok("GET", path, params=query)["items"]]


def test_tags_make_albums_that_can_be_searched_exported_and_labelled(stored):
    tags = {"album_artist": "Orchestre Séculaire", "artist": "Solo"}
    second = stored.add(tagged(1, album="Nuits (Disc 2)", track="1", title="B", **tags))
    first = stored.add(tagged(2, album="Nuits", track="9", title="Tag", **tags), title="Mine")
    assert (first["title"], first["artist"], second["disc_number"]) == ("Mine", "Solo", 2)
    (album_id,) = ids(stored, "/albums", q="seculaire nuits")
    album = stored.ok("GET", f"/albums/{album_id}")
    assert [album[name] for name in ("title", "artist", "track_count", "disc_count")] == [
        *("Nuits", "Orchestre Séculaire", 2, 2)
    ]
    both = [first["id"], second["id"]]
    assert [track["id"] for track in album["tracks"]] == both
    assert (
        ids(stored, "/tracks", album_id=album_id) == ids(stored, "/tracks", q="SECULAIRE") == both
    )
    text = stored.api.get("/export", params={"album": "Nuits", "format": "csv"}).text
    assert [row["track_number"] for row in csv.DictReader(io.StringIO(text))] == ["9"]
    stored.ok("PUT", f"/albums/{album_id}/labels/live-studio", json={"label": "Live"})
    assert ids(stored, "/tracks", album_id=album_id, label="live", labelled=True) == both
    assert ids(stored, "/tracks", album_id=album_id, labelled=False) == []
    stored.ok("PATCH", f"/tracks/{first['id']}", json={"album": "Jours"})
    assert stored.ok("GET", f"/albums/{album_id}")["track_count"] == 1
    stored.ok("DELETE", f"/tracks/{second['id']}")
    assert stored.api.get(f"/albums/{album_id}").status_code == 404
    assert ids(stored, "/albums", q="seculaire nuits") == []


def test_an_edit_changes_only_what_it_names_and_outlasts_the_tags(stored):
    data = tagged(3, title="Tag", artist="Tag", album="Edited")
    track = stored.analysed(stored.add(data, external_id="edited", metadata='{"a": [1]}'))
    other = stored.add(midi(300), external_id="taken")
    path = f"/tracks/{track['id']}"
    edited = stored.ok("PATCH", path, json={"title": "Mine", "artist": None})
    assert edited["updated_at"] > track["updated_at"]
    assert stored.add(data, external_id="edited") == stored.ok("PATCH", path, json={}) == edited
    assert [edited[name] for name in ("title", "artist", "album", "metadata")] == [
        *("Mine", None, "Edited", {"a": [1]})
    ]
    for body, status in (({"external_id": "taken"}, 409), ({"titel": "x"}, 422)):
        assert stored.api.patch(path, json=body).status_code == status
    assert ids(stored, "/tracks", external_id=["edited", "taken"]) == [other["id"], track["id"]]


@pytest.mark.parametrize("how", ["put", "upload"])
def test_a_corrected_master_keeps_the_id_the_fields_and_the_label(stored, how):
    name, master = f"master-{how}", live_wav(301)
    track = stored.analysed(stored.add(tagged(4, artist="Tag"), external_id=name, title="Mine"))
    path = f"/tracks/{track['id']}"
    stored.ok("PUT", f"{path}/labels/live-studio", json={"label": "live"})
    if how == "put":
        replaced = stored.ok("PUT", f"{path}/file", files={"file": master})
    else:
        query = {"on_conflict": "replace", "analyses": "live-studio"}
        replaced = stored.ok(
            "POST", "/tracks", files={"file": master}, data={"external_id": name}, params=query
        )
    after = stored.analysed(replaced)
    assert [after[name] for name in ("id", "title", "artist", "labels")] == [
        *(track["id"], "Mine", "Tag", {"live-studio": "live"})
    ]
    assert [one["predictions"]["live-studio"]["label"] for one in (track, after)] == [
        "studio",
        "live",
    ]
    assert stored.api.get(f"{path}/file").content == master
    assert stored.api.put(f"{path}/file", files={"file": midi()}).status_code == 422


def test_a_replaced_file_changes_no_field_and_a_silent_one_changes_nothing(stored):
    query = {"name_as_title": True, "analyses": "live-studio"}
    files = {"file": ("Harbour Lights.flac", tagged(310))}
    track = stored.analysed(stored.ok("POST", "/tracks", files=files, params=query))
    path = f"/tracks/{track['id']}"
    refusal = stored.api.put(f"{path}/file", files={"file": wav(np.zeros(200_000))})
    assert (refusal.status_code, refusal.json()["code"]) == (422, "silent")
    assert stored.api.get(f"{path}/file").content == files["file"][1]
    for seed in (310, 311):
        master = tagged(seed, title="HL_MASTER_v3_final", album="Bounces")
        after = stored.analysed(stored.ok("PUT", f"{path}/file", files={"file": master}))
        assert (after["title"], after["album"]) == ("Harbour Lights", None)
        assert stored.api.get(f"{path}/file").content == master


def test_a_track_without_an_id_can_be_blocked_and_let_in_again(stored):
    def send(**tags):
        return stored.api.post("/tracks?analyses=live-studio", files={"file": tagged(312, **tags)})

    stored.ok("DELETE", f"/tracks/{send(title='Withdrawn').json()['id']}", params={"block": True})
    block = stored.ok("GET", "/blocks")["items"][0]
    assert (block["external_id"], block["title"], block["blocks_audio"]) == (
        None,
        "Withdrawn",
        True,
    )
    assert f"DELETE /v1/blocks/{block['id']}" in send(title="Disguised").json()["detail"]
    stored.ok("DELETE", f"/blocks/{block['id']}")
    assert send().status_code == 201


def test_a_blocked_id_stays_out_until_it_is_unblocked(stored):
    def send():
        return stored.api.post("/tracks", files={"file": midi(302)}, data={"external_id": "a/b c"})

    query = {"external_id": "a/b c"}
    for block, status in ((False, 201), (True, 409)):
        assert send().is_success
        stored.ok("DELETE", "/tracks", params=query | {"block": block})
        assert ids(stored, "/tracks", **query) == []
        assert send().status_code == status
    assert send().json()["code"] == "blocked"
    assert "a/b c" in [block["external_id"] for block in stored.ok("GET", "/blocks")["items"]]
    stored.ok("DELETE", "/blocks", params=query)
    assert send().status_code == 201
    for address in ("/tracks", "/tracks?external_id=", "/tracks?external_id=a&external_id=b"):
        assert stored.api.delete(address).status_code == 422


def test_an_upload_can_ask_for_no_second_track_of_the_same_bytes(stored):
    def send():
        query = {"deduplicate": True, "name_as_title": True}
        return stored.api.post("/tracks", files={"file": ("My Tune.mid", midi(303))}, params=query)

    first, second = send(), send()
    assert (first.status_code, second.status_code) == (201, 200)
    assert (second.json()["id"], second.json()["title"]) == (first.json()["id"], "My Tune")


def test_a_label_can_be_put_back_as_unreviewed_and_a_name_keeps_one_spelling(stored):
    first = stored.add(midi(304), composer="Ouzounoff")
    assert stored.add(midi(305), composer="OUZOUNOFF ")["labels"] == {"composer": "Ouzounoff"}
    assert first["labels_reviewed"] == {"composer": False}
    for reviewed in (True, False):
        body = {"label": "ouzounoff", "reviewed": reviewed}
        track = stored.ok("PUT", f"/tracks/{first['id']}/labels/composer", json=body)
        assert (track["labels"], track["labels_reviewed"]) == (
            first["labels"],
            {"composer": reviewed},
        )


def test_the_review_queue_pages_and_says_how_many_wait(stored):
    for _ in range(3):
        stored.analysed(stored.add(live_wav(306), live_studio="studio"))
    whole, paged, cursor = stored.ok("GET", "/review?limit=1000"), [], ""
    while cursor is not None:
        page = stored.ok("GET", "/review", params={"limit": 2, "cursor": cursor})
        paged, cursor = paged + [track["id"] for track in page["items"]], page["next_cursor"]
    assert paged == [track["id"] for track in whole["items"]]
    assert page["waiting"] == len(paged) >= 3
    for track in whole["items"]:
        stored.ok("DELETE", f"/tracks/{track['id']}")


def test_no_write_shows_predictions_to_a_key_that_may_not_read(stored):
    data, name = studio_wav(307), secrets.token_hex(4)
    track, writer = stored.analysed(stored.add(data, external_id=name)), key_with(stored, "write")
    path = f"/tracks/{track['id']}"
    answers = [
        writer.put(f"{path}/labels/live-studio", json={"label": "studio"}),
        writer.patch(path, json={}),
        writer.put(f"{path}/file", files={"file": data}),
        writer.post(
            "/tracks?analyses=live-studio", files={"file": data}, data={"external_id": name}
        ),
        writer.post(f"{path}/analyses", json={"analyses": ["live-studio"]}),
    ]
    assert track["predictions"]
    assert [answer.json()["predictions"] for answer in answers] == [{}] * 5


def test_a_second_prefer_header_counts(server):
    headers = [("Prefer", "wait=5"), ("Prefer", "respond-async")]
    answer = server.api.post("/transcriptions", files={"file": studio_wav()}, headers=headers)
    assert answer.status_code == 202
