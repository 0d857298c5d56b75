"""The Wasserstein barycenter of several classifiers' probabilities.

For each row it finds the distribution b that minimises sum_k w_k S(b, p_k), where S is the Sinkhorn
divergence under a ground cost between classes (Janati, Cuturi and Gramfort, 2020). Unlike the plain
entropic barycenter it does not blur: members that agree get their own answer back. POT solves one
row per call; this solves a catalogue at once, and is tested against POT.
"""

import numpy as np

from app.arrays import Floats

ITERATIONS = 40


def class_barycenter(
    votes: Floats, weights: Floats, cost: Floats, blur: float, iterations: int = ITERATIONS
) -> Floats:
    """Merge votes of shape (members, rows, classes). `cost` is symmetric; weights sum to 1."""
    kernel = np.exp(-cost / blur)
    votes = votes.astype(np.float64) + 1e-12
    scaling, debias = np.ones_like(votes), np.ones_like(votes[0])
    merged = debias
    for _ in range(iterations):
        pushed = (votes / (scaling @ kernel)) @ kernel
        merged = debias * np.exp(np.tensordot(weights, np.log(pushed), 1))
        scaling = merged / pushed
        debias = np.sqrt(debias * merged / (debias @ kernel))
    return np.asarray(merged / merged.sum(axis=1, keepdims=True))
