"""The files that come with this release: weights, seed sets and the sample."""

import hashlib
from functools import cache
from importlib.resources import files
from pathlib import Path


def shipped(name: str) -> Path:
    return Path(str(files("app.shipped"))) / name


@cache
def version_of(stem: str, *names: str) -> str:
    """An id that changes whenever one of the shipped files does."""
    contents = b"".join(shipped(name).read_bytes() for name in names)
    return f"{stem}-{hashlib.sha256(contents).hexdigest()[:8]}"
