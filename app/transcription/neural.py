"""The neural engines: convolutional networks over stacked harmonics, run chunk by chunk."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.ndimage import convolve1d
from scipy.special import expit

from app.arrays import Floats
from app.learning.runtime import Network, shipped_network
from app.media.notes import Notes
from app.media.spectra import SILENCE, Chunk, chunks, decibels
from app.transcription.attacks import Attacks, attacks_in
from app.transcription.decoding import VELOCITY_DB, Evidence, candidates, decode
from app.transcription.hum import without_hum
from app.transcription.low_tones import with_low_tones
from app.transcription.networks import CURRENT, NoteNetwork
from app.transcription.pipeline import map_ahead
from app.transcription.spectrogram import FRAME_S, HOP, RATE_HZ, network_input, spectrogram_db
from app.transcription.tuning import Tuning

CHUNK_FRAMES = 1000  # Even, as a network that pairs frames must pair them alike in every chunk.
MEMORY_DB = 12  # A quiet passage is turned up by at most this, so that its noise stays quiet.
FAINT_THRESHOLD = 0.08  # Nearly every weaker peak is false.


@dataclass(frozen=True)
class Transcription:
    """The notes of a recording, and the onset peaks that were too faint to count as notes.

    Every confidence is the height of the onset peak, roughly the chance that the note is real.
    """

    notes: Notes
    faint: Notes


@dataclass(frozen=True)
class _Passage:
    """A chunk as the network hears it, after being turned up by `gain_db`."""

    chunk: Chunk
    levels: Floats
    gain_db: float


def load_networks(network: NoteNetwork = CURRENT) -> list[Network]:
    return [shipped_network(name) for name in network.weights]


def transcribe(blocks: Iterable[Floats], network: NoteNetwork = CURRENT) -> Notes:
    """Transcribe mono blocks at spectrogram.RATE_HZ."""
    return decode(listen(blocks, network), frame_s=FRAME_S, threshold=network.onset_threshold)


def transcribe_with_faint(
    blocks: Iterable[Floats], network: NoteNetwork = CURRENT
) -> Transcription:
    """As `transcribe`, and from the same pass the peaks down to FAINT_THRESHOLD."""
    peaks = candidates(listen(blocks, network), frame_s=FRAME_S, threshold=FAINT_THRESHOLD)
    sure = peaks.confidence >= network.onset_threshold
    return Transcription(peaks[sure].ended_by_restrikes(), peaks.ended_by_restrikes()[~sure])


def transcribe_with_attacks(
    blocks: Iterable[Floats], network: NoteNetwork = CURRENT
) -> tuple[Notes, Attacks]:
    """As `transcribe`, and from the same spectra the attacks of all instruments, drums included."""
    attacks: list[Attacks] = []
    evidence = listen(blocks, network, attacks)
    notes = decode(evidence, frame_s=FRAME_S, threshold=network.onset_threshold)
    return notes, Attacks.joined(attacks)


def listen(
    blocks: Iterable[Floats], network: NoteNetwork, attacks: list[Attacks] | None = None
) -> Iterator[Evidence]:
    """The network's outputs for each chunk, in order. Each chunk's attacks join `attacks`."""
    load_networks(network)  # Once, before the threads ask for them.
    return map_ahead(partial(_evidence, network), _passages(blocks, network, attacks))


def _passages(
    blocks: Iterable[Floats], network: NoteNetwork, attacks: list[Attacks] | None
) -> Iterator[_Passage]:
    """The serial part of the work: tuning and level depend on all that came before."""
    tuning = Tuning(steady=network.steady_tuning, drifting=network.drifting_tuning)
    loudest_db = float(decibels(np.array(SILENCE))) + MEMORY_DB
    stream = chunks(blocks, hop=HOP, frames=CHUNK_FRAMES, margin=network.margin_frames)
    for chunk in without_hum(stream, RATE_HZ) if network.removes_hum else stream:
        levels_db = spectrogram_db(chunk.samples, tuning)
        if attacks is not None:
            attacks.append(attacks_in(chunk, levels_db[1]))
        peak_db = float(levels_db[0].max())
        loudest_db = max(loudest_db, peak_db)
        reference_db = max(peak_db, loudest_db - MEMORY_DB)
        yield _Passage(chunk, network_input(levels_db, reference_db), loudest_db - reference_db)


def _evidence(network: NoteNetwork, passage: _Passage) -> Evidence:
    logits = [member(passage.levels)[0] for member in load_networks(network)]
    onset, sounding, velocity = expit(logits).mean(axis=0)
    onset = convolve1d(onset, network.onset_kernel, axis=0)
    audible = np.abs(passage.chunk.samples).max() > SILENCE
    found = Evidence(passage.chunk, onset, sounding > network.sounding_threshold, velocity)
    if network.low_tones:
        found = with_low_tones(found, passage.levels[0])
    softer = 10 ** (-passage.gain_db / VELOCITY_DB)
    return replace(found, onset=found.onset * audible, velocity=found.velocity * softer)
