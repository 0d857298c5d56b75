"""Errors as RFC 9457 problem documents."""

import logging
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from app.errors import GreenroomError, InvalidRequestError, TemporaryError
from app.logs import request_id

MEDIA_TYPE = "application/problem+json"
RETRY_AFTER_S = 2
log = logging.getLogger(__name__)


class Problem(BaseModel):
    type: str = "about:blank"
    title: str = Field(examples=["This kind of file cannot be used here"])
    status: int = Field(examples=[415])
    code: str = Field(
        description="Stable, for programs to switch on.", examples=["unsupported_media"]
    )
    detail: str = Field(examples=["The file is an image, not audio."])
    request_id: str | None = None


def problem(
    status: int, code: str, title: str, detail: str, headers: dict[str, str] | None = None
) -> JSONResponse:
    headers = dict(headers or {})
    if status in (429, 503):
        headers["Retry-After"] = str(RETRY_AFTER_S)
    if status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    detail = detail.encode(errors="backslashreplace").decode()
    body = Problem(
        type=f"urn:greenroom:{code}",
        title=title,
        status=status,
        code=code,
        detail=detail,
        request_id=request_id.get(),
    )
    return JSONResponse(body.model_dump(), status, headers, MEDIA_TYPE)


def problem_of(error: GreenroomError) -> JSONResponse:
    if isinstance(error, TemporaryError):
        log.warning("%s", error, extra={"cause": error.__cause__})
    return problem(error.status, error.code, error.title, str(error))


def documented(*errors: type[GreenroomError]) -> dict[int | str, dict[str, Any]]:
    """The `responses` of a route."""
    content = {MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    return {
        status: {
            "description": " ".join(
                f"`{e.code}`: {e.title}." for e in errors if e.status == status
            ),
            "content": content,
        }
        for status in sorted({error.status for error in errors})
    }


def install(app: FastAPI) -> None:
    @app.exception_handler(GreenroomError)
    async def known(_: Request, error: GreenroomError) -> JSONResponse:
        return problem_of(error)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        causes = [
            f"{'.'.join(map(str, item['loc']))}: {item['msg'].removeprefix('Value error, ')}."
            for item in error.errors()[:5]
        ]
        return problem_of(InvalidRequestError(" ".join(causes)))

    @app.exception_handler(HTTPException)
    async def other(_: Request, error: HTTPException) -> JSONResponse:
        # FastAPI turns whatever goes wrong while it reads a body into a 400.
        cause = error.__cause__
        if isinstance(cause, GreenroomError):
            return problem_of(cause)
        if error.status_code == HTTPStatus.BAD_REQUEST:
            return problem_of(InvalidRequestError(f"The body cannot be read: {error.detail}"))
        status = HTTPStatus(error.status_code)
        return problem(
            status, status.name.lower(), status.phrase, error.detail, dict(error.headers or {})
        )
