"""The shape of a live/studio answer."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from app.analysis.answers import Classification, about

ReasonKind = Literal["audience", "venue", "fade_in", "cut_off", "sound"]


@dataclass(frozen=True)
class LiveReason:
    kind: ReasonKind = field(
        metadata=about(
            "`audience`: applause or a crowd. `venue`: a hall. `fade_in`: the track fades in. "
            "`cut_off`: it ends before its sound dies away. `sound`: it resembles the live tracks "
            "that this version was trained on."
        )
    )
    start_s: float = field(metadata=about(example=171.4))
    end_s: float = field(metadata=about(example=173.5))
    log_odds: float = field(metadata=about("How much it adds to the log odds of live.", 4.2))


@dataclass(frozen=True)
class Evidence:
    start_s: float = field(metadata=about(example=171.4))
    end_s: float = field(metadata=about(example=173.5))
    live: float = field(
        metadata=about(
            "How live this stretch sounds, from 0 to 1. Where it holds the main reason for a "
            "`live` answer, at least that answer's probability.",
            0.98,
        )
    )
    crowd: float = field(metadata=about("Applause, cheering or singing along.", 0.98))
    venue: float = field(metadata=about("The sound of a hall with people in it.", 0.91))


@dataclass(frozen=True)
class Opinion:
    label: Literal["live", "studio"]
    live: float = field(metadata=about("By this source alone, were half of all tracks live.", 0.9))


@dataclass(frozen=True)
class AudioOpinion(Opinion):
    runs_on: bool = field(metadata=about("The sound is cut off before it dies away."))


@dataclass(frozen=True)
class AlbumOpinion(Opinion):
    tracks: int = field(metadata=about("How many other tracks it rests on.", 11))


@dataclass(frozen=True)
class TextOpinion(Opinion):
    words: str = field(metadata=about(example="ao vivo"))
    found_in: str = field(metadata=about("`title`, `album` or `release_type`.", "title"))


@dataclass(frozen=True)
class Sources:
    audio: AudioOpinion
    album: AlbumOpinion | None = field(metadata=about("Null without other analysed tracks."))
    text: TextOpinion | None = field(metadata=about("Null if it says nothing either way."))


@dataclass(frozen=True, kw_only=True)
class LiveStudioAnswer(Classification):
    label: Literal["live", "studio"]
    probabilities: Mapping[str, float] = field(
        metadata=about(example={"live": 0.97, "studio": 0.03})
    )
    votes: Mapping[str, float] = field(
        metadata=about(
            "Each view's probability of live.", {"opening": 0.6, "middle": 0.55, "ending": 0.99}
        )
    )
    reasons: tuple[LiveReason, ...] = field(
        metadata=about("What speaks for live in the sound, the strongest first.")
    )
    evidence: tuple[Evidence, ...] = field(
        metadata=about("The opening, the ending, and the most telling stretches between them.")
    )
    sources: Sources | None = field(default=None, metadata=about("Only for a stored track."))

    @property
    def predicted(self) -> str:
        return self.label
