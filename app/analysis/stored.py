"""Features as the database holds them. Light enough for any process to import."""

import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np
import safetensors.numpy

from app.arrays import Array
from app.vocabulary import Analysis, Extractor

Features = Mapping[str, Array]
EXTRACTORS = {
    Analysis.LIVE_STUDIO: (Extractor.LISTENING, Extractor.PAPER),
    Analysis.COMPOSER: (Extractor.COMPOSER,),
    Analysis.TRANSCRIPTION: (Extractor.NOTES,),
}


@dataclass(frozen=True)
class Extraction:
    """Packed features by extractor, and the error of each analysis that gave none."""

    features: dict[str, bytes] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    errors: dict[str, dict[str, str]] = field(default_factory=dict)


def pack(features: Features) -> bytes:
    arrays = {name: np.ascontiguousarray(array) for name, array in features.items()}
    return zlib.compress(safetensors.numpy.save(arrays), 1)


def unpack(packed: Iterable[bytes]) -> dict[str, Array]:
    loaded = (safetensors.numpy.load(zlib.decompress(data)) for data in packed)
    return {name: array for arrays in loaded for name, array in arrays.items()}
