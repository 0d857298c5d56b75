"""Rendered clips, and what every transcriber makes of each copy of them."""

import tempfile
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
import torch

from app.arrays import Floats
from app.evaluation.degradations import DEGRADATIONS
from app.media.notes import Notes, Score
from app.transcription.engines import ENGINES, FIRST_NEURAL
from app.transcription.reading import fusion_input
from benchmarks.peers import basic_pitch_notes
from models.sounds import RATE_HZ
from models.transcription.acoustics import Acoustics
from models.transcription.bank import load_bank
from models.transcription.mixes import Session, clear_of_edges

SEED = 77  # The transcribers' own training draws other seeds.
PLAYERS = (
    *[Session.piano] * 4,
    *[Session.band, Session.singing, Session.ensemble] * 2,
    Session.solo,
    Session.guitar,
)
COPIES = ("room", "dry", *DEGRADATIONS)


@dataclass(frozen=True)
class Transcriber:
    hear: Callable[[Path], Score]
    copies: tuple[str, ...] = COPIES


TRANSCRIBERS = {
    **{name: Transcriber(partial(fusion_input, engine=each)) for name, each in ENGINES.items()},
    "first": Transcriber(partial(fusion_input, engine=FIRST_NEURAL), COPIES[:4]),
    "basic pitch": Transcriber(lambda path: Score(basic_pitch_notes(path)), COPIES[:2]),
}


@dataclass(frozen=True)
class Clip:
    """One clip's true notes, and its transcriptions by (transcriber, copy)."""

    player: str
    truth: Notes
    heard: dict[tuple[str, str], Score]


def rendered(bank: Path, count: int) -> Iterator[tuple[Clip, dict[str, Floats]]]:
    """Clips that nobody has heard yet, each with the samples of its copies."""
    sounds, rng = load_bank(bank), np.random.default_rng(SEED)
    torch.manual_seed(SEED)
    acoustics = Acoustics(sounds.rooms, rng)
    for index in range(count):
        player = PLAYERS[index % len(PLAYERS)]
        take = player(Session(sounds, rng))
        if len(truth := clear_of_edges(take.notes).without_unisons()):
            dry = np.asarray(take.samples, np.float32)
            room = acoustics.recorded(torch.from_numpy(dry[None]))[0].numpy()
            degraded = {name: each(room, RATE_HZ, rng) for name, each in DEGRADATIONS.items()}
            yield Clip(player.__name__, truth, {}), {"room": room, "dry": dry, **degraded}


def transcribed(
    copies: Mapping[str, Floats], transcribers: Mapping[str, Transcriber]
) -> dict[tuple[str, str], Score]:
    heard = {}
    with tempfile.TemporaryDirectory() as folder:
        for copy, samples in copies.items():
            path = Path(folder) / f"{copy}.wav"
            soundfile.write(path, 0.9 * samples / np.abs(samples).max(), RATE_HZ)
            for name, transcriber in transcribers.items():
                if copy in transcriber.copies:
                    score = transcriber.hear(path)
                    faint = None if score.faint is None else clear_of_edges(score.faint)
                    heard[name, copy] = Score(clear_of_edges(score.notes), faint=faint)
    return heard


def corpus_of(bank: Path, count: int) -> list[Clip]:
    return [
        replace(clip, heard=transcribed(copies, TRANSCRIBERS))
        for clip, copies in rendered(bank, count)
    ]
