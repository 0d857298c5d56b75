import os
import unicodedata
from urllib.parse import quote, unquote

import pytest

from app.catalog.listing import Listing
from app.catalog.sources import Sources
from app.errors import ForbiddenError, GreenroomError, InvalidRequestError
from tests.servers import mock_server


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(b"music")


def listed(root, prefix):
    listing = Listing(Sources([str(root)]))
    files = sorted(os.path.relpath(entry["file"], root) for entry in listing.under(str(prefix)))
    return files, dict(listing.skipped)


def test_a_delivery_gives_all_its_music_and_counts_the_rest(tmp_path):
    suffixes = ("wmv", "m4v", "avi", "ts", "3gp", "rf64", "bwf", "spx", "MP3")
    music = [
        "...Tune.mp3",
        ".hidden/a.flac",
        os.fsdecode(b"caf\xe9.mp3"),
        *(f"a.{s}" for s in suffixes),
    ]
    bins = (
        "$RECYCLE.BIN",
        "#recycle",
        ".Trashes/501",
        "x/@eaDir/a.mp3",
        ".AppleDouble",
        "__MACOSX",
    )
    make(tmp_path, *music, *(f"{name}/a.mp3" for name in bins), "cover.jpg", "._a.mp3")
    assert listed(tmp_path, tmp_path) == (sorted(music), {"system_folder": 6, "not_music": 2})


def test_linked_folders_are_followed_once_and_only_inside_the_roots(tmp_path):
    make(tmp_path, "root/new/own/a.mp3", "root/pool/b.mp3", "root/other/c.mp3", "outside/d.mp3")
    links = {
        "pool": "../pool",
        "again": "../pool",
        "own2": "own",
        "up": "..",
        "out": "../../outside",
    }
    for name, target in links.items():
        (tmp_path / "root/new" / name).symlink_to(target)
    assert listed(tmp_path / "root", tmp_path / "root/new") == (
        ["new/own/a.mp3", "pool/b.mp3"],
        {"repeated_link": 3, "link_outside_roots": 1},
    )


def test_every_way_to_write_a_location_finds_the_listed_one(tmp_path):
    decomposed, latin = unicodedata.normalize("NFD", "é/Café.mp3"), os.fsdecode(b"No\xebl.mp3")
    make(tmp_path, "a b.mp3", "x/y.mp3", decomposed, latin)
    find = Sources([str(tmp_path)]).find
    for written in ("./a b.mp3", "/a b.mp3", "x/../a b.mp3"):
        assert find(f"{tmp_path}/{written}") == f"{tmp_path}/a b.mp3"
    assert find(f"file://{tmp_path}/a%20b.mp3") == f"{tmp_path}/a b.mp3"
    assert find(f"{tmp_path}/é/Café.mp3") == f"{tmp_path}/{decomposed}"
    assert find(f"{tmp_path}/Noël.mp3") == f"{tmp_path}/{latin}"


def test_a_loop_of_links_or_a_pipe_is_an_ordinary_error_and_leads_nowhere(tmp_path):
    make(tmp_path, "root/a.mp3", "secret.mp3")
    root, sources = tmp_path / "root", Sources([str(tmp_path / "root")])
    (root / "loop").symlink_to("loop")
    (root / "out").symlink_to("../secret.mp3")
    os.mkfifo(root / "pipe")
    for name in ("loop", "pipe", "x" * 5000, "\ud800", "\0"):
        with pytest.raises(GreenroomError):
            sources.fetch(sources.find(f"{root}/{name}"), tmp_path / "copy")
    with pytest.raises(ForbiddenError):
        sources.fetch(f"{root}/loop/../out", tmp_path / "copy")


@pytest.mark.parametrize(
    "text",
    [
        "File,titel,Track Number,label\na.mp3,x,3,y\n",
        '{"file": "a.mp3", "titel": "x", "track_number": 3.0, "label": NaN}\n',
    ],
)
def test_a_manifest_s_unknown_columns_are_named(tmp_path, text):
    (path := tmp_path / "list").write_text(text)
    listing = Listing(Sources([]))
    (entry,) = listing.manifest(path, "s3://in/new/list")
    assert (entry["file"], int(entry["track_number"])) == ("s3://in/new/a.mp3", 3)
    assert listing.unknown_columns == ["titel", "label"]


@pytest.mark.parametrize(
    "text",
    [
        "Path,Track Title,Version,Track #,UPC/EAN,Live/Studio\na.mp3,Rain,Edit,3,123456789012,Y\n",
        "File,Title,Song,Mix,Track No.,Barcode,Is Live?\na.mp3,Rain,x,Edit,3,123456789012,TRUE\n",
        '{"File": "a.mp3", "Track Title": "Rain", "version": "Edit", "track_number": "3", '
        '"EAN": "123456789012", "live_studio": true}',
    ],
)
def test_a_manifest_may_have_the_headers_and_flags_of_a_delivery(tmp_path, text):
    (path := tmp_path / "list").write_text(text)
    assert list(Listing(Sources([])).manifest(path, "/in/list")) == [
        {"file": "/in/a.mp3", "title": "Rain", "version": "Edit", "track_number": "3"}
        | {"upc": "123456789012", "live_studio": "live"}
    ]


@pytest.mark.parametrize(
    "text",
    [
        'Source,File,URL,Title,ISRC\nCD,\xa0a.mp3\xa0,x,\xa0"Rain, Again",N/A\n',
        '{"file": "\xa0a.mp3 ", "url": "x", "title": "Rain, Again", "isrc": "#N/A"}',
    ],
)
def test_padding_further_paths_and_n_a_make_no_difference_to_a_row(tmp_path, text):
    (path := tmp_path / "list").write_text(text)
    assert list(Listing(Sources([])).manifest(path, "/in/list")) == [
        {"file": "/in/a.mp3", "title": "Rain, Again", "isrc": None}
    ]


def test_a_column_named_track_is_not_taken_for_a_number_if_it_may_be_the_title(tmp_path):
    (path := tmp_path / "list").write_text("file,Track,live_studio\na.mp3,Rain,n\n")
    (entry,) = (listing := Listing(Sources([]))).manifest(path, "/in/list")
    assert (entry["live_studio"], listing.unknown_columns) == ("studio", ["track"])


def test_a_manifest_in_another_encoding_is_refused_with_the_remedy(tmp_path):
    (path := tmp_path / "list").write_bytes(b"file\n" + b"a.mp3\n" * 9000 + b"caf\xe9.mp3\n")
    with pytest.raises(InvalidRequestError, match="UTF-8"):
        list(Listing(Sources([])).manifest(path, "/in/list"))


def test_odd_keys_in_a_bucket_are_listed_and_read_as_they_are(tmp_path, monkeypatch):
    """A mock, since the S3 server of the tests tidies such keys."""
    keys = {"new/a//b.mp3": b"one", "new/\x01.mp3": b"two", "new/folder/": b""}

    def answer(request):
        if "list-type" in request.path:
            items = "".join(
                f"<Contents><Key>{quote(key)}</Key><Size>{len(data)}</Size></Contents>"
                for key, data in keys.items()
            )
            page = f"<ListBucketResult><EncodingType>url</EncodingType>{items}</ListBucketResult>"
            request.reply(200, page.encode())
        else:
            request.reply(200, keys[unquote(request.path).removeprefix("/inbox/")])

    with mock_server(answer) as url:
        settings = dict.fromkeys(("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "test")
        for name, value in (settings | {"AWS_ENDPOINT": url, "AWS_ALLOW_HTTP": "true"}).items():
            monkeypatch.setenv(name, value)
        sources, read = Sources(["s3://inbox/new"]), []
        for entry in (listing := Listing(sources)).under("s3://inbox/new/"):
            sources.fetch(sources.find(entry["file"]), tmp_path / "copy")
            read.append((tmp_path / "copy").read_bytes())
    assert (read, listing.skipped) == ([b"one", b"two"], {"folder_marker": 1})
