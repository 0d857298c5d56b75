"""The names that callers choose between. Importing this costs nothing."""

from enum import StrEnum


class Task(StrEnum):
    """A prediction that has model versions."""

    LIVE_STUDIO = "live-studio"
    COMPOSER = "composer"


class Analysis(StrEnum):
    LIVE_STUDIO = "live-studio"
    COMPOSER = "composer"
    TRANSCRIPTION = "transcription"


class Engine(StrEnum):
    NEURAL = "neural"
    NMF = "nmf"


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
