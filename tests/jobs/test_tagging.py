import json
import sqlite3
from contextlib import closing

from tests.media.test_tags import bare_mp3, id3v1
from tests.tagged import tagged

UPC = "602547924032"
UNREAD = dict.fromkeys(["description_revision", "album_key", "song_key", "version", "upc"])


def test_an_upgrade_brings_fields_and_albums_up_to_date_and_undoes_no_edit(launch):
    server = launch().ready()
    tags = {"artist": "Zoé", "album": "Hall"}
    mended = server.add(tagged(1, version="Live", barcode=UPC, **tags))
    edited = server.add(tagged(2, title="Tag", genre="Pop", **tags), title="Mine")
    server.ok("PATCH", f"/tracks/{edited['id']}", json={"genre": None})
    replaced = server.add(tagged(3, title="Kept"))
    master = tagged(4, title="MASTER_v3")
    replaced = server.ok("PUT", f"/tracks/{replaced['id']}/file", files={"file": master})
    named = server.add(bare_mp3() + id3v1("Утро".encode("cp1251")))
    for track in (mended, edited, replaced, named):
        server.analysed(track)
    server.stop()

    with closing(sqlite3.connect(next(server.folder.glob("*.db")))) as database, database:
        database.execute(f"UPDATE tracks SET {', '.join(f'{name} = NULL' for name in UNREAD)}")
        for track, title, origin in ((mended, "Stereo", "tag"), (named, "Утро", "name")):
            change = "UPDATE tracks SET title = ?, origins = ? WHERE id = ?"
            origins = dict.fromkeys(tags, "tag") | {"title": origin}
            database.execute(change, (title, json.dumps(origins), track["id"]))
    server = launch().ready()
    (job,) = server.ok("GET", "/jobs?kind=tagging")["items"]
    assert server.ended(job["id"])["result"]["without_audio"] == 0

    mended, edited, replaced, named = (
        server.ok("GET", f"/tracks/{track['id']}") for track in (mended, edited, replaced, named)
    )
    assert (mended["title"], mended["version"], mended["upc"]) == (None, "Live", UPC)
    assert mended["predictions"]["live-studio"]["sources"]["text"]["found_in"] == "version"
    assert (edited["title"], edited["genre"]) == ("Mine", None)
    assert (replaced["title"], named["title"]) == ("Kept", "Утро")
    (album,) = server.ok("GET", "/albums")["items"]
    assert (album["id"], album["upc"], album["track_count"]) == (edited["album_id"], UPC, 2)
    again = server.ok("POST", "/admin/tagging")
    assert server.ended(again["id"])["result"]["updated"] == 0
