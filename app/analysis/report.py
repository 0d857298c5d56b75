"""Every chosen analysis of one file, for the command line."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from app.analysis.predictors import full_answer, model_at
from app.analysis.tasks import Answer, notes_in, predict
from app.composer.features import extract
from app.errors import GreenroomError, InvalidRequestError
from app.media.kinds import Kind, kind_of
from app.media.limits import Limits
from app.media.midi import write_midi
from app.vocabulary import Engine, Task


def report(
    path: Path,
    limits: Limits,
    models: Mapping[Task, tuple[str, Path]],
    engine: Engine,
    wants_notes: bool,
    midi_path: Path | None,
) -> Answer:
    """Raises only if no analysis gave a result."""
    result: Answer = {}
    failures: dict[str, GreenroomError] = {}
    warnings: list[str] = []

    @contextmanager
    def attempt(name: str) -> Iterator[None]:
        try:
            yield
        except GreenroomError as error:
            failures[name] = error
        except OSError as error:
            raise InvalidRequestError(f"{error.filename}: {error.strerror}.") from error

    needs_notes = wants_notes or Task.COMPOSER in models
    if Task.LIVE_STUDIO in models:
        with attempt(Task.LIVE_STUDIO):
            if not (needs_notes and kind_of(path) is Kind.MIDI):
                version_id, model_path = models[Task.LIVE_STUDIO]
                result[Task.LIVE_STUDIO] = predict(path, limits, model_path) | {
                    "model_version": version_id
                }
                warnings += result[Task.LIVE_STUDIO]["warnings"]
    if needs_notes:
        with attempt(Task.COMPOSER if Task.COMPOSER in models else "transcription"):
            score = notes_in(path, limits, engine)
            warnings += score.warnings
            if wants_notes:
                result["notes"] = score.notes.records()
            if midi_path:
                midi_path.parent.mkdir(parents=True, exist_ok=True)
                with midi_path.open("xb") as file:
                    file.write(write_midi(score.notes))
            if Task.COMPOSER in models:
                version_id, model_path = models[Task.COMPOSER]
                result[Task.COMPOSER] = full_answer(model_at(model_path), extract(score.notes)) | {
                    "model_version": version_id
                }
    if not result:
        raise next(iter(failures.values()))
    return result | {
        "warnings": sorted(set(warnings)),
        "errors": {name: error.summary() for name, error in failures.items()},
    }
