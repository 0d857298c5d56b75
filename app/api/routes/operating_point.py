"""How readily stored tracks are called live."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, BaseModel, Field, StringConstraints, model_validator

from app.access import audit
from app.access.keys import Caller
from app.analyses import TASKS
from app.analysis.judging import sample_of
from app.api.guard import guarded_router, needs
from app.api.resources import Body
from app.api.state import AppServices, CurrentCaller
from app.catalog import operating_point, predictions
from app.catalog.fields import printable
from app.catalog.judging import in_context
from app.live_studio.analysis import LiveStudio
from app.live_studio.context import LiveStudioContext
from app.live_studio.share import Rate, rate
from app.services import Services
from app.vocabulary import LIVE, STUDIO, Scope

router = guarded_router("Models", "/v1/admin")
TASK = TASKS[LiveStudio.name]
Word = Annotated[
    str,
    StringConstraints(strip_whitespace=True, min_length=2, max_length=100),
    AfterValidator(printable),
]


class OperatingPointRequest(Body):
    """With neither field, the share is estimated from the catalogue."""

    live_share: float | None = Field(None, ge=0.001, le=0.999, examples=[0.05])
    precision: float | None = Field(
        None, ge=0.5, le=0.999, description="Of `live`, to hold.", examples=[None]
    )

    @model_validator(mode="after")
    def _one_at_most(self) -> Self:
        if self.live_share and self.precision:
            raise ValueError("give live_share or precision, not both")
        return self


class OnLabels(BaseModel):
    """How the stored predictions of `live` do on the tracks that have a label of yours."""

    tracks: int
    precision: Rate | None
    recall: Rate | None


class OwnWords(Body):
    """Words or phrases in a title, a version or an album's title that decide what its text says."""

    live: list[Word] = Field([], max_length=200, examples=[["keikka"]])
    studio: list[Word] = Field([], max_length=200, examples=[["live wire"]])


class OperatingPoint(BaseModel):
    live_share: float | None = Field(description="The share that an admin set.")
    precision: float | None = Field(description="The precision that an admin asked to hold.")
    estimated_share: float | None = Field(description="Null for fewer than 20 tracks.")
    share_in_use: float
    margin: float = Field(description="Log odds of live that are given up to hold the precision.")
    settled: bool = Field(description="False while stored tracks are still being brought in line.")
    on_labels: OnLabels


@router.get("/operating-point", **needs(Scope.ADMIN))
def get_operating_point(services: AppServices) -> OperatingPoint:
    """The share of live tracks that predictions assume, and how `live` does on your labels."""
    with services.database.read() as connection:
        now = operating_point.current(connection, TASK)
        drawn = operating_point.draw(connection, TASK, now.settings)
        moving = operating_point.is_moving(connection) or (
            operating_point.due(connection, TASK, now, drawn) is not None
        )
        sample = sample_of(in_context(connection, drawn.rows, {}))
        counts = predictions.on_labels(connection, TASK)
    found = counts[LIVE, LIVE]
    return OperatingPoint(
        live_share=now.settings.get("live_share"),
        precision=now.settings.get("precision"),
        estimated_share=LiveStudioContext().estimated_share(sample, now.settings),
        share_in_use=now.point.get("live_share", 0.5),
        margin=now.point.get("margin", 0),
        settled=not moving,
        on_labels=OnLabels(
            tracks=counts.total(),
            precision=rate(found, found + counts[STUDIO, LIVE]),
            recall=rate(found, found + counts[LIVE, STUDIO]),
        ),
    )


@router.put("/operating-point", **needs(Scope.ADMIN))
def set_operating_point(
    services: AppServices, caller: CurrentCaller, body: OperatingPointRequest
) -> OperatingPoint:
    """Set the share of live tracks, or a precision to hold. A job judges the tracks again."""
    _change(services, caller, "operating_point.set", body.model_dump())
    return get_operating_point(services)


@router.get("/words", **needs(Scope.ADMIN))
def get_words(services: AppServices) -> OwnWords:
    """Your own words for live and studio."""
    with services.database.read() as connection:
        return OwnWords(**operating_point.current(connection, TASK).settings.get("words", {}))


@router.put("/words", **needs(Scope.ADMIN))
def set_words(services: AppServices, caller: CurrentCaller, body: OwnWords) -> OwnWords:
    """Replace your own words for live and studio. A job judges the tracks again."""
    _change(services, caller, "words.set", {"words": body.model_dump()})
    return body


def _change(services: Services, caller: Caller, action: str, settings: dict[str, Any]) -> None:
    with services.database.write() as connection:
        operating_point.change_settings(connection, services.jobs, TASK, settings, caller.key_id)
        audit.record(connection, caller.key_id, action, TASK.name, **settings)
