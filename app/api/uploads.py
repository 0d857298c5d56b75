"""Uploaded files, as forms and as paths that a child process can open."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated

from fastapi import Depends, File, Request, UploadFile
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ConfigDict, WithJsonSchema

from app.errors import InvalidRequestError
from app.jobs.services import Services
from app.store.files import copy_file, scratch_file

# Swagger UI and client generators know a file by this format.
Upload = Annotated[UploadFile, WithJsonSchema({"type": "string", "format": "binary"})]


class FileForm(BaseModel):
    model_config = ConfigDict(extra="forbid")

    file: Upload


async def _only_one(request: Request) -> None:
    if len((await request.form()).getlist("file")) > 1:
        raise InvalidRequestError("This call takes one file.")


OneFile = Annotated[FileForm, File()]
ONE_FILE = [Depends(_only_one)]


@asynccontextmanager
async def on_disk(services: Services, upload: UploadFile) -> AsyncIterator[Path]:
    with scratch_file(services.scratch) as path:
        await run_in_threadpool(copy_file, upload.file, path)
        yield path
