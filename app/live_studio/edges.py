"""How a track was cut, from its loudness at either end."""

from dataclasses import dataclass

import numpy as np

from app.arrays import Floats

# Edges, in blocks of 32 ms and dB against the track's middle. Chosen on released recordings.
EDGE_BLOCKS = 4
FADE_IN_DB, CUT_DB, FULL_LEVEL_DB = (-30, -8), (-34, -18), (-12, -6)
DECAY_FROM_DB, DECAY_BLOCKS = -24, (3, 60)
STOP_BLOCKS, STOP_DB, RUNS_ON_DB = 3, (-50, -25), -30


@dataclass(frozen=True)
class Edges:
    """How a track was cut. Cues lie between -1/2 and 1/2, and are 0 where they tell nothing.

    A live track tends to fade in on the hall, and to be cut off while the hall still sounds. A
    studio track tends to start on a note, and to die away into silence.
    """

    fade_in: float
    loud_end: float  # The last audible moment is loud.
    short_decay: float  # The sound falls from DECAY_FROM_DB to nothing in a moment.
    loud_stop: float  # The moment before digital silence, or the end of the file, is loud.
    runs_on: bool  # The sound is cut off before it has died away, as on a gapless album.


def edges_of(
    opening: Floats, middle: Floats, ending: Floats, stop: Floats, *, excerpt: bool
) -> Edges:
    """From the amplitudes of blocks. `stop` ends where digital silence begins, or the file ends."""
    loud_db = np.quantile(_decibels(middle), 0.75)
    from_start_db, from_end_db = _decibels(opening) - loud_db, _decibels(ending)[::-1] - loud_db
    start_db, end_db = from_start_db[:EDGE_BLOCKS].mean(), from_end_db[:EDGE_BLOCKS].mean()
    decay = 1 + np.argmax(np.append(from_end_db, 0) > DECAY_FROM_DB)
    stop_db = 10 * np.log10(np.square(stop[-STOP_BLOCKS:]).mean() + 1e-18) - loud_db
    # Music that is cut off at full level is more likely a preview than a concert.
    trust = (0.5 - _step(end_db, FULL_LEVEL_DB)) * (not excerpt)
    return Edges(
        fade_in=-_step(start_db, FADE_IN_DB) * (not excerpt),
        loud_end=trust * _step(end_db, CUT_DB),
        short_decay=trust * -_step(np.log(decay), np.log(DECAY_BLOCKS)),
        loud_stop=trust * _step(stop_db, STOP_DB),
        runs_on=bool(stop_db > np.mean(STOP_DB) and end_db > RUNS_ON_DB and not excerpt),
    )


def _decibels(amplitudes: Floats) -> Floats:
    return np.asarray(20 * np.log10(amplitudes + 1e-9))


def _step(value: float, between: "tuple[float, float] | Floats") -> float:
    return float(np.interp(value, between, (-0.5, 0.5)))
