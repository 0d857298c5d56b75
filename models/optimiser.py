"""How the networks are trained: Muon on the filters, Adam on the rest."""

import math
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

MOMENTUM = 0.95
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # Jordan et al., "Muon", 2024.
ADAM_RATE_SHARE = 0.4
LONGEST_GRADIENT = 2.0
CHECKPOINT_STEPS = 500
WARM_UP_STEPS = 100
DECAY_SHARE = 0.7  # The last part of a run, over which the rate falls to 0.


def orthogonalised(matrices: Tensor) -> Tensor:
    """Approximately the nearest matrices (..., rows, columns) whose singular values are all 1."""
    if matrices.shape[-2] > matrices.shape[-1]:  # The same result from a smaller Gram matrix.
        return orthogonalised(matrices.mT).mT
    a, b, c = NEWTON_SCHULZ
    matrices = matrices / (torch.linalg.matrix_norm(matrices, keepdim=True) + 1e-7)
    for _ in range(5):
        gram = matrices @ matrices.mT
        matrices = a * matrices + (b * gram + c * gram @ gram) @ matrices
    return matrices


class Muon:
    """Orthogonalised momentum for filters, those of one shape together, and Adam for the rest."""

    def __init__(self, network: nn.Module, weight_decay: float = 0.02) -> None:
        self._network, self._weight_decay = network, weight_decay
        filters: dict[torch.Size, list[Tensor]] = defaultdict(list)
        others = []
        for name, weight in network.named_parameters():
            if (weight.ndim == 4 and "head" not in name) or "lstm.weight" in name:
                filters[weight.shape].append(weight)
            else:
                others.append(weight)
        self._adam = torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0)
        self._groups = [(group, torch.zeros_like(torch.stack(group))) for group in filters.values()]

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Apply the gradients, and clear them."""
        nn.utils.clip_grad_norm_(self._network.parameters(), LONGEST_GRADIENT)
        self._adam.param_groups[0]["lr"] = ADAM_RATE_SHARE * rate
        self._adam.step()
        for group, momentum in self._groups:
            gradient = torch.stack([weight.grad for weight in group if weight.grad is not None])
            momentum.lerp_(gradient, 1 - MOMENTUM)
            updates = orthogonalised(gradient.lerp(momentum, MOMENTUM).flatten(2))
            for weight, update in zip(group, updates.reshape(momentum.shape), strict=True):
                weight.mul_(1 - self._weight_decay * rate).sub_(update, alpha=rate)
        self._network.zero_grad()


def fit(
    network: nn.Module,
    loss_at: Callable[[int], Tensor],
    steps: int,
    checkpoint: Path,
    rate: float,
) -> None:
    """Train for `steps`, resuming from the checkpoint if there is one."""
    optimiser = Muon(network)
    first, losses, began = 0, [], time.monotonic()
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        network.load_state_dict(saved["weights"])
        first = saved["step"]
    for step in range(first + 1, steps + 1):
        loss = loss_at(step)
        torch.autograd.backward(loss)
        left = 1 - (step - 1) / steps
        optimiser.step(rate * min((step - first) / WARM_UP_STEPS, 1, left / DECAY_SHARE))
        losses.append(loss.detach())  # Reading it now would make the CPU wait for the GPU.
        if step % CHECKPOINT_STEPS == 0 or step == steps:
            mean = torch.stack(losses).mean().item()
            if not math.isfinite(mean):
                raise FloatingPointError(f"Training diverged before step {step}.")
            torch.save({"weights": network.state_dict(), "step": step}, checkpoint)
            print(step, f"{mean:.4f}", f"{time.monotonic() - began:.0f} s", flush=True)
            losses.clear()


def export(network: nn.Module, example: Tensor, time_axis: int, out: Path) -> None:
    """Write ONNX that takes any number of frames."""
    torch.onnx.export(
        network.eval(),
        (example,),
        out,
        input_names=["levels"],
        dynamic_axes={"levels": {time_axis: "frames"}},
        dynamo=False,
    )
