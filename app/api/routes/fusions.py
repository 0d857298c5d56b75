"""Fusing uploads. It stores nothing."""

import asyncio
from typing import Annotated

from fastapi import File, Query, Response
from pydantic import BeforeValidator, Field

from app import errors
from app.api.answers import (
    ChosenEngine,
    ChosenFileFormat,
    ChosenFormat,
    as_note_file,
    notes_response,
    with_note_formats,
)
from app.api.guard import guarded_router, needs
from app.api.resources import Body
from app.api.state import AppState, State
from app.api.uploads import Upload, path_of
from app.compute import fusion
from app.transcription.engines import Engine
from app.transcription.formats import NoteFormat
from app.transcription.fusion_schema import Fusion
from app.vocabulary import Scope

router = guarded_router("Analyse")
FUSING = needs(Scope.ANALYZE, errors.DifferentPerformancesError, files=True)


def _split(values: list[object]) -> list[str]:
    return [part.strip() for value in values for part in str(value).split(",") if part.strip()]


Weights = Annotated[
    list[Annotated[float, Field(ge=0, le=fusion.MOST_WEIGHT, examples=[1])]],
    BeforeValidator(_split),
]


class FusionForm(Body):
    file: list[Upload] = Field(
        min_length=fusion.FEWEST_INPUTS,
        max_length=fusion.MOST_INPUTS,
        description="Recordings, MIDI, or notes as CSV or JSON. The first one sets the timing.",
    )
    weights: Weights = Field([], description="One for each file, in order. Learned if left out.")


@router.post("/fusions", response_model=Fusion, **with_note_formats(FUSING))
async def fuse(
    state: AppState,
    form: Annotated[FusionForm, File()],
    weights: Annotated[Weights, Query(default_factory=list, include_in_schema=False)],
    engine: ChosenEngine,
    note_format: ChosenFormat,
) -> Response:
    """Fuse 2 to 16 recordings, transcriptions or scores of one piece by a Wasserstein barycenter.

    The inputs may differ in tempo, key, repeats and length. The notes are on the first input's
    clock, and a note's confidence is its share of support.
    Unless weights are given, each input's reliability is learned from the files.
    """
    return await _fused(state, form, form.weights or weights, engine, note_format)


@router.post("/fusions/file", **as_note_file(FUSING))
async def fuse_to_file(
    state: AppState,
    form: Annotated[FusionForm, File()],
    weights: Annotated[Weights, Query(default_factory=list, include_in_schema=False)],
    engine: ChosenEngine,
    note_format: ChosenFileFormat,
) -> Response:
    """The same fusion as a file, by default MIDI, which a generated client gets as bytes."""
    return await _fused(state, form, form.weights or weights, engine, note_format)


async def _fused(
    state: State, form: FusionForm, weights: list[float], engine: Engine, note_format: NoteFormat
) -> Response:
    fusion.check_weights(weights, len(form.file))
    names = [(upload.filename or "")[:100] for upload in form.file]
    files = await asyncio.to_thread(fusion.input_files, names, list(map(path_of, form.file)))
    turns = asyncio.Semaphore(state.processes.count)

    async def read(file: fusion.InputFile) -> fusion.ReadInput:
        async with turns:
            try:
                return await state.processes_for(file.path).call(
                    fusion.read_input, file, state.services.limits, engine
                )
            except errors.GreenroomError as error:
                raise fusion.naming(file, error) from error

    found = {}
    for outcome in await asyncio.gather(*map(read, dict.fromkeys(files)), return_exceptions=True):
        if isinstance(outcome, BaseException):
            raise outcome
        found[outcome.file] = outcome
    inputs = [found[file] for file in files]
    return notes_response(
        await state.processes.call(fusion.fuse_inputs, inputs, weights, engine, note_format)
    )
