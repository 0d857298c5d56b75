"""The shapes of tracks, albums and jobs, which several groups of calls return."""

from datetime import datetime
from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Any, Generic, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field

from app.analyses import TASKS
from app.api.job_results import READERS, Failure, Result
from app.catalog.verdicts import DecidedBy
from app.media.kinds import Kind
from app.store.job_records import JobKind, TrackStatus
from app.store.tables import Row
from app.vocabulary import JobStatus

Item = TypeVar("Item")
AlbumVerdict = Literal["live", "studio", "mixed"]
if TYPE_CHECKING:
    Sources = object
else:
    Sources = reduce(or_, filter(None, (task.context.sources for task in TASKS.values())))


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid")


class Record(BaseModel):
    model_config = ConfigDict(from_attributes=True)


class Page(BaseModel, Generic[Item]):
    items: list[Item]
    next_cursor: str | None = Field(None, description="Null on the last page.")


class Prediction(BaseModel):
    label: str | None = Field(examples=["live"])
    confidence: float = Field(examples=[0.97])
    probabilities: dict[str, float] = Field(examples=[{"live": 0.97, "studio": 0.03}])
    uncertain: bool
    model_version: str
    warnings: list[str]
    review_reasons: list[str] = Field(description="Why a person's label would help, if it would.")
    sources: Sources | None = Field(description="What each kind of evidence says.")
    stale: bool = Field(
        description="True if an earlier version made it, as the active one needs lost audio."
    )


class Verdict(BaseModel):
    label: str | None = Field(examples=["live"])
    confidence: float = Field(description="1 for a reviewed label.", examples=[0.97])
    decided_by: DecidedBy = Field(description="A person's reviewed label, or else the prediction.")


class Track(BaseModel):
    id: str
    external_id: str | None
    isrc: str | None
    title: str | None
    artist: str | None
    album: str | None
    album_artist: str | None
    album_id: str | None = Field(description="Null without an `album` or a `upc`.")
    upc: str | None
    release_type: str | None
    disc_number: int | None
    track_number: int | None
    version: str | None = Field(None, examples=["Live at Wembley"])
    composer: str | None = Field(None, description="The credit, as delivered.")
    work: str | None = None
    genre: str | None = None
    year: int | None = None
    musicbrainz_album_id: str | None = None
    supplier: str | None = None
    metadata: dict[str, Any] | None = Field(description="Your own.")
    kind: Kind
    duration_s: float
    bytes: int
    sha256: str
    file_kept: bool = Field(description="Whether the file can be played and analysed again.")
    in_place: bool = Field(description="True if it is read from where it was imported.")
    missing: bool = Field(description="True if an import found its source file gone.")
    tempo_bpm: float | None = Field(description="Null until it has been transcribed.")
    metre: str | None = Field(examples=["3/4"])
    key: str | None = Field(examples=["C# minor"])
    status: TrackStatus
    job_id: str | None = Field(description="The latest analysis job.")
    errors: dict[str, Failure] = Field(description="By analysis, for those that gave no result.")
    labels: dict[str, str] = Field(
        description="Yours, by task.", examples=[{"live-studio": "live"}]
    )
    labels_reviewed: dict[str, bool] = Field(
        description="For each label, whether a person chose it. An import never changes those."
    )
    predictions: dict[str, Prediction] = Field(
        description="The model's, by task. Empty for a key without the scope `read`."
    )
    verdicts: dict[str, Verdict] = Field(description="The answer to act on, by task. Likewise.")
    created_at: datetime
    updated_at: datetime = Field(description="When it last entered the changes feed.")


class Album(Record):
    id: str
    title: str | None = Field(description="Null if its tracks have only a `upc`.")
    artist: str | None
    upc: str | None
    release_type: str | None
    verdict: AlbumVerdict | None = Field(
        description="By each track's reviewed label, or else its prediction. Null without either."
    )
    track_count: int
    disc_count: int
    created_at: datetime


class AlbumWithTracks(Album):
    tracks: list[Track] = Field(description="In playing order.")
    next_cursor: str | None = Field(description="Null if these are its last tracks.")


class Progress(BaseModel):
    done: int
    total: int | None
    stage: str | None


class Job(Record):
    id: str
    kind: JobKind
    status: JobStatus
    progress: Progress
    parameters: dict[str, Any]
    result: Result | None = Field(None, description="Its shape follows `kind`.")
    error: Failure | None
    created_at: datetime
    finished_at: datetime | None

    @classmethod
    def of(cls, row: Row) -> "Job":
        parts = {
            "progress": Progress(done=row.done, total=row.total, stage=row.stage),
            "parameters": {name: value for name, value in row.parameters.items() if name != "file"},
            "result": READERS[row.kind].validate_python(getattr(row, "result", None)),
        }
        return cls.model_validate(row._asdict() | parts)
