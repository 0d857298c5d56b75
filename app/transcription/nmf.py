"""The engine of Jin et al.: a piano's spectra, one per key, fitted to the recording by NMF.

The templates are fixed, and their gains minimise the Kullback-Leibler divergence by the updates of
Lee and Seung ("Algorithms for non-negative matrix factorization", NIPS 2000). Onsets come from
factorising the rise of the spectrogram, and lengths from the spectrogram itself.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache, partial

import numpy as np
from safetensors.numpy import load_file
from scipy.ndimage import gaussian_filter1d, maximum_filter1d, median_filter

from app.arrays import Floats
from app.media.notes import Notes
from app.media.spectra import SILENCE, Chunk, chunks, magnitude_tiles
from app.transcription.decoding import Evidence, decode
from app.transcription.hum import without_hum
from app.transcription.pipeline import map_ahead
from app.transcription.pitch_axis import KEYS, on_pitch_axis
from app.transcription.tuning import Tuning
from app.weights import shipped

RATE_HZ = 48_000
WINDOW, DFT, HOP = np.hamming(8192), 16_384, 1764
FRAME_S = HOP / RATE_HZ
MEDIAN_FRAMES = 3  # 100 ms.
ITERATIONS = 50
CHUNK_FRAMES, MARGIN_FRAMES = 500, 32
# These were tuned on rendered piano, not on the measuring recordings.
COMPRESSION = 0.7
ONSET_THRESHOLD = 0.18
LOCAL_SHARE = 0.7
SOUNDING_SHARE = 0.12
RISE_WEIGHT, HOLD_WEIGHT = 0.7, 0.3  # Exponents of the two in an onset's strength.
QUIETEST_SHARE = 0.05  # Of the loudest onset so far: a pause is not turned up beyond this.
RESPONSE_BINS = 8  # The smoothness of a recording's frequency response.
LOUDEST_VELOCITY = 0.9
# Strengths in units of the threshold, and how often notes of each were right.
CALIBRATION = ((1, 2, 3, 5), (0.28, 0.65, 0.88, 0.95))


def transcribe(blocks: Iterable[Floats]) -> Notes:
    """Transcribe mono blocks at RATE_HZ."""
    notes = decode(_listen(blocks, _templates()), frame_s=FRAME_S, threshold=ONSET_THRESHOLD)
    return replace(notes, confidence=np.interp(notes.confidence / ONSET_THRESHOLD, *CALIBRATION))


def spectrogram(samples: Floats, tuning: Tuning | None = None) -> Floats:
    """Amplitudes of shape (frames, BINS), on the axis of `tuning` once it has heard the samples."""
    spectra = magnitude_tiles(samples, WINDOW, hop=HOP, size=DFT)
    cents = tuning.update(spectra, RATE_HZ / DFT) if tuning else 0
    return on_pitch_axis(spectra, step_hz=RATE_HZ / DFT, cents=cents)


def rise(levels: Floats) -> Floats:
    """The half-wave rectified central difference along time."""
    return np.maximum(np.roll(levels, -1, axis=0) - np.roll(levels, 1, axis=0), 0)


def activations(levels: Floats, templates: Floats, iterations: int = ITERATIONS) -> Floats:
    """The gains (frames, templates) that minimise KL(levels, gains @ templates).

    `levels` is (frames, BINS), and each row of `templates` (templates, BINS) sums to 1.
    """
    gains = levels @ templates.T
    for _ in range(iterations):
        gains *= (levels / (gains @ templates + np.float32(1e-12))) @ templates.T
        np.maximum(gains, 1e-12, out=gains)  # Subnormal floats are a hundred times slower.
    return gains


def _equalised(templates: Floats, levels: Floats) -> Floats:
    """The templates with the smooth frequency response of this piano, room and microphone."""
    modelled = activations(levels, templates, ITERATIONS // 5).sum(axis=0) @ templates
    response = gaussian_filter1d(levels.sum(axis=0), RESPONSE_BINS)
    response /= gaussian_filter1d(modelled, RESPONSE_BINS)
    coloured = templates * (response / (response.max() + 1e-20)).clip(0.01)
    return np.asarray(coloured / coloured.sum(axis=1, keepdims=True))


@cache
def _templates() -> Floats:
    return load_file(shipped("transcription/templates.safetensors"))["templates"]


def _factorised(templates: Floats, part: tuple[Chunk, Floats]) -> tuple[Chunk, Floats, Floats]:
    """How hard each key is struck, and how loud it is held, each of shape (frames, KEYS)."""
    chunk, levels = part
    fitted = _equalised(templates, levels)
    struck = activations(rise(levels), fitted)[:, :KEYS]
    held = median_filter(activations(levels, fitted)[:, :KEYS], (MEDIAN_FRAMES, 1))
    # A click rises too, but only a note is still there afterwards.
    stays = np.maximum(np.roll(held, -2, axis=0) - np.roll(held, 2, axis=0) / 2, 0)
    return chunk, struck**RISE_WEIGHT * stays**HOLD_WEIGHT, held


def _listen(blocks: Iterable[Floats], templates: Floats) -> Iterator[Evidence]:
    tuning, loudest = Tuning(), 1e-6
    stream = chunks(blocks, hop=HOP, frames=CHUNK_FRAMES, margin=MARGIN_FRAMES)
    parts = (
        (chunk, spectrogram(chunk.samples, tuning) ** np.float32(COMPRESSION))
        for chunk in without_hum(stream, RATE_HZ)
    )
    for chunk, struck, held in map_ahead(partial(_factorised, templates), parts):
        loudest = max(loudest, float(struck[chunk.core].max(initial=0)))
        nearby = maximum_filter1d(struck.max(axis=1), MARGIN_FRAMES)[:, None]
        nearby = np.maximum(nearby, QUIETEST_SHARE * loudest)
        reference = nearby**LOCAL_SHARE * loudest ** (1 - LOCAL_SHARE)
        audible = np.abs(chunk.samples).max() > SILENCE
        velocity = LOUDEST_VELOCITY * (struck / loudest) ** (0.5 / COMPRESSION)
        sounding = held > SOUNDING_SHARE * reference
        yield Evidence(chunk, audible * struck / reference, sounding, velocity)
