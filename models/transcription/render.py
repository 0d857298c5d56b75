"""Render one shard of training clips as spectrograms with their notes."""

from pathlib import Path

import numpy as np
import typer

from app.transcription.spectrogram import spectrogram_db
from models.transcription.clips import Studio

TOP, STEPS_PER_DB = 240, 2  # Stored as bytes, with a clip's loudest bin at TOP.


def render(
    instruments: Path, ambience: Path, scores: Path, out: Path, seed: int, clips: int
) -> None:
    studio, levels, notes = Studio(instruments, ambience, scores), [], []
    for clip in range(clips):
        samples, played = studio.clip(np.random.default_rng([seed, clip]))
        levels_db = spectrogram_db(samples)
        stored = TOP + STEPS_PER_DB * (levels_db - levels_db[0].max())
        levels.append(stored.clip(0, 255).round().astype(np.uint8))
        notes.append(np.column_stack([np.full(len(played), clip), *played.columns[:4]]))
    out.mkdir(parents=True, exist_ok=True)
    np.savez(out / f"{seed}.npz", levels=np.stack(levels), notes=np.concatenate(notes))


if __name__ == "__main__":
    typer.run(render)
