"""The names that callers choose between. Importing this costs nothing."""

import unicodedata
from collections.abc import Iterable
from enum import StrEnum


class Task(StrEnum):
    """A prediction that has model versions."""

    LIVE_STUDIO = "live-studio"
    COMPOSER = "composer"


class Analysis(StrEnum):
    LIVE_STUDIO = "live-studio"
    COMPOSER = "composer"
    TRANSCRIPTION = "transcription"


class Extractor(StrEnum):
    """Names under which features are stored. A change to what one computes takes a new number."""

    LISTENING = "listening-1"
    PAPER = "paper-1"
    COMPOSER = "composer-1"
    NOTES = "notes-1"


class Engine(StrEnum):
    NEURAL = "neural"
    NMF = "nmf"

    @property
    def version(self) -> str:
        return f"{self}-1"


class NoteFormat(StrEnum):
    JSON = "json"
    MIDI = "midi"
    CSV = "csv"
    PNG = "png"


class Strategy(StrEnum):
    """A way to co-train: the default, or one of the two of Auguin and Fung."""

    CONSENSUS = "consensus"
    FEATURE_VIEWS = "feature-views"
    CLASSIFIER_VIEWS = "classifier-views"


class Experiment(StrEnum):
    LIVE_STUDIO = "live-studio"
    COMPOSER = "composer"
    TRANSCRIPTION = "transcription"
    FUSION = "fusion"
    COTRAINING = "cotraining"


class Scope(StrEnum):
    ANALYZE = "analyze"
    READ = "read"
    WRITE = "write"
    ADMIN = "admin"


class JobStatus(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


LIVE, STUDIO = "live", "studio"


def plain(text: str) -> str:
    """Text without differences of case, spacing or Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def match_name(typed: str, known: Iterable[str]) -> str | None:
    """The known name that was meant by `typed`, if any."""
    return next((name for name in known if plain(name) == plain(typed)), None)
