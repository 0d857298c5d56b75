"""The reliability network's loss, training and export."""

from collections.abc import Sequence
from dataclasses import fields
from itertools import groupby
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from models.fusion.cases import Case
from models.fusion.network import ReliabilityNetwork
from models.fusion.simulated_inputs import TOLERANCE_S
from models.optimiser import fit

INPUTS = ("own", "relative", "matched", "covers")
OUTPUTS = ("presence", "absence", "timing")
GROUP_CASES, GROUPS = 4, 4  # A step takes a few groups, each of cases that are about one size.
RATE = 0.006
SOFTNESS_S = 0.005  # Of the tolerance, in the soft F-measure.
SHARPNESS = 3.0  # How much more firmly than its odds a point is kept, in the soft F-measure.
EARLY_ROUNDS_SHARE, F_SHARE, TIMING_SHARE, PRESENCE_COST = 0.15, 2.0, 0.05, 1e-4
REGRET_SHARE = 10.0  # To fall below the best input is worse than not to rise above it.
PRIOR_NOTES = 20  # A short case counts for less, as its F-measure is noisy.
Batch = dict[str, Tensor]


def batch_of(group: Sequence[Case]) -> Batch:
    """Cases with the same number of inputs, padded with points that no input covers."""
    batch = {
        "true_notes": torch.tensor([case.true_notes for case in group]),
        "best_f": torch.tensor([case.best_f for case in group]),
    }
    for name in (each.name for each in fields(Case) if each.name not in batch):
        axis = 0 if name == "is_true" else 1
        points_first = [torch.from_numpy(getattr(case, name)).movedim(axis, 0) for case in group]
        padded = torch.nn.utils.rnn.pad_sequence(points_first, batch_first=True)
        batch[name] = padded.movedim(1, 1 + axis).contiguous().float()
    return batch


def loss_of(network: ReliabilityNetwork, batch: Batch) -> Tensor:
    """Each round's cross entropy, and the last one's soft F-measure and timing, for each note."""
    *early, (presence, absence, timing) = network.each_round(*(batch[name] for name in INPUTS))
    is_point, is_true = batch["covers"].amax(1), batch["is_true"]
    is_right = is_true * ((batch["late_s"].abs() < TOLERANCE_S) * batch["matched"]).amax(1)

    def cross_entropy(presence: Tensor, absence: Tensor) -> Tensor:
        log_odds = (presence - absence).sum(1)
        return functional.binary_cross_entropy_with_logits(
            log_odds, is_right, is_point, reduction="none"
        ).sum(1)

    late_s = (timing * batch["late_s"]).sum(1) / timing.sum(1).clamp(1e-9)
    in_time = is_true * ((TOLERANCE_S - late_s.abs()) / SOFTNESS_S).sigmoid()
    kept = is_point * (SHARPNESS * (presence - absence).sum(1)).sigmoid()
    f = 2 * (kept * in_time).sum(1) / (kept.sum(1) + batch["true_notes"])
    total = (
        cross_entropy(presence, absence)
        + EARLY_ROUNDS_SHARE * sum(cross_entropy(*each[:2]) for each in early)
        + (F_SHARE * (1 - f) + REGRET_SHARE * (batch["best_f"] - f).relu()) * batch["true_notes"]
        + TIMING_SHARE * (is_true * (late_s / SOFTNESS_S).square().log1p()).sum(1)
        + PRESENCE_COST * presence.square().sum((1, 2))
    )
    return (total / (batch["true_notes"] + PRIOR_NOTES)).mean()


def trained(examples: Sequence[Case], steps: int, checkpoint: Path) -> ReliabilityNetwork:
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    network = ReliabilityNetwork(examples[0].own.shape[-1], examples[0].relative.shape[-1])
    groups = []
    by_size = sorted(examples, key=lambda case: case.covers.shape)
    for _, same in groupby(by_size, key=lambda case: len(case.covers)):
        alike = list(same)
        groups += [alike[at : at + GROUP_CASES] for at in range(0, len(alike), GROUP_CASES)]

    def loss_at(_: int) -> Tensor:
        drawn = rng.integers(len(groups), size=GROUPS)
        return torch.stack([loss_of(network, batch_of(groups[index])) for index in drawn]).mean()

    fit(network, loss_at, steps, checkpoint, RATE)
    return network


def export(network: ReliabilityNetwork, example: Case, out: Path) -> None:
    batch = batch_of([example])
    torch.onnx.export(
        network.eval(),
        tuple(batch[name] for name in INPUTS),
        out,
        input_names=INPUTS,
        output_names=OUTPUTS,
        dynamic_axes={name: {1: "inputs", 2: "points"} for name in INPUTS + OUTPUTS},
        dynamo=False,
    )
