"""The transcription analysis: a track's notes."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from app.analysis.protocol import Analysis, Extractor, Features
from app.media.kinds import Kind
from app.transcription.engines import FIRST_NEURAL, NEURAL, SECOND_NEURAL, Engine

if TYPE_CHECKING:
    from app.analysis.source import Source
    from app.media.notes import Notes

# The engine behind each generation of stored notes, newest first.
GENERATIONS = {"notes-3": NEURAL, "notes-2": SECOND_NEURAL, "notes-1": FIRST_NEURAL}


def _read(engine: Engine, source: Source) -> Features:
    from app.media.midi import read_midi
    from app.media.notes import FIELDS

    if source.kind is Kind.MIDI:
        with source.path.open("rb") as file:
            data = file.read(source.limits.midi_bytes + 1)
        score = read_midi(data, source.limits, first_rules=engine.first_midi_rules)
    else:
        score = engine.transcribe(source.path, source.limits)
    source.warn(score.warnings)
    return dict(zip(FIELDS, score.notes.columns, strict=True))


def extractor_of(engine: Engine) -> Extractor:
    """The notes that an engine hears, under the name that they are stored by, if they are."""
    name = next((name for name, one in GENERATIONS.items() if one == engine), engine.version)
    return Extractor(name, partial(_read, engine))


def notes_of(source: Source, extractor: Extractor) -> Notes:
    from app.media.notes import FIELDS, Notes

    columns = source.features(extractor)
    return Notes(*(columns[name] for name in FIELDS))


NOTES_3, NOTES_2, NOTES_1 = map(extractor_of, GENERATIONS.values())
NOTES, EARLIER_NOTES = NOTES_2, [NOTES_1]


class Transcriber(Analysis):
    name = "transcription"
    extractors = (NOTES_3,)
    earlier = (NOTES_2, NOTES_1)
    modules = tuple(f"app.transcription.{name}" for name in ("reading", "neural", "nmf", "fusion"))

    def warm_up(self) -> None:
        from app.transcription.neural import load_networks

        load_networks()
