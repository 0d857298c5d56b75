"""The shape of a composer answer."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any, Literal

from app.analysis.answers import Classification, Prediction, about

EXAMPLE = about(example={"Bach": 0.94, "Handel": 0.06})
WEIGHT = about("Its share of all that speaks for the answer, features and patterns together.", 0.03)
NONE_PROBABILITY = about("That it is by none of the composers in `probabilities`.", 0.01)


class Declined(StrEnum):
    """Why no composer is named.

    `other_music`: the notes are not like classical music. `other_sound`: the notes alone would get
    a name, but the sound is that of other music, such as drums or a popular singer.
    `other_composer`: it is probably by someone whom the model does not know. `no_clear_composer`:
    no one composer has a probability over 0.5. `no_candidate_fits`: it is more like a known
    composer who is not among the candidates.
    """

    OTHER_MUSIC = "other_music"
    OTHER_SOUND = "other_sound"
    OTHER_COMPOSER = "other_composer"
    NO_CLEAR_COMPOSER = "no_clear_composer"
    NO_CANDIDATE_FITS = "no_candidate_fits"


@dataclass(frozen=True)
class Vote:
    composer: str = field(metadata=about(example="Bach"))
    probabilities: Mapping[str, float] = field(metadata=EXAMPLE)


@dataclass(frozen=True)
class Reason:
    name: str = field(metadata=about(example="share of contrary motion"))
    level: Literal["high", "low"] = field(metadata=about("`value` against `usual_for_others`."))
    weight: float = field(metadata=WEIGHT)
    value: float = field(metadata=about("In this piece. Shares run from 0 to 1.", 0.21))
    usual_for_composer: float | None = field(
        metadata=about("The median of the named composer's pieces, if there is one.", 0.19)
    )
    usual_for_others: float = field(
        metadata=about("The median over the other composers that the model knows.", 0.08)
    )
    summary: str = field(
        metadata=about(
            example="Share of contrary motion: 21% here, 19% in Bach and 8% in the other composers."
        )
    )


@dataclass(frozen=True)
class PatternKind:
    name: str = field(metadata=about(example="harmonic progressions"))
    weight: float = field(metadata=WEIGHT)


@dataclass(frozen=True)
class NotesSource:
    """The model's answer for the file alone."""

    composer: str | None = field(metadata=about(example="Bach"))
    probability: float = field(metadata=about("Of that name, or of there being none.", 0.93))


@dataclass(frozen=True)
class TextSource:
    composers: tuple[str, ...] = field(
        metadata=about("Whom it points to. `unknown` is anyone the model lacks.", ["Bach"])
    )
    words: str = field(metadata=about(example="BWV 565"))


@dataclass(frozen=True)
class AlbumSource:
    composers: tuple[str, ...] = field(metadata=about("As for a title.", ["Bach"]))
    words: str | None = field(metadata=about("Those of the album's title, if it told."))
    tracks: int = field(metadata=about("How many of its other tracks point there.", 11))


@dataclass(frozen=True)
class ComposerSources:
    """What each source of evidence said. One that says nothing is null."""

    notes: NotesSource
    credit: TextSource | None
    title: TextSource | None
    album: AlbumSource | None
    none_probability: float = field(
        metadata=about("That no known composer wrote it, all sources together.", 0.01)
    )


@dataclass(frozen=True, kw_only=True)
class ComposerAnswer(Classification):
    composer: str | None = field(
        metadata=about("Null unless `confidence` x (1 - `none_probability`) is over 0.5.", "Bach")
    )
    declined: Declined | None = field(metadata=about("Why `composer` is null, if it is."))
    none_probability: float = field(metadata=NONE_PROBABILITY)
    confidence: float = field(
        metadata=about(
            "The highest of the probabilities. With a null `composer`, read `none_probability`.",
            0.94,
        )
    )
    probabilities: Mapping[str, float] = field(
        metadata=EXAMPLE | about("Of each composer, given that it is by one of them.")
    )
    votes: Mapping[str, Vote]
    features: tuple[Reason, ...] = field(
        metadata=about("The named features that speak most for the answer: the name, or none.")
    )
    patterns: tuple[PatternKind, ...] = field(
        metadata=about("The kinds of note pattern that speak for the answer.")
    )
    sources: ComposerSources | None = field(
        default=None, metadata=about("Only for a stored track.")
    )

    @property
    def predicted(self) -> str | None:
        return self.composer

    @property
    def label_probability(self) -> float:
        return self.confidence * (1 - self.none_probability)

    def in_context(self, stored: Prediction, sources: Mapping[str, Any]) -> dict[str, Any]:
        """`votes`, `features` and `patterns` go on describing the answer for the file alone."""
        none = sources["none_probability"]
        otherwise = Declined.OTHER_COMPOSER if none > 0.5 else Declined.NO_CLEAR_COMPOSER
        kept = self.declined and (self.none_probability > 0.5) == (none > 0.5)
        return asdict(self) | {
            "composer": stored.label,
            "declined": None if stored.label else self.declined if kept else otherwise,
            "none_probability": none,
            "confidence": max(stored.probabilities.values()),
            "probabilities": stored.probabilities,
            "uncertain": stored.uncertain,
            "sources": sources,
        }
