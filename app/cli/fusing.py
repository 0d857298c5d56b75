"""`greenroom fuse`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from app.errors import GreenroomError, InvalidRequestError
from app.transcription.engines import ENGINES, NEURAL, EngineName
from app.transcription.formats import FORMATS, JSON

DEFAULT_ENGINE = EngineName(NEURAL.name)
BY_SUFFIX = {f".{name}": form for form in FORMATS.values() for name in (form.suffix, form.name)}


def fuse(
    paths: Annotated[
        list[Path],
        typer.Argument(exists=True, dir_okay=False, help="The first one sets the timing."),
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            "--out",
            "-o",
            dir_okay=False,
            help="A .mid, .json, .csv or .png file. Else prints JSON.",
        ),
    ] = None,
    weights: Annotated[
        str, typer.Option(metavar="W1,W2", help="One for each file. Learned if left out.")
    ] = "",
    engine: EngineName = DEFAULT_ENGINE,
) -> None:
    """Fuse recordings, transcriptions and scores of one piece, without a server."""
    from app.compute import fusion
    from app.settings import load_settings

    if not fusion.FEWEST_INPUTS <= len(paths) <= fusion.MOST_INPUTS:
        raise InvalidRequestError(f"Give {fusion.FEWEST_INPUTS} to {fusion.MOST_INPUTS} files.")
    if not (form := BY_SUFFIX.get(out.suffix.lower()) if out else JSON):
        raise InvalidRequestError(f"The name after --out must end in {', '.join(BY_SUFFIX)}.")
    if out and out.exists() and any(map(out.samefile, paths)):
        raise InvalidRequestError(f"{out} is one of the inputs. Give --out another name.")
    given = [_weight(text, fusion.MOST_WEIGHT) for text in weights.split(",") if text.strip()]
    fusion.check_weights(given, len(paths))

    limits, read = load_settings().limits, {}
    files = fusion.input_files([typer.format_filename(path.name) for path in paths], paths)
    for file in dict.fromkeys(files):
        try:
            read[file] = fusion.read_input(file, limits, ENGINES[engine])
        except GreenroomError as error:
            raise fusion.naming(file, error) from error
    result = fusion.fuse_inputs([read[file] for file in files], given, ENGINES[engine], form)
    for warning in result.warnings:
        print(warning, file=sys.stderr)
    if out is None:
        print(result.body.decode())
        return
    try:
        out.write_bytes(result.body)
    except OSError as error:
        raise InvalidRequestError(f"{out} cannot be written: {error.strerror}.") from error


def _weight(text: str, most: float) -> float:
    try:
        if 0 <= (weight := float(text)) <= most:
            return weight
    except ValueError:
        pass
    raise InvalidRequestError(f"A weight is a number from 0 to {most:g}, not {text!r}.")
