"""Train the beat network on simulated performances, and write it as ONNX."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, gelu

from app.arrays import Floats
from app.transcription import beat_outputs as outputs
from app.transcription.beat_features import moments_of
from models.beats.dances import dance
from models.beats.performing import performed
from models.beats.pieces import Piece
from models.optimiser import export, fit
from models.sounds import pick

WIDTH, MEMORY = 96, 64
DILATIONS = (1, 2, 4)
BATCH, MOMENTS = 16, 192
KEPT_EXAMPLES = 1200  # Each step adds a performance, and draws its batch from the latest ones.
BAND_SHARE, INVENTED_SHARE, DANCE_SHARE = 0.22, 0.08, 0.15
ON_BEAT_S = 0.06
PERIOD_SPREAD = 0.12  # In octaves.
RATE = 0.006


class BeatNetwork(nn.Module):
    """Features (batch, moments, features) to logits (batch, moments, OUTPUTS)."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(features, WIDTH, 1)
        self.blocks = nn.ModuleList(
            nn.Conv2d(WIDTH, WIDTH, (1, 3), padding=(0, step), dilation=step) for step in DILATIONS
        )
        self.lstm = nn.LSTM(WIDTH, MEMORY, 2, batch_first=True, bidirectional=True)
        self.head = nn.Linear(2 * MEMORY + WIDTH, outputs.OUTPUTS)

    def forward(self, features: Tensor) -> Tensor:
        hidden = self.first(features[:, None].permute(0, 3, 1, 2))
        for block in self.blocks:
            hidden = hidden + block(gelu(hidden))
        local = hidden[:, :, 0].transpose(1, 2)
        logits: Tensor = self.head(torch.cat([self.lstm(local)[0], gelu(local)], 2))
        return logits


def example(piece: Piece, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """Features and targets of one performance, repeated if it has fewer than MOMENTS."""
    heard = performed(piece, rng)
    moments = moments_of(heard.notes, heard.attacks)
    time_s, beats_s = moments.time_s, heard.beats_s
    targets = np.zeros((len(time_s), outputs.OUTPUTS), np.float32)
    for column, true_s in ((outputs.BEAT, beats_s), (outputs.DOWNBEAT, heard.downbeats_s)):
        nearest = np.rint(np.interp(true_s, time_s, np.arange(len(time_s)))).astype(np.int64)
        targets[nearest[np.abs(time_s[nearest] - true_s) < ON_BEAT_S], column] = 1
    targets[:, outputs.COMPOUND], targets[:, outputs.STEADY] = piece.compound, heard.steady
    targets[:, outputs.BAR_LENGTH] = np.equal(outputs.BAR_LENGTHS, piece.bar_length)
    period_s = np.interp(time_s, beats_s, np.gradient(beats_s)).clip(*outputs.PERIODS_S[[0, -1]])
    near = np.exp(-0.5 * (np.log2(period_s[:, None] / outputs.PERIODS_S) / PERIOD_SPREAD) ** 2)
    targets[:, outputs.PERIOD] = near / near.sum(axis=1, keepdims=True)
    phase = np.rint(np.interp(time_s, beats_s, np.arange(len(beats_s))) * outputs.PHASES)
    targets[:, outputs.PHASE] = phase[:, None] % outputs.PHASES == np.arange(outputs.PHASES)
    rows = np.arange(max(len(time_s), MOMENTS)) % len(time_s)
    return moments.features[rows].astype(np.float16), targets[rows].astype(np.float16)


def loss(logits: Tensor, targets: Tensor) -> Tensor:
    flags = slice(outputs.BAR_LENGTH.start)
    each = binary_cross_entropy_with_logits(logits[:, flags], targets[:, flags], reduction="none")
    total = each.mean(0) @ torch.tensor([2, 1.5, 0.15, 0.1])
    for part, weight in ((outputs.BAR_LENGTH, 0.15), (outputs.PERIOD, 0.3), (outputs.PHASE, 0.3)):
        total = total + weight * cross_entropy(logits[:, part], targets[:, part])
    return total


def train(
    scores: Sequence[Piece], bands: Sequence[Piece], steps: int, checkpoint: Path
) -> nn.Module:
    rng = np.random.default_rng(0)
    torch.manual_seed(0)
    lengths = np.sqrt([min(len(piece.notes), 4000) for piece in scores])

    def fresh() -> tuple[Floats, Floats]:
        draw = rng.random()
        if draw > 1 - DANCE_SHARE:
            return example(dance(rng), rng)
        if draw < INVENTED_SHARE:
            return example(Piece.invented(rng), rng)
        if draw < INVENTED_SHARE + BAND_SHARE:
            return example(pick(bands, rng).varied(pick(bands, rng), rng), rng)
        return example(scores[rng.choice(len(scores), p=lengths / lengths.sum())], rng)

    kept = [fresh() for _ in range(min(steps, KEPT_EXAMPLES) // 4 + 1)]
    network = BeatNetwork(kept[0][0].shape[1])

    def loss_at(_: int) -> Tensor:
        kept[:] = [*kept[-KEPT_EXAMPLES:], fresh()]
        cuts = []
        for index in rng.integers(len(kept), size=BATCH):
            start = np.clip(
                rng.integers(-40, len(kept[index][0]) - MOMENTS + 40),
                0,
                len(kept[index][0]) - MOMENTS,
            )
            cuts.append([part[start : start + MOMENTS] for part in kept[index]])
        features, targets = (
            torch.from_numpy(np.stack(part)).float() for part in zip(*cuts, strict=True)
        )
        with torch.autocast("cpu", torch.bfloat16):
            logits = network(nn.functional.dropout(features, 0.08))
        return loss(logits.float().flatten(0, 1), targets.flatten(0, 1))

    fit(network, loss_at, steps, checkpoint, RATE)
    return network


def write_network(network: nn.Module, out: Path) -> None:
    """The file holds the weights in 16 bits, and the network computes in 32."""
    export(network, torch.zeros(1, MOMENTS, network.get_parameter("first.weight").shape[1]), 1, out)
    model = onnx.load(out)
    for tensor in model.graph.initializer:
        if tensor.data_type == onnx.TensorProto.FLOAT:
            name, halved = tensor.name, onnx.numpy_helper.to_array(tensor).astype(np.float16)
            tensor.CopyFrom(onnx.numpy_helper.from_array(halved, f"{name}.half"))
            cast = onnx.helper.make_node("Cast", [tensor.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, cast)
    onnx.save(model, out)
