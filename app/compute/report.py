"""Every chosen analysis of one file, for the command line."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from app.analyses import Task
from app.analysis.answers import Classification
from app.analysis.protocol import Analysis, Version
from app.analysis.source import Source
from app.compute.prediction import explain
from app.errors import Failure, GreenroomError, InvalidRequestError
from app.media.kinds import Kind
from app.media.limits import Limits
from app.segments.analysis import Segmenter, segmentation_of
from app.segments.schema import Segmentation
from app.transcription.analysis import Transcriber, bars_from, extractor_of, notes_of
from app.transcription.engines import Engine


@dataclass(frozen=True)
class Report:
    answers: Mapping[str, Classification]
    notes: Sequence[Mapping[str, float]] | None
    segmentation: Segmentation | None
    bars: Mapping[str, Any]
    warnings: tuple[str, ...]
    errors: Mapping[str, Failure]


def report(
    path: Path,
    limits: Limits,
    versions: Sequence[tuple[Task, Version]],
    engine: Engine | None,
    midi_path: Path | None,
    *,
    segmented: bool,
) -> Report:
    """Transcribes if given an engine. Raises only if no analysis gave a result."""
    from app.media.midi import write_midi

    answers, notes, segmentation, fields = {}, None, None, {}
    failures: dict[str, GreenroomError] = {}

    @contextmanager
    def attempt(name: str) -> Iterator[None]:
        try:
            yield
        except GreenroomError as error:
            failures[name] = error
        except OSError as error:
            raise InvalidRequestError(f"{error.filename}: {error.strerror}.") from error

    def suits(analysis: type[Analysis] | Analysis) -> bool:
        """An analysis that was chosen alone is tried anyway, for its message."""
        alone = len(versions) + bool(engine) + segmented == 1
        return alone or source.kind is not Kind.MIDI or Kind.MIDI in analysis.kinds

    with Source(path, limits, quick=True) as source:
        for task, version in versions:
            with attempt(task.name):
                if suits(task):
                    answers[task.name] = explain(task, version, source, task.options())
        with attempt(Segmenter.name):
            if segmented and suits(Segmenter):
                segmentation = segmentation_of(source)
        if engine:
            with attempt(Transcriber.name):
                found = notes_of(source, extractor_of(engine))
                bars = bars_from(source, extractor_of(engine))
                notes, fields = found.records(), bars.fields()
                if midi_path:
                    midi_path.parent.mkdir(parents=True, exist_ok=True)
                    with midi_path.open("xb") as file:
                        file.write(write_midi(found, bars))
        warnings = {*source.warnings, *(text for one in answers.values() for text in one.warnings)}
    if not answers and notes is None and segmentation is None:
        raise next(iter(failures.values()))
    errors = {name: error.summary() for name, error in failures.items()}
    return Report(answers, notes, segmentation, fields, tuple(sorted(warnings)), errors)
