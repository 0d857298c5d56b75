"""The two views of Auguin and Fung, on a track's first 30 s at 22,050 Hz."""

import librosa
import numpy as np
import pywt
import scipy.fft
from scipy.ndimage import gaussian_filter1d

from app.arrays import Floats
from app.media.recording import Recording

RATE_HZ = 22_050
LENGTH_S = 30
N_FFT, N_MELS, N_MFCC = 512, 40, 13
TOP_HZ = 7000
ENVELOPE_HOP = 128
BEAT_WINDOW = 512  # Envelope values: 3 s.
TEMPO_RANGE_BPM = (40, 200)


def paper_views(recording: Recording, start_s: float) -> dict[str, Floats]:
    return views_of(recording.excerpt(start_s, start_s + LENGTH_S, RATE_HZ))


def views_of(samples: Floats) -> dict[str, Floats]:
    """The views `mfcc` (39,) and `beat` (18,) of mono samples at RATE_HZ, at any level."""
    samples = samples / (samples.std() + np.float32(1e-9))
    return {"mfcc": mfcc_statistics(samples), "beat": beat_statistics(beat_histogram(samples))}


def mfcc_statistics(samples: Floats) -> Floats:
    """39 values: each coefficient's mean, its spread, and the spread of its change.

    The 40 mel bands stop at 7 kHz, so that a codec's cut-off is not a cue. numba compiles parts of
    `librosa.feature` when it is first used, so no label request and no ordinary import runs this.
    """
    window = np.hanning(N_FFT)
    power = librosa.feature.melspectrogram(
        y=samples,
        sr=RATE_HZ,
        n_fft=N_FFT,
        hop_length=N_FFT,
        window=2 * window / window.sum(),
        n_mels=N_MELS,
        fmax=TOP_HZ,
        htk=True,
        norm=None,
    )[:, : -(-len(samples) // N_FFT)]  # The frames that are centred on a sample.
    levels_db = librosa.power_to_db(power, amin=1e-8, top_db=None)
    mfcc = librosa.feature.mfcc(S=levels_db, n_mfcc=N_MFCC)
    return np.concatenate([mfcc.mean(axis=1), mfcc.std(axis=1), np.diff(mfcc).std(axis=1)])


def beat_histogram(samples: Floats) -> Floats:
    """Strength by tempo in BPM (Tzanetakis and Cook), from the envelopes of wavelet octaves."""
    count = max(len(samples) // ENVELOPE_HOP, BEAT_WINDOW)
    samples = np.pad(samples, (0, BEAT_WINDOW * ENVELOPE_HOP))[: count * ENVELOPE_HOP]
    octaves = pywt.wavedec(samples, "db2", mode="periodization", level=6)
    envelope = sum(np.abs(octave).reshape(count, -1).mean(axis=1) for octave in octaves)
    windows = np.lib.stride_tricks.sliding_window_view(gaussian_filter1d(envelope, 2), BEAT_WINDOW)
    windows = windows[:: BEAT_WINDOW // 2]
    spectra = scipy.fft.rfft(windows - windows.mean(axis=1, keepdims=True), 2 * BEAT_WINDOW)
    correlation = scipy.fft.irfft(np.abs(spectra) ** 2)[:, :BEAT_WINDOW]
    correlation /= correlation[:, :1] + 1e-12
    tempo_bpm = np.round(60 * RATE_HZ / ENVELOPE_HOP / np.arange(1, BEAT_WINDOW - 1)).astype(int)
    middle = correlation[:, 1:-1]
    peaks = middle.clip(0) * ((middle > correlation[:, :-2]) & (middle >= correlation[:, 2:]))
    peaks *= (tempo_bpm >= TEMPO_RANGE_BPM[0]) & (tempo_bpm <= TEMPO_RANGE_BPM[1])
    strongest = peaks * (peaks >= np.sort(peaks, axis=1)[:, -3:-2])
    return np.bincount(tempo_bpm, strongest.mean(axis=0))[: TEMPO_RANGE_BPM[1] + 1].astype(float)


def beat_statistics(histogram: Floats) -> Floats:
    """18 values: the three highest peaks, their ratios, and the histogram's shape."""
    total = histogram.sum() + 1e-9
    tempo_bpm, share = np.arange(len(histogram)), histogram / total
    top = np.argsort(-histogram, kind="stable")[:3]
    mean_bpm = share @ tempo_bpm
    return np.array(
        [
            *share[top],
            *top,
            *(share[top[1:]] / (share[top[0]] + 1e-9)),
            *(top[1:] / max(top[0], 1)),
            *np.add.reduceat(share, [0, 80, 120, 160]),
            total,
            mean_bpm,
            np.sqrt(share @ (tempo_bpm - mean_bpm) ** 2),
            -share @ np.log(share + 1e-9),
        ],
        np.float32,
    )
