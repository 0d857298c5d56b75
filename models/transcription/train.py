"""Train the transcription network on rendered shards and export it."""

from pathlib import Path

import numpy as np
import torch
import typer
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from app.arrays import Array, Floats
from app.transcription.pitch_axis import BINS, BINS_PER_SEMITONE, KEYS, LOWEST_PITCH
from app.transcription.spectrogram import FRAME_S, network_input
from models.optimiser import export, fit
from models.sounds import wander
from models.transcription.network import Network
from models.transcription.render import STEPS_PER_DB, TOP

BATCH, FRAMES = 6, 160
ONSET_REACH = 2.5  # Frames over which the onset target falls from 1 to 0.


def load_clips(shards: Path) -> list[tuple[Array, Floats]]:
    clips = []
    for path in sorted(shards.glob("*.npz")):
        with np.load(path) as shard:
            levels, notes = shard["levels"], shard["notes"]
        starts = np.searchsorted(notes[:, 0], np.arange(1, len(levels)))
        clips += list(zip(levels, np.split(notes[:, 1:], starts), strict=True))
    return clips


def example(stored: Array, notes: Floats, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Crop, transpose and equalise a clip. Returns the input and the three targets."""
    start, semitones = rng.integers(stored.shape[1] - FRAMES), int(rng.integers(-2, 3))
    bins = (np.arange(BINS) - BINS_PER_SEMITONE * semitones).clip(0, BINS - 1)
    levels_db = (stored[:, start : start + FRAMES, bins].astype(np.float32) - TOP) / STEPS_PER_DB
    response_db = rng.uniform(0, 6) * wander(BINS, 9, rng) + rng.uniform(0, 3) * wander(
        BINS, 90, rng
    )
    response_db += np.linspace(-1, 1, BINS) * rng.normal(-2, 7)
    levels_db += response_db - response_db[60:180].mean()
    headroom_db = rng.exponential(5)
    reference_db = max(levels_db[0].max(), -12) + headroom_db

    targets = np.zeros((3, FRAMES, KEYS), np.float32)
    frame = np.arange(start, start + FRAMES)
    seen = (notes[:, 1] > (start - 3) * FRAME_S) & (notes[:, 0] < (start + FRAMES + 3) * FRAME_S)
    loudest = notes[:, 3].max(initial=1)
    for onset_s, offset_s, pitch, velocity in notes[seen]:
        if 0 <= (key := int(pitch) + semitones - LOWEST_PITCH) < KEYS:
            onset, sounding, strength = targets[:, :, key]
            peak = 1 - np.abs(frame - onset_s / FRAME_S) / ONSET_REACH
            strength[peak > onset] = 0.85 * velocity / loudest * 10 ** (-headroom_db / 60)
            np.maximum(onset, peak, out=onset)
            sounding[(frame >= onset_s / FRAME_S - 0.5) & (frame < offset_s / FRAME_S)] = 1
    return network_input(levels_db, reference_db), targets


def train(shards: Path, out: Path, steps: int = 19_000) -> None:
    torch.manual_seed(0)
    clips, network = load_clips(shards), Network()

    def loss_at(step: int) -> torch.Tensor:
        rng = np.random.default_rng(step)
        batch = [example(*clips[int(index)], rng) for index in rng.integers(len(clips), size=BATCH)]
        levels, targets = (torch.from_numpy(np.stack(part)) for part in zip(*batch, strict=True))
        with torch.autocast("cpu", torch.bfloat16):
            logits = network(levels.bfloat16())
        onset, sounding, velocity = logits.float().unbind(1)
        loss: torch.Tensor = 10 * (
            3 * cross_entropy(onset, targets[:, 0])
            + 0.7 * cross_entropy(sounding, targets[:, 1])
            + (4 * targets[:, 0] * (velocity.sigmoid() - targets[:, 2]) ** 2).mean()
        )
        return loss

    fit(network, loss_at, steps, shards / "checkpoint.pt", rate=0.008)
    export(network, torch.zeros(1, 2, FRAMES, BINS), 2, out)


if __name__ == "__main__":
    typer.run(train)
