"""Write the trained network as ONNX with 8-bit arithmetic."""

import tempfile
from pathlib import Path

import numpy as np
import torch
from onnxruntime import quantization
from torch import Tensor, nn

from app.arrays import Floats
from models.optimiser import export
from models.transcription.acoustics import Acoustics
from models.transcription.bank import Bank
from models.transcription.mixes import Session
from models.transcription.train import HEARD

CALIBRATION_CLIPS = 24
LOGIT_LIMIT = 6  # Beyond it a probability is as good as 0 or 1, and the 256 steps are better spent.


class Limited(nn.Module):
    """A network's onset, sounding and velocity, within LOGIT_LIMIT."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, levels: Tensor) -> Tensor:
        logits: Tensor = self.network(levels)
        return logits[:, :3].clamp(-LOGIT_LIMIT, LOGIT_LIMIT)


class Examples(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, levels: Floats) -> None:
        self._clips = iter({"levels": clip[None]} for clip in levels)

    def get_next(self) -> dict[str, Floats] | None:
        return next(self._clips, None)


def calibration_levels(bank: Bank) -> Floats:
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    dry = np.stack([Session(bank, rng).clip().samples for _ in range(CALIBRATION_CLIPS)])
    levels = Acoustics(bank.rooms, rng)(torch.tensor(dry, dtype=torch.float32))[0]
    return np.asarray(levels[:, :, HEARD])


def quantise(network: nn.Module, levels: Floats, out: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        exact, prepared = Path(folder, "exact.onnx"), Path(folder, "prepared.onnx")
        export(Limited(network), torch.from_numpy(levels[:1]), 2, exact)
        quantization.quant_pre_process(exact, prepared, skip_symbolic_shape=True)
        quantization.quantize_static(
            prepared,
            out,
            Examples(levels),
            per_channel=True,
            # Without VNNI, x86 adds pairs of products in 16 bits. Weights of 7 bits cannot
            # overflow them, so every CPU computes the same sums.
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
            extra_options={"CalibMovingAverage": True},
        )
