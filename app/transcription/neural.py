"""The default engine: a small convolutional network over stacked harmonics."""

from collections.abc import Iterable, Iterator

import numpy as np
from scipy.special import expit

from app.arrays import Floats
from app.learning.runtime import Network, shipped_network
from app.media.notes import Notes
from app.media.spectra import SILENCE, chunks, decibels
from app.transcription.decoding import Evidence, decode
from app.transcription.pitch_axis import Tuning
from app.transcription.spectrogram import FRAME_S, HOP, network_input, spectrogram_db

CHUNK_FRAMES = 1000
MARGIN_FRAMES = 44  # The network sees 36 frames either way, and the long window 4 more.
MEMORY_DB = 12  # A quiet passage is turned up by at most this, so that its noise stays quiet.
# Both thresholds were tuned on rendered clips, not on the measuring recordings.
ONSET_THRESHOLD = 0.45
SOUNDING_THRESHOLD = 0.55


def transcribe(blocks: Iterable[Floats]) -> Notes:
    """Transcribe mono blocks at spectrogram.RATE_HZ."""
    network = shipped_network("transcription/network.onnx")
    return decode(listen(blocks, network), frame_s=FRAME_S, threshold=ONSET_THRESHOLD)


def listen(blocks: Iterable[Floats], network: Network) -> Iterator[Evidence]:
    tuning, loudest_db = Tuning(), float(decibels(np.array(SILENCE))) + MEMORY_DB
    for chunk in chunks(blocks, hop=HOP, frames=CHUNK_FRAMES, margin=MARGIN_FRAMES):
        levels_db = spectrogram_db(chunk.samples, tuning)
        peak_db = float(levels_db[0].max())
        loudest_db = max(loudest_db, peak_db)
        reference_db = max(peak_db, loudest_db - MEMORY_DB)
        onset, sounding, velocity = expit(network(network_input(levels_db, reference_db))[0])
        audible = np.abs(chunk.samples).max() > SILENCE
        velocity *= 10 ** ((reference_db - loudest_db) / 60)
        yield Evidence(chunk, onset * audible, sounding > SOUNDING_THRESHOLD, velocity)
