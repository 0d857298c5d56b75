"""The narrow transcription network. One set of weights serves every key.

Each key sees the spectrum at its harmonics, as in Bittner et al., "Deep salience representations
for F0 estimation in polyphonic music", ISMIR 2017. Residual blocks then look along time, and
across the intervals at which notes share partials.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from app.transcription.pitch_axis import BINS, BINS_PER_SEMITONE, KEYS

WIDTH = 32
LONG_HARMONICS = (1 / 3, 1 / 2, 2 / 3, 1, 3 / 2, 2, 3, 4, 5, 6, 7, 8)
HARMONICS = (1 / 2, 1, 2, 3, 4, 5, 6, 7, 8)
DILATIONS = ((1, 1), (2, 12), (4, 19), (1, 2), (8, 24), (16, 7), (2, 12), (1, 1))  # Frames, keys.
MARGIN_BINS = 128


def _bins(plane: int, harmonics: tuple[float, ...], neighbours: tuple[int, ...]) -> list[int]:
    """Where the lowest key's harmonics are, in padded spectra laid end to end."""
    start = plane * (BINS + 2 * MARGIN_BINS) + MARGIN_BINS + 1
    octave = 12 * BINS_PER_SEMITONE
    return [start + round(octave * math.log2(h)) + n for h in harmonics for n in neighbours]


class Block(nn.Module):
    def __init__(self, frames: int, keys: int, *, pooled: bool) -> None:
        super().__init__()
        self.in_time = nn.Conv2d(WIDTH, WIDTH, (1, 3), padding=(0, frames), dilation=(1, frames))
        self.in_pitch = nn.Conv2d(WIDTH, WIDTH, (3, 1), padding=(keys, 0), dilation=(keys, 1))
        self.overall = nn.Conv2d(WIDTH, WIDTH, 1) if pooled else None

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.in_time(x)
        if self.overall is not None:
            hidden = hidden + self.overall(functional.max_pool2d(x, (KEYS, 1)))
        changed: Tensor = x + self.in_pitch(torch.relu(hidden))
        return changed


class Network(nn.Module):
    """Levels (clips, 2, frames, BINS) to logits of onset, sounding and velocity per key."""

    def __init__(self) -> None:
        super().__init__()
        lowest = [
            *_bins(0, LONG_HARMONICS, (-1, 0, 1)),
            *_bins(1, HARMONICS, (0,)),
            *_bins(2, HARMONICS, (0,)),
            *_bins(3, HARMONICS, (0,)),
            *_bins(4, (1,), (0,)),
        ]
        stack = torch.tensor(lowest)[:, None] + BINS_PER_SEMITONE * torch.arange(KEYS)
        self.stack = nn.Buffer(stack.flatten().int(), persistent=False)
        self.stem = nn.Conv2d(len(lowest), 2 * WIDTH, 1)
        self.narrow = nn.Conv2d(2 * WIDTH, WIDTH, 1)
        self.height = nn.Buffer(torch.linspace(-2, 2, BINS), persistent=False)
        self.blocks = nn.Sequential(
            *(Block(*dilation, pooled=i in (2, 5)) for i, dilation in enumerate(DILATIONS))
        )
        self.head = nn.Conv2d(WIDTH, 3, 1)
        assert self.head.bias is not None
        self.head.bias.data = torch.tensor([-5.0, -3.0, 0.0])

    def forward(self, levels: Tensor) -> Tensor:
        rise = 3 * (levels - torch.cat([levels[:, :, :1], levels[:, :, :-1]], dim=2))
        height = self.height.to(levels.dtype).expand_as(levels[:, :1])
        planes = torch.cat([levels - 0.7, rise, height], dim=1).transpose(2, 3)
        # With time last, gathering copies whole rows, which is ten times faster.
        rows = functional.pad(planes, (0, 0, MARGIN_BINS, MARGIN_BINS)).flatten(1, 2)
        x = rows.index_select(1, self.stack).reshape(
            levels.shape[0], self.stem.in_channels, KEYS, -1
        )
        x = self.narrow(torch.relu(self.stem(x.contiguous(memory_format=torch.channels_last))))
        logits: Tensor = self.head(torch.relu(self.blocks(x)))
        return logits.transpose(2, 3)
