"""The training loop of both networks: Muon on the filters, Adam on the rest."""

import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

MOMENTUM = 0.95
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # Jordan et al., "Muon", 2024.
CHECKPOINT_STEPS = 500


def orthogonalised(matrix: Tensor) -> Tensor:
    """Approximately the nearest matrix whose singular values are all 1."""
    a, b, c = NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = matrix @ matrix.T
        matrix = a * matrix + (b * gram + c * gram @ gram) @ matrix
    return matrix


def fit(
    network: nn.Module, loss_at: Callable[[int], Tensor], steps: int, checkpoint: Path, rate: float
) -> None:
    """Train for `steps`, resuming from the checkpoint if there is one."""
    filters = [p for name, p in network.named_parameters() if p.ndim == 4 and "head" not in name]
    others = [p for p in network.parameters() if all(p is not f for f in filters)]
    adam = torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0)
    momenta = [torch.zeros_like(weight) for weight in filters]
    first, running, began = 0, 0.0, time.monotonic()
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        network.load_state_dict(saved["weights"])
        first = saved["step"]
    for step in range(first + 1, steps + 1):
        schedule = min((step - first) / 100, 1, (steps - step + 1) / (0.7 * steps))
        network.zero_grad()
        loss = loss_at(step)
        torch.autograd.backward(loss)
        nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        adam.param_groups[0]["lr"] = 0.4 * rate * schedule
        adam.step()
        with torch.no_grad():
            for weight, momentum in zip(filters, momenta, strict=True):
                assert weight.grad is not None
                momentum.lerp_(weight.grad, 1 - MOMENTUM)
                update = orthogonalised(weight.grad.lerp(momentum, MOMENTUM).flatten(1))
                weight.mul_(1 - 0.02 * rate * schedule)
                weight.sub_(update.view(weight.shape), alpha=rate * schedule)
        running += loss.item()
        if step % CHECKPOINT_STEPS == 0 or step == steps:
            torch.save({"weights": network.state_dict(), "step": step}, checkpoint)
            print(step, running / CHECKPOINT_STEPS, f"{time.monotonic() - began:.0f} s", flush=True)
            running = 0.0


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
