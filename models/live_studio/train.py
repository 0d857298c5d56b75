"""Train the listening network on simulated shards and export it."""

from pathlib import Path

import numpy as np
import torch
import typer
from sklearn.decomposition import PCA
from torch.nn import functional

from app.arrays import Array, Floats
from app.live_studio.mel import BANDS, network_input
from models.live_studio.network import EMBEDDING, Network
from models.live_studio.simulate import STEPS_PER_DB, TOP
from models.optimiser import export, fit
from models.sounds import wander

BATCH, TARGETS = 24, 8
FRAMES_PER_TARGET = 4  # Network frames per target of the teacher.
STRIDE = 16


def coloured(stored: Array, rng: np.random.Generator) -> Floats:
    """Another microphone and level, a small shift in pitch, and sometimes a narrow band."""
    bands = (np.arange(BANDS) + rng.integers(-1, 2)).clip(0, BANDS - 1)
    levels_db = (stored[bands].astype(np.float32) - TOP) / STEPS_PER_DB
    response_db = rng.uniform(0, 4) * wander(BANDS, 7, rng)
    if rng.random() < 0.12:
        response_db -= rng.uniform(1, 6) * (np.arange(BANDS) - rng.integers(46, BANDS)).clip(0)
    if rng.random() < 0.15:
        response_db -= rng.uniform(2, 7) * (rng.integers(1, 7) - np.arange(BANDS)).clip(0)
    return network_input(levels_db + response_db[:, None], rng.normal(0, 4))


def train(shards: Path, out: Path, steps: int = 12_000) -> None:
    torch.manual_seed(0)
    loaded = [np.load(path) for path in sorted(shards.glob("*.npz"))]
    levels, targets, teacher = (
        np.concatenate([shard[name] for shard in loaded])
        for name in ("levels", "targets", "teacher")
    )
    taught = np.concatenate([np.arange(len(shard["live"])) % 3 for shard in loaded])
    rows = teacher.reshape(-1, teacher.shape[-1]).astype(np.float32)
    reduced = PCA(EMBEDDING, whiten=True, random_state=0).fit_transform(rows / rows.std(axis=0))
    teacher = reduced.reshape(*teacher.shape[:2], EMBEDDING).transpose(0, 2, 1)
    network = Network()

    def loss_at(step: int) -> torch.Tensor:
        rng = np.random.default_rng(step)
        tracks, scenes = rng.integers(len(levels), size=BATCH), rng.integers(3, size=BATCH)
        first = int(rng.integers(teacher.shape[2] - TARGETS + 1))
        span = slice(first * FRAMES_PER_TARGET, (first + TARGETS) * FRAMES_PER_TARGET)
        cropped = levels[tracks, scenes, :, span.start * STRIDE : span.stop * STRIDE]
        batch = torch.from_numpy(np.stack([coloured(stored, rng) for stored in cropped]))
        with torch.autocast("cpu", torch.bfloat16):
            outputs = network(batch).float()
        wanted = torch.from_numpy(targets[tracks, scenes, :, span]).float()
        errors = functional.binary_cross_entropy_with_logits(
            outputs[:, :3], wanted, reduction="none"
        )
        imitation = functional.avg_pool1d(outputs[:, 3:], FRAMES_PER_TARGET)
        imitation = imitation - torch.from_numpy(teacher[tracks, :, first : first + TARGETS])
        has_teacher = torch.from_numpy(scenes == taught[tracks]).float()
        return (
            errors.mean(dim=(0, 2)) @ torch.tensor([3.0, 0.7, 0.7])
            + 3 * (imitation.square().mean(dim=(1, 2)) * has_teacher).mean()
        )

    fit(network, loss_at, steps, shards / "checkpoint.pt", rate=0.015)
    export(network, torch.zeros(1, BANDS, 1000), 2, out)


if __name__ == "__main__":
    typer.run(train)
