"""Train a transcription network on fresh clips."""

import os
from contextlib import closing
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits as cross_entropy

from app.transcription.decoding import VELOCITY_DB
from models.optimiser import fit
from models.transcription.acoustics import Acoustics
from models.transcription.bank import Bank
from models.transcription.network import Network
from models.transcription.supply import TARGET_SCALE, Supply
from models.transcription.wide_network import WideNetwork

HEARD = slice(24, 296)  # The frames of a clip in which its room has had time to ring.
ONSET_WEIGHT, SOUNDING_WEIGHT, VELOCITY_WEIGHT, ENDING_WEIGHT = 30, 7, 30, 8
BASE_ONSET_MASS = 25  # That of ten notes. It bounds the weight of a nearly empty clip.
CLIPS_PER_WORKER = 1500


def build(*, wide: bool, weights: Path | None) -> nn.Module:
    network = WideNetwork() if wide else Network()
    if weights:
        network.load_state_dict(_read_weights(weights))
    return network


def _read_weights(path: Path) -> dict[str, Tensor]:
    """From an ONNX file in floating point, or a checkpoint of `fit`."""
    if path.suffix != ".onnx":
        return dict(torch.load(path, map_location="cpu")["weights"])
    tensors = onnx.load(path).graph.initializer
    return {tensor.name: torch.tensor(onnx.numpy_helper.to_array(tensor)) for tensor in tensors}


def loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Both have shape (clips, outputs, frames, KEYS), where the logits may lack the ending.

    Every recording counts alike, so a note of a solo weighs more than one of a toccata.
    """
    weight = (targets[:, 0].sum((1, 2)) + BASE_ONSET_MASS).rsqrt()
    onset, sounding, velocity, *ending = logits.unbind(1)
    cells = (
        ONSET_WEIGHT * cross_entropy(onset, targets[:, 0], reduction="none")
        + SOUNDING_WEIGHT * cross_entropy(sounding, targets[:, 1], reduction="none")
        + VELOCITY_WEIGHT * targets[:, 0] * (velocity.sigmoid() - targets[:, 2]) ** 2
    )
    if ending:
        cells = cells + ENDING_WEIGHT * cross_entropy(ending[0], targets[:, 3], reduction="none")
    return (weight * cells.mean((1, 2))).sum() / weight.sum()


def train(
    bank: Bank,
    checkpoint: Path,
    steps: int,
    batch: int,
    rate: float,
    *,
    start: Path | None = None,
    wide: bool = False,
    seed: int = 1,
) -> nn.Module:
    """Train on a GPU if there is one, while the other cores render."""
    rng = np.random.default_rng(seed)
    workers = max((os.cpu_count() or 1) - 2, 1)
    supply = Supply(bank, seed=seed, workers=workers, clips_each=CLIPS_PER_WORKER)
    torch.manual_seed(seed)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    acoustics = Acoustics(bank.rooms, rng).to(device)
    network = build(wide=wide, weights=start).to(device)

    def loss_at(_: int) -> Tensor:
        dry, targets = (torch.from_numpy(p).to(device).float() for p in supply.batch(batch, rng))
        levels, headroom_db = acoustics(dry)
        targets /= TARGET_SCALE
        targets[:, 2] *= torch.pow(10, -headroom_db / VELOCITY_DB)[:, None, None]
        with torch.autocast(device, torch.bfloat16):
            logits = network(levels[:, :, HEARD].bfloat16())
        return loss(logits.float(), targets[:, :, HEARD])

    with closing(supply):
        fit(network, loss_at, steps, checkpoint, rate)
    return network
