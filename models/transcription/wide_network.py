"""A second design of transcription network, which errs in other places than `network.Network`.

It learns features of each semitone before it stacks them at a key's harmonics, is twice as wide,
and works on pairs of frames, which halves the cost.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from app.transcription.pitch_axis import BINS, BINS_PER_SEMITONE, KEYS

SEMITONES = BINS // BINS_PER_SEMITONE
FRAMES_PER_STEP = 2
OUTPUT_PRIORS = (-5.0, -3.0, 0.0, -5.0)  # The logits of the four outputs before training.
TYPICAL_LEVEL, RISE_GAIN = 0.7, 3.0  # These bring both kinds of input to about unit size.
INPUT_RANGE = (-TYPICAL_LEVEL, 2 - TYPICAL_LEVEL)  # Both kinds share the 256 steps of one tensor.
FEATURES, WIDTH = 16, 64
INTERVALS = (-19, -12, -7, 0, 7, 12, 19, 24, 28, 31, 34, 36)  # Semitones from a key to its inputs.
DILATIONS = ((1, 1), (2, 12), (4, 19), (1, 2), (8, 24), (2, 1), (1, 12))  # Steps, keys.
POOLED_BLOCKS = (2, 4)  # These also see the whole keyboard.


class Block(nn.Module):
    def __init__(self, steps: int, keys: int, *, pooled: bool) -> None:
        super().__init__()
        self.in_time = nn.Conv2d(WIDTH, WIDTH, (3, 1), padding=(steps, 0), dilation=(steps, 1))
        self.in_pitch = nn.Conv2d(WIDTH, WIDTH, (1, 3), padding=(0, keys), dilation=(1, keys))
        self.keyboard = nn.Conv2d(WIDTH, WIDTH, (5, 1), padding=(2, 0)) if pooled else None

    def forward(self, x: Tensor) -> Tensor:
        if self.keyboard is not None:
            # The same maximum: one form trains faster, and the other has an 8-bit kernel.
            top = x.max(3, True).values if self.training else functional.max_pool2d(x, (1, KEYS))
            x = x + self.keyboard(top)
        changed: Tensor = x + self.in_pitch(torch.relu(self.in_time(x)))
        return changed


class WideNetwork(nn.Module):
    """Levels (clips, 2, frames, BINS) to logits (clips, 4, frames, KEYS).

    The outputs are onset, sounding, velocity and ending. The last only guides training.
    """

    def __init__(self) -> None:
        super().__init__()
        inputs = 4 * FRAMES_PER_STEP * BINS_PER_SEMITONE
        self.embed = nn.Conv2d(inputs, FEATURES, 3, padding=1)
        self.stem = nn.Conv2d(len(INTERVALS) * FEATURES, WIDTH, 1)
        self.height = nn.Parameter(0.2 * torch.randn(WIDTH, 1, 1) * torch.linspace(-1, 1, KEYS))
        self.blocks = nn.Sequential(
            *(
                Block(*dilation, pooled=index in POOLED_BLOCKS)
                for index, dilation in enumerate(DILATIONS)
            )
        )
        self.last = nn.Conv2d(WIDTH, WIDTH, 1)
        self.head = nn.Conv2d(WIDTH, len(OUTPUT_PRIORS) * FRAMES_PER_STEP, 1)
        self.head.bias = nn.Parameter(
            torch.tensor(OUTPUT_PRIORS).repeat_interleave(FRAMES_PER_STEP)
        )

    def forward(self, levels: Tensor) -> Tensor:
        clips, _, frames, _ = levels.shape
        levels = functional.pad(levels, (0, 0, 0, frames % FRAMES_PER_STEP))
        rise = levels - torch.cat([levels[:, :, :1], levels[:, :, :-1]], dim=2)
        planes = torch.cat([levels - TYPICAL_LEVEL, (RISE_GAIN * rise).clamp(*INPUT_RANGE)], dim=1)
        cells = planes.reshape(clips, 4, -1, FRAMES_PER_STEP, SEMITONES, BINS_PER_SEMITONE)
        cells = cells.permute(0, 2, 4, 1, 3, 5).flatten(3).permute(0, 3, 1, 2)
        x = self.stem(self._harmonics(torch.relu(self.embed(cells))))
        x = torch.relu(x + self.height.to(x.dtype))
        logits: Tensor = self.head(torch.relu(self.last(self.blocks(x))))
        logits = logits.reshape(clips, len(OUTPUT_PRIORS), FRAMES_PER_STEP, -1, KEYS)
        return logits.transpose(2, 3).reshape(clips, len(OUTPUT_PRIORS), -1, KEYS)[:, :, :frames]

    def _harmonics(self, features: Tensor) -> Tensor:
        """(clips, features, steps, SEMITONES) to (clips, intervals * features, steps, KEYS)."""
        below, above = -min(INTERVALS), max(INTERVALS) + KEYS - SEMITONES
        padded = functional.pad(features, (below, above))
        return torch.cat([padded[..., below + i : below + i + KEYS] for i in INTERVALS], dim=1)
