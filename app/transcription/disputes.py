"""Disputes between transcriptions of one performance that the reliability network cannot settle.

Each rule uses something that its cues do not show. The constants were set on the development
clips of docs/methods/fusion.md.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations

import numpy as np

from app.arrays import Bools, Floats
from app.transcription.error_cues import InputKind
from app.transport.matching import match
from app.transport.note_barycenter import REACH_S, Plans

COPIED_S = 0.0005  # The median deviation of a copy's onsets, which MIDI's ticks round.
SECOND_OPINION = 2.0  # In log odds.
LEAST_ADDED = 0.25  # Of the notes that a corrected copy removes. A copy of one part adds fewer.
# In confidence: what an added note that was faintly heard counts, and the mean over all edits that
# marks corrections. A few edits are taken on trust.
FAINT_DOUBT, LEAST_DOUBT, FEW_EDITS = 0.4, 0.04, 6
FAINT_FOR_EACH_LACKED, LACKED_BY_CHANCE = 2, 2


def corrected_copy(plans: Plans, kinds: Sequence[InputKind]) -> int | None:
    """Of a recording and a file, the file if it is a corrected copy of the recording's notes."""
    if [kind.is_recording for kind in kinds] not in ([True, False], [False, True]):
        return None
    file = int(kinds[0].is_recording)
    heard, written = plans.claims[[1 - file, file]] & plans.covers.all(axis=0)
    added, removed = written & ~heard, heard & ~written
    late_s = np.diff(plans.late_s[:, heard & written], axis=0)
    is_copy = late_s.size and np.median(np.abs(late_s - np.median(late_s))) < COPIED_S
    if not is_copy or added.sum() <= LEAST_ADDED * removed.sum():
        return None
    # Corrections follow the recording's doubts, and damage does not.
    confidence = plans.confidence[1 - file]
    doubt = np.sum(confidence[heard & written].mean() - confidence[removed])
    doubt += FAINT_DOUBT * plans.matched[1 - file, added].sum()
    edits = np.count_nonzero(added | removed)
    return file if doubt >= LEAST_DOUBT * (edits - FEW_EDITS) else None


def is_confirmed(plans: Plans, kinds: Sequence[InputKind]) -> Bools:
    """Faint notes that a file has, if it has far more of those than it lacks of the recording's.

    Such a file is the more complete input. The network would take its repeated notes for the false
    restrikes of a poorer transcriber, but that would also have missed many notes.
    """
    confirmed = np.zeros(len(plans.support), bool)
    for recording, file in permutations(range(len(kinds)), 2):
        if kinds[recording].is_recording and not kinds[file].precision:
            heard, written = plans.claims[[recording, file]]
            faint = written & plans.matched[recording] & ~heard
            lacked = np.count_nonzero(heard & plans.covers[file] & ~written)
            confirmed |= faint & (faint.sum() > FAINT_FOR_EACH_LACKED * (lacked + LACKED_BY_CHANCE))
    return confirmed


def with_one_key_each(log_odds: Floats, plans: Plans, kinds: Sequence[InputKind]) -> Floats:
    """In a single line, inputs that put a note on neighbouring keys mean one note, and it stays.

    A transcriber is as sure of the wrong key as of the right one. So a file that states no
    confidence, which may be a person's, is favoured.
    """
    odds = log_odds + SECOND_OPINION * plans.claims[[not kind.precision for kind in kinds]].any(0)
    raised = replace(plans.support, pitch=plans.support.pitch + 1)
    pairs = np.array(match(plans.support, raised, REACH_S))
    upper, lower = plans.claims[:, pairs[0]], plans.claims[:, pairs[1]]
    pairs = pairs[:, upper.any(axis=0) & lower.any(axis=0) & ~(upper & lower).any(axis=0)]
    kept, dropped = np.take_along_axis(pairs, np.argsort(-odds[pairs], axis=0), axis=0)
    log_odds = log_odds.copy()
    log_odds[kept], log_odds[dropped] = log_odds[kept].clip(0), log_odds[dropped].clip(max=-1)
    return log_odds


def is_unsupported(log_odds: Floats, plans: Plans, best: int) -> Bools:
    """Beyond the best input's time, the points of inputs that were mostly wrong within it."""
    checked = plans.claims & plans.covers[best]
    is_sound = 2 * (checked & (log_odds >= 0)).sum(axis=1) >= checked.sum(axis=1)
    return np.asarray(~plans.covers[best] & ~plans.claims[is_sound].any(axis=0))
