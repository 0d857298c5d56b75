"""Features as the database holds them: safetensors under zlib."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self, TypeAlias

if TYPE_CHECKING:
    from app.arrays import Array

Features: TypeAlias = "Mapping[str, Array]"


@dataclass(frozen=True)
class Packed:
    """One extractor's features, with the warnings about the file that they came from."""

    data: bytes
    warnings: tuple[str, ...] = ()

    @classmethod
    def of(cls, features: Features, warnings: tuple[str, ...] = ()) -> Self:
        import numpy as np
        import safetensors.numpy

        arrays = {name: np.ascontiguousarray(array) for name, array in features.items()}
        return cls(zlib.compress(safetensors.numpy.save(arrays), 1), warnings)

    def unpack(self) -> Features:
        import safetensors.numpy

        return safetensors.numpy.load(zlib.decompress(self.data))


Stored = Mapping[str, Packed]  # One file's, by extractor.
