"""The features of one fixed track, recorded when the heads are fitted.

Heads are only right on the features that they learned from. A test computes these again, and so
fails if the extractor has changed since, or if the model was not written by the recipe.
"""

import hashlib
import io
from pathlib import Path

import numpy as np

from app.listening.mel import RATE_HZ
from app.listening.whole import hear_whole
from app.live_studio.listening import parts_of
from app.live_studio.views import features_of
from app.media.encode import encode
from app.media.recording import Recording
from app.weights import shipped

FILE = "fingerprint.json"
LENGTH_S = 52
# Gains in dB by time, which put every cue of the edges between its extremes.
ENVELOPE = ((0, 3, LENGTH_S - 3, LENGTH_S), (-18, 0, 0, -30))


def sha256(folder: Path) -> str:
    return hashlib.sha256((folder / "model.zip").read_bytes()).hexdigest()


def features() -> dict[str, list[float]]:
    with Recording(shipped("sample/concert.mp3")) as recording:
        concert = recording.excerpt(1, recording.duration_s - 3, RATE_HZ)
    samples = np.resize(concert[::-1], LENGTH_S * RATE_HZ)[::-1]
    samples = samples * 10 ** (np.interp(np.arange(len(samples)) / RATE_HZ, *ENVELOPE) / 20)
    with Recording(io.BytesIO(encode(samples, RATE_HZ))) as recording:
        found = features_of(parts_of(hear_whole(recording)))
    return {
        name: view.astype(float).round(4).tolist() for name, view in found.items() if view.ndim == 1
    }
