"""A version as one file that can be taken to another deployment.

It is a zip of the model file, its pool file and `version-1.json`, which has its id and history.
"""

import io
import json
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, Field, ValidationError

from app.analyses import TASKS
from app.errors import DamagedFileError, UnsupportedMediaError
from app.learning.archive import describe_model, document_name, read_part, write_archive
from app.registry.schema import Description

KIND = "version"
MODEL, POOL = "model.zip", "pool.zip"


class Label(BaseModel):
    id: str = Field(pattern=r"^[a-z][a-z0-9_-]{1,80}$")
    parent_id: str | None = Field(pattern=r"^[a-z][a-z0-9_-]{1,80}$")
    description: Description


@dataclass(frozen=True)
class Bundle:
    id: str
    parent_id: str | None
    description: dict[str, Any]
    model: bytes
    pool: bytes

    def packed(self) -> bytes:
        label = {"id": self.id, "parent_id": self.parent_id, "description": self.description}
        document = json.dumps(label).encode()
        return write_archive({document_name(KIND): document, MODEL: self.model, POOL: self.pool})

    @classmethod
    def unpacked(cls, data: bytes) -> Self:
        if not zipfile.is_zipfile(io.BytesIO(data)) and not data.startswith(b"PK"):
            raise UnsupportedMediaError("The file is not a model version that Greenroom exported.")
        try:
            label = Label.model_validate_json(read_part(data, document_name(KIND), KIND))
        except ValidationError as error:
            raise DamagedFileError("The version's description is damaged.") from error
        about = label.description.model_dump(exclude_unset=True)
        files = read_part(data, MODEL, KIND), read_part(data, POOL, KIND)
        return cls(label.id, label.parent_id, about, *files)


def read_bundle(path: Path) -> Bundle:
    """In a child process: the file's version, once it has given answers for its own pool."""
    import numpy as np

    from app.learning.files import load_model, load_pool

    bundle = Bundle.unpacked(path.read_bytes())
    try:
        model, pool = load_model(bundle.model), load_pool(bundle.pool)
        if (task := TASKS.get(model.task)) is None:
            raise DamagedFileError(f"The version is for {model.task!r}, which this release lacks.")
        known = {extractor.name for extractor in task.all_extractors}
        if not model.extractors or not known.issuperset(model.extractors):
            raise DamagedFileError(
                f"The version reads the features {', '.join(model.extractors)}, and this release "
                f"has only {', '.join(sorted(known))}. Upgrade it first."
            )
        Description.model_validate(bundle.description | describe_model(bundle.model))
        sample = pool[np.arange(min(len(pool), 8))]
        if not np.isfinite(model.probabilities(sample.views)).all():
            raise DamagedFileError("The version's weights are damaged.")
    except DamagedFileError:
        raise
    except Exception as error:  # Whatever a foreign document makes the loader stumble on.
        raise DamagedFileError("The version's model or pool is damaged.") from error
    return bundle
