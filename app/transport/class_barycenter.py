"""The Wasserstein barycenter of several classifiers' probabilities.

For each row it finds the distribution b that minimises sum_k w_k S(b, p_k), where

    S(a, b) = OT(a, b) - OT(a, a) / 2 - OT(b, b) / 2,    OT(a, b) = min_P <P, cost> + reg KL(P)

is the Sinkhorn divergence, and P has the marginals a and b. Unlike the plain entropic barycenter it
is not biased towards uniform: members that agree get their own answer back. POT solves one row per
call; this solves a catalogue at once, and is tested against POT.

Janati, Cuturi and Gramfort, "Debiased Sinkhorn barycenters", ICML 2020, algorithm 1.
"""

import logging

import numpy as np

from app.arrays import Floats

MAX_ITERATIONS = 2000
TOLERANCE = 1e-6  # A row is done when no probability has moved by more since the last check.
CHECK_EVERY = 10


def class_barycenter(
    votes: Floats, weights: Floats, cost: Floats, reg: float, iterations: int = MAX_ITERATIONS
) -> Floats:
    """Merge votes of shape (members, rows, classes) into probabilities of shape (rows, classes).

    `weights` sum to 1, `cost` is symmetric with a zero diagonal, and `reg` is the entropic
    regularisation in the units of the cost. Each row stops by itself, or after `iterations`, so
    its result does not depend on the other rows. A warning is logged for rows that have not
    converged after MAX_ITERATIONS; a caller that asks for fewer has chosen to stop early.
    """
    kernel = np.exp(-cost.astype(np.float64) / reg)
    votes = votes.astype(np.float64) + 1e-12
    scaling, debias = np.ones_like(votes), np.ones_like(votes[0])
    result, rows, merged = np.zeros_like(debias), np.arange(len(debias)), debias
    for done in range(0, iterations, CHECK_EVERY):
        for _ in range(min(CHECK_EVERY, iterations - done)):
            pushed = (votes / (scaling @ kernel)) @ kernel
            merged = debias * np.exp(np.einsum("k,krc->rc", weights, np.log(pushed)))
            scaling = merged / pushed
            debias = np.sqrt(debias * merged / (debias @ kernel))
        moving = np.abs(merged - result[rows]).max(axis=1) > TOLERANCE
        result[rows] = merged
        if not moving.any():
            break
        rows, debias = rows[moving], debias[moving]
        votes, scaling = votes[:, moving], scaling[:, moving]
    else:
        if iterations >= MAX_ITERATIONS:
            logging.getLogger(__name__).warning(
                "The barycenter of %d rows did not converge in %d iterations", len(rows), iterations
            )
    return np.asarray(result / result.sum(axis=1, keepdims=True))


def largest_reg(cost: Floats) -> float:
    """About the largest regularisation at which the kernel exp(-cost / reg) is diagonally dominant.

    The kernel is then positive definite, which makes the problem convex and quick to converge.
    """
    regs = np.geomspace(1, 1e-3, 100)
    row_sums = np.exp(-cost / regs[:, None, None]).sum(axis=2).max(axis=1)
    return float(regs[np.argmax(row_sums < 2)])
