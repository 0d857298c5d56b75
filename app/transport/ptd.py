"""The proportional transportation distance (Typke et al.).

Each note is a point (onset in seconds, pitch in semitones) weighted by its share of the total
duration. The distance is the least mean Euclidean movement that turns one set into the other.
"""

from itertools import pairwise

import numpy as np
import ot
from scipy.spatial.distance import cdist

from app.arrays import Floats
from app.media.notes import Notes

EXACT_NOTES = 600
SLICE_NOTES = 60


def ptd(a: Notes, b: Notes) -> float:
    """Exact up to EXACT_NOTES. Above, an upper bound from equal slices of mass, in linear time."""
    most = max(len(a), len(b))
    edges = np.linspace(0, 1, 2 if most <= EXACT_NOTES else most // SLICE_NOTES + 1)
    total = 0.0
    for (here, supply), (there, demand) in zip(_slices(a, edges), _slices(b, edges), strict=True):
        total += ot.emd2(supply, demand, cdist(here, there), numItermax=10**7, center_dual=False)
    return float(total / (len(edges) - 1))


def _slices(notes: Notes, edges: Floats) -> list[tuple[Floats, Floats]]:
    points = np.column_stack([notes.onset_s, notes.pitch])
    reached = np.append(0, np.cumsum(notes.duration_s.clip(1e-3)))
    reached /= reached[-1]
    slices = []
    for low, high in pairwise(edges):
        first, last = np.searchsorted(reached, low, "right") - 1, np.searchsorted(reached, high)
        mass = np.diff(reached[first : last + 1].clip(low, high))
        slices.append((points[first:last], mass / mass.sum()))
    return slices
