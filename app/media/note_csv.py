"""Notes as CSV."""

import math
import re

import numpy as np

from app.errors import InvalidRequestError, TooLargeError
from app.media.limits import DEFAULT_LIMITS, Limits
from app.media.notes import DEFAULT_VELOCITY, FIELDS, Notes, Score, check_note_count
from app.media.tables import Row, as_text, csv_lines, read_table

BYTES_PER_NOTE = 128
GROUPED = re.compile(r"\d{1,3}([,. \u00a0\u202f']\d{3})+[.,]\d+")


def read_note_csv(data: bytes, limits: Limits = DEFAULT_LIMITS) -> Score:
    if len(data) > BYTES_PER_NOTE * limits.notes:
        raise TooLargeError(f"The note CSV is larger than {BYTES_PER_NOTE * limits.notes:,} bytes.")
    notes = []
    for row in read_table(as_text(data), FIELDS[:3], {"midi_pitch": "pitch"}):
        onset_s = _number(row, "onset_s", 0, limits.audio_s)
        offset_s = _number(row, "offset_s", onset_s, 2 * limits.audio_s)
        # Published annotations write 0 for a velocity that is not known.
        velocity = _number(row, "velocity", 0, 127, 0) or DEFAULT_VELOCITY
        pitch, confidence = _number(row, "pitch", 0, 127), _number(row, "confidence", 0, 1, 1)
        notes.append((onset_s, offset_s, round(pitch), max(round(velocity), 1), confidence))
        check_note_count(len(notes), limits)
    return Score(Notes.of(*np.reshape(notes, (-1, len(FIELDS))).T))


def _number(row: Row, column: str, low: float, high: float, default: float | None = None) -> float:
    text = row.cells.get(column, "")
    if not text and default is not None:
        return default
    digits = re.sub(r"\D(?=\d{3}\D)", "", text) if GROUPED.fullmatch(text) else text
    try:
        value = float(digits.replace(",", "."))
    except ValueError:
        value = math.nan
    if not low <= value <= high:
        raise InvalidRequestError(
            f"Line {row.line}: {column} is {text[:40]!r}, not a number from {low:g} to {high:g}."
        )
    return value


def write_note_csv(notes: Notes) -> bytes:
    return csv_lines([FIELDS, *notes.rows()]).encode()
