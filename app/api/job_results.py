"""The shape of each kind of job's result."""

from functools import reduce
from operator import or_
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, Field, TypeAdapter

from app.api import model_results
from app.api.import_results import ImportResult
from app.store.job_records import JobKind
from app.transcription.schema import Transcription


class Failure(BaseModel):
    code: str = Field(examples=["silent"])
    detail: str = Field(examples=["The recording holds only silence."])


class AnalysisResult(BaseModel):
    track_id: str
    errors: dict[str, Failure] = Field(description="By analysis, for those that gave no result.")


class RescoringResult(BaseModel):
    model_version: str
    changed: int = Field(description="Tracks whose predicted label changed.")


class TaggingResult(BaseModel):
    updated: int = Field(description="Tracks whose fields changed.")
    without_audio: int = Field(description="Tracks whose file was not kept, or cannot be read.")


RESULTS: dict[JobKind, Any] = {
    JobKind.ANALYSIS: AnalysisResult,
    JobKind.TRANSCRIPTION: Transcription,
    JobKind.IMPORT: ImportResult,
    JobKind.COTRAINING: model_results.CotrainingResult,
    JobKind.PREVIEW: model_results.PreviewResult,
    JobKind.RESCORING: RescoringResult,
    JobKind.REWEIGHING: model_results.ReweighingResult,
    JobKind.REFILL: model_results.RefillResult,
    JobKind.REFIT: model_results.RefitResult,
    JobKind.TAGGING: TaggingResult,
}
READERS = {kind: TypeAdapter(shape | None) for kind, shape in RESULTS.items()}

if TYPE_CHECKING:
    Result = object
else:
    Result = reduce(or_, RESULTS.values())
