"""Reading a file of written notes."""

from pathlib import Path

from app.errors import UnsupportedMediaError
from app.media.kinds import Kind, kind_of
from app.media.limits import Limits
from app.transcription.formats import NoteFormat, Rendered
from app.transcription.schema import Transcription


def read_notes(path: Path, limits: Limits, form: NoteFormat) -> Rendered:
    from app.transcription.reading import notes_in

    if kind_of(path) is Kind.AUDIO:
        raise UnsupportedMediaError(
            "This is not MIDI, or notes as CSV or JSON. Send a recording to /v1/transcriptions."
        )
    score = notes_in(path, limits, tables=True)
    answer = Transcription(
        model_version="none",
        warnings=score.warnings,
        engine=None,
        duration_s=round(float(score.notes.offset_s.max(initial=0)), 3),
        notes=(),
    )
    return form.render(score, answer)
