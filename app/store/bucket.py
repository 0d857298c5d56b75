"""Files in an S3 bucket, on AWS or on any store that speaks its protocol."""

import math
import os
import shutil
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from http import HTTPStatus
from pathlib import Path
from typing import Any

import boto3
import urllib3
from botocore import exceptions
from botocore.config import Config
from tenacity import retry, retry_if_exception, stop_after_attempt, wait_random_exponential

from app.errors import (
    DiskFullError,
    GreenroomError,
    InvalidRequestError,
    NotFoundError,
    StoreRefusedError,
    UnavailableError,
)
from app.store.disk import FileInfo, check_size, disk_errors

CONNECTIONS = 64
SLOW_TIMEOUT_FACTOR = 15  # The time limit for a store that is slow, as a multiple of the usual one.
CHUNK_BYTES = 2**20
MULTIPART_FROM_BYTES, PART_BYTES, PARTS_AT_ONCE = 2**26, 2**23, 4  # The last two as in boto3.
MAX_PARTS = 10_000  # S3's limit.
UNREACHABLE = "The file store cannot be reached."
SILENCE = (exceptions.ConnectTimeoutError, exceptions.ReadTimeoutError, TimeoutError)
# S3 gives these with a 4xx status, although the same request may succeed later.
TRANSIENT_CODES = {
    "RequestTimeout", "RequestTimeoutException", "PriorRequestNotComplete", "ExpiredToken",
    "OperationAborted", "NoSuchUpload", "SlowDown", "Throttling", "ThrottlingException",
    "KMS.ThrottlingException", "ThrottledException", "RequestThrottled",
    "RequestThrottledException", "TooManyRequestsException", "RequestLimitExceeded",
    "BandwidthLimitExceeded", "InternalError",
}  # fmt: skip
FULL_CODES = {"XMinioStorageFull", "QuotaExceeded"}
CAUSES = {
    "NoSuchBucket": "the bucket does not exist",
    "InvalidObjectState": "the file is archived, and must be restored first",
    "PermanentRedirect": "the bucket is in another region than AWS_REGION",
    "AuthorizationHeaderMalformed": "the bucket is in another region than AWS_REGION",
    "AccessDenied": "access is denied",
    "InvalidAccessKeyId": "it does not know the server's access key",
    "SignatureDoesNotMatch": "the server's secret key is wrong",
}


class _SilenceError(UnavailableError):
    pass


class _NoKeysError(StoreRefusedError):
    pass


class Bucket:
    """Tells a slow store from one that hangs.

    When a call has heard nothing for `timeout_s`, the store is asked a trivial question. If it
    answers, the call is made again with a longer limit. If not, the call fails, and from then on
    one call at a time tries the store while the others fail at once, so that it ties up no threads.
    """

    def __init__(self, location: str, timeout_s: float) -> None:
        self._bucket, _, prefix = location.removeprefix("s3://").partition("/")
        self._prefix = _as_folder(prefix)
        self._timeout_s, self._session = timeout_s, _session()
        self._connected: tuple[Any, Any] | None = None
        self._hangs, self._trial, self._connecting = False, threading.Lock(), threading.Lock()
        with suppress(_NoKeysError, UnavailableError):  # Wrong settings should stop the start.
            self._clients()

    def put(self, name: str, source: Path) -> None:
        def send(client: Any) -> None:
            with source.open("rb") as file:
                client.put_object(Body=file, **self._object(name))

        with disk_errors():
            size = source.stat().st_size
        if size <= MULTIPART_FROM_BYTES:
            self._call(send)
        else:
            self._put_in_parts(name, source, size)

    def _put_in_parts(self, name: str, source: Path, size: int) -> None:
        """Each part is a call of its own, and so is retried by itself."""
        begun = self._call(lambda client: client.create_multipart_upload(**self._object(name)))
        upload = self._object(name) | {"UploadId": begun["UploadId"]}
        part_bytes = max(PART_BYTES, math.ceil(size / MAX_PARTS))

        def send(number: int) -> dict[str, Any]:
            with disk_errors(), source.open("rb") as file:
                file.seek((number - 1) * part_bytes)
                part = upload | {"PartNumber": number, "Body": file.read(part_bytes)}
            answer = self._call(lambda client: client.upload_part(**part))
            return {"PartNumber": number, "ETag": answer["ETag"]}

        try:
            with ThreadPoolExecutor(PARTS_AT_ONCE) as threads:
                parts = list(threads.map(send, range(1, math.ceil(size / part_bytes) + 1)))
            whole = upload | {"MultipartUpload": {"Parts": parts}}
            self._call(lambda client: client.complete_multipart_upload(**whole))
        except GreenroomError:
            with suppress(GreenroomError):  # Or the bucket would keep the parts, and bill them.
                self._call(lambda client: client.abort_multipart_upload(**upload))
            raise

    def read(self, name: str, start: int, count: int) -> bytes:
        wanted = self._object(name) | {"Range": f"bytes={start}-{start + count - 1}"}
        return bytes(self._call(lambda client: client.get_object(**wanted)["Body"].read()))

    def download(self, name: str, target: Path, max_bytes: int | None = None) -> None:
        def fetch(client: Any) -> None:
            answer = client.get_object(**self._object(name))
            with closing(answer["Body"]) as body, target.open("wb") as file:
                check_size(answer.get("ContentLength", 0), max_bytes)
                shutil.copyfileobj(body, file, CHUNK_BYTES)

        self._call(fetch)

    def delete(self, name: str) -> None:
        """By the call for one object: some stores lack the one for many."""
        with suppress(NotFoundError):
            answer = self._call(lambda client: client.delete_object(**self._object(name)))
            if answer.get("DeleteMarker"):
                self._delete_versions(name)

    def _delete_versions(self, name: str) -> None:
        """A versioned bucket only hides a deleted file, and a takedown must really remove it."""
        target = self._object(name)
        query = {"Bucket": self._bucket, "Prefix": target["Key"]}
        pages = self._call(
            lambda client: list(client.get_paginator("list_object_versions").paginate(**query))
        )
        # The markers go last: without them, a version that cannot be deleted would reappear.
        for kind in ("Versions", "DeleteMarkers"):
            for item in (item for page in pages for item in page.get(kind, ())):
                if item["Key"] == target["Key"]:
                    self._delete_version(target | {"VersionId": item["VersionId"]})

    def _delete_version(self, version: dict[str, str]) -> None:
        with suppress(NotFoundError):
            self._call(lambda client: client.delete_object(**version))

    def info(self, name: str) -> FileInfo:
        try:
            answer = self._call(lambda client: client.head_object(**self._object(name)))
        except StoreRefusedError:
            # An answer to HEAD has no body, so only a GET's names the cause.
            first_byte = {"Range": "bytes=0-0", **self._object(name)}
            self._call(lambda client: client.get_object(**first_byte)["Body"].close())
            raise
        return _info(answer["ContentLength"], answer)

    def listed(self, prefix: str) -> Iterator[tuple[str, FileInfo]]:
        query = {"Bucket": self._bucket, "Prefix": self._prefix + _as_folder(prefix)}
        while True:
            page = self._call(lambda client: client.list_objects_v2(**query))
            for item in page.get("Contents", ()):
                yield item["Key"].removeprefix(self._prefix), _info(item["Size"], item)
            if not page.get("IsTruncated"):
                return
            query["ContinuationToken"] = page["NextContinuationToken"]

    def _object(self, name: str) -> dict[str, str]:
        return {"Bucket": self._bucket, "Key": self._prefix + name}

    def _clients(self) -> tuple[Any, Any]:
        """The usual client, and one with a longer time limit.

        A client keeps the credentials that it was made with, so none is made before they are found.
        """
        if self._connected is None:
            _find_credentials(self._session)
            with self._connecting:
                self._connected = self._connected or (
                    _client(self._session, self._timeout_s),
                    _client(self._session, SLOW_TIMEOUT_FACTOR * self._timeout_s),
                )
        return self._connected

    def _call(self, action: Callable[[Any], Any]) -> Any:
        client, slow_client = self._clients()
        with self._turn():
            try:
                return self._attempt(client, action)
            except _SilenceError:
                if self._hangs or not self._answers(client):
                    self._hangs = True
                    raise
        return self._attempt(slow_client, action)

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with ExitStack() as stack:
            if self._hangs:
                if not self._trial.acquire(blocking=False):
                    raise UnavailableError(UNREACHABLE)
                stack.callback(self._trial.release)
            yield

    def _answers(self, client: Any) -> bool:
        try:
            with suppress(NotFoundError, StoreRefusedError):
                self._attempt(client, lambda _: client.head_object(**self._object("-")))
        except UnavailableError:
            return False
        return True

    # A 5xx answer or a dropped connection is common, and mostly brief.
    @retry(
        retry=retry_if_exception(lambda error: type(error) is UnavailableError),
        stop=stop_after_attempt(3),
        wait=wait_random_exponential(0.2),
        reraise=True,
    )
    def _attempt(self, client: Any, action: Callable[[Any], Any]) -> Any:
        with disk_errors():
            try:
                result = action(client)
            except exceptions.ClientError as error:
                self._hangs = False
                raise self._meaning(error.response) from error
            # botocore lets through urllib3's TLS errors while a body is being read.
            except (exceptions.BotoCoreError, urllib3.exceptions.HTTPError) as error:
                raise _meaning_of_failure(error) from error
        self._hangs = False
        return result

    def _meaning(self, response: Any) -> GreenroomError:
        status, code = response["ResponseMetadata"]["HTTPStatusCode"], response["Error"].get("Code")
        if status == HTTPStatus.INSUFFICIENT_STORAGE or code in FULL_CODES:
            return DiskFullError("The file store is full.")
        if code in TRANSIENT_CODES or status in (408, 429) or (status >= 500 and status != 501):
            return UnavailableError(f"The file store is failing ({status} {code}).")
        if status == HTTPStatus.NOT_FOUND and code != "NoSuchBucket":
            return NotFoundError("The file does not exist.")
        cause = CAUSES.get(code, "the request was refused")
        return StoreRefusedError(f"In s3://{self._bucket}, {cause} ({status} {code}).")


def _info(size: int, described: dict[str, Any]) -> FileInfo:
    # A listing gives the time to the millisecond, and a header to the second.
    version = described.get("ETag", "").strip('"') or str(described.get("LastModified"))[:19]
    return FileInfo(size, f"{size}-{version}")


def _meaning_of_failure(error: Exception) -> GreenroomError:
    """Of a call that got no answer."""
    if isinstance(error, exceptions.ParamValidationError):
        return StoreRefusedError("S3 does not allow this name of a bucket or file.")
    # A time-out while sending is reported as a closed connection, with the time-out behind it.
    cause: BaseException | None = error
    while cause and not isinstance(cause, SILENCE):
        cause = cause.__cause__ or cause.__context__
    return (_SilenceError if cause else UnavailableError)(UNREACHABLE)


def _session() -> Any:
    allows_http = os.environ.get("AWS_ALLOW_HTTP", "").lower() in ("1", "true", "on", "yes", "y")
    if os.environ.get("AWS_ENDPOINT", "").lower().startswith("http:") and not allows_http:
        raise InvalidRequestError("AWS_ENDPOINT is not https. Set AWS_ALLOW_HTTP=true to use it.")
    with _settings_errors():
        return boto3.Session(region_name=os.environ.get("AWS_REGION") or None)


def _find_credentials(session: Any) -> None:
    with _settings_errors():
        if session.get_credentials() is None:
            raise _NoKeysError("The server has no keys for the file store.")


def _client(session: Any, timeout_s: float) -> Any:
    config = Config(
        connect_timeout=timeout_s,
        read_timeout=timeout_s,
        retries={"mode": "standard", "total_max_attempts": 1},
        max_pool_connections=CONNECTIONS,
        # Many stores other than AWS's refuse the checksums that boto3 would add.
        request_checksum_calculation="when_required",
        response_checksum_validation="when_required",
    )
    endpoint = os.environ.get("AWS_ENDPOINT") or None
    with _settings_errors():
        client = session.client("s3", endpoint_url=endpoint, config=config)
    client.meta.events.register("before-call.s3.HeadBucket", _name_no_region)
    return client


@contextmanager
def _settings_errors() -> Iterator[None]:
    try:
        yield
    except exceptions.CredentialRetrievalError as error:
        raise UnavailableError("The keys for the file store could not be fetched.") from error
    except (ValueError, exceptions.BotoCoreError) as error:
        raise StoreRefusedError(f"The AWS_ settings cannot be used: {error}") from error


def _name_no_region(**_: object) -> None:
    """botocore follows a redirect that names its region. For others it would ask without end."""
    raise exceptions.ClientError({"ResponseMetadata": {"HTTPHeaders": {}}}, "HeadBucket")


def _as_folder(prefix: str) -> str:
    return prefix if not prefix or prefix.endswith("/") else f"{prefix}/"
