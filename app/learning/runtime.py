"""The shipped networks."""

import os
from functools import cache
from pathlib import Path

from app.arrays import Floats
from app.weights import shipped

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # Read once, as onnxruntime is imported.


class Network:
    """An ONNX network that runs on the calling thread alone."""

    def __init__(self, path: Path) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # It keeps a plan for each input length.
        self.session = onnxruntime.InferenceSession(str(path), options, ["CPUExecutionProvider"])

    def __call__(self, levels: Floats) -> list[Floats]:
        """Run one example, given and returned without a batch axis."""
        return [output[0] for output in self.session.run(None, {"levels": levels[None]})]


@cache
def shipped_network(name: str) -> Network:
    return Network(shipped(name))
