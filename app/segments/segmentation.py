"""The describer's frames, grouped into segments of one kind.

Each frame t gets a score e[t, k] for each kind k. The segments are the path k[1..T] that maximises

    sum of e[t, k[t]]  -  SWITCH_COST * (the number of t with k[t] != k[t - 1]),

which the Viterbi algorithm finds. Music is the default: whatever is heard while the band plays is
music, and so is a sound that is none of the others, so that trimming never cuts into a song.
"""

import numpy as np

from app.arrays import Floats, Ints
from app.listening.describer import FRAME_S
from app.listening.silence import Silence
from app.listening.stretch import Stretch, frames_in
from app.listening.whole import audible_blocks, by_frame
from app.segments.schema import KINDS

MUSIC, APPLAUSE, SPEECH, SILENCE = range(len(KINDS))
# In the describer's log odds. Chosen on released recordings, and on songs put between applause.
CROWD_FROM, SPEECH_FROM, NO_MUSIC_BELOW = 2.0, 0.0, 0.0
SCORE_LIMIT = 3.0  # No frame counts for more, so a segment needs about a second of evidence.
SWITCH_COST = 14.0
# -54 dB, and -63 dBFS. That is lower than for a label, to keep a pianissimo and the end of a fade.
QUIET = Silence(quiet_share=0.002, hiss=0.0007, hiss_share=0.1)
# "Music" beside applause or speech is more of that if it is very short, or short and unlikely.
SHORTEST_MUSIC_S, DOUBTED_MUSIC_S, LEAST_MUSIC = 2.0, 12.0, -2.0
SHORTEST_SILENCE_S = 0.25  # At the start or the end of the file.


def segments_of(stretch: Stretch, duration_s: float) -> Floats:
    """Rows of (start_s, end_s, index in KINDS) that cover the recording without gaps."""
    if not len(stretch):
        return np.array([[0, duration_s, SILENCE]], np.float32)
    music = stretch.described.music
    path = _without_stray_music(best_path(_scores(stretch, music), SWITCH_COST), music)
    firsts = _firsts(path)
    starts_s = stretch.start_s + firsts * FRAME_S
    kinds = path[firsts]
    if stretch.start_s >= SHORTEST_SILENCE_S:
        starts_s, kinds = np.append(0, starts_s), np.append(SILENCE, kinds)
    if duration_s - stretch.end_s >= SHORTEST_SILENCE_S:
        starts_s, kinds = np.append(starts_s, stretch.end_s), np.append(kinds, SILENCE)
    starts_s, kinds = starts_s[_firsts(kinds)], kinds[_firsts(kinds)]
    starts_s[0] = 0
    ends_s = np.append(starts_s[1:], max(duration_s, starts_s[-1]))
    return np.column_stack([starts_s, ends_s, kinds]).astype(np.float32)


def _scores(stretch: Stretch, music: Floats) -> Floats:
    """Of shape (frames, KINDS)."""
    described, no_music = stretch.described, NO_MUSIC_BELOW - music
    speech = (described.cue("speech") + described.classes("speech")[0, 0]) / 2
    scores = np.zeros((len(stretch), len(KINDS)))
    scores[:, APPLAUSE] = np.minimum(described.audience - CROWD_FROM, no_music)
    scores[:, SPEECH] = np.minimum(speech - SPEECH_FROM, no_music)
    scores[:, SILENCE] = -SCORE_LIMIT
    scores[~by_frame(audible_blocks(stretch.amplitudes, QUIET))] = (0, 0, 0, SCORE_LIMIT)
    return scores.clip(-SCORE_LIMIT, SCORE_LIMIT)


def best_path(scores: Floats, switch_cost: float) -> Ints:
    """The kind of each frame, for scores of shape (frames, kinds).

    Plain floats are several times faster here than arrays of four values.
    """
    kinds = range(scores.shape[1])
    totals, leaders, stayed = [0.0] * len(kinds), bytearray(), bytearray()
    for row in scores:
        switched = (best := max(totals)) - switch_cost
        leaders.append(totals.index(best))
        stayed.extend([total >= switched for total in totals])
        totals = [max(total, switched) + e for total, e in zip(totals, row.tolist(), strict=True)]
    path, kind = np.empty(len(scores), int), totals.index(max(totals))
    for frame in reversed(range(len(scores))):
        path[frame] = kind
        kind = kind if stayed[frame * len(kinds) + kind] else leaders[frame]
    return path


def _without_stray_music(path: Ints, music: Floats) -> Ints:
    """Applause that dies away, or a pause in a speech, would otherwise count as a song."""
    firsts, path = _firsts(path), path.copy()
    for first, stop in zip(firsts, [*firsts[1:], len(path)], strict=True):
        unlikely = music[first:stop].mean() < LEAST_MUSIC
        shortest = frames_in(DOUBTED_MUSIC_S if unlikely else SHORTEST_MUSIC_S)
        if path[first] == MUSIC and stop - first < shortest:
            beside = [*path[max(first - 1, 0) : first], *path[stop : stop + 1]]
            path[first:stop] = next((kind for kind in beside if kind != SILENCE), MUSIC)
    return path


def _firsts(kinds: Ints) -> Ints:
    """Where each run of one kind starts."""
    return np.flatnonzero(np.diff(kinds, prepend=-1))
