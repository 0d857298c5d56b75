"""Transcribing an upload, and writing kept notes in any format."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

from app.analysis.packing import Stored
from app.analysis.source import Source
from app.media.kinds import Kind
from app.media.limits import Limits
from app.transcription.analysis import GENERATIONS, extractor_of, notes_of, stored_bars
from app.transcription.engines import Engine
from app.transcription.formats import NoteFormat, Rendered
from app.transcription.schema import Transcription


def transcribe(path: Path, limits: Limits, engine: Engine, form: NoteFormat) -> Rendered:
    from app.transcription.bars import transcribe_with_bars

    score = transcribe_with_bars(path, limits, engine)
    assert score.bars
    answer = Transcription(
        model_version=engine.version,
        warnings=score.warnings,
        engine=engine.name,
        duration_s=round(score.recorded_s, 3),
        notes=(),
        **score.bars.fields(),
    )
    return form.render(score, answer)


def render_stored(stored: Stored, kind: Kind, duration_s: float, form: NoteFormat) -> Rendered:
    """A track's notes, of the newest generation that it has."""
    from app.media.notes import Score

    engine = next(engine for name, engine in GENERATIONS.items() if name in stored)
    source, heard = Source(None, stored=stored), kind is Kind.AUDIO
    notes, bars = notes_of(source, extractor_of(engine)), stored_bars(source)
    answer = Transcription(
        model_version=engine.version if heard else "none",
        warnings=source.warnings,
        engine=engine.name if heard else None,
        duration_s=duration_s,
        notes=(),
        **bars.fields(),
    )
    return form.render(Score(notes, bars=bars), answer)


def render_result(result: Mapping[str, Any], form: NoteFormat) -> Rendered:
    """The notes in a transcription job's result. An earlier release's has no bars."""
    from app.media.bars import Bars
    from app.media.notes import FIELDS, Notes, Score
    from app.transcription.bars import bars_of

    notes = Notes.of(*([row[name] for row in result["notes"]] for name in FIELDS))
    bars = Bars.from_fields(result) if "beats_s" in result else bars_of(notes)
    known = {**result, **bars.fields()}
    answer = Transcription(**{part.name: known[part.name] for part in fields(Transcription)})
    return form.render(Score(notes, bars=bars), answer)
