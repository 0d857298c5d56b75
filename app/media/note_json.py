"""Notes as this service answers with them: a transcription, a fusion, or a job that holds one."""

import re

import orjson

from app.errors import InvalidRequestError, TooLongError
from app.media.limits import DEFAULT_LIMITS, Limits
from app.media.note_csv import check_note_bytes, notes_from_rows
from app.media.notes import Score
from app.media.tables import as_text

JSON_START = re.compile(rb"(\xef\xbb\xbf)?\s*(\{|\[\s*([\[\]{]|$))")  # Not "[Verse 1]".
OTHER_VALUES = 10_000  # Room for what an answer holds beside its notes.


def is_json(data: bytes) -> bool:
    return JSON_START.match(data[:1024]) is not None


def read_note_json(data: bytes, limits: Limits = DEFAULT_LIMITS) -> Score:
    check_note_bytes(data, limits)
    _check_value_count(data, limits)
    try:
        found = orjson.loads(as_text(data))
    except orjson.JSONDecodeError as error:
        raise InvalidRequestError(f"The file is not valid JSON: {error}.") from error
    for key in ("result", "notes"):
        found = found.get(key, found) if isinstance(found, dict) else found
    if not isinstance(found, list) or not all(isinstance(note, dict) for note in found):
        raise InvalidRequestError("The JSON has no list of notes with onset_s, offset_s and pitch.")
    return Score(notes_from_rows(((f"Note {n}", row) for n, row in enumerate(found, 1)), limits))


def _check_value_count(data: bytes, limits: Limits) -> None:
    """Parsing takes up to 250 bytes for each value, so values are counted before it."""
    containers, commas = data.count(b"{") + data.count(b"["), data.count(b",")
    if containers > 2 * limits.notes + OTHER_VALUES or commas > 10 * limits.notes + OTHER_VALUES:
        raise TooLongError(f"The JSON has more values than {limits.notes:,} notes would have.")
