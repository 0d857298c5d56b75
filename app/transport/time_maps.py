"""Where each moment of an input lies on a reference's clock."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from app.arrays import Floats, Ints
from app.media.notes import Notes
from app.transport.clocks import Clock

EDGE_S = 0.065  # A passage includes its first and last chords, whose notes may lie this far out.


@dataclass(frozen=True, eq=False)
class Passage:
    """A stretch that the reference plays straight through.

    `input_s[i]` sounds at `reference_s[i]`. Both increase, and times between are interpolated.
    """

    input_s: Floats
    reference_s: Floats

    @property
    def line(self) -> Clock:
        """The steady clock that agrees with this one at both ends."""
        rate = float(np.ptp(self.input_s) / np.ptp(self.reference_s))
        return Clock(float(self.input_s[0] - rate * self.reference_s[0]), rate - 1)

    def on_reference(self, input_s: Floats) -> Floats:
        """Beyond its ends, a passage runs on at its mean tempo."""
        beyond_s = input_s - input_s.clip(self.input_s[0], self.input_s[-1])
        within_s = np.interp(input_s, self.input_s, self.reference_s)
        return np.asarray(within_s + beyond_s / (1 + self.line.drift))

    def holds(self, notes: Notes) -> Ints:
        """The indices of the input's notes that start in this passage."""
        edges_s = self.input_s[0] - EDGE_S, self.input_s[-1] + EDGE_S
        return np.arange(*np.searchsorted(notes.onset_s, edges_s))

    def placed(self, notes: Notes) -> Notes:
        """The notes on the reference's clock."""
        onset_s, offset_s = self.on_reference(notes.onset_s), self.on_reference(notes.offset_s)
        return replace(notes, onset_s=onset_s, offset_s=offset_s)


@dataclass(frozen=True)
class TimeMap:
    """An input's passages in the reference's order, and how many semitones higher it is.

    With a `clock`, the input is the reference's own performance throughout, even where the
    reference has not begun or has ended. Otherwise only its passages count.
    """

    passages: tuple[Passage, ...]
    transposition: int = 0
    clock: Clock | None = None

    @classmethod
    def by_clock(cls, clock: Clock, notes: Notes) -> Self:
        input_s = np.array([notes.onset_s[0], max(notes.end_s, notes.onset_s[0] + EDGE_S)])
        return cls((Passage(input_s, (input_s - clock.offset_s) / (1 + clock.drift)),), 0, clock)

    @property
    def is_steady(self) -> bool:
        """Whether the input keeps the reference's timing, but for an offset and a speed."""
        return sum(len(passage.input_s) for passage in self.passages) == 2

    @property
    def line(self) -> Clock:
        """The offset and mean drift of the longest passage."""
        return self.clock or max(self.passages, key=lambda each: np.ptp(each.reference_s)).line

    def placed(self, notes: Notes) -> Notes:
        """The notes on the reference's clock and in its key, as often as it plays them."""
        if self.clock:
            return self.clock.undo(notes)
        notes = transposed(notes, -self.transposition)
        return Notes.joined([each.placed(notes[each.holds(notes)]) for each in self.passages])


def transposed(notes: Notes, semitones: int) -> Notes:
    """Without the notes that would leave MIDI's range."""
    pitch = notes.pitch + semitones
    return replace(notes, pitch=pitch)[(pitch >= 0) & (pitch < 128)]
