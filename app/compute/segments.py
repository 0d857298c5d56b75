"""The segments of an upload, or of a stored track."""

from pathlib import Path

from app.analysis.packing import Stored
from app.analysis.source import Source
from app.media.limits import Limits
from app.segments.analysis import segmentation_of
from app.segments.schema import Segmentation


def segment_file(path: Path, limits: Limits) -> Segmentation:
    with Source(path, limits) as source:
        return segmentation_of(source)


def stored_segments(stored: Stored) -> Segmentation:
    return segmentation_of(Source(None, stored=stored))
