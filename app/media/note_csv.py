"""Notes as CSV."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping

import numpy as np

from app.errors import InvalidRequestError, TooLargeError, UnsupportedMediaError
from app.media.limits import DEFAULT_LIMITS, Limits
from app.media.notes import DEFAULT_VELOCITY, FIELDS, Notes, Score, check_note_count
from app.media.tables import as_text, csv_lines, read_table

BYTES_PER_NOTE = 128
ALIASES = {
    "midi_pitch": "pitch",
    "start_time_s": "onset_s",
    "end_time_s": "offset_s",
    "pitch_midi": "pitch",
}
GROUPED = re.compile(r"\d{1,3}([,. \u00a0\u202f']\d{3})+[.,]\d+")
# A table of notes names its first column, or has a row that starts with two numbers.
TABLE_SIGN = re.compile(rb"onset|start.time|^[\d\"][\d\". ]*[,;\t|][\" ]*\d", re.I | re.M)
TABLE_SIGN_BYTES = 2**20
NOT_NOTES = (
    "The file is text, but not a table of notes. Send audio, MIDI, or notes as CSV or JSON "
    "with onset_s, offset_s and pitch."
)


def read_note_csv(data: bytes, limits: Limits = DEFAULT_LIMITS) -> Score:
    """Read this service's CSV, or Basic Pitch's."""
    check_note_bytes(data, limits)
    if not TABLE_SIGN.search(data[:TABLE_SIGN_BYTES].replace(b"\0", b"")):
        raise UnsupportedMediaError(NOT_NOTES)
    table = read_table(as_text(data), FIELDS[:3], ALIASES, list_column="pitch_bend")
    return Score(notes_from_rows(((f"Line {row.line}", row.cells) for row in table), limits))


def check_note_bytes(data: bytes, limits: Limits) -> None:
    if len(data) > BYTES_PER_NOTE * limits.notes:
        raise TooLargeError(
            f"The note file is larger than {BYTES_PER_NOTE * limits.notes:,} bytes."
        )


def notes_from_rows(rows: Iterable[tuple[str, Mapping[str, object]]], limits: Limits) -> Notes:
    """Check and gather notes, each given with its place in the file for error messages."""
    notes = []
    for place, row in rows:
        onset_s = _number(place, row, "onset_s", 0, limits.audio_s)
        offset_s = _number(place, row, "offset_s", onset_s, 2 * limits.audio_s)
        pitch = _number(place, row, "pitch", 0, 127)
        # Published annotations write 0 for a velocity that is not known.
        velocity = _number(place, row, "velocity", 0, 127, 0) or DEFAULT_VELOCITY
        confidence = _number(place, row, "confidence", 0, 1, 1)
        notes.append((onset_s, offset_s, round(pitch), max(round(velocity), 1), confidence))
        check_note_count(len(notes), limits)
    return Notes.of(*np.reshape(notes, (-1, len(FIELDS))).T)


def _number(
    place: str,
    row: Mapping[str, object],
    column: str,
    low: float,
    high: float,
    default: float | None = None,
) -> float:
    text = "" if (cell := row.get(column)) is None else str(cell)
    if not text and default is not None:
        return default
    try:
        value = float(text)
    except ValueError:
        value = _localised(text)
    if not low <= value <= high:
        raise InvalidRequestError(
            f"{place}: {column} is {text[:40]!r}, not a number from {low:g} to {high:g}."
        )
    return value


def _localised(text: str) -> float:
    """A number with a decimal comma or grouped thousands, maybe in seconds, or NaN."""
    text = unicodedata.normalize("NFKC", text).removesuffix("s").strip()
    digits = re.sub(r"\D(?=\d{3}\D)", "", text) if GROUPED.fullmatch(text) else text
    try:
        return float(digits.replace(",", "."))
    except ValueError:
        return math.nan


def write_note_csv(notes: Notes) -> bytes:
    return csv_lines([FIELDS, *notes.rows()]).encode()
