import json
import os
import unicodedata

import pytest

from tests.servers import until
from tests.sounds import live_wav, midi, studio_wav
from tests.tagged import tagged


def folder_of(server, name, files):
    (folder := server.inbox / name).mkdir()
    for file, data in files.items():
        (folder / file).write_bytes(data)
    return folder


def counts(job):
    return tuple(job["result"][name] for name in ("imported", "failed", "skipped"))


def run(server, **request):
    job = server.ended(server.ok("POST", "/imports", json=request)["id"])
    return job, server.ok("GET", f"/imports/{job['id']}/items")["items"]


def test_a_folder_is_imported_once_and_a_bad_file_fails_alone(stored):
    files = {
        "a.wav": live_wav(40),
        "b é.mid": midi(41),
        "broken.mp3": b"not audio",
        "cover.jpg": b"\xff\xd8\xff",
    }
    folder = folder_of(stored, "folder", files)
    job, items = run(stored, prefix=str(folder))
    assert (counts(job), job["progress"]["done"]) == ((2, 1, 1), 3)
    assert [item["error"]["code"] for item in items if item["error"]] == ["unsupported_media"]
    (track,) = stored.ok("GET", "/tracks", params={"external_id": str(folder / "a.wav")})["items"]
    assert (track["title"], list(track["predictions"])) == ("a", ["live-studio"])
    assert {item["track_id"] for item in run(stored, prefix=str(folder))[1]} == {
        item["track_id"] for item in items
    }

    (folder / "broken.mp3").write_bytes(studio_wav(42))
    stored.ok("POST", f"/imports/{job['id']}/resume")
    assert counts(stored.ended(job["id"])) == (3, 0, 1)


@pytest.mark.parametrize("suffix", ["csv", "jsonl"])
def test_a_manifest_brings_ids_and_labels_and_reports_each_bad_row(stored, suffix):
    rows = [
        ("a.wav", f"id-{suffix}", "Studio "),
        ("gone.wav", "", ""),
        ("a.wav", "x", "maybe"),
        ("../../data/greenroom.db", "", ""),
    ]
    text = "\ufeffFile;External ID;live_studio\r\n" + "".join(
        ";".join(row) + "\r\n" for row in rows
    )
    if suffix == "jsonl":
        text = "\n".join(
            json.dumps(dict(zip(("file", "external_id", "live_studio"), row, strict=True)))
            for row in rows
        )
    folder = folder_of(stored, suffix, {"a.wav": studio_wav(43), f"list.{suffix}": text.encode()})
    _, items = run(stored, manifest=str(folder / f"list.{suffix}"))
    assert [item["error"] and item["error"]["code"] for item in items] == [
        None,
        "not_found",
        "invalid_request",
        "forbidden",
    ]
    track = stored.ok("GET", f"/tracks/{items[0]['track_id']}")
    assert (track["external_id"], track["labels"]) == (f"id-{suffix}", {"live-studio": "studio"})


def test_a_bucket_prefix_is_imported(stored, request):
    if "storage_url" not in stored.settings:
        pytest.skip("needs the S3 server")
    bucket = request.getfixturevalue("s3").store("s3://inbox")
    for name in ("allowed/new/one no. 1.wav", "allowed/newer/two.wav"):
        bucket.put(name, live_wav(44))
    for name in ("allowed/new/marker", "allowed/new/@eaDir/one.wav"):
        bucket.put(name, b"")
    job, items = run(stored, prefix="s3://inbox/allowed/new")
    assert job["result"]["skipped_by_reason"] == {"folder_marker": 1, "system_folder": 1}
    assert (job["result"]["imported"], items[0]["source"]) == (
        1,
        "s3://inbox/allowed/new/one no. 1.wav",
    )


def test_a_bucket_is_synced_by_its_etags_and_its_files_are_played_in_place(stored, request):
    if "storage_url" not in stored.settings:
        pytest.skip("needs the S3 server")
    bucket = request.getfixturevalue("s3").store("s3://inbox")

    def outcomes(**source):
        job, items = run(stored, in_place=True, **source)
        moved = stored.ok("GET", f"/imports/{job['id']}/items", params={"outcome": "moved"})
        assert len(moved["items"]) == job["result"]["moved"]
        return {item["source"].rpartition("/")[2]: item["outcome"] for item in items}

    prefix = "s3://inbox/allowed/sync"
    for name, seed in (("a", 57), ("b", 58), ("c", 59)):
        bucket.put(f"allowed/sync/{name}.mid", midi(seed))
    assert set(outcomes(prefix=prefix).values()) == {"new"}
    bucket.put("allowed/sync/d.mid", midi(58))
    for name in "bc":
        bucket.delete(f"allowed/sync/{name}.mid")
    assert outcomes(prefix=prefix) == {"a.mid": "unchanged", "d.mid": "moved", "c.mid": "missing"}
    bucket.put("allowed/sync/list.csv", b"file\na.mid\n")
    assert outcomes(manifest=f"{prefix}/list.csv") == {"a.mid": "unchanged"}
    (track,) = stored.ok("GET", "/tracks", params={"external_id": f"{prefix}/d.mid"})["items"]
    assert stored.api.get(f"/tracks/{track['id']}/file").content == midi(58)
    bucket.put("allowed/sync/d.mid", midi(58)[::-1])
    assert stored.api.get(f"/tracks/{track['id']}/file").status_code == 404


def test_eight_bit_tags_are_counted_and_read_again_in_the_encoding_that_is_named(stored):
    tag = b"TAG" + "Утро".encode("cp1251").ljust(124, b"\0") + b"\xff"
    folder = folder_of(stored, "code-page", {"a.mp3": tagged(60, "mp3") + tag})
    result = run(stored, prefix=str(folder))[0]["result"]
    assert (result["files_with_8_bit_tags"], "tag_encoding" in result["notes"][0]) == (1, True)
    job, items = run(stored, prefix=str(folder), tag_encoding="Windows-1251")
    assert (job["result"]["retagged"], job["result"]["notes"]) == (1, [])
    assert tracks_of(stored, items)[0]["title"] == "Утро"


def test_a_delivery_in_another_format_is_told_what_is_accepted(stored):
    for source in ({"prefix": f"{stored.inbox}/ern.xml"}, {"manifest": f"{stored.inbox}/a.XLSX"}):
        refusal = stored.api.post("/imports", json=source)
        assert (refusal.status_code, "CSV or JSON Lines" in refusal.json()["detail"]) == (422, True)


def test_nothing_outside_the_allowed_roots_is_read(stored):
    (stored.inbox / "link").symlink_to(stored.folder)
    outside = [
        stored.folder,
        f"{stored.inbox}/../data",
        f"{stored.inbox}-other",
        stored.inbox / "link",
        f"{stored.url}/healthz",
    ]
    for prefix in [*outside, "s3://inbox/allowed-not", "s3://inbox/allowed/../x", "s3://greenroom"]:
        assert stored.api.post("/imports", json={"prefix": str(prefix)}).status_code == 403, prefix


def test_an_upload_overtakes_an_import_which_can_be_cancelled_and_resumed(stored):
    folder = folder_of(stored, "many", {f"{seed}.mid": midi(100 + seed) for seed in range(200)})
    job_id = stored.ok("POST", "/imports", json={"prefix": str(folder)})["id"]
    until(lambda: stored.ok("GET", f"/jobs/{job_id}")["progress"]["done"])
    assert stored.analysed(stored.add(midi(45)))["status"] == "analysed"
    assert stored.ok("POST", f"/jobs/{job_id}/cancel")["progress"]["done"] < 200
    stored.ok("POST", f"/imports/{job_id}/resume")
    assert counts(stored.ended(job_id)) == (200, 0, 0)
    assert (
        len(stored.ok("GET", "/tracks", params={"q": str(folder), "limit": 1000})["items"]) == 200
    )


def tracks_of(server, items):
    return [server.ok("GET", f"/tracks/{item['track_id']}") for item in items]


def test_importing_a_prefix_again_undoes_no_manifest_and_changes_nothing(stored):
    latin, decomposed = os.fsdecode(b"No\xebl.mid"), unicodedata.normalize("NFD", "Été.mid")
    folder = folder_of(
        stored, "again", {"a b.mid": midi(50), latin: midi(51), decomposed: midi(52)}
    )
    before = tracks_of(stored, run(stored, prefix=str(folder))[1])
    assert {track["title"] for track in before} == {"a b", "Noël", "Été"}
    rows = ["./a b.mid", f"file://{folder}/a%20b.mid", "Noël.mid", "Été.mid"]
    (manifest := folder / "list.csv").write_text(
        "file,title,titel\n" + "".join(f"{row},Mine,x\n" for row in rows)
    )
    job, items = run(stored, manifest=str(manifest))
    assert (counts(job), job["result"]["unknown_columns"]) == ((4, 0, 0), ["titel"])
    titled = {track["id"]: track for track in tracks_of(stored, items)}
    assert {track["id"]: "Mine" for track in before} == {
        i: one["title"] for i, one in titled.items()
    }
    again = tracks_of(stored, run(stored, prefix=str(folder))[1])
    assert {track["id"]: track for track in again} == titled


def test_no_row_ends_the_whole_import(stored):
    folder = folder_of(stored, "odd", {"a.mid": midi(53)})
    (folder / "loop.mp3").symlink_to("loop.mp3")
    rows = [
        {"file": "a.mid", "title": float("nan"), "metadata": {"gain": float("inf")}},
        *({"file": name} for name in ("loop.mp3", "\0", "\ud800.mp3", "x" * 9000, 7, None)),
        {"file": "s3://elsewhere/\x01.mp3"},
        *({"file": "a.mid", "title": value} for value in ("\0", "\ud800", ["x"], 10**600)),
    ]
    (manifest := folder / "list.jsonl").write_text("\n".join(map(json.dumps, rows)))
    job, items = run(stored, manifest=str(manifest))
    assert (job["status"], counts(job)) == ("succeeded", (1, len(rows) - 1, 0))
    assert "internal_error" not in {item["error"]["code"] for item in items[1:]}


def test_audio_left_in_place_is_played_replaced_and_taken_down_for_good(stored):
    masters = [tagged(seed, ISRC="FRZ039800212", title=f"Take {seed}") for seed in (54, 55)]
    folder = folder_of(stored, "in-place", {"a.flac": masters[0]})
    request = {"prefix": str(folder), "in_place": True, "external_id_tag": "isrc"}
    job, items = run(stored, **request)
    assert (
        stored.ok("GET", f"/imports/{job['id']}") == stored.ok("GET", "/imports")["items"][0] == job
    )
    (track,) = tracks_of(stored, items)
    path = f"/tracks/{track['id']}"
    assert (track["external_id"], track["in_place"]) == ("FRZ039800212", True)
    assert not list(stored.folder.rglob(f"{track['sha256']}*"))
    assert stored.api.get(f"{path}/file").content == masters[0]
    stored.analysed(stored.ok("POST", f"{path}/analyses", json={"analyses": ["transcription"]}))
    assert stored.ok("GET", f"{path}/notes")["notes"]

    (folder / "a.flac").write_bytes(masters[1])
    assert stored.api.get(f"{path}/file").status_code == 404
    assert run(stored, **request)[1][0]["error"]["code"] == "conflict"
    (replaced,) = tracks_of(stored, run(stored, **request, on_conflict="replace")[1])
    assert (replaced["id"], replaced["title"]) == (track["id"], "Take 55")
    assert stored.ok("GET", f"{path}/notes")["notes"]

    stored.ok("DELETE", path, params={"block": True})
    job, (item,) = run(stored, **request)
    assert (job["result"]["skipped_by_reason"], item["status"]) == ({"blocked": 1}, "blocked")
    assert (folder / "a.flac").read_bytes() == masters[1]


def test_a_large_import_that_is_cancelled_and_resumed_while_listing_holds_up_no_other(stored):
    rows = "file\n" + "".join(f"{number}.mp3\n" for number in range(12_000))
    folder = folder_of(stored, "large", {"list.csv": rows.encode(), "a.mid": midi(56)})
    job_id = stored.ok("POST", "/imports", json={"manifest": str(folder / "list.csv")})["id"]

    def progress():
        return stored.ok("GET", f"/imports/{job_id}")["progress"]

    until(lambda: progress()["stage"])
    for _ in range(3):
        stored.ok("POST", f"/jobs/{job_id}/cancel")
        stored.ok("POST", f"/imports/{job_id}/resume")
    until(lambda: progress()["done"])
    assert counts(run(stored, prefix=str(folder))[0]) == (1, 0, 1)
    cancelled = stored.ok("POST", f"/jobs/{job_id}/cancel")
    assert cancelled["progress"]["total"] == 12_000
    assert cancelled["progress"]["done"] == cancelled["result"]["failed"] < 2000
