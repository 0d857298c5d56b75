"""A piece's pattern counts to two short views, by a linear map that is learned once and frozen.

`patterns` has a score for each class of the corpus, from ridge regression. `style` has the counts'
leading principal components, which use no labels and so also serve composers added later.

A map is a model's `projector`. One with `anchors` adds an RBF kernel on the named features to the
scores; stored versions have such maps, and new ones are fitted without.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
import scipy.linalg
import scipy.sparse
from scipy.sparse.linalg import eigsh

from app.arrays import Array, Floats, Ints
from app.composer.patterns import HASH_BITS

STYLE_COMPONENTS = 64
FIRST_STYLE_COMPONENTS = 32  # Of maps that do not store their number.
VOCABULARY = 90_000  # The most patterns that a map knows. A small corpus gets a smaller map.
VOCABULARY_BASE, VOCABULARY_PER_READING = 5000, 12
BLOCK_COLUMNS = 4096
# Chosen by cross-validation on the corpus, as were the exponents of the counts and row weights.
RIDGE, COUNT_EXPONENT, CLASS_EXPONENT, WORK_EXPONENT = 0.05, 0.25, -0.5, -0.3
RBF_WEIGHT = 0.5
STYLE_LEVELS, SCORE_LEVELS = 7, 31  # Either side of 0. Coarser weights compress better.
Sparse: TypeAlias = scipy.sparse.csr_array
Arrays: TypeAlias = Mapping[str, Array]


def _weighted(features: Arrays) -> Floats:
    """Damp the counts, and give every family of patterns the same length."""
    values = np.asarray(features["pattern counts"], np.float32) ** COUNT_EXPONENT
    family = features["pattern numbers"] >> HASH_BITS
    lengths = np.sqrt(np.bincount(family, values**2) * (family.max() + 1))
    return np.asarray(values / lengths[family], np.float32)


def _known(vocabulary: Ints, features: Arrays) -> tuple[Floats, Ints]:
    """The weights of the piece's patterns that are in the vocabulary, and their places there."""
    places = np.searchsorted(vocabulary[:-1], features["pattern numbers"]).astype(np.int32)
    known = vocabulary[places] == features["pattern numbers"]
    return _weighted(features)[known], places[known]


def project(projector: Arrays, features: Arrays) -> dict[str, Floats]:
    values, places = _known(projector["vocabulary"], features)
    scores = values @ projector["directions"][places] * projector["step"] + projector["offset"]
    views = as_views(projector, scores.astype(np.float32))
    views["patterns"] += kernel_scores(projector, features["descriptors"][None])[0]
    return views


def as_views(projector: Arrays, scores: Floats) -> dict[str, Floats]:
    (count,) = projector.get("style components", (FIRST_STYLE_COMPONENTS,))
    return {"patterns": scores[..., count:], "style": scores[..., :count]}


def family_scores(projector: Arrays, features: Arrays) -> Floats:
    """What each family adds to the map's outputs, beyond what it adds for a typical piece.

    The shape is (families, outputs). Maps that hold no typical piece count from nothing.
    """
    values, places = _known(projector["vocabulary"], features)
    family = projector["vocabulary"][places] >> HASH_BITS
    shape = (features["pattern numbers"][-1] >> HASH_BITS) + 1, len(values)
    sums = (
        Sparse((values, (family, np.arange(len(values)))), shape) @ projector["directions"][places]
    )
    return np.asarray(sums * projector["step"] - projector.get("typical", 0))


def kernel_scores(projector: Arrays, descriptors: Floats) -> Floats:
    """The RBF kernel's part of the class scores, for descriptors of shape (rows, features)."""
    if "anchors" not in projector:
        return np.zeros((len(descriptors), 1), np.float32)
    # Anchors are stored in quarters of a standard deviation.
    standard = ((descriptors - projector["mean"]) / projector["deviation"]).clip(-3, 3)
    points = ((4 * standard).round() / 4).astype(np.float32)
    exponent = points @ projector["anchors"].T
    exponent -= np.square(points).sum(axis=1, keepdims=True) / 2
    exponent -= projector["anchor norms"] ** 2 / 2
    kernel = RBF_WEIGHT * np.exp(exponent / points.shape[1], out=exponent)
    return np.asarray(kernel @ projector["duals"])


@dataclass(frozen=True)
class PatternTable:
    """Readings as rows of pattern weights, with their Gram matrix. No label goes into it."""

    vocabulary: Ints
    rows: Sparse
    gram: Floats

    @classmethod
    def of(cls, readings: Sequence[Arrays]) -> Self:
        """The vocabulary is the patterns that weigh most over all the readings."""
        families = max(reading["pattern numbers"][-1] >> HASH_BITS for reading in readings) + 1
        mass = np.zeros(families << HASH_BITS, np.float32)
        for reading in readings:
            mass[reading["pattern numbers"]] += _weighted(reading) ** 2
        seen = np.flatnonzero(mass)
        size = min(VOCABULARY, VOCABULARY_BASE + VOCABULARY_PER_READING * len(readings))
        vocabulary = np.sort(seen[np.argsort(-mass[seen], kind="stable")[:size]]).astype(np.int32)
        # Filled in place: joining a list of rows would need twice the memory.
        most = sum(len(reading["pattern numbers"]) for reading in readings)
        values, places, ends = np.empty(most, np.float32), np.empty(most, np.int32), [0]
        for reading in readings:
            known = _known(vocabulary, reading)
            ends.append(ends[-1] + len(known[0]))
            values[ends[-2] : ends[-1]], places[ends[-2] : ends[-1]] = known
        arrays = values[: ends[-1]], places[: ends[-1]], np.array(ends, np.int32)
        rows = Sparse(arrays, (len(readings), len(vocabulary)))
        return cls(vocabulary, rows, _gram_matrix(rows))

    def fit(self, chosen: Ints, labels: Array, groups: Array) -> tuple[dict[str, Array], Floats]:
        """A map from the chosen rows, and each one's outputs as if its group had been left out.

        Members that are trained on those outputs meet no surprise in a piece they have not seen.
        """
        kernel = self.gram[np.ix_(chosen, chosen)]
        mean = kernel.mean(axis=0)
        kernel -= mean
        kernel -= mean[:, None] - mean.mean()
        style, style_duals = _principal_components(kernel)
        kernel += 1  # The intercept.
        scores, score_duals = _ridge(kernel, labels, groups)

        # A last column of equal weights gives the mean row in the same pass.
        duals = np.hstack([style_duals, score_duals])
        spread = np.zeros((len(self.gram), duals.shape[1] + 1), np.float32)
        spread[chosen] = np.column_stack(
            [duals - duals.mean(axis=0), np.full(len(chosen), 1 / len(chosen))]
        )
        directions, mean_row = np.split(self.rows.T @ spread, [-1], axis=1)
        levels = np.where(np.arange(duals.shape[1]) < STYLE_COMPONENTS, STYLE_LEVELS, SCORE_LEVELS)
        step = 4 * directions.std(axis=0) / levels + 1e-12
        rounded = (directions / step).round().clip(-127, 127).astype(np.int8)
        family = self.vocabulary >> HASH_BITS
        typical = np.zeros((family.max() + 1, duals.shape[1]))
        np.add.at(typical, family, mean_row * rounded * step)
        intercept = np.append(np.zeros(STYLE_COMPONENTS), score_duals.sum(axis=0))
        projector = {
            "vocabulary": self.vocabulary,
            "directions": rounded,
            "step": step,
            "offset": intercept - typical.sum(axis=0),
            "typical": typical,
            "style components": np.array([STYLE_COMPONENTS]),
        }
        return projector, np.hstack([style, scores]).astype(np.float32)


def _gram_matrix(rows: Sparse) -> Floats:
    gram = np.zeros((rows.shape[0],) * 2, np.float32, order="F")
    for start in range(0, rows.shape[1], BLOCK_COLUMNS):
        block = rows[:, start : start + BLOCK_COLUMNS].toarray()
        gram = scipy.linalg.blas.ssyrk(1, block.T, 1, gram, trans=1, overwrite_c=True)
    gram += np.triu(gram, 1).T
    return np.asarray(gram.T)


def _principal_components(kernel: Floats) -> tuple[Floats, Floats]:
    """Kernel PCA of a centred Gram matrix: each row's components, and their dual weights."""
    count = min(STYLE_COMPONENTS, len(kernel) - 2)
    strengths, axes = eigsh(kernel, count, v0=np.diag(kernel) + 1, tol=1e-3)
    lengths, unused = np.sqrt(strengths.clip(1e-6)), ((0, 0), (0, STYLE_COMPONENTS - count))
    return np.pad(axes * lengths, unused), np.pad(axes / lengths, unused)


def _ridge(kernel: Floats, labels: Array, groups: Array) -> tuple[Floats, Floats]:
    """The leave-one-group-out scores, in closed form, and the dual weights. Overwrites `kernel`."""
    target, group = (np.unique(names, return_inverse=True)[1] for names in (labels, groups))
    # Rare composers count for more, and the many files of one work for less.
    weights = np.bincount(target)[target] ** CLASS_EXPONENT
    weights *= np.bincount(group)[group] ** WORK_EXPONENT
    kernel[np.diag_indices_from(kernel)] += RIDGE * weights.mean() / weights
    inverse = scipy.linalg.inv(kernel.T, overwrite_a=True, check_finite=False, assume_a="pos")
    scores = np.eye(target.max() + 1, dtype=np.float32)[target]
    duals = inverse @ scores
    for members in np.split(np.argsort(group), np.cumsum(np.bincount(group))[:-1]):
        scores[members] -= np.linalg.solve(inverse[np.ix_(members, members)], duals[members])
    return scores, duals
