"""Reading written notes. It stores nothing."""

from fastapi import Response

from app.api.answers import ChosenFormat, notes_response, with_note_formats
from app.api.guard import guarded_router, needs
from app.api.state import AppState
from app.api.uploads import ONE_FILE, OneFile, path_of
from app.compute import note_files
from app.transcription.schema import Transcription
from app.vocabulary import Scope

router = guarded_router("Analyse")
READING = with_note_formats(needs(Scope.ANALYZE, files=True))


@router.post("/notes", response_model=Transcription, dependencies=ONE_FILE, **READING)
async def read_notes(state: AppState, form: OneFile, note_format: ChosenFormat) -> Response:
    """The notes of a MIDI file, or of a table in CSV or JSON, as Greenroom reads them."""
    arguments = path_of(form.file), state.services.limits, note_format
    return notes_response(await state.processes.call(note_files.read_notes, *arguments))
