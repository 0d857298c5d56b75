"""The shape of a transcription."""

from dataclasses import dataclass, field

from app.analysis.answers import Answer, about
from app.transcription.engines import EngineName


@dataclass(frozen=True)
class Note:
    onset_s: float = field(metadata=about(example=0.52))
    offset_s: float = field(metadata=about(example=1.04))
    pitch: int = field(metadata=about("MIDI number; 60 is middle C.", 60))
    velocity: int = field(metadata=about(example=72))
    confidence: float = field(metadata=about(example=0.93))


@dataclass(frozen=True, kw_only=True)
class Transcription(Answer):
    engine: EngineName | None
    duration_s: float
    # Jobs that were run before 0.3.0 have none of the next five.
    tempo_bpm: float | None = field(
        default=None,
        metadata=about("The prevailing beats a minute. In 6/8, a beat is a dotted quarter.", 121.5),
    )
    metre: str | None = field(default=None, metadata=about("The prevailing time signature.", "3/4"))
    key: str | None = field(default=None, metadata=about(example="F# minor"))
    beats_s: tuple[float, ...] = field(default=(), metadata=about(example=[0.52, 1.01, 1.5, 2.0]))
    downbeats_s: tuple[float, ...] = field(
        default=(), metadata=about("The beats that start a bar.", [0.52, 2.0])
    )
    notes: tuple[Note, ...]
