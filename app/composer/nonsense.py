"""Notes that nobody composed, which teach a model to decline what is not music."""

import numpy as np

from app.media.notes import Notes

SCALES = (np.arange(12), np.array([0, 2, 4, 5, 7, 9, 11]), np.array([0, 2, 4, 7, 9]))


def nonsense(seed: int) -> Notes:
    """Random leaps, a random walk or an endless scale, in any rhythm and thickness."""
    rng = np.random.default_rng(seed)
    count, scale = int(np.exp(rng.uniform(4, 8))), SCALES[rng.choice(3, p=(0.6, 0.3, 0.1))]
    span = int(len(scale) * rng.uniform(1, 5))
    lines = (rng.integers(0, span, count), np.cumsum(rng.integers(-3, 4, count)), np.arange(count))
    degree = np.abs((lines[rng.choice(3, p=(0.6, 0.25, 0.15))] + span) % (2 * span) - span)
    pitch = (
        rng.integers(34, 96 - 12 * span // len(scale) + 6)
        + scale[degree % len(scale)]
        + 12 * (degree // len(scale))
    )
    rhythms = (np.ones(count), rng.choice([0, 1, 1, 2, 4], count), rng.exponential(1, count))
    step_s = rng.uniform(0.08, 0.5)
    onset_s = np.cumsum(rhythms[rng.integers(3)]) * step_s
    return Notes.of(onset_s, onset_s + step_s * rng.uniform(0.6, 3), pitch)
