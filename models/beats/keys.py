"""Fit the key profiles: a softmax over the 24 keys, with weights that turn with the tonic."""

from collections.abc import Sequence

import numpy as np
import scipy.optimize
from scipy.special import log_softmax

from app.arrays import Floats
from app.transcription.key import rotated_histograms
from models.beats.performing import performed
from models.beats.pieces import Piece

READINGS = 6  # Of each piece: in turn all of it, its opening, and a passage from anywhere.
EXCERPT_S = (15, 60)
# For each view's weights. An excerpt or a song that fades out has no true opening or ending.
PENALTY = np.tile(np.repeat([1e-3, 1e-3, 6e-3, 6e-3], 12), 2)


def fit_profiles(pieces: Sequence[Piece]) -> Floats:
    rng = np.random.default_rng(0)
    histograms, labels = [], []
    for piece in pieces:
        for reading in range(READINGS if piece.key else 0):
            assert piece.key
            heard = performed(piece, rng, whole=True)
            notes = heard.notes
            if reading % 3:
                start_s = notes.onset_s[rng.integers(len(notes) // 2) * (reading % 3 == 2)]
                after_s = notes.onset_s - start_s
                notes = notes[(after_s >= 0) & (after_s < rng.uniform(*EXCERPT_S))]
            histograms.append(rotated_histograms(notes))
            labels.append(12 * piece.key.minor + piece.key.tonic)
    inputs, truth = np.array(histograms).reshape(len(labels), 12, -1), np.eye(24)[labels]

    def objective(weights: Floats) -> tuple[float, Floats]:
        fit = np.einsum("ntc,mc->nmt", inputs, weights.reshape(2, -1)).reshape(-1, 24)
        log_chances = log_softmax(fit, axis=1)
        error = (np.exp(log_chances) - truth).reshape(-1, 2, 12) / len(truth)
        loss = PENALTY * weights @ weights / 2 - (log_chances * truth).sum() / len(truth)
        return float(loss), np.einsum("nmt,ntc->mc", error, inputs).ravel() + PENALTY * weights

    found = scipy.optimize.minimize(objective, np.zeros(2 * inputs.shape[2]), jac=True)
    return np.asarray(found.x.reshape(2, -1, 12).round(2))
