"""Train the describer on simulated scenes, and to imitate its teachers on them."""

import math
import time
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from app.listening.describer import CLASSES, RANGE_DB
from app.listening.mel import BANDS, SIDE_FLOOR_DB
from models.live_studio.bank import Bank, Part
from models.live_studio.examples import SECONDS, STEPS_PER_DB, TOP, make_examples
from models.live_studio.export import export
from models.live_studio.network import Network
from models.live_studio.teachers import Teachers
from models.optimiser import Muon

RATE = 0.01
REPORT_STEPS = 500
CUE_WEIGHTS = (2.0, 0.6, 0.4)  # Of the losses on the crowd, the venue and speech.
CLASS_WEIGHT, COMPONENT_WEIGHT, CODEC_WEIGHT = 1.5, 2.0, 1.0


def network_input(stored: Tensor) -> Tensor:
    """Levels as the network gets them, after a random gain and the damage that codecs do."""
    rows, _, _, frames = stored.shape

    def uniform(low: float, high: float) -> Tensor:
        return torch.empty(rows, 1, 1, 1, device=stored.device).uniform_(low, high)

    band = torch.arange(BANDS, device=stored.device)[:, None]
    levels_db = (stored.float() - TOP) / STEPS_PER_DB + uniform(-5, 5)
    levels_db += torch.randn_like(levels_db) * uniform(-2, 1.5).clamp(min=0)
    mid, side = levels_db[:, :1], levels_db[:, 1:]
    # Bands of the side are dropped for a moment, or throughout by intensity stereo.
    holes = torch.rand(rows, 1, BANDS // 4, frames // 2, device=stored.device) < uniform(-2, 0.3)
    holes = functional.interpolate(holes.float(), (BANDS, frames))
    side = side - 12 * holes - uniform(5, 30) * (band > uniform(40, 250))
    side = torch.maximum(side, mid + SIDE_FLOOR_DB)
    lowpass_db = uniform(1, 6) * (band - uniform(48, 200)).clamp(min=0)
    return (torch.cat([mid, side], 1) - lowpass_db).clamp(min=-RANGE_DB) / 18 + 2


def train(
    bank: Path,
    out: Path,
    steps: int = 11_250,
    rows: int = 256,
    batches: int = 644,
    simulating_s: float = math.inf,
    learning_s: float = math.inf,
) -> None:
    """Simulate `batches` of `rows` scenes, learn from them, and write the describer as ONNX.

    A GPU is used if there is one. Either stage can be cut short by a limit in seconds.
    """
    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = True
    device, began = "cuda" if torch.cuda.is_available() else "cpu", time.monotonic()
    teachers = Teachers(bank / "teachers.safetensors", device)
    examples = make_examples(
        Bank(bank, Part.TRAINING, device), teachers, rows, batches, simulating_s
    )
    print(
        len(examples.levels), len(examples.coded), f"{time.monotonic() - began:.0f} s", flush=True
    )
    cues, classes, pairs = len(CUE_WEIGHTS), 2 * len(CLASSES), rows // 8
    network = Network(cues + examples.taught.shape[1]).to(device)
    loss_weights = torch.tensor(
        [*CUE_WEIGHTS, CLASS_WEIGHT, COMPONENT_WEIGHT, CODEC_WEIGHT], device=device
    )

    def batch_losses() -> Tensor:
        coded = torch.randint(len(examples.coded), (pairs,), device=device)
        others = torch.randint(len(examples.levels), (rows - 2 * pairs,), device=device)
        clean = torch.cat([examples.originals[coded], others])
        chosen = torch.cat([examples.originals[coded], clean])
        levels = network_input(torch.cat([examples.coded[coded], examples.levels[clean]]))
        with torch.autocast(device, torch.bfloat16):
            outputs = network(levels).float()
        cue_errors = functional.binary_cross_entropy_with_logits(
            outputs[:, :cues], examples.targets[chosen].float(), reduction="none"
        )
        missed = outputs[:, cues:].unflatten(2, (SECONDS, -1)).mean(3) - examples.taught[chosen]
        # Errors that last count twice: they are the ones left in a track's mean.
        errors = (missed.square().mean(2) + missed.mean(2).square()).mean(0) / 2
        heard = torch.cat([3 * outputs[:, :cues].sigmoid(), outputs[:, cues:]], 1).mean(2)
        changes = (heard[:pairs] - heard[pairs : 2 * pairs]).square().mean(0)
        return torch.stack(
            [
                *cue_errors.mean(dim=(0, 2)),
                errors[:classes].mean(),
                errors[classes:].mean(),
                changes[:cues].mean() + changes[cues:].mean(),
            ]
        )

    optimiser, began = Muon(network), time.monotonic()
    for step in range(1, steps + 1):
        progress = max(step / steps, (time.monotonic() - began) / learning_s)
        losses = batch_losses()
        torch.autograd.backward(losses @ loss_weights)
        optimiser.step(RATE * max(min(step / 100, 1, (1 - progress) / 0.7), 0))
        if step % REPORT_STEPS == 0 or progress >= 1:
            print(step, losses.detach().cpu().numpy().round(3), f"{progress:.0%}", flush=True)
        if progress >= 1:
            break
    export(network.cpu().state_dict(), examples.deviations.cpu(), out)
