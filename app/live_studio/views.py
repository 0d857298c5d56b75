"""The few values that the shipped heads read, for a track's opening, middle and ending."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import expit

from app.arrays import Floats
from app.listening.describer import Description
from app.listening.stretch import Stretch

PARTS = ("opening", "middle", "ending")
CROWD_FRAMES = 7  # A second of crowd counts, and one frame of it does not.
# Edges, in blocks of 32 ms and dB against the track's middle. Chosen on released recordings.
EDGE_BLOCKS = 4
FADE_IN_DB, CUT_DB, FULL_LEVEL_DB = (-30, -8), (-34, -18), (-12, -6)
DECAY_FROM_DB, DECAY_BLOCKS = -24, (3, 60)
STOP_BLOCKS, STOP_DB, RUNS_ON_DB = 3, (-50, -25), -30


@dataclass(frozen=True)
class Parts:
    """What the describer heard of a track, between its first audible moment and its last."""

    opening: Stretch
    middles: list[Stretch]
    ending: Stretch
    stop: Floats  # The amplitudes just before digital silence, or the end of the file.
    excerpt: bool  # So short that it may be a preview, whose real edges are missing.


@dataclass(frozen=True)
class Edges:
    """How a track was cut. Cues lie between -1/2 and 1/2, and are 0 where they tell nothing.

    A live track tends to fade in on the hall, and to be cut off while the hall still sounds. A
    studio track tends to start on a note, and to die away into silence.
    """

    opening: list[float]
    ending: list[float]
    runs_on: bool  # The sound is cut off before it has died away, as on a gapless album.


def edges_of(
    opening: Floats, middle: Floats, ending: Floats, stop: Floats, *, excerpt: bool
) -> Edges:
    """From the amplitudes of blocks."""
    loud_db = np.quantile(_decibels(middle), 0.75)
    from_start_db, from_end_db = _decibels(opening) - loud_db, _decibels(ending)[::-1] - loud_db
    start_db, end_db = from_start_db[:EDGE_BLOCKS].mean(), from_end_db[:EDGE_BLOCKS].mean()
    decay = 1 + np.argmax(np.append(from_end_db, 0) > DECAY_FROM_DB)
    stop_db = 10 * np.log10(np.square(stop).mean() + 1e-18) - loud_db
    cut = [
        _step(end_db, CUT_DB),
        -_step(np.log(decay), np.log(DECAY_BLOCKS)),
        _step(stop_db, STOP_DB),
    ]
    # Music that is cut off at full level is more likely a preview than a concert.
    trust = (0.5 - _step(end_db, FULL_LEVEL_DB)) * (not excerpt)
    return Edges(
        opening=[-_step(start_db, FADE_IN_DB) * (not excerpt)],
        ending=[cue * trust for cue in cut],
        runs_on=bool(stop_db > np.mean(STOP_DB) and end_db > RUNS_ON_DB and not excerpt),
    )


def _decibels(amplitudes: Floats) -> Floats:
    return np.asarray(20 * np.log10(amplitudes + 1e-9))


def _step(value: float, between: "tuple[float, float] | Floats") -> float:
    return float(np.interp(value, between, (-0.5, 0.5)))


def features_of(parts: Parts) -> dict[str, Floats]:
    """The cues of each of PARTS, and `excerpt`: whether it is short, and whether it runs on."""
    middle = np.hstack([stretch.amplitudes for stretch in parts.middles])
    edges = edges_of(
        parts.opening.amplitudes, middle, parts.ending.amplitudes, parts.stop, excerpt=parts.excerpt
    )
    views = {
        "opening": [*_audience([parts.opening]), *edges.opening],
        "middle": _audience(parts.middles),
        "ending": [*_audience([parts.ending]), *edges.ending],
        "excerpt": [parts.excerpt, edges.runs_on],
    }
    return {name: np.array(view, np.float32) for name, view in views.items()}


def _audience(stretches: list[Stretch]) -> list[float]:
    described = Description(np.hstack([stretch.described.rows for stretch in stretches]))
    peak = uniform_filter1d(described.cue("crowd"), CROWD_FRAMES).max()
    claps = uniform_filter1d(described.classes("clapping", "applause"), CROWD_FRAMES)
    return [
        np.logaddexp(0, peak),
        expit(described.cue("venue").mean()),
        np.log(np.exp(claps.astype(float) / 2).mean()),
    ]
