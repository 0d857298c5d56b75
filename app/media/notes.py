"""Notes: what MIDI files, note CSVs and transcriptions have in common."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from app.arrays import Array, Bools, Floats, Ints
from app.errors import TooLongError
from app.media.bars import Bars
from app.media.limits import Limits

DEFAULT_VELOCITY = 64
UNISON_S = 0.02  # Closer than any player repeats a note, and than the ear tells two apart.
TOGETHER_S = 0.05  # The onsets of a chord, as players strike it.
UNDOUBTED = 0.97
FIELDS = ("onset_s", "offset_s", "pitch", "velocity", "confidence")


@dataclass(frozen=True, eq=False)
class Notes:
    """Pitched notes in order of onset, then pitch. Each field has shape (notes,)."""

    onset_s: Floats
    offset_s: Floats
    pitch: Ints
    velocity: Ints
    confidence: Floats

    @classmethod
    def of(
        cls,
        onset_s: ArrayLike = (),
        offset_s: ArrayLike = (),
        pitch: ArrayLike = (),
        velocity: ArrayLike = DEFAULT_VELOCITY,
        confidence: ArrayLike = 1.0,
    ) -> Self:
        """Build from columns in any order; a scalar stands for the whole column."""
        onsets, offsets, pitches, velocities, confidences = np.broadcast_arrays(
            onset_s, offset_s, pitch, velocity, confidence
        )
        order = np.lexsort((offsets, pitches, onsets))
        return cls(
            onsets[order].astype(np.float64),
            offsets[order].astype(np.float64),
            pitches[order].astype(np.int64),
            velocities[order].astype(np.int64),
            confidences[order].astype(np.float64),
        )

    @classmethod
    def joined(cls, parts: "list[Notes]") -> Self:
        return cls.of(*map(np.concatenate, zip(*(part.columns for part in parts), strict=True)))

    def __len__(self) -> int:
        return len(self.onset_s)

    def __getitem__(self, keep: Bools | Ints | slice) -> "Notes":
        return Notes(*(column[keep] for column in self.columns))

    @property
    def columns(self) -> list[Array]:
        return [getattr(self, name) for name in FIELDS]

    @property
    def duration_s(self) -> Floats:
        return self.offset_s - self.onset_s

    @property
    def end_s(self) -> float:
        return float(self.offset_s.max(initial=0.0))

    @property
    def precision(self) -> float | None:
        """The share of right notes that the confidences expect, or None if they have no doubts."""
        mean = float(self.confidence.mean()) if len(self) else 1.0
        return mean if mean < UNDOUBTED else None

    def retimed(self, *, scale: float = 1.0, shift_s: float = 0.0) -> Self:
        """Move every time t to `scale * t + shift_s`."""
        return replace(
            self, onset_s=self.onset_s * scale + shift_s, offset_s=self.offset_s * scale + shift_s
        )

    def ended_by_restrikes(self) -> Self:
        """End each note no later than the next onset of its pitch."""
        order = np.argsort(self.pitch, kind="stable")
        earlier, later = order[:-1], order[1:]
        same = self.pitch[earlier] == self.pitch[later]
        offset_s = self.offset_s.copy()
        offset_s[earlier[same]] = np.minimum(offset_s[earlier[same]], self.onset_s[later[same]])
        return replace(self, offset_s=offset_s)

    def without_unisons(self) -> Self:
        """Join notes of one pitch that start together into one, as long and loud as any of them."""
        order = np.argsort(self.pitch, kind="stable")
        onset_s, offset_s, pitch, velocity, confidence = (column[order] for column in self.columns)
        apart = (np.diff(onset_s, prepend=-np.inf) > UNISON_S) | (np.diff(pitch, prepend=-1) != 0)
        if apart.all():
            return self
        first = np.flatnonzero(apart)
        offset_s, velocity, confidence = (
            np.maximum.reduceat(column, first) for column in (offset_s, velocity, confidence)
        )
        return self.of(onset_s[first], offset_s, pitch[first], velocity, confidence)

    def rows(self) -> list[tuple[float, float, int, int, float]]:
        """Plain values in the order of FIELDS, with times rounded to a tenth of a millisecond."""
        return list(zip(*(column.round(4).tolist() for column in self.columns), strict=True))

    def records(self) -> list[dict[str, float]]:
        return [dict(zip(FIELDS, row, strict=True)) for row in self.rows()]


@dataclass(frozen=True)
class Score:
    """Notes as read from a file, with anything the caller should know about the reading."""

    notes: Notes
    warnings: tuple[str, ...] = ()
    recorded_s: float = 0.0  # The length of the audio, if they were transcribed.
    drum_notes: int = 0  # How many strokes of a MIDI file were drums, and so are not in `notes`.
    # How many pitched strokes of a MIDI file each General MIDI program (0-127) played.
    programs: Mapping[int, int] = field(default_factory=dict)
    # Notes that a transcriber heard too faintly to claim, if it was asked for them and can tell.
    faint: Notes | None = None
    bars: Bars | None = None  # If they have been looked for.
    stated_precision: float | None = None  # From a file with no room for each note's confidence.
    midi: bytes | None = field(
        default=None, repr=False
    )  # The file whose tracks these notes are in.


def together(time_s: Floats, within_s: float = TOGETHER_S) -> Ints:
    """Each time's moment, numbered in order. A moment lasts `within_s` from its first time."""
    order = np.argsort(time_s, kind="stable")
    following = np.searchsorted(time_s[order], time_s[order] + within_s).tolist()
    is_first, at = np.zeros(len(order), np.int64), 0
    while at < len(order):
        is_first[at], at = 1, following[at]
    moment = np.empty_like(order)
    moment[order] = np.cumsum(is_first) - 1
    return moment


def check_note_count(count: int, limits: Limits) -> None:
    if count > limits.notes:
        raise TooLongError(f"The file has {count:,} notes or more; the limit is {limits.notes:,}.")
