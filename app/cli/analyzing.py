"""`greenroom analyze`."""

import json
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

from app.cli.batches import run_all
from app.errors import GreenroomError, InvalidRequestError
from app.media.kinds import is_music_name
from app.registry.shipped import default_model
from app.settings import load_settings
from app.vocabulary import Analysis, Engine, Task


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
    analyses = [*analyses, Analysis.TRANSCRIPTION] if midi_dir else analyses
    models = {
        task: (default_model(task).id, default_model(task).path)
        for task in Task
        if Analysis(task) in analyses
    }
    wants_notes = Analysis.TRANSCRIPTION in analyses
    arguments = [
        (path, settings.limits, models, engine, wants_notes, midi_dir and midi_dir / f"{name}.mid")
        for path, name in files
    ]
    table, failed = Table("File", "Live or studio", "Composer", "Notes", "Remarks", box=None), False
    table.columns[0].overflow = "fold"
    results = run_all(settings, "app.analysis.report:report", arguments, "Analysing")
    for (path, _), result in zip(files, results, strict=True):
        if isinstance(result, GreenroomError):
            result, failed = {"error": result.summary()}, True
        if as_json:
            sys.stdout.write(json.dumps({"file": str(path)} | result) + "\n")
        else:
            table.add_row(*map(Text, _cells(path, result)))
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


def _cells(path: Path, result: dict[str, Any]) -> list[str]:
    def verdict(answer: dict[str, Any] | None, key: str) -> str:
        if not answer or not answer[key]:
            return "none known" if answer else ""
        return f"{answer[key]} {answer['confidence']:.0%}" + ("?" if answer["uncertain"] else "")

    errors = [result["error"]] if "error" in result else result["errors"].values()
    remarks = [*(error["detail"] for error in errors), *result.get("warnings", ())]
    name = "".join(letter if letter.isprintable() else "?" for letter in str(path))
    count = str(len(result["notes"])) if "notes" in result else ""
    return [
        name,
        verdict(result.get("live-studio"), "label"),
        verdict(result.get("composer"), "composer"),
        count,
        " ".join(remarks),
    ]
