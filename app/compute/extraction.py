"""Checking a file, and computing the features and predictions that are stored for it."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from app.analyses import TASKS
from app.analysis.answers import Prediction
from app.analysis.packing import Stored
from app.analysis.protocol import Version
from app.analysis.source import Extractor, Source
from app.compute.prediction import predict_stored
from app.errors import Failure, GreenroomError
from app.media.kinds import Kind
from app.media.limits import Limits

Wanted: TypeAlias = Mapping[str, Sequence[Extractor]]  # By analysis.
Predictions: TypeAlias = Mapping[tuple[str, str], Prediction]  # By task and version.
TAG_CHARACTERS = 1000  # Lyrics and pictures travel as tags too.


@dataclass(frozen=True)
class Probe:
    kind: Kind
    duration_s: float
    tags: Mapping[str, str] = field(default_factory=dict)
    audio_hash: str | None = None


@dataclass(frozen=True)
class Extraction:
    """Newly computed features, and the failure of each analysis that lacks some."""

    features: Stored = field(default_factory=dict)
    errors: Mapping[str, Failure] = field(default_factory=dict)


def probe(path: Path, limits: Limits) -> Probe:
    """Check that a file can be a track, and tell which recording it is."""
    from app.media.audio_hash import audio_hash
    from app.transcription.reading import notes_in

    with Source(path, limits) as source:
        if source.kind is Kind.MIDI:
            return Probe(Kind.MIDI, notes_in(path, limits).notes.end_s)
        return Probe(Kind.AUDIO, source.recording.duration_s, _tags(source), audio_hash(path))


def audio_hash_of(path: Path) -> str | None:
    """None for a file that is not audio."""
    from app.media.audio_hash import audio_hash

    with suppress(GreenroomError):
        return audio_hash(path)
    return None


def features_of(path: Path, limits: Limits, extractors: Sequence[Extractor]) -> Stored:
    """As `extract`, for one analysis whose failure is raised."""
    with Source(path, limits) as source:
        source.features(*extractors)
        return source.computed()


def tags_of(path: Path, limits: Limits) -> Mapping[str, str]:
    with Source(path, limits) as source:
        return {} if source.kind is Kind.MIDI else _tags(source)


def extract(path: Path | None, limits: Limits, wanted: Wanted, stored: Stored) -> Extraction:
    """Run each analysis's extractors. One analysis that fails does not stop the others."""
    with Source(path, limits, stored) as source:
        return _extract(source, wanted)


def extract_and_predict(
    path: Path | None,
    limits: Limits,
    wanted: Wanted,
    stored: Stored,
    versions: Mapping[str, Version],
) -> tuple[Extraction, Predictions]:
    extraction = extract(path, limits, wanted, stored)
    return extraction, predict({**stored, **extraction.features}, versions)


def predict(features: Stored, versions: Mapping[str, Version]) -> Predictions:
    """By each task's version, if the features that it reads are there."""
    made = {}
    for task, version in versions.items():
        names = [extractor.name for extractor in version.extractors]
        if features.keys() >= set(names):
            own = {name: features[name] for name in names}
            (made[task, version.id],) = predict_stored(TASKS[task], version, [own])
    return made


def _tags(source: Source) -> dict[str, str]:
    return {name: value[:TAG_CHARACTERS] for name, value in source.recording.tags.items()}


def _extract(source: Source, wanted: Wanted) -> Extraction:
    errors = {}
    for analysis, extractors in wanted.items():
        try:
            source.features(*extractors)
        except GreenroomError as error:
            errors[analysis] = error.summary()
    return Extraction(source.computed(), errors)
