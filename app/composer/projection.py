"""A piece's features to two short views, by a map that is learned once and then frozen.

`patterns` has a score for each composer of the corpus, from kernel ridge regression: linear in the
pattern counts, plus an RBF kernel on the named features. `style` has the pattern counts' leading
principal components, which use no labels and so also serve composers added later.
"""

from collections.abc import Mapping, Sequence
from typing import TypeAlias

import numpy as np
import scipy.linalg
import scipy.sparse
from scipy.sparse.linalg import eigsh

from app.arrays import Array, Floats, Ints
from app.composer.patterns import HASH_BITS

STYLE_COMPONENTS = 32
VOCABULARY = 60_000  # The most patterns that a map knows. A small corpus gets a smaller map.
VOCABULARY_BASE, VOCABULARY_PER_READING = 5000, 15
BLOCK_COLUMNS = 4096
RIDGE, RBF_WEIGHT = 0.1, 0.5  # Chosen by cross-validation on the corpus.
Sparse: TypeAlias = scipy.sparse.csr_array


def _weighted(features: Mapping[str, Array]) -> Floats:
    """Damp the counts, and give every family of patterns the same length."""
    values = np.asarray(features["pattern counts"], np.float32) ** 0.25
    family = features["pattern numbers"] >> HASH_BITS
    lengths = np.sqrt(np.bincount(family, values**2) * (family.max() + 1))
    return np.asarray(values / lengths[family], np.float32)


def _known(vocabulary: Ints, features: Mapping[str, Array]) -> tuple[Floats, Ints]:
    """The weights of the piece's patterns that are in the vocabulary, and their places there."""
    places = np.searchsorted(vocabulary[:-1], features["pattern numbers"]).astype(np.int32)
    known = vocabulary[places] == features["pattern numbers"]
    return _weighted(features)[known], places[known]


def project(front: Mapping[str, Array], features: Mapping[str, Array]) -> dict[str, Floats]:
    values, places = _known(front["vocabulary"], features)
    scores = values @ front["directions"][places]
    scores = scores * front["step"] + front["offset"]
    point = _standardised(front, features["descriptors"][None])
    scores[STYLE_COMPONENTS:] += _likeness(front, point)[0] @ front["duals"]
    return _views(scores.astype(np.float32))


def _standardised(front: Mapping[str, Array], descriptors: Floats) -> Floats:
    """In quarters of a standard deviation, which lose nothing and compress well."""
    standard = ((descriptors - front["mean"]) / front["deviation"]).clip(-3, 3)
    return np.asarray((4 * standard).round() / 4, np.float32)


def _likeness(front: Mapping[str, Array], points: Floats) -> Floats:
    halved = points @ front["anchors"].T
    halved -= np.square(points).sum(axis=1, keepdims=True) / 2
    halved -= front["anchor norms"] ** 2 / 2
    return np.asarray(RBF_WEIGHT * np.exp(halved / points.shape[1], out=halved))


def _views(scores: Floats) -> dict[str, Floats]:
    return {"patterns": scores[..., STYLE_COMPONENTS:], "style": scores[..., :STYLE_COMPONENTS]}


def _pattern_rows(readings: Sequence[Mapping[str, Array]]) -> tuple[Ints, Sparse]:
    """The vocabulary of the patterns that weigh most, and a row of their weights per reading."""
    mass = np.bincount(
        np.concatenate([reading["pattern numbers"] for reading in readings]),
        np.concatenate([_weighted(reading) ** 2 for reading in readings]),
    )
    seen = np.flatnonzero(mass)
    size = min(VOCABULARY, VOCABULARY_BASE + VOCABULARY_PER_READING * len(readings))
    vocabulary = np.sort(seen[np.argsort(-mass[seen], kind="stable")[:size]]).astype(np.int32)
    values, places = zip(*(_known(vocabulary, reading) for reading in readings), strict=True)
    starts = np.cumsum([0, *map(len, places)], dtype=np.int32)
    arrays = np.concatenate(values), np.concatenate(places), starts
    return vocabulary, Sparse(arrays, (len(readings), len(vocabulary)))


def _gram_matrix(rows: Sparse) -> Floats:
    gram = np.zeros((rows.shape[0],) * 2, np.float32, order="F")
    for start in range(0, rows.shape[1], BLOCK_COLUMNS):
        block = rows[:, start : start + BLOCK_COLUMNS].toarray()
        gram = scipy.linalg.blas.ssyrk(1, block.T, 1, gram, trans=1, overwrite_c=True)
    return np.asarray(gram + np.triu(gram, 1).T)


def fit_projection(
    readings: Sequence[Mapping[str, Array]], labels: Array, groups: Array
) -> tuple[dict[str, Array], dict[str, Floats]]:
    """Returns the map, and each row's views as if its whole group had been left out.

    Heads that are trained on those views meet no surprise in a piece they have not seen.
    """
    vocabulary, rows = _pattern_rows(readings)
    descriptors = np.stack([reading["descriptors"] for reading in readings])
    kernel = _gram_matrix(rows)
    mean = kernel.mean(axis=0)
    kernel -= mean + mean[:, None] - mean.mean()
    style, style_duals = _principal_components(kernel)
    front = {"mean": descriptors.mean(axis=0), "deviation": descriptors.std(axis=0) + 1e-3}
    front["vocabulary"] = vocabulary
    front["anchors"] = _standardised(front, descriptors)
    front["anchor norms"] = np.linalg.norm(front["anchors"], axis=1)
    kernel += _likeness(front, front["anchors"]) + 1
    scores, front["duals"] = _ridge(kernel, labels, groups)

    duals = np.hstack([style_duals, front["duals"]])
    directions = rows.T @ (duals - duals.mean(axis=0))
    front["step"] = np.abs(directions).max(axis=0) / 127 + 1e-12
    front["directions"] = (directions / front["step"]).round().astype(np.int8)
    intercept = np.append(np.zeros(STYLE_COMPONENTS), front["duals"].sum(axis=0))
    front["offset"] = intercept - rows.mean(axis=0) @ front["directions"] * front["step"]
    return front, {"descriptors": descriptors} | _views(np.hstack([style, scores]))


def _principal_components(kernel: Floats) -> tuple[Floats, Floats]:
    count = min(STYLE_COMPONENTS, len(kernel) - 2)
    strengths, axes = eigsh(kernel, count, v0=np.diag(kernel) + 1, tol=1e-3)
    lengths, unused = np.sqrt(strengths.clip(1e-6)), ((0, 0), (0, STYLE_COMPONENTS - count))
    return np.pad(axes * lengths, unused), np.pad(axes / lengths, unused)


def _ridge(kernel: Floats, labels: Array, groups: Array) -> tuple[Floats, Floats]:
    """The leave-one-group-out scores, in closed form, and the dual weights."""
    target, group = (np.unique(names, return_inverse=True)[1] for names in (labels, groups))
    # Rare composers count for more, and the many files of one work for less.
    weights = np.bincount(target)[target] ** -0.5 * np.bincount(group)[group] ** -0.3
    kernel[np.diag_indices_from(kernel)] += RIDGE * weights.mean() / weights
    inverse = scipy.linalg.inv(kernel, overwrite_a=True, check_finite=False, assume_a="pos")
    scores = np.eye(target.max() + 1, dtype=np.float32)[target]
    duals = inverse @ scores
    for members in np.split(np.argsort(group), np.cumsum(np.bincount(group))[:-1]):
        scores[members] -= np.linalg.solve(inverse[np.ix_(members, members)], duals[members])
    return scores, duals
