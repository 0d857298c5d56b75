"""Notes to the features that are stored, and those to a model's views."""

from collections.abc import Mapping

import numpy as np

from app.arrays import Array, Floats
from app.composer.descriptors import as_vector, describe
from app.composer.events import events_of
from app.composer.patterns import pattern_counts
from app.composer.projection import project
from app.errors import TooShortError
from app.media.notes import Notes

MIN_NOTES, MIN_MOMENTS = 24, 12


def extract(notes: Notes) -> dict[str, Array]:
    events = events_of(notes) if len(notes) >= MIN_NOTES else None
    if events is None or len(events.time_s) < MIN_MOMENTS:
        raise TooShortError(
            f"There are {len(notes)} pitched notes; naming a composer takes at least {MIN_NOTES}, "
            f"at {MIN_MOMENTS} different times."
        )
    numbers, counts = pattern_counts(events)
    return {
        "descriptors": as_vector(describe(events)),
        "pattern numbers": numbers,
        "pattern counts": counts.clip(max=2**16 - 1).astype(np.uint16),
    }


def views_of(front: Mapping[str, Array], features: Mapping[str, Array]) -> dict[str, Floats]:
    return {"descriptors": features["descriptors"], **project(front, features)}
