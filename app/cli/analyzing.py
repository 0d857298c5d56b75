"""`greenroom analyze`."""

import json
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial
from pathlib import Path

from rich.console import Console
from rich.table import Table
from rich.text import Text

from app.analyses import TASKS
from app.analysis.answers import Classification
from app.analysis.protocol import Analysis, Classifier
from app.compute.batches import run_all
from app.compute.prediction import shipped_version
from app.compute.report import Report, report
from app.errors import GreenroomError, InvalidRequestError
from app.media.kinds import is_music_name
from app.segments.analysis import Segmenter
from app.segments.schema import Segmentation
from app.settings import load_settings
from app.transcription.analysis import Transcriber
from app.transcription.engines import Engine


def analyze(
    paths: Sequence[Path],
    analyses: Sequence[Analysis],
    engine: Engine,
    midi_dir: Path | None,
    *,
    as_json: bool,
) -> int:
    """Returns 1 if any file gave no result."""
    settings, files = load_settings(), list(_files(paths))
    if not files:
        raise InvalidRequestError("There are no audio or MIDI files there.")
    tasks = [one for one in analyses if isinstance(one, Classifier)]
    versions = [(task, shipped_version(task)) for task in tasks]
    wants_notes = midi_dir or any(isinstance(one, Transcriber) for one in analyses)
    calls = [
        partial(
            report,
            path,
            settings.limits,
            versions,
            engine if wants_notes else None,
            midi_dir and midi_dir / f"{name}.mid",
            segmented=any(isinstance(one, Segmenter) for one in analyses),
        )
        for path, name in files
    ]
    table, failed = Table("File", *TASKS, "Notes", "Music", "Remarks", box=None), False
    table.columns[0].overflow = "fold"
    for (path, _), result in zip(files, run_all(settings, calls, "Analysing"), strict=True):
        failed |= isinstance(result, GreenroomError)
        if as_json:
            sys.stdout.write(json.dumps({"file": str(path)} | _document(result)) + "\n")
        else:
            name = "".join(letter if letter.isprintable() else "?" for letter in str(path))
            table.add_row(*map(Text, [name, *_cells(result)]))
    if not as_json:
        Console().print(table)
    return int(failed)


def _files(paths: Sequence[Path]) -> Iterator[tuple[Path, Path]]:
    """Each file, and a name for what is made from it that no other file has."""
    taken = set()
    for given in paths:
        inside = (p for p in sorted(given.rglob("*")) if p.is_file() and is_music_name(p.name))
        for path in inside if given.is_dir() else [given]:
            name = path.relative_to(given) if given.is_dir() else Path(path.name)
            while name in taken:
                name = name.with_stem(f"{name.stem}_")
            taken.add(name)
            yield path, name


def _document(result: Report | GreenroomError) -> dict[str, object]:
    if isinstance(result, GreenroomError):
        return {"error": result.summary()}
    answers = {name: asdict(answer) for name, answer in result.answers.items()}
    notes = {} if result.notes is None else {**result.bars, "notes": result.notes}
    segments = {Segmenter.name: asdict(result.segmentation)} if result.segmentation else {}
    return {**answers, **segments, **notes, "warnings": result.warnings, "errors": result.errors}


def _cells(result: Report | GreenroomError) -> list[str]:
    if isinstance(result, GreenroomError):
        return [*[""] * (len(TASKS) + 2), str(result)]
    remarks = [*(error["detail"] for error in result.errors.values()), *result.warnings]
    count = "" if result.notes is None else str(len(result.notes))
    said = [_said(result.answers.get(name)) for name in TASKS]
    return [*said, count, _music(result.segmentation), " ".join(remarks)]


def _music(found: Segmentation | None) -> str:
    if found is None or found.music_start_s is None:
        return "none" if found else ""
    return f"{found.music_start_s:.1f}-{found.music_end_s:.1f} s"


def _said(answer: Classification | None) -> str:
    if not (answer and answer.predicted):
        return "none known" if answer else ""
    return f"{answer.predicted} {answer.label_probability:.0%}" + ("?" if answer.uncertain else "")
