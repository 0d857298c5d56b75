"""The describer: mid and side mel levels to cues and an embedding every 0.128 s."""

import torch
from torch import Tensor, nn

WIDTH, HIDDEN = 256, 512
DILATIONS = (1, 1, 2, 2)  # With these it hears 2.5 s either way.
SECOND_BLOCK = 6  # Its place in the body.


def layer(
    inputs: int,
    outputs: int,
    size: tuple[int, int],
    stride: tuple[int, int],
    padding: tuple[int, int],
) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, padding, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


class Residual(nn.Module):
    def __init__(self, *inner: nn.Module) -> None:
        super().__init__()
        self.inner = nn.Sequential(*inner)

    def forward(self, x: Tensor) -> Tensor:
        changed: Tensor = x + self.inner(x)
        return changed


def temporal_block(dilation: int) -> Residual:
    """A ConvNeXt block (Liu et al., 2022) along time, with batch normalisation."""
    return Residual(
        nn.Conv2d(WIDTH, WIDTH, (1, 7), 1, (0, 3 * dilation), (1, dilation), WIDTH, bias=False),
        nn.BatchNorm2d(WIDTH),
        nn.Conv2d(WIDTH, HIDDEN, 1),
        nn.ReLU(),
        nn.Conv2d(HIDDEN, WIDTH, 1),
    )


class Network(nn.Module):
    """Levels of shape (clips, 2, 64, frames) to (clips, outputs, frames / 8)."""

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            layer(2, 32, (5, 3), (2, 1), (2, 1)),
            layer(32, 48, (3, 3), (2, 2), (1, 1)),
            layer(48, 64, (3, 3), (2, 2), (1, 1)),
            Residual(layer(64, 64, (3, 3), (1, 1), (1, 1))),
            layer(64, WIDTH, (8, 2), (1, 2), (0, 0)),
            *(temporal_block(dilation) for dilation in DILATIONS),
            layer(WIDTH, HIDDEN, (1, 1), (1, 1), (0, 0)),
        )
        self.head = nn.Conv2d(HIDDEN, outputs, 1)

    def forward(self, levels: Tensor) -> Tensor:
        hidden = self.body(levels.contiguous(memory_format=torch.channels_last))
        outputs: Tensor = self.head(hidden)
        return outputs[:, :, 0]


class WithHiddenLayers(Network):
    """As it is exported: also the ReLU of the second temporal block, and the last ReLU."""

    def forward(self, levels: Tensor) -> tuple[Tensor, Tensor, Tensor]:  # type: ignore[override]
        layers = list(self.body)
        block = layers[SECOND_BLOCK]
        assert isinstance(block, Residual)
        *expanding, projecting = block.inner
        before = nn.Sequential(*layers[:SECOND_BLOCK])(levels)
        early = nn.Sequential(*expanding)(before)
        last = nn.Sequential(*layers[SECOND_BLOCK + 1 :])(before + projecting(early))
        return self.head(last)[:, :, 0], early, last
