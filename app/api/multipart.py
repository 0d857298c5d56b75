"""Multipart bodies, read so that each file lands where a child process can open it."""

from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser

from app.errors import DiskFullError, InvalidRequestError
from app.store.disk import NO_ROOM
from app.store.files import scratch_file

MAX_PARTS = 64
BATCH_BYTES = 2**22  # Each write costs a switch of threads.


class _Spool(UploadFile):
    """An upload in a named file. Starlette's is nameless, and would have to be copied."""

    def __init__(self, file: BinaryIO, like: UploadFile) -> None:
        super().__init__(file, filename=like.filename, headers=like.headers)
        self._held: list[bytes] = []
        self._held_bytes = 0

    async def write(self, data: bytes) -> None:
        self._held.append(data)
        self._held_bytes += len(data)
        if self._held_bytes >= BATCH_BYTES:
            await run_in_threadpool(self._write_held)

    async def seek(self, offset: int) -> None:
        """The parser rewinds each file that it has finished."""
        await run_in_threadpool(self._write_held)
        self.file.seek(offset)

    async def close(self) -> None:
        self.file.close()

    def _write_held(self) -> None:
        chunks, self._held, self._held_bytes = self._held, [], 0
        with Path(self.file.name).open("ab") as file:
            file.writelines(chunks)


class _Parser(MultiPartParser):
    def __init__(self, request: Request, folder: Path, cleanup: ExitStack) -> None:
        super().__init__(
            request.headers, request.stream(), max_files=MAX_PARTS, max_fields=MAX_PARTS
        )
        self._folder, self._cleanup = folder, cleanup

    def on_headers_finished(self) -> None:
        super().on_headers_finished()
        if upload := self._current_part.file:
            path = self._cleanup.enter_context(scratch_file(self._folder))
            file = self._cleanup.enter_context(path.open("w+b", buffering=0))
            self._current_part.file = _Spool(file, upload)


async def read_form(request: Request, folder: Path, cleanup: ExitStack) -> None:
    """Parse the body in advance of FastAPI. Its files are deleted by `cleanup`."""
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise InvalidRequestError("Send the file as multipart/form-data, in the field `file`.")
    try:
        request._form = await _Parser(request, folder, cleanup).parse()
    except MultiPartException as error:
        raise InvalidRequestError(f"The form cannot be read. {error.message}") from error
    except OSError as error:
        if error.errno in NO_ROOM:
            raise DiskFullError("There is no room for the upload.") from error
        raise
