"""Pure tones in the bass, which the network cannot place: it tells low keys apart by overtones.

Where nearly all of a frame's power lies in one spectral lobe, the lobe's centroid is the pitch.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from app.arrays import Bools, Floats, Ints
from app.transcription.decoding import VELOCITY_DB, Evidence
from app.transcription.pitch_axis import BIN_PITCHES, BINS_PER_SEMITONE, LOWEST_PITCH, hertz
from app.transcription.spectrogram import LONG, RANGE_DB, RATE_HZ

HIGHEST_PITCH = 52  # E3. The network hears pure tones from here up.
LOBE_HZ = 2 * RATE_HZ / len(LONG)  # Half the width of a Hann window's main lobe.
PURITY = 0.995  # The lobe's share of the power. No overtone is then within 23 dB of it.
QUIETEST_LEVEL = 1.0  # Half way down the input's range.
SHORTEST_FRAMES = 5
EDGE_FRAMES = 2  # At each end of a tone, the window holds too little of it to seem pure.
BEFORE_FRAMES = 6  # The window that is centred this much earlier has not met the tone.
NEIGHBOUR_KEYS = 4  # The network's guesses at such a tone are this near it.
CONFIDENCE, VELOCITY = 0.9, 0.85  # Those of a clear note, at the loudest level.
NONE = -1


def with_low_tones(evidence: Evidence, levels: Floats) -> Evidence:
    """The evidence, corrected wherever the long window's `levels` (frames, BINS) are one tone."""
    power = np.exp(levels * np.float32(np.log(10) * RANGE_DB / 20))
    keys = _pure_keys(power, levels.max(axis=1) > QUIETEST_LEVEL)
    if (keys == NONE).all():
        return evidence
    onset, sounding = evidence.onset.copy(), evidence.sounding.copy()
    velocity = evidence.velocity.copy()
    changes = np.flatnonzero(np.diff(keys, prepend=NONE, append=NONE)).tolist()
    for start, stop in pairwise(changes):
        key = keys[start]
        if key == NONE or stop - start < SHORTEST_FRAMES:
            continue
        first, before = max(start - EDGE_FRAMES, 0), max(start - BEFORE_FRAMES, 0)
        own = power[:, BINS_PER_SEMITONE * key + 1]
        # A plucked note whose overtones have died away is pure too, but has not just begun.
        if own[before] < own[start] / 2 or keys[before] not in (NONE, key):
            near = slice(max(key - NEIGHBOUR_KEYS, 0), key + NEIGHBOUR_KEYS + 1)
            onset[max(first - EDGE_FRAMES - 1, 0) : stop, near] = 0
            onset[first, key] = CONFIDENCE
            velocity[first, key] = VELOCITY * (own[start] / power.max()) ** (10 / VELOCITY_DB)
        sounding[first : stop + EDGE_FRAMES, key] = True
    return replace(evidence, onset=onset, sounding=sounding, velocity=velocity)


def _pure_keys(power: Floats, audible: Bools) -> Ints:
    """For each frame, the key of the one low tone that it holds, or NONE."""
    bin_hz = hertz(BIN_PITCHES).astype(np.float32)
    power = power * bin_hz  # A bin's width grows with its frequency.
    total = power.sum(axis=1)
    low = bin_hz < hertz(HIGHEST_PITCH) + LOBE_HZ
    power, bin_hz = power[:, low], bin_hz[low]
    centroid_hz = power @ bin_hz / power.sum(axis=1)
    in_lobe = (power * (np.abs(bin_hz - centroid_hz[:, None]) < LOBE_HZ)).sum(axis=1)
    key = np.round(12 * np.log2(centroid_hz / hertz(LOWEST_PITCH))).astype(np.int64)
    return np.where(audible & (in_lobe > PURITY * total), key, NONE)
