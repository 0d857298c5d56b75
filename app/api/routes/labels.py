"""Labelling tracks and albums, and the tracks that are most worth it."""

from typing import Any

import sqlalchemy as sa
from pydantic import Field

from app.analyses import DEFAULT_TASK, TASKS, TaskName
from app.api.guard import guarded_router, needs
from app.api.resources import Body, Page, Record, Track
from app.api.routes.tracks import written
from app.api.state import AppServices, CurrentCaller, Paged
from app.catalog import labels, locks, review, tracks
from app.catalog.fields import Text, TrackFields
from app.errors import ConflictError, NotFoundError, TooManyRequestsError
from app.jobs import intake
from app.vocabulary import Scope

router = guarded_router("Catalogue")
LABELLED_AT_ONCE = 5000  # A statement takes only so many parameters.
LABELLING = needs(Scope.WRITE, NotFoundError, ConflictError, TooManyRequestsError)


class Label(Body):
    label: Text | None = Field(
        pattern=r"\S", description="`live` or `studio`; a surname or `unknown`.", examples=["live"]
    )
    reviewed: bool = Field(
        True, description="False makes it a claim that may be wrong, as a label in an import is."
    )

    def checked(self, task: str) -> str | None:
        return TrackFields.checked({TASKS[task].field_name: self.label}).labels.get(task)


class TrackLabel(Label):
    expected: Label | None = Field(
        None,
        description="The label that the track must still have. Otherwise the answer is 409.",
        examples=[None],
    )


class PreviousLabel(Record):
    label: str | None
    reviewed: bool


class LabelledAlbum(Record):
    id: str
    track_ids: list[str] = Field(description="The tracks that the task applies to.")
    previous: dict[str, PreviousLabel] = Field(description="By track, what an undo would set.")


class ReviewPage(Page[Track]):
    waiting: int = Field(description="In the whole queue. From 20,000 on, up to 30 s old.")


@router.put("/tracks/{track_id}/labels/{task}", response_model=Track, **LABELLING)
def set_label(
    services: AppServices, caller: CurrentCaller, track_id: str, task: TaskName, body: TrackLabel
) -> Any:
    """Give a track its true label, or remove it with null. Co-training learns from it."""
    label = body.checked(task)

    def change(connection: sa.Connection) -> None:
        track = locks.lock_track(connection, track_id)
        if body.expected:
            expected = body.expected.checked(task), body.expected.reviewed
            labels.check_unchanged(connection, TASKS[task], track, *expected)
        tracks.analyses_for(
            intake.kind_of(services, connection, track), [], [task] if label else []
        )
        intake.set_label(services, connection, [track], task, label, caller, reviewed=body.reviewed)

    services.database.transact(change)
    return written(services, caller, track_id)


@router.put("/albums/{album_id}/labels/{task}", **LABELLING)
def set_album_label(
    services: AppServices, caller: CurrentCaller, album_id: str, task: TaskName, body: Label
) -> LabelledAlbum:
    """Give every track of an album the same label, or remove theirs with null."""
    label = body.checked(task)

    def change(connection: sa.Connection) -> LabelledAlbum:
        members = [
            track
            for track in locks.lock_album(connection, album_id)
            if intake.kind_of(services, connection, track) in TASKS[task].kinds
        ]
        previous: dict[str, Any] = {}
        for at in range(0, len(members), LABELLED_AT_ONCE):
            part = members[at : at + LABELLED_AT_ONCE]
            previous |= labels.current(connection, task, part)
            intake.set_label(
                services, connection, part, task, label, caller, reviewed=body.reviewed
            )
        return LabelledAlbum(id=album_id, track_ids=list(previous), previous=previous)

    return services.database.transact(change)


@router.get("/review", response_model=ReviewPage, **needs(Scope.READ))
def review_queue(services: AppServices, paging: Paged, task: TaskName = DEFAULT_TASK) -> Any:
    """The tracks most worth a person's label, best first. A labelled track leaves the queue."""
    with services.database.read() as connection:
        return review.review_queue(connection, TASKS[task], paging)
