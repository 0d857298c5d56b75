"""The container of model files and seed set files: a zip of one JSON document and the arrays."""

import io
import json
import zipfile
import zlib
from typing import Any

from app.errors import DamagedFileError

FORMAT = 1
ARRAYS = "arrays"
MAX_PART_BYTES = 2**29


def document_name(kind: str) -> str:
    return f"{kind}-{FORMAT}.json"


def write_archive(parts: dict[str, bytes]) -> bytes:
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in parts.items():
            # A bare ZipInfo has a fixed date, so equal models have equal bytes.
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    return file.getvalue()


def read_part(data: bytes, name: str, kind: str) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            part = archive.getinfo(name)
            if part.file_size > MAX_PART_BYTES:
                raise DamagedFileError(f"The {kind} unpacks to over {MAX_PART_BYTES:,} bytes.")
            if part.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise DamagedFileError(f"The {kind} is compressed in a way that is not supported.")
            with archive.open(part) as file:
                return file.read(part.file_size)  # Without a size, it would pass the stated one.
    except KeyError as error:
        raise DamagedFileError(f"The file is not a Greenroom {kind} of format {FORMAT}.") from error
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise DamagedFileError(f"The {kind} file is damaged or cut off.") from error


def describe_model(data: bytes) -> dict[str, Any]:
    """What a version's row says of its file, read without loading any array."""
    document = json.loads(read_part(data, document_name("model"), "model"))
    described = {
        key: document[key] for key in ("task", "classes", "extractors", "metrics", "trained_on")
    }
    members = [member["name"] for member in document["members"]]
    return {**extras_of(document), **described, "members": members}


def extras_of(document: dict[str, Any]) -> dict[str, Any]:
    """A model's `extras`. Release 0.2 had only one, `words`, and stored it as a field."""
    return {"words": words} if (words := document.get("words")) else document.get("extras", {})
