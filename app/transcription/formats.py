"""The formats that notes are given in. A new one needs its writer, and an entry in FORMATS."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from app.analysis.answers import Answer
from app.vocabulary import choices

if TYPE_CHECKING:
    from app.media.notes import Score


@dataclass(frozen=True)
class NoteFormat:
    name: str
    media_type: str
    suffix: str
    write: Callable[[Score, Answer], bytes]

    def render(self, score: Score, answer: Answer) -> Rendered:
        """The score's notes take the place of the answer's, which may so be left empty."""
        return Rendered(self, self.write(score, answer), answer.model_version, answer.warnings)


@dataclass(frozen=True)
class Rendered:
    form: NoteFormat
    body: bytes
    model_version: str
    warnings: tuple[str, ...]


def _json(score: Score, answer: Answer) -> bytes:
    import orjson

    return orjson.dumps(vars(answer) | {"notes": score.notes.records()})


def _midi(score: Score, _: Answer) -> bytes:
    from app.media.midi import write_midi
    from app.transcription.bars import bars_of

    if score.midi is None:
        return write_midi(score.notes, score.bars or bars_of(score.notes))
    from app.media.midi_template import write_into

    return write_into(score.midi, score.notes)


def _csv(score: Score, _: Answer) -> bytes:
    from app.media.note_csv import write_note_csv

    return write_note_csv(score.notes)


def _png(score: Score, _: Answer) -> bytes:
    from app.media.piano_roll import draw_piano_roll

    return draw_piano_roll(score.notes)


JSON = NoteFormat("json", "application/json", "json", _json)
FORMATS = {
    form.name: form
    for form in (
        JSON,
        NoteFormat("midi", "audio/midi", "mid", _midi),
        NoteFormat("csv", "text/csv", "csv", _csv),
        NoteFormat("png", "image/png", "png", _png),
    )
}

if TYPE_CHECKING:
    FormatName = str
else:
    FormatName = choices("NoteFormat", FORMATS)
