"""The listening network: mel levels to evidence of a crowd, a venue and speech every 0.16 s."""

import torch
from torch import Tensor, nn

WIDTH, EMBEDDING = 96, 32


def layer(
    inputs: int,
    outputs: int,
    size: tuple[int, int] = (3, 3),
    stride: tuple[int, int] = (1, 1),
    dilation: int = 1,
) -> nn.Sequential:
    padding = ((size[0] - 1) // 2 * (size[0] % 2), size[1] // 2 * dilation)
    convolution = nn.Conv2d(inputs, outputs, size, stride, padding, (1, dilation), bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


class Residual(nn.Module):
    def __init__(self, inner: nn.Module) -> None:
        super().__init__()
        self.inner = inner

    def forward(self, x: Tensor) -> Tensor:
        changed: Tensor = x + self.inner(x)
        return changed


class Network(nn.Module):
    """Levels (clips, 64, frames) to three logits and an embedding for every 16th frame."""

    def __init__(self) -> None:
        super().__init__()
        self.body = nn.Sequential(
            layer(1, 16, (5, 5), (2, 2)),
            layer(16, 32, stride=(2, 1)),
            layer(32, 48, stride=(2, 2)),
            Residual(layer(48, 48)),
            layer(48, 64, stride=(2, 2)),
            layer(64, WIDTH, (4, 3), (1, 2)),
            *(Residual(layer(WIDTH, WIDTH, (1, 3), dilation=frames)) for frames in (1, 2, 4)),
        )
        self.head = nn.Conv2d(WIDTH, 3 + EMBEDDING, 1)

    def forward(self, levels: Tensor) -> Tensor:
        x = levels[:, None].contiguous(memory_format=torch.channels_last)
        outputs: Tensor = self.head(self.body(x))
        return outputs[:, :, 0]
