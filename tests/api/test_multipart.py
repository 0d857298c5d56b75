"""Uploads reach the disk whole, however the network cuts them up."""

import asyncio
import random
from contextlib import ExitStack

import httpx
import pytest
from fastapi import Request

from app.api.multipart import BATCH_BYTES, read_form
from app.api.uploads import path_of


@pytest.mark.parametrize("chunk_bytes", [1400, 256_000, 3 * BATCH_BYTES])
def test_each_file_of_a_form_is_written_whole_and_then_removed(chunk_bytes, tmp_path):
    contents = [random.Random(size).randbytes(size) for size in (2 * BATCH_BYTES + 7, 0, 100)]
    sent = httpx.Request("POST", "/", files=[("file", data) for data in contents])
    body = sent.read()
    starts = iter(range(0, len(body), chunk_bytes))

    async def receive():
        end = (start := next(starts)) + chunk_bytes
        return {"type": "http.request", "body": body[start:end], "more_body": end < len(body)}

    async def written(cleanup):
        headers = [(b"content-type", sent.headers["content-type"].encode())]
        request = Request({"type": "http", "headers": headers}, receive)
        await read_form(request, tmp_path, cleanup)
        return [path_of(upload).read_bytes() for upload in (await request.form()).getlist("file")]

    with ExitStack() as cleanup:
        assert asyncio.run(written(cleanup)) == contents
    assert list(tmp_path.iterdir()) == []
