"""What the child processes run. Each task takes paths and returns plain values."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import orjson

from app.analysis.predictors import PREDICTORS, full_answer, model_at, views_for
from app.analysis.stored import Extraction, Features, pack, unpack
from app.composer import features as composer_features
from app.errors import GreenroomError
from app.live_studio import features as live_features
from app.live_studio import listening
from app.media.kinds import Kind, kind_of
from app.media.limits import Limits
from app.media.midi import read_midi, write_midi
from app.media.note_csv import BYTES_PER_NOTE, read_note_csv, write_note_csv
from app.media.notes import FIELDS, Notes, Score
from app.media.piano_roll import draw_piano_roll
from app.media.recording import Recording
from app.transcription import neural
from app.transcription.engines import transcribe
from app.vocabulary import Analysis, Engine, Extractor, NoteFormat, Task

Answer = dict[str, Any]
WRITERS = {
    NoteFormat.MIDI: write_midi,
    NoteFormat.CSV: write_note_csv,
    NoteFormat.PNG: draw_piano_roll,
}


def notes_in(
    path: Path, limits: Limits, engine: Engine = Engine.NEURAL, *, tables: bool = False
) -> Score:
    """Read MIDI or transcribe audio; with `tables`, read a note CSV too."""
    kind = kind_of(path)
    if kind is Kind.MIDI:
        return read_midi(_head(path, limits.midi_bytes), limits)
    if kind is Kind.TEXT and tables:
        return read_note_csv(_head(path, BYTES_PER_NOTE * limits.notes), limits)
    with Recording(path, limits) as recording:
        return transcribe(recording, engine)


def _head(path: Path, limit: int) -> bytes:
    """Enough of a file for its reader to see whether it is past the limit."""
    with path.open("rb") as file:
        return file.read(min(limit, path.stat().st_size) + 1)


def features_of(
    path: Path, limits: Limits, extractors: Sequence[str]
) -> tuple[Features, list[str]]:
    """One task's features, and the warnings about the file."""
    if Extractor.COMPOSER in extractors:
        score = notes_in(path, limits)
        return composer_features.extract(score.notes), list(score.warnings)
    with Recording(path, limits) as recording:
        found = live_features.extract(recording, with_paper=Extractor.PAPER in extractors)
    merged = {name: array for arrays in found.values() for name, array in arrays.items()}
    return merged, list(recording.warnings)


def predict(path: Path, limits: Limits, model_path: Path, candidates: Sequence[str] = ()) -> Answer:
    model = model_at(model_path)
    features, warnings = features_of(path, limits, model.extractors)
    answer = full_answer(model, features, candidates)
    return answer | {"warnings": warnings + answer.get("warnings", [])}


def explain(packed: Sequence[bytes], model_path: Path) -> Answer:
    return full_answer(model_at(model_path), unpack(packed))


def score(rows: Sequence[Sequence[bytes]], model_path: Path) -> list[Answer]:
    model = model_at(model_path)
    return PREDICTORS[Task(model.task)].answers(
        model, views_for(model, [unpack(row) for row in rows])
    )


def transcription(
    path: Path, limits: Limits, engine: Engine, form: NoteFormat
) -> tuple[bytes, Answer]:
    with Recording(path, limits) as recording:
        found = transcribe(recording, engine)
        about = {
            "engine": engine,
            "model_version": engine.version,
            "duration_s": round(recording.duration_s, 3),
        }
    return rendered(found.notes, form, about | {"warnings": found.warnings})


def stored_notes(packed: bytes, form: NoteFormat, about: Answer) -> tuple[bytes, Answer]:
    return rendered(Notes(**unpack([packed])), form, about)


def listed_notes(rows: list[Answer], form: NoteFormat, about: Answer) -> tuple[bytes, Answer]:
    return rendered(Notes.of(*([row[name] for row in rows] for name in FIELDS)), form, about)


def rendered(notes: Notes, form: NoteFormat, about: Answer) -> tuple[bytes, Answer]:
    if form is NoteFormat.JSON:
        return orjson.dumps({**about, "notes": notes.records()}), about
    return WRITERS[form](notes), about


def warm_up(model_paths: Sequence[Path]) -> None:
    for path in model_paths:
        model_at(path)
    listening.load_network()
    neural.load_network()


def probe(path: Path, limits: Limits) -> tuple[Kind, float]:
    """Check that a file can be a track, and return its kind and length."""
    if kind_of(path) is Kind.MIDI:
        return Kind.MIDI, notes_in(path, limits).notes.end_s
    with Recording(path, limits) as recording:
        return Kind.AUDIO, recording.duration_s


def extract(path: Path, limits: Limits, analyses: Sequence[Analysis]) -> Extraction:
    """Run each analysis for storing. One that fails does not stop the others."""
    features: dict[str, Mapping[str, Any]] = {}
    warnings: set[str] = set()
    errors, found = {}, None
    for analysis in analyses:
        try:
            if analysis is Analysis.LIVE_STUDIO:
                with Recording(path, limits) as recording:
                    features |= live_features.extract(recording, with_paper=True)
                warnings.update(recording.warnings)
                continue
            found = found or notes_in(path, limits)
            warnings.update(found.warnings)
            if analysis is Analysis.TRANSCRIPTION:
                features[Extractor.NOTES] = asdict(found.notes)
            else:
                features[Extractor.COMPOSER] = composer_features.extract(found.notes)
        except GreenroomError as error:
            errors[analysis.value] = error.summary()
    return Extraction(
        {name: pack(arrays) for name, arrays in features.items()}, tuple(sorted(warnings)), errors
    )
