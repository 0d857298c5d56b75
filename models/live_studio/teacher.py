"""The first two blocks of the Whisper tiny encoder, whose outputs the network learns to imitate."""

import librosa
import numpy as np
import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from app.arrays import Floats

HEADS, WIDTH = 6, 384
FRAMES_PER_TARGET = 32  # 0.64 s: four of the network's frames.


class Teacher:
    def __init__(self) -> None:
        weights = load_file(hf_hub_download("openai/whisper-tiny", "model.safetensors"))
        self._weights = {k.removeprefix("model.encoder."): w.bfloat16() for k, w in weights.items()}
        self._filters = torch.from_numpy(librosa.filters.mel(sr=16_000, n_fft=400, n_mels=80))

    @torch.no_grad()
    def __call__(self, samples: Floats) -> Floats:
        """Features of shape (targets, WIDTH)."""
        wave = torch.from_numpy(0.1 * samples / (samples.std() + np.float32(1e-9)))
        spectra = torch.stft(wave, 400, 160, window=torch.hann_window(400), return_complex=True)
        levels = (self._filters @ spectra[:, :-1].abs() ** 2).clamp(1e-10).log10()
        x = ((levels.clamp(levels.max() - 8) + 4) / 4).bfloat16()
        for stride in (1, 2):
            x = functional.gelu(functional.conv1d(x, *self._pair(f"conv{stride}"), stride, 1))
        x = x.T + self._weights["embed_positions.weight"][: x.shape[1]]
        for layer in ("layers.0", "layers.1"):
            x = self._block(x, layer)
        return functional.avg_pool1d(x.T.float(), FRAMES_PER_TARGET).T.numpy()

    def _pair(self, name: str) -> tuple[Tensor, Tensor | None]:
        return self._weights[f"{name}.weight"], self._weights.get(f"{name}.bias")

    def _block(self, x: Tensor, layer: str) -> Tensor:
        def linear(x: Tensor, name: str) -> Tensor:
            return functional.linear(x, *self._pair(f"{layer}.{name}"))

        normal = functional.layer_norm(x, (WIDTH,), *self._pair(f"{layer}.self_attn_layer_norm"))
        query, key, value = (
            linear(normal, f"self_attn.{name}_proj").view(1, len(x), HEADS, -1).transpose(1, 2)
            for name in "qkv"
        )
        heard = functional.scaled_dot_product_attention(query, key, value)
        x = x + linear(heard.transpose(1, 2).reshape(x.shape), "self_attn.out_proj")
        normal = functional.layer_norm(x, (WIDTH,), *self._pair(f"{layer}.final_layer_norm"))
        return x + linear(functional.gelu(linear(normal, "fc1")), "fc2")
