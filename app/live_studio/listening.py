"""A track's opening, middle and ending, as the describer heard them."""

from dataclasses import dataclass

import numpy as np

from app.arrays import Floats
from app.errors import SilentError, TooShortError
from app.listening.silence import BLOCK_S
from app.listening.stretch import BLOCKS_PER_FRAME, Stretch, frames_in
from app.listening.whole import Hearing
from app.live_studio.edges import Edges, edges_of

OPENING_S, ENDING_S = 3.5, 6.0  # On released recordings, 4.5 s and 9 s did no better.
SHORTEST_S = 2
PREVIEW_S = 45  # A recording up to this length may be a preview, whose real edges are missing.
ONLY_SILENCE = "The recording holds only silence."
TOO_SHORT = f"There is less than {SHORTEST_S} s of sound, too little to judge."


@dataclass(frozen=True)
class Parts:
    """They lie between the first audible moment and the last. In a short track they overlap."""

    opening: Stretch
    middles: list[Stretch]
    ending: Stretch
    edges: Edges
    excerpt: bool  # No longer than PREVIEW_S.


def parts_from(
    opening: Stretch,
    middles: list[Stretch],
    ending: Stretch,
    start: Floats,
    stop: Floats,
    *,
    excerpt: bool,
) -> Parts:
    """`start` has amplitudes from the first audible block; `stop`, up to digital silence."""
    middle = np.hstack([stretch.amplitudes for stretch in middles])
    edges = edges_of(start, middle, ending.amplitudes, stop, excerpt=excerpt)
    return Parts(opening, middles, ending, edges, excerpt)


def parts_of(hearing: Hearing) -> Parts:
    """Raises `SilentError` or `TooShortError` for a recording that cannot be judged."""
    whole, audible = hearing.stretch, np.flatnonzero(hearing.audible)
    if not len(audible):
        raise SilentError(ONLY_SILENCE)
    first, stop = int(audible[0]), int(audible[-1]) + 1
    if (length_s := (stop - first) * BLOCK_S) < SHORTEST_S - BLOCK_S:
        raise TooShortError(TOO_SHORT)
    sound = whole.until_block(stop).part(first // BLOCKS_PER_FRAME, len(whole))
    count, opening, ending = len(sound), frames_in(OPENING_S), frames_in(ENDING_S)
    return parts_from(
        sound.part(0, opening),
        [sound.part(min(opening, count // 3), max(count - ending, 2 * count // 3))],
        sound.part(max(count - ending, 0), count),
        whole.amplitudes[first:stop],
        whole.amplitudes,
        excerpt=length_s <= PREVIEW_S,
    )
