"""The transcription engines. A new one needs its own module, and an entry in ENGINES."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from app.media.limits import Limits
from app.transcription.networks import CURRENT, ENSEMBLE, FIRST, SECOND, NoteNetwork
from app.vocabulary import choices
from app.weights import version_of

if TYPE_CHECKING:
    from app.media.notes import Notes, Score
    from app.media.recording import Recording


@dataclass(frozen=True)
class Engine:
    name: str
    weights: tuple[str, ...]
    hear: Callable[[Recording], Notes]
    network: NoteNetwork | None = None
    # For `notes-1` and `notes-2`, which read MIDI by the first rules and store only the notes.
    first_rules: bool = False

    @property
    def version(self) -> str:
        return version_of(self.name, *self.weights)

    def transcribe(self, path: Path, limits: Limits) -> Score:
        from app.media.notes import Score
        from app.media.recording import Recording

        with Recording(path, limits) as recording:
            return Score(self.hear(recording), recording.warnings, recording.duration_s)


@dataclass(frozen=True)
class _Neural:
    """A class rather than a closure, so that an engine equals its copy in another process."""

    network: NoteNetwork

    def __call__(self, recording: Recording) -> Notes:
        from app.transcription import neural, spectrogram

        return neural.transcribe(recording.blocks(spectrogram.RATE_HZ), self.network)


def _neural(name: str, network: NoteNetwork) -> Engine:
    return Engine(name, network.weights, _Neural(network), network)


def _nmf(recording: Recording) -> Notes:
    from app.transcription import nmf

    return nmf.transcribe(recording.blocks(nmf.RATE_HZ))


NEURAL = _neural("neural", CURRENT)
ACCURATE = _neural("accurate", ENSEMBLE)
SECOND_NEURAL = replace(_neural("neural", SECOND), first_rules=True)
FIRST_NEURAL = replace(_neural("neural", FIRST), first_rules=True)
NMF = Engine("nmf", ("transcription/templates.safetensors",), _nmf)
ENGINES = {engine.name: engine for engine in (NEURAL, ACCURATE, NMF)}

if TYPE_CHECKING:
    EngineName = str
else:
    EngineName = choices("Engine", ENGINES)
