"""The transcription analysis: a track's notes."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from app.analysis.protocol import Analysis, Extractor, Features
from app.transcription.engines import FIRST_NEURAL, NEURAL, Engine

if TYPE_CHECKING:
    from app.analysis.source import Source
    from app.media.notes import Notes

# The engine behind each generation of stored notes, newest first.
GENERATIONS = {"notes-2": NEURAL, "notes-1": FIRST_NEURAL}


def _read(engine: Engine, source: Source) -> Features:
    from app.media.notes import FIELDS
    from app.transcription.reading import notes_in

    score = notes_in(source.path, source.limits, engine)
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


NOTES, *EARLIER_NOTES = map(extractor_of, GENERATIONS.values())


class Transcriber(Analysis):
    name = "transcription"
    extractors = (NOTES,)
    earlier = tuple(EARLIER_NOTES)
    modules = tuple(f"app.transcription.{name}" for name in ("reading", "neural", "nmf", "fusion"))

    def warm_up(self) -> None:
        from app.transcription.neural import load_networks

        load_networks()
