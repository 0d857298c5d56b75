"""Sending a stored file, whole or one range of it (RFC 9110, sections 13 and 14)."""

import re
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping

from fastapi import Response
from fastapi.responses import StreamingResponse

from app.api.problems import problem_of
from app.errors import BadRangeError, GreenroomError, UnavailableError

PIECE_BYTES = 2**22
ONE_RANGE = re.compile(r"bytes=([0-9]{0,19})-([0-9]{0,19})", re.IGNORECASE)
Read = Callable[[int, int], Awaitable[bytes]]
"""Up to so many bytes, the second argument, from an offset."""


class PreconditionFailedError(GreenroomError):
    code, status, title = "precondition_failed", 412, "The file is not the one that was expected"


def names_tag(lines: Iterable[str], tag: str, *, weakly: bool) -> bool:
    """Whether an If-Match or If-None-Match header names this strong ETag."""
    named = {one.strip() for line in lines for one in line.split(",")}
    return bool(named & {"*", tag}) or (weakly and f"W/{tag}" in named)


def asked_range(header: str, size: int) -> range | None:
    """The bytes that a Range header asks for. None for a malformed one, or for several ranges."""
    found = ONE_RANGE.fullmatch(header.strip())
    if not (found and any(found.groups())):
        return None
    first, last = found.groups()
    if not first:
        return range(max(size - int(last), 0), size)
    if last and int(last) < int(first):
        return None
    return range(int(first), min(int(last) + 1, size) if last else size)


async def ranged_response(
    read: Read, size: int, asked: range | None, headers: Mapping[str, str]
) -> Response:
    """Each piece is a read of its own, so no connection to the store waits for a slow client.

    The first is read before the status is sent, so that a failure can still be told.
    """
    if asked is not None and not asked:
        refusal = problem_of(BadRangeError(f"The file has {size:,} bytes."))
        refusal.headers["Content-Range"] = f"bytes */{size}"
        return refusal
    span = asked or range(size)

    async def piece(start: int) -> bytes:
        count = min(PIECE_BYTES, span.stop - start)
        if len(data := await read(start, count)) != count:
            raise UnavailableError("The file is shorter than it was.")
        return data

    async def pieces(first: bytes) -> AsyncIterator[bytes]:
        yield first
        del first
        for start in span[PIECE_BYTES::PIECE_BYTES]:
            yield await piece(start)

    headers = {**headers, "Accept-Ranges": "bytes", "Content-Length": str(len(span))}
    if asked:
        headers["Content-Range"] = f"bytes {span.start}-{span[-1]}/{size}"
    return StreamingResponse(pieces(await piece(span.start)), 206 if asked else 200, headers)
