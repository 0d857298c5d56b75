"""Held-out artists: choosing them, and comparing two classifiers' decisions on them."""

import hashlib
from collections.abc import Collection

import numpy as np

from app.arrays import Array, Bools

# Stated, not fitted: about the smallest test in which a plain gain can be told from chance.
HELD_OUT_SHARE = 0.4
MIN_TRACKS, MIN_ARTISTS, MIN_PER_LABEL = 20, 5, 5
RESAMPLES = 1000


def hold_out(labels: Array, groups: Array, seen: Bools) -> Bools:
    """Labelled rows to test on, by whole artists of whom no row was `seen`; or none if too few."""
    held, labelled = np.zeros(len(labels), bool), labels != ""
    if labelled.any():
        fresh = set(groups[labelled].tolist()) - set(groups[seen].tolist())
        held[labelled] = _drawn(labels[labelled], groups[labelled], fresh)
    return held & is_enough(labels[held], groups[held])


def is_enough(labels: Array, groups: Array) -> bool:
    """Whether a test on these rows could show anything."""
    return bool(
        len(labels) >= MIN_TRACKS
        and len(np.unique(groups)) >= MIN_ARTISTS
        and (np.unique(labels, return_counts=True)[1] >= MIN_PER_LABEL).sum() >= 2
    )


def share_better(truth: Array, groups: Array, old: Array, new: Array) -> float:
    """The share of resamples in which the `new` labels have the higher balanced accuracy.

    This is a Poisson bootstrap of whole groups, since the errors on one artist's tracks go
    together. Groups on which the two agree move only the denominators, which are held fixed.
    """
    target, counts = np.unique(truth, return_inverse=True, return_counts=True)[1:]
    gains = (1.0 * (new == truth) - (old == truth)) / counts[target]
    by_group = np.bincount(np.unique(groups, return_inverse=True)[1], gains)
    by_group = by_group[by_group != 0]
    draws = np.random.default_rng(0).poisson(1, (RESAMPLES, len(by_group)))
    return float((draws @ by_group > 1e-9).mean())


def _drawn(labels: Array, groups: Array, fresh: Collection[str]) -> Bools:
    """Groups in the order of their hashes, for as long as no class exceeds its share."""
    held = np.zeros(len(labels), bool)
    names, group = np.unique(groups, return_inverse=True)
    targets = np.unique(labels, return_inverse=True)[1]
    room = np.ceil(HELD_OUT_SHARE * np.bincount(targets)) - (np.bincount(targets) == 1)
    members = np.split(np.argsort(group, kind="stable"), np.cumsum(np.bincount(group))[:-1])
    for index in sorted(
        range(len(names)), key=lambda i: hashlib.sha256(names[i].encode()).digest()
    ):
        counts = np.bincount(targets[members[index]], minlength=len(room))
        if names[index] in fresh and (counts <= room).all():
            held[members[index]], room = True, room - counts
    return held
