"""A transcription's beats, bars and key."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from app.arrays import Floats
from app.learning.runtime import shipped_network
from app.media.bars import Bars, Metre
from app.media.limits import Limits
from app.media.notes import Notes, Score
from app.media.recording import Recording
from app.transcription import neural, spectrogram
from app.transcription.attacks import NO_ATTACKS, Attacks
from app.transcription.beat_decoding import find_beats
from app.transcription.beat_features import moments_of
from app.transcription.downbeats import find_bars, is_compound
from app.transcription.engines import Engine
from app.transcription.key import key_of
from app.transcription.networks import BEAT_NETWORK
from app.transcription.steady_tempo import BLOCK_S, periodicity

SILENCE_S = 5.0  # No beat is followed through a longer time without an onset.
LONGEST_PASSAGE_S = 900  # Longer ones are cut, which bounds the memory.
LONGEST_S = 6 * 3600  # Only a MIDI file can be longer, and then mostly by damage.
FEWEST_MOMENTS, FEWEST_BEATS = 6, 4
SHORTEST_BEAT_S = 0.1
NEAR_S = 1.5
DRUMS_FROM = 0.25  # A periodicity. Applause and noise stay below 0.15.


def transcribe_with_bars(path: Path, limits: Limits, engine: Engine) -> Score:
    score, attacks = transcribe_with_attacks(path, limits, engine)
    return replace(score, bars=bars_of(score.notes, attacks))


def transcribe_with_attacks(path: Path, limits: Limits, engine: Engine) -> tuple[Score, Attacks]:
    """An engine without a network is for piano alone, whose attacks are its notes."""
    if engine.network is None:
        return engine.transcribe(path, limits), NO_ATTACKS
    with Recording(path, limits) as recording:
        blocks = recording.blocks(spectrogram.RATE_HZ)
        notes, attacks = neural.transcribe_with_attacks(blocks, engine.network)
        return Score(notes, recording.warnings, recording.duration_s), attacks


def bars_of(notes: Notes, attacks: Attacks = NO_ATTACKS, stated: Bars | None = None) -> Bars:
    """Follow the beat, unless it is `stated`, and name the key."""
    if stated:
        return replace(stated, key=key_of(notes))
    attacks = _musical(attacks, notes)
    beats_s, is_downbeat, metres = np.empty(0), np.empty(0, np.bool_), Counter[Metre]()
    for start_s, end_s in _passages(np.sort(np.append(notes.onset_s, attacks.time_s))):
        own = slice(*np.searchsorted(attacks.time_s, [start_s, end_s]))
        moments = moments_of(
            notes[slice(*np.searchsorted(notes.onset_s, [start_s, end_s]))],
            Attacks(attacks.time_s[own], attacks.rise[own]),
        )
        if len(moments.time_s) < FEWEST_MOMENTS:
            continue
        (logits,) = shipped_network(BEAT_NETWORK)(moments.features)
        found_s = find_beats(moments, logits)
        found_s = found_s[found_s > beats_s.max(initial=-1) + SHORTEST_BEAT_S]
        if len(found_s) >= FEWEST_BEATS:
            downbeats, length = find_bars(found_s, moments, logits)
            compound = is_compound(found_s, moments.time_s, logits)
            metres[Metre.of(length, compound=compound)] += len(found_s)
            beats_s, is_downbeat = np.append(beats_s, found_s), np.append(is_downbeat, downbeats)
    metre = max(metres, key=metres.__getitem__, default=None)
    return Bars(beats_s.round(4), is_downbeat, metre, key_of(notes))


def _musical(attacks: Attacks, notes: Notes) -> Attacks:
    """Far from any note, only periodic attacks are drums. Others are applause, talk or noise."""
    first, last = np.searchsorted(notes.onset_s, [attacks.time_s - NEAR_S, attacks.time_s + NEAR_S])
    is_kept = first < last
    if not is_kept.all():
        periodic = periodicity(attacks.time_s, attacks.rise.sum(axis=1)).max(axis=1) > DRUMS_FROM
        is_kept |= periodic[(attacks.time_s / BLOCK_S).astype(np.int64)]
    return Attacks(attacks.time_s[is_kept], attacks.rise[is_kept])


def _passages(onset_s: Floats) -> Iterator[tuple[float, float]]:
    """The start and end of each run of onsets. One that is too long is cut at a wide gap."""
    onset_s = onset_s[onset_s < LONGEST_S]
    for run in np.split(onset_s, np.flatnonzero(np.diff(onset_s) > SILENCE_S) + 1):
        while len(run) and run[-1] - run[0] > LONGEST_PASSAGE_S:
            first, last = np.searchsorted(run - run[0], LONGEST_PASSAGE_S * np.array([0.5, 0.8]))
            cut = first + np.diff(run[first : last + 1]).argmax() + 1
            yield run[0], run[cut]
            run = run[cut:]
        if len(run) >= FEWEST_MOMENTS:
            yield run[0], run[-1] + 1
