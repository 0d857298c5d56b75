"""The features that are stored for the composer task, in each generation."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

from app.analysis.packing import Features
from app.analysis.source import Extractor
from app.media.kinds import Kind
from app.transcription.analysis import NOTES_1, NOTES_2, NOTES_3, notes_of

if TYPE_CHECKING:
    from app.analysis.source import Source

TASK = "composer"


def _patterns(notes: Extractor, groups: int, source: Source) -> Features:
    from app.composer.features import extract
    from app.composer.patterns import GROUPS

    return extract(notes_of(source, notes), GROUPS[:groups])


def _sound(source: Source) -> Features:
    from app.composer.sound import NO_SOUND, describe_sound

    return {"sound": NO_SOUND if source.kind is Kind.MIDI else describe_sound(source.recording)}


def _generation(name: str, notes: Extractor, groups: int) -> Extractor:
    """The named features and the leading groups of pattern families, over some stored notes."""
    return Extractor(name, partial(_patterns, notes, groups), inputs=(notes,))


PATTERNS_3 = _generation("composer-3", NOTES_3, groups=5)
PATTERNS_2 = _generation("composer-2", NOTES_2, groups=5)
PATTERNS_1 = _generation("composer-1", NOTES_1, groups=1)
SOUND = Extractor("sound-1", _sound)
