"""The transcription network. One set of weights serves every key."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from app.transcription.pitch_axis import BINS, BINS_PER_SEMITONE, KEYS

WIDTH = 32
LONG_HARMONICS = (1 / 3, 1 / 2, 2 / 3, 1, 3 / 2, 2, 3, 4, 5, 6, 7, 8)
SHORT_HARMONICS = (1 / 2, 1, 2, 3, 4, 5, 6, 7, 9, 10)
RISE_HARMONICS = (1 / 2, 1, 2, 3, 4, 5, 6, 7, 8)
DILATIONS = ((1, 1), (2, 12), (4, 19), (1, 2), (8, 24), (16, 7), (2, 12), (1, 1))  # Frames, keys.
MARGIN_BINS = 128


def _bins(plane: int, harmonics: tuple[float, ...], neighbours: tuple[int, ...]) -> list[int]:
    """Where the lowest key's harmonics are, in four padded spectra laid end to end."""
    start = plane * (BINS + 2 * MARGIN_BINS) + MARGIN_BINS + 1
    octave = 12 * BINS_PER_SEMITONE
    return [start + round(octave * math.log2(h)) + n for h in harmonics for n in neighbours]


class Block(nn.Module):
    def __init__(self, frames: int, keys: int, *, pooled: bool) -> None:
        super().__init__()
        self.in_time = nn.Conv2d(WIDTH, WIDTH, (3, 1), padding=(frames, 0), dilation=(frames, 1))
        self.in_pitch = nn.Conv2d(WIDTH, WIDTH, (1, 3), padding=(0, keys), dilation=(1, keys))
        self.overall = nn.Conv2d(WIDTH, WIDTH, 1) if pooled else None

    def forward(self, x: Tensor) -> Tensor:
        hidden = self.in_time(x)
        if self.overall is not None:
            hidden = hidden + self.overall(functional.max_pool2d(x, (1, KEYS)))
        changed: Tensor = x + self.in_pitch(torch.relu(hidden))
        return changed


class Network(nn.Module):
    """Levels (clips, 2, frames, BINS) to logits of onset, sounding and velocity per key."""

    def __init__(self) -> None:
        super().__init__()
        lowest = [
            *_bins(0, LONG_HARMONICS, (-1, 0, 1)),
            *_bins(1, SHORT_HARMONICS, (0,)),
            *_bins(2, RISE_HARMONICS, (0,)),
            *_bins(3, RISE_HARMONICS, (0,)),
        ]
        stack = BINS_PER_SEMITONE * torch.arange(KEYS)[:, None] + torch.tensor(lowest)
        self.stack = nn.Buffer(stack.flatten().int(), persistent=False)
        self.stem = nn.Conv2d(len(lowest), 2 * WIDTH, 1)
        self.narrow = nn.Conv2d(2 * WIDTH, WIDTH, 1)
        self.register = nn.Parameter(torch.zeros(WIDTH, 1, KEYS))
        self.blocks = nn.Sequential(
            *(Block(*dilation, pooled=i in (2, 5)) for i, dilation in enumerate(DILATIONS))
        )
        self.head = nn.Conv2d(WIDTH, 3, 1)
        assert self.head.bias is not None
        self.head.bias.data = torch.tensor([-5.0, -3.0, 0.0])

    def forward(self, levels: Tensor) -> Tensor:
        rise = 3 * (levels - torch.cat([levels[:, :, :1], levels[:, :, :-1]], dim=2))
        planes = functional.pad(torch.cat([levels - 0.7, rise], 1), (MARGIN_BINS, MARGIN_BINS))
        stacked = planes.transpose(1, 2).flatten(2).index_select(2, self.stack)
        x = stacked.reshape(levels.shape[0], -1, KEYS, self.stem.in_channels).permute(0, 3, 1, 2)
        x = self.narrow(torch.relu(self.stem(x))) + self.register.to(x.dtype)
        logits: Tensor = self.head(torch.relu(self.blocks(x)))
        return logits
