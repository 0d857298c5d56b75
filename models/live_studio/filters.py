"""The mel filters in front of the networks."""

from pathlib import Path

import librosa
import numpy as np
from safetensors.numpy import save_file

from app.listening.mel import BANDS, DFT, RATE_HZ, TOP_HZ


def write_filters(path: Path) -> None:
    """Triangles of height 1 on the HTK mel scale, of shape (bins, BANDS).

    librosa's `norm=None` gives the same, but has numba compile for ten seconds first.
    """
    unit_area = librosa.filters.mel(sr=RATE_HZ, n_fft=DFT, n_mels=BANDS, fmax=TOP_HZ, htk=True)
    edges_hz = librosa.mel_frequencies(BANDS + 2, fmax=TOP_HZ, htk=True)
    triangles = unit_area.T * (edges_hz[2:] - edges_hz[:-2]) / 2
    save_file({"filters": np.ascontiguousarray(triangles, np.float32)}, path)
