"""Uploaded files, as forms and as paths that a child process can open."""

from pathlib import Path
from typing import Annotated

from fastapi import Depends, File, Request, UploadFile
from pydantic import BaseModel, ConfigDict, WithJsonSchema

from app.errors import InvalidRequestError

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


def path_of(upload: UploadFile) -> Path:
    return Path(upload.file.name)
