"""The model file and the seed set file: a zip of one JSON document and one safetensors file.

Neither can hold code. Arrays in the document are replaced by their names in the safetensors file.
"""

import json
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any, get_args

import numpy as np
import safetensors.numpy

from app.arrays import Array
from app.learning.archive import ARRAYS, document_name, extras_of, read_part, write_archive
from app.learning.dataset import Dataset
from app.learning.heads import Head
from app.learning.model import Calibration, Member, Merger, Model, Rule, Scaler, UnitScaler

HALF_PRECISION_FROM = 250_000  # Values in one array.
STORED_AS = {"projector": "front", "reg": "blur"}  # Fields that format 1 knows by another name.
FIELD_OF = {stored: name for name, stored in STORED_AS.items()}
TYPES = {
    kind.__name__: kind
    for kind in (*get_args(Head), Calibration, Member, Merger, Model, Scaler, UnitScaler)
}


def dump_model(model: Model) -> bytes:
    """Floats are kept in single precision, and those of large arrays in half."""
    arrays: dict[str, Array] = {}

    def plain(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            if value.dtype.kind == "f":
                value = value.astype("f2" if value.size >= HALF_PRECISION_FROM else "f4")
            arrays[name := str(len(arrays))] = np.ascontiguousarray(value)
            return {"$array": name}
        if is_dataclass(value):
            parts = {
                STORED_AS.get(part.name, part.name): plain(getattr(value, part.name))
                for part in fields(value)
            }
            return {"$type": type(value).__name__, **parts}
        if isinstance(value, Mapping):
            return {key: plain(item) for key, item in value.items()}
        return [plain(item) for item in value] if isinstance(value, tuple) else value

    return _pack(plain(model), arrays)


def load_model(data: bytes) -> Model:
    document, arrays = _unpack(data, "model")
    arrays = {key: a.astype(np.float32) if a.dtype.kind == "f" else a for key, a in arrays.items()}

    def built(value: dict[str, Any]) -> Any:
        if "$array" in value:
            return arrays[value["$array"]]
        if "$type" not in value:
            return value
        parts: dict[str, Any] = {
            FIELD_OF.get(key, key): tuple(v) if isinstance(v, list) else v
            for key, v in value.items()
        }
        if "rule" in parts:
            parts["rule"] = Rule(parts["rule"])
        if parts["$type"] == Model.__name__:
            parts["extras"] = extras_of(parts)
            parts.pop("words", None)
        return TYPES[parts.pop("$type")](**parts)

    model: Model = json.loads(document, object_hook=built)
    return model


def dump_seed_set(seed_set: Dataset) -> bytes:
    """Each feature is kept in 256 steps between its extremes."""
    arrays = {}
    for name, view in seed_set.views.items():
        view = view.astype(np.promote_types(view.dtype, np.float32))
        low, step = view.min(axis=0), np.ptp(view, axis=0) / 255 + 1e-12
        arrays[name] = ((view - low) / step).round().astype(np.uint8, order="C")
        arrays[f"{name}/scale"] = np.stack([low, step]).astype(np.float32)
    document = {
        "views": list(seed_set.views),
        "labels": seed_set.labels.tolist(),
        "groups": seed_set.groups.tolist(),
    }
    return _pack(document, arrays, "pool")


def load_seed_set(data: bytes) -> Dataset:
    text, arrays = _unpack(data, "pool")
    document = json.loads(text)
    views = {
        name: arrays[name] * arrays[f"{name}/scale"][1] + arrays[f"{name}/scale"][0]
        for name in document["views"]
    }
    return Dataset.of(views, document["labels"], document["groups"])


def _pack(document: Any, arrays: dict[str, Array], kind: str = "model") -> bytes:
    text = json.dumps(document).encode()
    return write_archive({document_name(kind): text, ARRAYS: safetensors.numpy.save(arrays)})


def _unpack(data: bytes, kind: str) -> tuple[bytes, dict[str, Array]]:
    document = read_part(data, document_name(kind), kind)
    return document, safetensors.numpy.load(read_part(data, ARRAYS, kind))


def write_files(model: Model, seed_set: Dataset, stem: Path) -> None:
    """Write STEM.zip and STEM-pool.zip."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    Path(f"{stem}.zip").write_bytes(dump_model(model))
    Path(f"{stem}-pool.zip").write_bytes(dump_seed_set(seed_set))
