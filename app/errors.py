"""Every error that a caller can meet, each with a stable code and an HTTP status."""

from typing import ClassVar, TypedDict


class Failure(TypedDict):
    """An error as it is stored with a job or a track."""

    code: str
    detail: str


class GreenroomError(Exception):
    """A failure whose message names the cause in words meant for the caller."""

    code: ClassVar[str] = "internal_error"
    status: ClassVar[int] = 500
    title: ClassVar[str] = "Internal error"

    def summary(self) -> Failure:
        return {"code": self.code, "detail": str(self)}


class UnauthorizedError(GreenroomError):
    code, status, title = "unauthorized", 401, "A valid key is needed"


class ForbiddenError(GreenroomError):
    code, status, title = "forbidden", 403, "Not allowed"


class NotFoundError(GreenroomError):
    code, status, title = "not_found", 404, "Not found"


class UploadStalledError(GreenroomError):
    code, status, title = "upload_stalled", 408, "The upload stopped arriving"


class ConflictError(GreenroomError):
    code, status, title = "conflict", 409, "The request conflicts with what is stored"


class AudioDiscardedError(ConflictError):
    def __str__(self) -> str:
        return "The track's audio was discarded. Send it again with its external_id."


class CursorExpiredError(GreenroomError):
    code, status, title = "cursor_expired", 410, "The cursor is from another history"


class TooLargeError(GreenroomError):
    code, status, title = "too_large", 413, "The upload is too large"


class UnsupportedMediaError(GreenroomError):
    code, status, title = "unsupported_media", 415, "This kind of file cannot be used here"


class BadRangeError(GreenroomError):
    code, status, title = "bad_range", 416, "The range lies outside the file"


class InvalidRequestError(GreenroomError):
    code, status, title = "invalid_request", 422, "The request is not valid"


class DamagedFileError(GreenroomError):
    code, status, title = "damaged_file", 422, "The file cannot be read"


class TooLongError(GreenroomError):
    code, status, title = "too_long", 422, "The music is past a limit"


class TooShortError(GreenroomError):
    code, status, title = "too_short", 422, "There is too little music to judge"


class SilentError(GreenroomError):
    code, status, title = "silent", 422, "The recording is silent"


class DifferentPerformancesError(GreenroomError):
    code, status, title = "different_performances", 422, "The inputs are not one piece"


class AnalysisFailedError(GreenroomError):
    code, status, title = "analysis_failed", 422, "The file stopped its analysis"


class ChildKilledError(AnalysisFailedError):
    """Not the file's fault, as far as anyone can tell: the kernel or an operator did it."""

    code, status, title = "interrupted", 503, "The work was interrupted"


class TooManyRequestsError(GreenroomError):
    code, status, title = "too_many_requests", 429, "This key has too much work in flight"


class ClientLeftError(GreenroomError):
    """Seen only in logs and metrics, under the status that nginx uses for it."""

    code, status, title = "client_left", 499, "The client left before the answer"


class StoreRefusedError(GreenroomError):
    """The file store answered, and would answer the same again."""

    code, status, title = "store_refused", 502, "The file store refused"


class BusyError(GreenroomError):
    code, status, title = "busy", 503, "Every worker is busy"


class TemporaryError(GreenroomError):
    """The same work may succeed later."""


class UnavailableError(TemporaryError):
    code, status, title = "unavailable", 503, "The database or file store cannot be reached"


class DiskFullError(TemporaryError):
    code, status, title = "disk_full", 507, "The server has no room left"


class JobEndedError(Exception):
    """The job was cancelled, or another attempt has finished it."""
