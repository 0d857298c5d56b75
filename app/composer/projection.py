"""Pattern counts to two short views, by directions learned once and then frozen.

`patterns` has a ridge-regression score for each composer of the corpus. `style` has the leading
principal components, which use no labels and so also serve composers added later.
"""

from collections.abc import Mapping

import numpy as np
import scipy.linalg
import scipy.sparse
from scipy.sparse.linalg import eigsh

from app.arrays import Array, Floats, Ints
from app.composer.patterns import WIDTH

STYLE_COMPONENTS = 32
RIDGE = 0.1
Sparse = scipy.sparse.csr_array


def weighted(index: Ints, counts: Array) -> Floats:
    """Damp the counts, and give every family of patterns the same length."""
    values, family = np.asarray(counts, np.float32) ** 0.25, index // WIDTH
    lengths = np.sqrt(np.bincount(family, values**2) * (family.max() + 1))
    return np.asarray(values / lengths[family], np.float32)


def project(front: Mapping[str, Array], index: Ints, counts: Array) -> dict[str, Floats]:
    scores = weighted(index, counts) @ front["directions"][index] * front["step"] + front["offset"]
    return _views(scores.astype(np.float32))


def _views(scores: Floats) -> dict[str, Floats]:
    return {"patterns": scores[..., STYLE_COMPONENTS:], "style": scores[..., :STYLE_COMPONENTS]}


def gram_matrix(rows: Sparse) -> Floats:
    gram = np.zeros((rows.shape[0],) * 2, np.float32, order="F")
    for start in range(0, rows.shape[1], WIDTH):
        family = rows[:, start : start + WIDTH].toarray()
        gram = scipy.linalg.blas.ssyrk(1, family.T, 1, gram, trans=1, overwrite_c=True)
    return np.asarray(gram + np.triu(gram, 1).T)


def fit_projection(
    rows: Sparse, gram: Floats, labels: Array, groups: Array
) -> tuple[dict[str, Array], dict[str, Floats]]:
    """Returns the directions, and each row's views as if its whole group had been left out.

    Heads that are trained on those views meet no surprise in a piece they have not seen.
    """
    target, group = (np.unique(names, return_inverse=True)[1] for names in (labels, groups))
    mean = gram.mean(axis=0)
    kernel = gram - mean - mean[:, None] + mean.mean()
    count = min(STYLE_COMPONENTS, len(kernel) - 2)
    strengths, axes = eigsh(kernel, count, v0=mean, tol=1e-3)
    unused = ((0, 0), (0, STYLE_COMPONENTS - count))
    lengths = np.sqrt(strengths.clip(1e-6))
    style, style_duals = np.pad(axes * lengths, unused), np.pad(axes / lengths, unused)

    # Rare composers count for more, and the many files of one work for less.
    weights = np.bincount(target)[target] ** -0.5 * np.bincount(group)[group] ** -0.3
    kernel += 1
    kernel[np.diag_indices_from(kernel)] += RIDGE * weights.mean() / weights
    inverse = scipy.linalg.inv(kernel, overwrite_a=True, check_finite=False, assume_a="pos")
    scores = np.eye(target.max() + 1, dtype=np.float32)[target]
    duals = inverse @ scores
    for members in np.split(np.argsort(group), np.cumsum(np.bincount(group))[:-1]):
        scores[members] -= np.linalg.solve(inverse[np.ix_(members, members)], duals[members])

    both = np.hstack([style_duals, duals])
    directions = rows.T @ (both - both.mean(axis=0))
    step = np.abs(directions).max(axis=0) / 127 + 1e-12
    rounded = (directions / step).round().astype(np.int8)
    offset = (
        np.append(np.zeros(STYLE_COMPONENTS), duals.sum(axis=0))
        - rows.mean(axis=0) @ rounded * step
    )
    front = {"directions": rounded, "step": step, "offset": offset}
    return front, _views(np.hstack([style, scores]))
