"""A stored track's file, and a copy of it for browsers."""

import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, BinaryIO

from anyio import to_thread
from fastapi import Header, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import StreamingResponse

from app import errors
from app.api.answers import BINARY, streaming
from app.api.guard import guarded_router, needs
from app.api.ranges import PreconditionFailedError, asked_range, names_tag, ranged_response
from app.api.state import AppState, State
from app.api.uploads import ONE_FILE, OneFile, path_of
from app.catalog import tracks
from app.catalog.contents import Read
from app.compute import playback
from app.services import Services
from app.store.files import scratch_file
from app.store.tables import Row
from app.vocabulary import Scope

router = guarded_router("Catalogue")
OCTETS = "application/octet-stream"
CHUNK_BYTES = 2**20
FROM_STORE = (errors.NotFoundError, errors.StoreRefusedError)
UNPLAYABLE = (errors.UnsupportedMediaError, errors.DamagedFileError, errors.AnalysisFailedError)
SENDING = streaming(
    needs(Scope.READ, *FROM_STORE, errors.BadRangeError, PreconditionFailedError), OCTETS
)
SENDING["responses"][206] = {"description": "The range asked for.", "content": {OCTETS: BINARY}}
SENDING["responses"][304] = {"description": "The file has the ETag of `If-None-Match`."}
NOT_KEPT = "The track's file was not kept."
COPYING_TRACK = streaming(
    needs(Scope.READ, *FROM_STORE, *UNPLAYABLE, work=True), playback.MEDIA_TYPE
)
COPYING_UPLOAD = streaming(needs(Scope.ANALYZE, files=True), playback.MEDIA_TYPE)


def _find(services: Services, track_id: str) -> tuple[Row, Read]:
    with services.database.read() as connection:
        track = tracks.get(connection, track_id)
        content = services.contents.find(connection, track.content_hash)
    if not (content and (read := services.contents.reader(content, track))):
        raise errors.NotFoundError(NOT_KEPT)
    return content, read


@router.get("/tracks/{track_id}/file", **SENDING)
async def get_file(
    state: AppState,
    request: Request,
    track_id: str,
    byte_range: Annotated[str, Header(alias="range", description="As in `bytes=0-1023`.")] = "",
    if_range: Annotated[str, Header(description="Send all of it unless this is its ETag.")] = "",
    if_match: Annotated[str, Header(description="412 unless it has this ETag.")] = "",
    if_none_match: Annotated[str, Header(description="304 if it has this ETag.")] = "",
) -> Response:
    """The bytes that were uploaded, or one range of them."""
    content, read_file = await run_in_threadpool(_find, state.services, track_id)
    tag = f'"{content.hash}"'
    lines = request.headers.getlist  # A list of ETags may come in several.
    if if_match and not names_tag(lines("if-match"), tag, weakly=False):
        raise PreconditionFailedError("The track's file has another ETag now.")
    if if_none_match and names_tag(lines("if-none-match"), tag, weakly=True):
        return Response(status_code=304, headers={"ETag": tag})

    async def read(start: int, count: int) -> bytes:
        return await to_thread.run_sync(read_file, start, count, limiter=state.store_threads)

    return await ranged_response(
        read,
        content.bytes,
        asked_range(byte_range, content.bytes) if if_range in ("", tag) else None,
        {"Content-Type": OCTETS, "Content-Disposition": "attachment", "ETag": tag},
    )


@router.get("/tracks/{track_id}/audio", **COPYING_TRACK)
def get_playable_copy(state: AppState, track_id: str) -> Response:
    """The track's sound as stereo FLAC, for a file that a browser cannot play. Not for MIDI."""
    services = state.services
    with services.database.read() as connection:
        digest = tracks.get(connection, track_id).content_hash
    with scratch_file(services.scratch) as source:
        if not services.contents.download(digest, source):
            raise errors.NotFoundError(NOT_KEPT)
        return _playable(state, source)


@router.post("/audio", dependencies=ONE_FILE, **COPYING_UPLOAD)
def make_playable_copy(state: AppState, form: OneFile) -> Response:
    """An upload's sound as stereo FLAC, which every browser plays. It stores nothing."""
    return _playable(state, path_of(form.file))


def _playable(state: State, source: Path) -> Response:
    with scratch_file(state.services.scratch) as target:
        state.encoders.run(playback.write_playable, source, target, state.services.limits)
        copy = target.open("rb")  # It has no name from here on, so nothing can be left behind.
    headers = {"Content-Length": str(os.fstat(copy.fileno()).st_size)}
    return StreamingResponse(_chunks(copy), headers=headers, media_type=playback.MEDIA_TYPE)


def _chunks(file: BinaryIO) -> Iterator[bytes]:
    with file:
        yield from iter(partial(file.read, CHUNK_BYTES), b"")
