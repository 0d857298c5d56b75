"""Write a trained describer as ONNX, with the outputs that the service reads."""

from pathlib import Path

import numpy as np
import onnx
import scipy.fft
import scipy.linalg
import torch
from onnx import numpy_helper

from app.listening.describer import CLASSES, CUES, EMBEDDING_WIDTH
from app.listening.mel import BANDS
from models import optimiser
from models.live_studio.examples import CLASS_CENTRE, CLASS_SCALE
from models.live_studio.network import WithHiddenLayers

HALF_PRECISION_FROM = 1000  # Values in one array.


def export(weights: dict[str, torch.Tensor], deviations: torch.Tensor, out: Path) -> None:
    """Fold the training targets' scales into the last layer."""
    weight, bias = weights["head.weight"].flatten(1), weights["head.bias"]
    classes = 2 * len(CLASSES)
    blocks = np.eye(len(CUES)), CLASS_SCALE * np.eye(classes), *map(_rotation, deviations)
    mixing = torch.from_numpy(scipy.linalg.block_diag(*blocks)).float()
    bias = mixing @ bias
    bias[len(CUES) : len(CUES) + classes] += CLASS_CENTRE
    head = {"head.weight": (mixing @ weight)[..., None, None], "head.bias": bias}
    network = WithHiddenLayers(len(bias))
    network.load_state_dict(weights | head)
    optimiser.export(network, torch.zeros(1, 2, BANDS, 512), 3, out)
    onnx.save(_halved(onnx.load(out)), out)


def _rotation(deviations: torch.Tensor) -> torch.Tensor:
    """From half-whitened components to the leading ones at their own scales, evenly mixed.

    Heads standardise each value. Unmixed, that would whiten the components, and a head with few
    labels would lean on the weakest of them as much as on the strongest.
    """
    scales = deviations[:EMBEDDING_WIDTH] / deviations[:EMBEDDING_WIDTH].mean()
    even = scipy.fft.dct(np.eye(EMBEDDING_WIDTH, dtype=np.float32), type=4, norm="ortho")
    return torch.from_numpy(even) * scales @ torch.eye(EMBEDDING_WIDTH, len(deviations))


def _halved(model: onnx.ModelProto) -> onnx.ModelProto:
    """Keep the large weights in half precision. They are cast back once, on loading."""
    for tensor in model.graph.initializer:
        if (values := numpy_helper.to_array(tensor)).size >= HALF_PRECISION_FROM:
            name, half = tensor.name, f"{tensor.name}.half"
            tensor.CopyFrom(numpy_helper.from_array(values.astype(np.float16), half))
            cast = onnx.helper.make_node("Cast", [half], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, cast)
    return model
