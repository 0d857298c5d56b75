"""Find an engine's thresholds, on clips from seeds that training never draws."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch
import typer

from app.arrays import Floats
from app.evaluation.note_scores import NoteScores, score_notes
from app.media.notes import Notes
from app.transcription import neural
from app.transcription.networks import CURRENT, ENSEMBLE, NoteNetwork
from models.transcription.acoustics import Acoustics
from models.transcription.bank import Bank, load_bank
from models.transcription.mixes import CLIP_S, Session, clear_of_edges

THRESHOLDS = np.arange(0.3, 0.76, 0.05).round(2).tolist()


def held_out(bank: Bank, count: int) -> list[tuple[Floats, Notes]]:
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    acoustics, takes = Acoustics(bank.rooms, rng), [Session(bank, rng).clip() for _ in range(count)]
    dry = [torch.tensor(take.samples[None], dtype=torch.float32) for take in takes]
    return [
        (0.1 * acoustics.recorded(samples)[0].numpy(), _inner(take.notes))
        for samples, take in zip(dry, takes, strict=True)
        if len(_inner(take.notes))
    ]


def tune(bank: Path, count: int = 220, *, accurate: bool = False) -> None:
    """Print the onset F of each onset threshold, and the F with offsets of each sounding one."""
    clips, network = held_out(load_bank(bank), count), ENSEMBLE if accurate else CURRENT
    for threshold in THRESHOLDS:
        onsets = _scores(replace(network, onset_threshold=threshold), clips)
        offsets = _scores(replace(network, sounding_threshold=threshold), clips)
        f, with_offsets = [s.f for s in onsets], [s.f_with_offsets for s in offsets]
        print(f"{threshold:.2f} {np.mean(f):.4f} {np.mean(with_offsets):.4f}")


def _scores(network: NoteNetwork, clips: Iterable[tuple[Floats, Notes]]) -> list[NoteScores]:
    return [
        score_notes(truth, _inner(neural.transcribe([samples], network)))
        for samples, truth in clips
    ]


def _inner(notes: Notes) -> Notes:
    notes = clear_of_edges(notes)
    return replace(notes, offset_s=notes.offset_s.clip(max=CLIP_S))


if __name__ == "__main__":
    typer.run(tune)
