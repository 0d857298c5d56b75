"""Beats, bars and key: what a score says about notes, beside the notes themselves."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from app.arrays import Bools, Floats

# Each tonic in its usual spelling, from C up, and its major key's sharps, or flats if below 0.
MAJOR_TONICS = ("C", "Db", "D", "Eb", "E", "F", "F#", "G", "Ab", "A", "Bb", "B")
MINOR_TONICS = ("C", "C#", "D", "D#", "E", "F", "F#", "G", "G#", "A", "Bb", "B")
MAJOR_SHARPS = (0, -5, 2, -3, 4, -1, 6, 1, -4, 3, -2, 5)
USUAL_BEAT_SPREAD = 0.15  # Beats this near the median length are averaged for the tempo.


@dataclass(frozen=True)
class Key:
    tonic: int  # A pitch class; 0 is C.
    minor: bool

    @classmethod
    def named(cls, name: str) -> Self:
        tonic, mode = name.split()
        return cls(
            (MINOR_TONICS if mode == "minor" else MAJOR_TONICS).index(tonic), mode == "minor"
        )

    @property
    def sharps(self) -> int:
        return MAJOR_SHARPS[(self.tonic + 3 * self.minor) % 12]

    def __str__(self) -> str:
        tonic = (MINOR_TONICS if self.minor else MAJOR_TONICS)[self.tonic]
        return f"{tonic} {'minor' if self.minor else 'major'}"


@dataclass(frozen=True)
class Metre:
    """A time signature. In a compound one, such as 6/8, a beat is three of its units."""

    numerator: int
    denominator: int

    @classmethod
    def of(cls, beats: int, *, compound: bool) -> Self:
        return cls(3 * beats, 8) if compound else cls(beats, 4)

    @classmethod
    def named(cls, name: str) -> Self:
        return cls(*map(int, name.split("/")))

    @property
    def beat_units(self) -> int:
        return 3 if self.numerator > 3 and self.numerator % 3 == 0 and self.denominator > 2 else 1

    @property
    def beats(self) -> int:
        return self.numerator // self.beat_units

    @property
    def beat_quarters(self) -> float:
        return 4 * self.beat_units / self.denominator

    def __str__(self) -> str:
        return f"{self.numerator}/{self.denominator}"


@dataclass(frozen=True, eq=False)
class Bars:
    """Arrays of shape (beats,), and the prevailing metre and key. There may be none of any."""

    beats_s: Floats = field(default_factory=lambda: np.empty(0))
    is_downbeat: Bools = field(default_factory=lambda: np.empty(0, np.bool_))
    metre: Metre | None = None
    key: Key | None = None

    @classmethod
    def from_fields(cls, fields: Mapping[str, Any]) -> Self:
        beats_s, metre, key = np.array(fields["beats_s"], float), fields["metre"], fields["key"]
        is_downbeat = np.isin(beats_s, fields["downbeats_s"])
        return cls(beats_s, is_downbeat, metre and Metre.named(metre), key and Key.named(key))

    def fields(self) -> dict[str, Any]:
        """As an answer has them."""
        return self.summary() | {
            "beats_s": self.beats_s.round(4).tolist(),
            "downbeats_s": self.downbeats_s.round(4).tolist(),
        }

    def summary(self) -> dict[str, Any]:
        names = {"metre": self.metre and str(self.metre), "key": self.key and str(self.key)}
        return {"tempo_bpm": self.tempo_bpm} | names

    @property
    def downbeats_s(self) -> Floats:
        return self.beats_s[self.is_downbeat]

    @property
    def tempo_bpm(self) -> float | None:
        """The prevailing beats a minute, which pauses and a final slowing do not move."""
        if len(self.beats_s) < 2:
            return None
        lengths_s = np.diff(self.beats_s)
        middle_s = np.quantile(lengths_s, 0.5, method="lower")
        usual = np.abs(lengths_s / middle_s - 1) < USUAL_BEAT_SPREAD
        return round(60 / float(lengths_s[usual].mean()), 1)
