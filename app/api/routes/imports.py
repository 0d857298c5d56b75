"""Bulk import."""

from typing import Any, Self

from fastapi import Response
from pydantic import ConfigDict, Field, model_validator

from app.access.quota import check_room_for_job
from app.analyses import DEFAULT_TASK, AnalysisName
from app.api.guard import guarded_router, needs
from app.api.job_results import Failure
from app.api.resources import Body, Job, Page, Record
from app.api.routes.jobs import own_job, owner
from app.api.starting import start_job
from app.api.state import AppServices, CurrentCaller, IdempotentAttempt, Paged
from app.catalog.deliveries import OnConflict
from app.catalog.fields import Name, TagEncoding, Text
from app.catalog.manifests import refuse_other_formats
from app.errors import ConflictError, NotFoundError
from app.jobs import imports
from app.store.import_records import ItemStatus, Outcome, list_items
from app.store.job_records import JobKind
from app.vocabulary import Scope

router = guarded_router("Import")


class ImportRequest(Body):
    manifest: Text | None = Field(
        None, description="A CSV or JSON Lines file with `file` and any track fields."
    )
    prefix: Text | None = Field(None, description="A folder, whose music files are all taken.")
    analyses: list[AnalysisName] = Field(
        [AnalysisName(DEFAULT_TASK)], min_length=1, description="MIDI always gets `composer`."
    )
    on_conflict: OnConflict = Field(
        OnConflict.ERROR, description="For a known track whose file has other audio."
    )
    in_place: bool = Field(
        False, description="Keep no copy: play and analyse the audio from where it is."
    )
    external_id_tag: Text | None = Field(
        None,
        description="The tag that holds each file's `external_id`, unless its row gives one.",
        examples=["isrc"],
    )
    supplier: Name = Field(None, description="Who delivered the files, unless a row says.")
    tag_encoding: TagEncoding = Field(
        None, description="That of 8-bit tags, such as `cp1251`. By default Windows-1252."
    )
    dry_run: bool = Field(False, description="Give the counts and the items, and change nothing.")
    reread: bool = Field(False, description="Read even the files that seem unchanged.")

    model_config = ConfigDict(
        json_schema_extra={"examples": [{"prefix": "s3://music/new-releases"}]}
    )

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if bool(self.manifest) == bool(self.prefix):
            raise ValueError("give either manifest or prefix")
        return self


class ImportItem(Record):
    number: int
    source: str
    status: ItemStatus
    outcome: Outcome | None = Field(description="Null unless it is `imported` or `missing`.")
    track_id: str | None
    error: Failure | None


@router.post("/imports", status_code=202, **needs(Scope.WRITE, ConflictError, work=True))
def start_import(
    services: AppServices,
    caller: CurrentCaller,
    attempt: IdempotentAttempt,
    response: Response,
    body: ImportRequest,
) -> Job:
    """Import from a folder or bucket that the operator allowed in `GREENROOM_IMPORT_ROOTS`."""
    services.sources.allowed(location := body.manifest or body.prefix or "")
    refuse_other_formats(location)
    return start_job(services, caller, attempt, response, JobKind.IMPORT, body.model_dump())


@router.get("/imports", response_model=Page[Job], **needs(Scope.WRITE))
def list_imports(services: AppServices, caller: CurrentCaller, paging: Paged) -> Any:
    """Your imports, or everyone's for an admin: newest first, with their counts."""
    with services.database.read() as connection:
        rows, cursor = services.jobs.listed(
            connection, paging, results=True, kind=JobKind.IMPORT, key_id=owner(caller)
        )
    return {"items": list(map(Job.of, rows)), "next_cursor": cursor}


@router.get("/imports/{job_id}", **needs(Scope.WRITE, NotFoundError))
def get_import(services: AppServices, caller: CurrentCaller, job_id: str) -> Job:
    """An import's progress and, once it has ended, its counts."""
    with services.database.read() as connection:
        job = own_job(services, connection, caller, job_id)
    if job.kind != JobKind.IMPORT:
        raise NotFoundError("No import has this id.")
    return Job.of(job)


@router.get(
    "/imports/{job_id}/items", response_model=Page[ImportItem], **needs(Scope.WRITE, NotFoundError)
)
def list_import_items(
    services: AppServices,
    caller: CurrentCaller,
    job_id: str,
    paging: Paged,
    status: ItemStatus | None = None,
    outcome: Outcome | None = None,
) -> Any:
    """Each file with its track or its error, and then each missing track, for 7 days."""
    with services.database.read() as connection:
        own_job(services, connection, caller, job_id)
        rows, cursor = list_items(connection, job_id, status, outcome, paging)
    return {"items": rows, "next_cursor": cursor}


@router.post(
    "/imports/{job_id}/resume",
    status_code=202,
    **needs(Scope.WRITE, NotFoundError, ConflictError, work=True),
)
def resume_import(services: AppServices, caller: CurrentCaller, job_id: str) -> Job:
    """Go on with an import that has ended, trying its failed files again."""
    with services.database.write() as connection:
        check_room_for_job(connection, caller)
        imports.resume(services, connection, own_job(services, connection, caller, job_id).id)
        return Job.of(services.jobs.get(connection, job_id))


@router.post("/admin/tagging", status_code=202, **needs(Scope.ADMIN, work=True))
def read_stored_tags(
    services: AppServices, caller: CurrentCaller, attempt: IdempotentAttempt, response: Response
) -> Job:
    """Fill in stored tracks' fields from their files' tags. An upgrade does this once by itself."""
    return start_job(services, caller, attempt, response, JobKind.TAGGING, {})
