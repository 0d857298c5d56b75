"""Fusing several files' notes."""

from __future__ import annotations

import filecmp
import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from app.errors import GreenroomError, InvalidRequestError
from app.media.limits import Limits
from app.transcription.engines import Engine
from app.transcription.formats import FORMATS, JSON, NoteFormat, Rendered
from app.transcription.fusion_schema import Fusion, FusionInput, Passage
from app.transcription.schema import Note

if TYPE_CHECKING:
    from app.media.notes import Notes, Score
    from app.transcription.fusion import Contribution

FEWEST_INPUTS, MOST_INPUTS = 2, 16
MOST_WEIGHT = 1e9


@dataclass(frozen=True)
class InputFile:
    """`label` is what messages call it: its name, with its place where that would not tell."""

    name: str
    label: str
    path: Path


@dataclass(frozen=True)
class ReadInput:
    """A file's score, pickled so that the API process can pass it on without importing numpy."""

    file: InputFile
    pickled: bytes

    def score(self) -> Score:
        score: Score = pickle.loads(self.pickled)
        return score


def input_files(names: Sequence[str], paths: Sequence[Path]) -> list[InputFile]:
    """Copies of one file under one name come out equal, so that it is read and reported once."""
    distinct: list[tuple[str, Path, int]] = []
    chosen = []
    for place, (name, path) in enumerate(zip(names, paths, strict=True), 1):
        twins = (each for each in distinct if each[0] == name and filecmp.cmp(each[1], path, False))
        if (twin := next(twins, None)) is None:
            distinct.append(twin := (name, path, place))
        chosen.append(twin)

    def label(name: str, place: int) -> str:
        is_shared = sum(each[0] == name for each in distinct) > 1
        return f"File {place}" if not name else f"{name} (file {place})" if is_shared else name

    return [InputFile(name, label(name, place), path) for name, path, place in chosen]


def check_weights(weights: Sequence[float], inputs: int) -> None:
    if weights and (len(weights) != inputs or not any(weights)):
        raise InvalidRequestError(f"Give {inputs} weights, one for each file and not all 0.")


def read_input(file: InputFile, limits: Limits, engine: Engine) -> ReadInput:
    from app.transcription.reading import fusion_input

    return ReadInput(file, pickle.dumps(fusion_input(file.path, limits, engine)))


def naming(file: InputFile, error: GreenroomError) -> GreenroomError:
    return type(error)(f"{file.label}: {error}")


def fuse_inputs(
    inputs: Sequence[ReadInput], weights: Sequence[float], engine: Engine, form: NoteFormat
) -> Rendered:
    """Without weights, they are learned."""
    from app.media.notes import Score
    from app.transcription.fusion import fuse

    files, scores = [each.file for each in inputs], [each.score() for each in inputs]
    fused = fuse(scores, weights)
    warnings = []
    for file, score, contribution in zip(files, scores, fused.inputs, strict=True):
        warnings += [f"{file.label}: {text}" for text in score.warnings]
        if contribution.left_out:
            warnings.append(f"{file.label} was left out because {contribution.left_out}.")
        elif contribution.time_map and (semitones := contribution.time_map.transposition):
            size = "1 semitone" if abs(semitones) == 1 else f"{abs(semitones)} semitones"
            way = "down" if semitones > 0 else "up"
            warnings.append(f"{file.label} was transposed {way} by {size}.")
    if early := fused.notes_before_start:
        first = next(file for file, each in zip(files, fused.inputs, strict=True) if each.time_map)
        notes = (
            "1 note was left out because it comes"
            if early == 1
            else f"{early:,} notes were left out because they come"
        )
        warnings.append(f"{notes} before the start of {first.label}, which sets the timing.")
    answer = Fusion(
        model_version=engine.version,
        warnings=tuple(dict.fromkeys(warnings)),
        weights_learned=fused.weights_learned,
        inputs=tuple(map(_described, files, scores, fused.inputs)) if form == JSON else (),
        notes=(),
    )
    template = _template(scores, fused.inputs) if form == FORMATS["midi"] else None
    return form.render(Score(fused.notes, midi=template), answer)


def _template(scores: Sequence[Score], contributions: Sequence[Contribution]) -> bytes | None:
    """The MIDI file whose bars, key and tracks the result keeps.

    That is the input that sets the clock, unless it has no bars of its own and a score has.
    """
    from app.media.midi_retiming import is_notated, retimed

    def is_score(score: Score) -> bool:
        """A transcription's MIDI has bars too, but they are estimates."""
        return bool(score.midi and not score.stated_precision and is_notated(score.midi))

    pairs = zip(scores, contributions, strict=True)
    aligned = [(score, each.time_map) for score, each in pairs if each.time_map]
    own = aligned[0][0].midi if aligned else None
    others = [(score, fit) for score, fit in aligned[1:] if not (own and fit.clock)]
    if others and not is_score(aligned[0][0]):
        for score, time_map in others:
            if score.midi and is_score(score):
                passages = [(each.input_s, each.reference_s) for each in time_map.passages]
                return retimed(score.midi, passages, -time_map.transposition)
    return own


def _described(file: InputFile, score: Score, contribution: Contribution) -> FusionInput:
    time_map = contribution.time_map
    return FusionInput(
        name=file.name,
        note_count=len(score.notes),
        weight=contribution.weight,
        used=contribution.left_out is None,
        left_out=contribution.left_out,
        offset_s=round(time_map.line.offset_s, 4) if time_map else None,
        drift=round(time_map.line.drift, 7) if time_map else None,
        distance=contribution.distance and round(contribution.distance, 4),
        transposition=time_map.transposition if time_map else None,
        time_map=tuple(
            Passage(*(tuple(s.round(4).tolist()) for s in (each.input_s, each.reference_s)))
            for each in (time_map.passages if time_map else ())
        ),
        missing_notes=_listed(contribution.missing),
        extra_notes=_listed(contribution.extra),
    )


def _listed(notes: Notes) -> tuple[Note, ...]:
    return tuple(Note(*row) for row in notes.rows())
