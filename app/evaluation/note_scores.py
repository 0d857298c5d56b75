"""How well notes match the truth, by mir_eval's rules."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from mir_eval.transcription import precision_recall_f1_overlap

from app.arrays import Floats
from app.media.notes import Notes
from app.transcription.pitch_axis import hertz


@dataclass(frozen=True)
class NoteScores:
    precision: float
    recall: float
    f: float
    accuracy: float
    f_with_offsets: float


def score_notes(truth: Notes, found: Notes) -> NoteScores:
    """A note counts if its pitch is right and its onset within 50 ms."""
    if not len(truth) or not len(found):
        return NoteScores(0, 0, 0, 0, 0)
    both = (*_for_mir_eval(truth), *_for_mir_eval(found))
    precision, recall, f, _ = precision_recall_f1_overlap(*both, offset_ratio=None)
    return NoteScores(precision, recall, f, f / (2 - f), precision_recall_f1_overlap(*both)[2])


def _for_mir_eval(notes: Notes) -> tuple[Floats, Floats]:
    onset_s = notes.onset_s.clip(0)
    intervals = np.column_stack([onset_s, notes.offset_s.clip(onset_s + 1e-3)])
    return intervals, hertz(notes.pitch.astype(float))


def vote(transcriptions: Sequence[Notes]) -> Notes:
    """The baseline for fusion: notes that more than half of the inputs have within 50 ms."""
    notes = Notes.joined(list(transcriptions))
    order = np.lexsort((notes.onset_s, notes.pitch))
    apart = (np.diff(notes.onset_s[order]) > 0.05) | (np.diff(notes.pitch[order]) != 0)
    runs = np.split(order, np.flatnonzero(apart) + 1)
    return notes[
        np.sort(
            np.array(
                [run[len(run) // 2] for run in runs if 2 * len(run) > len(transcriptions)], int
            )
        )
    ]
