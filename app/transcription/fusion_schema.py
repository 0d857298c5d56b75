"""The shape of a fusion's answer."""

from dataclasses import dataclass, field

from app.analysis.answers import Answer, about
from app.transcription.schema import Note


@dataclass(frozen=True)
class Passage:
    input_s: tuple[float, ...] = field(
        metadata=about("Increasing times in this input.", [0.0, 0.5, 1.0])
    )
    result_s: tuple[float, ...] = field(
        metadata=about("The same moments in the result. Interpolate between.", [1.2, 1.9, 2.5])
    )


@dataclass(frozen=True)
class FusionInput:
    name: str
    note_count: int
    weight: float = field(
        metadata=about("As given, or else its share in deciding the notes, from 0 to 1.", 0.5)
    )
    used: bool
    left_out: str | None = field(metadata=about("Why it was not used."))
    offset_s: float | None = field(
        metadata=about("How much later the music comes here than in the first input.")
    )
    drift: float | None = field(
        metadata=about("Extra seconds here per second of the first input, on average.")
    )
    distance: float | None = field(
        metadata=about("Proportional transportation distance from the result.")
    )
    transposition: int | None = field(
        metadata=about("How many semitones higher it is than the result.", 0)
    )
    time_map: tuple[Passage, ...] = field(
        metadata=about("Its passages in the result's order. A repeat or a cut starts a new one.")
    )
    missing_notes: tuple[Note, ...] = field(
        metadata=about("The result's notes that it lacks, within its passages.")
    )
    extra_notes: tuple[Note, ...] = field(
        metadata=about("Its notes that the result lacks, on the result's clock and in its key.")
    )


@dataclass(frozen=True, kw_only=True)
class Fusion(Answer):
    weights_learned: bool = field(
        metadata=about("Whether the weights were learned from the files, and not given or equal.")
    )
    inputs: tuple[FusionInput, ...]
    notes: tuple[Note, ...]
