"""The shape of a segments answer."""

from dataclasses import dataclass, field
from typing import Literal, get_args

from app.analysis.answers import Answer, about

SegmentKind = Literal["music", "applause", "speech", "silence"]
KINDS: tuple[SegmentKind, ...] = get_args(SegmentKind)  # Stored features hold indices into this.


@dataclass(frozen=True)
class Segment:
    start_s: float = field(metadata=about(example=4.1))
    end_s: float = field(metadata=about(example=187.52))
    kind: SegmentKind = field(metadata=about("Applause includes cheering and other crowd noise."))


@dataclass(frozen=True, kw_only=True)
class Segmentation(Answer):
    duration_s: float = field(metadata=about(example=196.4))
    music_start_s: float | None = field(
        metadata=about("Where the first music starts. Null without music.", 4.1)
    )
    music_end_s: float | None = field(
        metadata=about("Where the last music ends. Null without music.", 187.52)
    )
    segments: tuple[Segment, ...] = field(
        metadata=about("In order, from 0 to `duration_s` without gaps.")
    )
