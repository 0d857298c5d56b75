"""A version as one file that can be taken to another deployment.

It is a zip of the model file, its seed set file and `version-1.json`, which has its id and history.
"""

import io
import json
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from pydantic import BaseModel, Field, ValidationError

from app.analyses import TASKS, Task
from app.analysis.context import TrackInContext
from app.analysis.judging import judge_catalogue
from app.analysis.source import Source
from app.analysis.text import TrackText
from app.compute.prediction import views_for
from app.errors import DamagedFileError, UnsupportedMediaError
from app.learning.archive import describe_model, document_name, read_part, write_archive
from app.registry.schema import Description
from app.weights import shipped

if TYPE_CHECKING:
    from app.learning.dataset import Dataset
    from app.learning.model import Model

KIND = "version"
MODEL, SEED_SET = "model.zip", "pool.zip"
SAMPLE = "sample/concert.mp3"
# The shipped versions unpack to under twice their size, and their largest document has 0.3 MB.
MAX_EXPANSION, MAX_DOCUMENT_BYTES = 16, 2**23


class Header(BaseModel):
    id: str = Field(pattern=r"^[a-z][a-z0-9_-]{1,80}$")
    parent_id: str | None = Field(pattern=r"^[a-z][a-z0-9_-]{1,80}$")
    description: Description


@dataclass(frozen=True)
class Bundle:
    id: str
    parent_id: str | None
    description: dict[str, Any]
    model: bytes
    seed_set: bytes

    def packed(self) -> bytes:
        header = {"id": self.id, "parent_id": self.parent_id, "description": self.description}
        document = json.dumps(header).encode()
        return write_archive(
            {document_name(KIND): document, MODEL: self.model, SEED_SET: self.seed_set}
        )

    @classmethod
    def unpacked(cls, data: bytes) -> Self:
        if not zipfile.is_zipfile(io.BytesIO(data)) and not data.startswith(b"PK"):
            raise UnsupportedMediaError("The file is not a model version that Greenroom exported.")
        room = MAX_EXPANSION * len(data) + MAX_DOCUMENT_BYTES
        _check_unpacked_size(data, room)
        try:
            header = Header.model_validate_json(read_part(data, document_name(KIND), KIND))
        except ValidationError as error:
            raise DamagedFileError("The version's description is damaged.") from error
        about = header.description.model_dump(exclude_unset=True)
        files = read_part(data, MODEL, KIND), read_part(data, SEED_SET, KIND)
        for file in files:
            _check_unpacked_size(file, room)
        return cls(header.id, header.parent_id, about, *files)


def _check_unpacked_size(archive: bytes, room: int) -> None:
    """A small file must not fill the memory. Reading a damaged one names its fault later."""
    with (
        suppress(zipfile.BadZipFile, ValueError, RuntimeError),
        zipfile.ZipFile(io.BytesIO(archive)) as parts,
    ):
        for part in parts.infolist():
            limit = MAX_DOCUMENT_BYTES if part.filename.endswith(".json") else room
            if part.file_size > limit:
                raise DamagedFileError(f"A part of the version unpacks to over {limit:,} bytes.")


def read_bundle(path: Path) -> Bundle:
    """In a child: the file's version, once it has answered for its seed set and a sample."""
    from app.learning.files import load_model, load_seed_set

    bundle = Bundle.unpacked(path.read_bytes())
    try:
        model, seed_set = load_model(bundle.model), load_seed_set(bundle.seed_set)
        if (task := TASKS.get(model.task)) is None:
            raise DamagedFileError(f"The version is for {model.task!r}, which this release lacks.")
        known = {extractor.name for extractor in task.all_extractors}
        if not model.extractors or not known.issuperset(model.extractors):
            raise DamagedFileError(
                f"The version reads the features {', '.join(model.extractors)}, and this release "
                f"has only {', '.join(sorted(known))}. Upgrade it first."
            )
        described = describe_model(bundle.model)
        Description.model_validate(bundle.description | described)
        # What the version answers with is used as it is stored: "1.5" will not become a number.
        Description.model_validate_json(json.dumps(described | {"metrics": {}}), strict=True)
        _check_classes(task, model.classes)
        _answer_sample(task, model, seed_set, described)
    except DamagedFileError:
        raise
    except Exception as error:  # Whatever a foreign document makes the loader stumble on.
        raise DamagedFileError("The version's model or seed set is damaged.") from error
    return bundle


def _check_classes(task: Task, classes: Sequence[str]) -> None:
    try:
        labels = {task.label(name) for name in classes}
    except ValueError as error:
        raise DamagedFileError(f"The version's classes do not fit its task: {error}.") from error
    if len(set(classes)) < len(classes) or not all(labels):
        raise DamagedFileError("One of the version's classes is empty or repeated.")


def _answer_sample(
    task: Task, model: "Model", seed_set: "Dataset", described: dict[str, Any]
) -> None:
    """Do what an upload, a stored track and co-training will ask of the version."""
    import numpy as np

    with Source(shipped(SAMPLE)) as source:
        features = source.features(*task.extractors_named(model.extractors))
    views = views_for(task, model, [features])
    # A head that was learned from a catalogue reads views that the seed set lacks.
    for row in (views, {**views, **seed_set[np.arange(1)].views}):
        probabilities = model.probabilities(row)
        if probabilities.shape[1] != len(model.classes):
            raise DamagedFileError("The version's classes do not match its weights.")
        if not np.isfinite(probabilities).all():
            raise DamagedFileError("The version's weights are damaged.")
    task.explain(model, "sample", features, task.options())
    (prediction,) = task.predict(model, views)
    track = TrackInContext(prediction, TrackText(title="Sample", album="Sample"), model=described)
    judge_catalogue(task.context, [track], {})
