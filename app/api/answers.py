"""The shapes of the analyses' answers."""

import json
from typing import Any, Literal

from fastapi import Response
from pydantic import BaseModel, Field

from app.vocabulary import Engine, NoteFormat

MEDIA_TYPES = {
    NoteFormat.JSON: "application/json",
    NoteFormat.MIDI: "audio/midi",
    NoteFormat.CSV: "text/csv",
    NoteFormat.PNG: "image/png",
}
BINARY = {"schema": {"type": "string", "format": "binary"}}


class Answer(BaseModel):
    model_version: str
    warnings: list[str] = Field(examples=[[]])


class Evidence(BaseModel):
    start_s: float = Field(examples=[171.4])
    end_s: float = Field(examples=[173.5])
    live: float = Field(description="How live this stretch sounds, from 0 to 1.", examples=[0.98])
    crowd: float = Field(description="Applause, cheering or singing along.", examples=[0.98])
    venue: float = Field(description="The sound of a hall with people in it.", examples=[0.91])


class LiveStudioAnswer(Answer):
    label: Literal["live", "studio"]
    confidence: float = Field(examples=[0.97])
    probabilities: dict[str, float] = Field(examples=[{"live": 0.97, "studio": 0.03}])
    uncertain: bool = Field(description="True where a person should check.", examples=[False])
    votes: dict[str, float] = Field(
        description="Each view's probability of live.",
        examples=[{"opening": 0.6, "middle": 0.55, "ending": 0.99}],
    )
    evidence: list[Evidence] = Field(description="The stretches that were listened to.")


class Vote(BaseModel):
    composer: str = Field(examples=["Bach"])
    probabilities: dict[str, float] = Field(examples=[{"Bach": 0.94, "Handel": 0.06}])


class Reason(BaseModel):
    name: str = Field(examples=["share of contrary motion"])
    level: Literal["high", "low"] = Field(
        description="Against the pieces that the model learned from."
    )
    weight: float = Field(examples=[0.03])


class ComposerAnswer(Answer):
    composer: str | None = Field(
        description="Null if none of the known composers fits.", examples=["Bach"]
    )
    probabilities: dict[str, float] = Field(examples=[{"Bach": 0.94, "Handel": 0.06}])
    confidence: float = Field(description="The highest of the probabilities.", examples=[0.94])
    uncertain: bool
    votes: dict[str, Vote]
    features: list[Reason] = Field(description="The named features that weighed most.")


class Note(BaseModel):
    onset_s: float = Field(examples=[0.52])
    offset_s: float = Field(examples=[1.04])
    pitch: int = Field(description="MIDI number; 60 is middle C.", examples=[60])
    velocity: int = Field(examples=[72])
    confidence: float = Field(examples=[0.93])


class Transcription(Answer):
    engine: Engine | None = None
    duration_s: float
    notes: list[Note]


class FusionInput(BaseModel):
    name: str
    note_count: int
    weight: float
    used: bool
    left_out: str | None = Field(description="Why it was not used.")
    offset_s: float | None = Field(
        description="How much later the music comes here than in the first input."
    )
    drift: float | None = Field(description="Extra seconds here per second of the first input.")
    distance: float | None = Field(
        description="Proportional transportation distance from the result."
    )


class Fusion(Answer):
    inputs: list[FusionInput]
    notes: list[Note]


def with_note_formats(route: dict[str, Any]) -> dict[str, Any]:
    others = {kind: BINARY for form, kind in MEDIA_TYPES.items() if form is not NoteFormat.JSON}
    return route | {"responses": route["responses"] | {200: {"content": others}}}


def notes_response(rendered: tuple[bytes, dict[str, Any]], form: NoteFormat) -> Response:
    """Formats that have no room for the version and warnings carry them in headers."""
    body, about = rendered
    headers = {"Greenroom-Model-Version": about["model_version"]}
    if form is not NoteFormat.JSON:
        suffix = "mid" if form is NoteFormat.MIDI else form
        headers["Content-Disposition"] = f'attachment; filename="notes.{suffix}"'
        if about["warnings"]:
            headers["Greenroom-Warnings"] = json.dumps(about["warnings"])
    return Response(body, headers=headers, media_type=MEDIA_TYPES[form])
