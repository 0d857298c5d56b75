"""S3's answers, from a real store and from a mock where that cannot give them."""

import http.client
import os
import secrets
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext

import boto3
import httpx
import psutil
import pytest

from app.errors import (
    DiskFullError,
    InvalidRequestError,
    NotFoundError,
    StoreRefusedError,
    TooLargeError,
    UnavailableError,
)
from app.store import bucket
from app.store.files import open_files, written_whole
from tests.servers import keys_for, mock_server


@pytest.fixture
def connect(monkeypatch):
    def to(endpoint, timeout_s=30, location="s3://greenroom", **more):
        for name, value in (keys_for(endpoint) | more).items():
            monkeypatch.setenv(name, value)
        return open_files(location, timeout_s)

    return to


@pytest.fixture
def source(tmp_path):
    (path := tmp_path / "source").write_bytes(b"0123456789")
    return path


@pytest.fixture(params=["folder", "s3"])
def files(request, connect, tmp_path):
    if request.param == "folder":
        return open_files(str(tmp_path / "store"))
    settings = request.getfixturevalue("s3").settings
    location = f"s3://greenroom/{secrets.token_hex(4)}"
    return connect(settings["AWS_ENDPOINT"], location=location, **settings)


def error(code):
    return f"<Error><Code>{code}</Code><Message>No.</Message></Error>".encode()


def test_a_file_is_put_listed_read_and_deleted(files, source, tmp_path):
    for name in ("a/b c+é%20.mp3", "ab/d"):
        files.put(name, source)
    assert dict(files.listed("a")) == {"a/b c+é%20.mp3": files.info("a/b c+é%20.mp3")}
    assert files.info("ab/d").bytes == 10
    assert files.read("ab/d", 3, 4) == b"3456"
    files.download("a/b c+é%20.mp3", tmp_path / "copy", 10)
    assert (tmp_path / "copy").read_bytes() == source.read_bytes()
    with pytest.raises(TooLargeError):
        files.download("ab/d", tmp_path / "copy", 9)
    files.delete("ab/d")
    files.delete("ab/d")
    with pytest.raises(NotFoundError):
        files.read("ab/d", 0, 1)


def test_a_named_pipe_is_no_file(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(NotFoundError):
        open_files(str(tmp_path)).read("pipe", 0, 1)


def test_a_large_file_goes_in_parts(files, source, tmp_path, monkeypatch):
    monkeypatch.setattr(bucket, "MULTIPART_FROM_BYTES", 2**20)
    monkeypatch.setattr(bucket, "PART_BYTES", 5 * 2**20)
    source.write_bytes(secrets.token_bytes(6 * 2**20))
    files.put("large", source)
    files.download("large", tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == source.read_bytes()


@pytest.mark.parametrize("failures", [1, 3])
def test_only_a_failed_part_is_sent_again(connect, source, monkeypatch, failures):
    monkeypatch.setattr(bucket, "MULTIPART_FROM_BYTES", 4)
    monkeypatch.setattr(bucket, "PART_BYTES", 4)
    parts, others = [], []

    def answer(request):
        if request.command != "PUT":
            others.append(request.command)
            return request.reply(200, b"<Result><UploadId>u</UploadId></Result>")
        parts.append(request.body)
        failing = request.body == b"4567" and parts.count(b"4567") <= failures
        return request.reply(500 if failing else 200, headers={"ETag": "e"})

    outcome = pytest.raises(UnavailableError) if failures == 3 else nullcontext()
    with mock_server(answer) as url, outcome:
        connect(url).put("large", source)
    assert sorted(parts) == [b"0123", *[b"4567"] * min(failures + 1, 3), b"89"]
    assert others == ["POST", "DELETE" if failures == 3 else "POST"]


def test_a_versioned_bucket_keeps_nothing_of_a_deleted_file(s3, connect, source):
    files = connect(s3.settings["AWS_ENDPOINT"], location="s3://versioned", **s3.settings)
    client = boto3.Session().client("s3", endpoint_url=s3.settings["AWS_ENDPOINT"])
    client.create_bucket(Bucket="versioned")
    client.put_bucket_versioning(Bucket="versioned", VersioningConfiguration={"Status": "Enabled"})
    for name in ("song", "song", "song-2"):
        files.put(name, source)
    files.delete("song")
    left = client.list_object_versions(Bucket="versioned")
    assert [item["Key"] for item in left["Versions"] + left.get("DeleteMarkers", [])] == ["song-2"]


def test_keys_that_were_missing_at_first_are_looked_up_again(connect, tmp_path):
    keys = tmp_path / "credentials"
    without = {"AWS_ACCESS_KEY_ID": "", "AWS_SHARED_CREDENTIALS_FILE": str(keys)}
    with mock_server(lambda request: request.reply(200, b"ab")) as url:
        files = connect(url, **without)
        with pytest.raises(StoreRefusedError, match="no keys"):
            files.read("a", 0, 2)
        keys.write_text("[default]\naws_access_key_id = a\naws_secret_access_key = b\n")
        assert files.read("a", 0, 2) == b"ab"


def test_a_tls_error_in_mid_download_is_tried_again(connect, tmp_path, monkeypatch):
    faults, read = [ssl.SSLError("bad record mac")], http.client.HTTPResponse.read

    def read_or_fail(response, *size):
        if faults:
            raise faults.pop()
        return read(response, *size)

    monkeypatch.setattr(http.client.HTTPResponse, "read", read_or_fail)
    with mock_server(lambda request: request.reply(200, b"audio")) as url:
        connect(url).download("a", tmp_path / "copy")
    assert (faults, (tmp_path / "copy").read_bytes()) == ([], b"audio")


def test_only_the_keyed_s3_socket_leads_into_the_compose_files_store(s3):
    listening = [
        connection.laddr.ip
        for connection in psutil.Process(s3.process.pid).net_connections()
        if connection.status == psutil.CONN_LISTEN
    ]
    assert set(listening) == {"127.0.0.1"}
    with httpx.Client(transport=httpx.HTTPTransport(uds=str(s3.socket))) as client:
        assert client.get("http://s3:8333/healthz").status_code == 200
        assert client.get("http://s3:8333/greenroom/file").status_code == 403


def test_deleting_needs_no_bulk_call(connect):
    calls = []

    def answer(request):
        calls.append((request.command, request.path))
        request.reply(204 if request.command == "DELETE" else 501)

    with mock_server(answer) as url:
        connect(url).delete("a/b")
    assert calls == [("DELETE", "/greenroom/a/b")]


def test_any_key_is_listed_across_pages(connect):
    def answer(request):
        last = "continuation-token=next" in request.path
        keys = ("in/c%01.mp3", "in/d/") if last else ("in/a//b.mp3",)
        request.reply(
            200,
            f"<ListBucketResult><EncodingType>url</EncodingType>"
            f"<IsTruncated>{str(not last).lower()}</IsTruncated>"
            "<NextContinuationToken>next</NextContinuationToken>"
            f"{''.join(f'<Contents><Key>{key}</Key><Size>1</Size></Contents>' for key in keys)}"
            "</ListBucketResult>".encode(),
        )

    with mock_server(answer) as url:
        assert list(dict(connect(url).listed("in"))) == ["in/a//b.mp3", "in/c\x01.mp3", "in/d/"]


@pytest.mark.parametrize(
    ("status", "code", "raised", "cause", "tries"),
    [
        (403, "AccessDenied", StoreRefusedError, "access is denied", 1),
        (403, "InvalidObjectState", StoreRefusedError, "archived", 1),
        (301, "PermanentRedirect", StoreRefusedError, "another region", 1),
        (404, "NoSuchBucket", StoreRefusedError, "bucket does not exist", 1),
        (400, "KMS.DisabledException", StoreRefusedError, "400 KMS.DisabledException", 1),
        (404, "NoSuchKey", NotFoundError, "file does not exist", 1),
        (507, "XMinioStorageFull", DiskFullError, "full", 1),
        (503, "SlowDown", UnavailableError, "503 SlowDown", 3),
        (400, "ThrottlingException", UnavailableError, "400 ThrottlingException", 3),
    ],
)
def test_an_error_names_its_cause_and_is_retried_only_if_it_may_pass(
    connect, tmp_path, status, code, raised, cause, tries
):
    calls = []

    def answer(request):
        calls.append(request.command)
        request.reply(status, error(code))

    with mock_server(answer) as url, pytest.raises(raised, match=cause):
        connect(url).download("a", tmp_path / "copy")
    assert calls.count("GET") == tries


def test_a_slow_transfer_outlasts_the_limit_and_a_cut_one_is_tried_again(connect, tmp_path):
    lengths = [2, 8]

    def answer(request):
        request.reply(200, headers={"Content-Length": 8})
        for _ in range(lengths.pop(0)):
            request.wfile.write(b"x")
            time.sleep(0.2)

    with mock_server(answer) as url:
        connect(url, timeout_s=1).download("a", tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == b"x" * 8


def test_a_store_that_is_slow_but_answers_is_waited_for(connect, source):
    calls = []

    def answer(request):
        calls.append((request.command, request.body))
        time.sleep(1.2 if request.command == "PUT" else 0)
        request.reply(200 if request.command == "PUT" else 404)

    with mock_server(answer) as url:
        connect(url, timeout_s=1).put("a", source)
    assert calls == [("PUT", b"0123456789"), ("HEAD", b""), ("PUT", b"0123456789")]


def test_a_silent_store_keeps_one_call_waiting_and_is_used_again_once_it_answers(connect):
    calls, awake = [], threading.Event()

    def answer(request):
        calls.append(request.path)
        awake.wait()
        request.reply(204)

    with mock_server(answer) as url, ThreadPoolExecutor(8) as threads:
        files = connect(url, timeout_s=1)
        with pytest.raises(UnavailableError):
            files.delete("first")
        outcomes = [threads.submit(files.delete, "later") for _ in range(8)]
        assert all(isinstance(outcome.exception(), UnavailableError) for outcome in outcomes)
        assert calls == ["/greenroom/first", "/greenroom/-", "/greenroom/later"]
        awake.set()
        files.delete("again")
        list(threads.map(files.delete, "abcdefgh"))


def test_plain_http_must_be_allowed(connect):
    with mock_server(print) as url, pytest.raises(InvalidRequestError, match="AWS_ALLOW_HTTP"):
        connect(url, AWS_ALLOW_HTTP="")


def test_a_file_that_finds_no_room_leaves_nothing(tmp_path):
    def write():
        with written_whole(tmp_path / "model") as partial:
            partial.symlink_to("/dev/full")
            partial.write_bytes(b"weights")

    with pytest.raises(DiskFullError):
        write()
    assert list(tmp_path.iterdir()) == []
