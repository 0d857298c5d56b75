"""A piece's key: the rotation of a major or a minor profile that best fits its pitch classes."""

import json
from functools import cache

import numpy as np

from app.arrays import Floats
from app.media.bars import Key
from app.media.notes import Notes
from app.weights import shipped

PROFILES = "beats/keys.json"
FEWEST_PITCH_CLASSES = 4
LONGEST_S = 2.0  # A note counts by the root of its length, up to this.
BASS_SHARE = 0.2
# The time constant of the opening and of the ending: so many notes, or this share if it is more.
EDGE_NOTES, EDGE_SHARE = 24, 0.05


def key_of(notes: Notes) -> Key | None:
    if len(np.unique(notes.pitch % 12)) < FEWEST_PITCH_CLASSES:
        return None
    fit = np.einsum("tvc,mvc->mt", rotated_histograms(notes), profiles())
    minor, tonic = divmod(int(fit.argmax()), 12)
    return Key(tonic, bool(minor))


def rotated_histograms(notes: Notes) -> Floats:
    """By tonic, the degrees of all notes, the bass, the opening and the ending: (12, 4, 12)."""
    weight = np.sqrt(notes.duration_s.clip(0.05, LONGEST_S))
    opening = np.exp(-np.arange(len(notes)) / max(EDGE_NOTES, EDGE_SHARE * len(notes)))
    is_bass = notes.pitch <= np.quantile(notes.pitch, BASS_SHARE)
    views = (1, is_bass, opening, opening[::-1])
    counts = np.array([np.bincount(notes.pitch % 12, weight * view, 12) for view in views])
    shares = np.sqrt(counts / counts.sum(axis=1, keepdims=True))
    return np.stack([np.roll(shares, -tonic, axis=1) for tonic in range(12)])


@cache
def profiles() -> Floats:
    """Shape (2, 4, 12): major and minor."""
    return np.array(json.loads(shipped(PROFILES).read_bytes()))
