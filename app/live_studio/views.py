"""What the networks heard in a track's windows, pooled into the vectors that heads read."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import expit

from app.arrays import Floats
from app.live_studio.outputs import CLASSES, CUES, Description
from app.live_studio.windows import Window

PARTS = ("opening", "middle", "ending")
CROWD_FRAMES = 7  # A second of crowd counts, and one frame of it does not.
CLAPS = [list(CLASSES).index(name) for name in ("clapping", "applause")]
# Edges, in blocks of 32 ms and dB against the track's middles. Chosen on released recordings.
EDGE_BLOCKS = 4
FADE_IN_DB, CUT_DB, FULL_LEVEL_DB = (-30, -8), (-34, -18), (-12, -6)
DECAY_FROM_DB, DECAY_BLOCKS = -24, (3, 60)
STOP_BLOCKS, STOP_DB, RUNS_ON_DB = 3, (-50, -25), -30


@dataclass(frozen=True)
class Heard:
    """The lists hold the opening, the middles and the ending."""

    windows: list[Window]
    detected: list[Floats]  # Of shape (the CUES and then an embedding, frames).
    described: list[Description]  # Empty in a generation without a describer.
    amplitudes: list[Floats]  # Of the mid, by the placement's blocks.
    stop: Floats  # The amplitudes just before digital silence, or the end of the file.
    excerpt: bool  # So short that it may be a preview, whose real edges are missing.


def first_views(heard: Heard) -> dict[str, Floats]:
    """For each part, six cues under its name and its embedding as `PART sound`; and `excerpt`."""
    views = {}
    for name, outputs in zip(PARTS, heard.detected, strict=True):
        crowd, venue, speech = outputs[: len(CUES)].clip(-8, 8)
        peak = uniform_filter1d(crowd, CROWD_FRAMES).max()
        # Evidence is one-sided: a dry mix does not cancel the applause after it.
        cues = [
            np.logaddexp(0, peak),
            np.sqrt(expit(crowd).mean()),
            expit(-peak) * (not heard.excerpt),
            np.logaddexp(0, venue.mean()),
            expit(venue).mean(),
            expit(speech).mean(),
        ]
        views[name] = np.array(cues, np.float32)
        views[f"{name} sound"] = outputs[len(CUES) :].mean(axis=1)
    return views | {"excerpt": np.array([heard.excerpt], np.float32)}


def second_views(heard: Heard) -> dict[str, Floats]:
    """Cues under each part's name, embeddings as `... sound`, and `excerpt`.

    That holds two flags: whether the recording is short, and whether its sound runs on.
    """
    edges = _edges(heard)
    spans = slice(1), slice(1, -1), slice(-1, None)
    views = {}
    for name, span, edge_cues in zip(PARTS, spans, (edges.opening, [], edges.ending), strict=True):
        detected, described = _joined(heard, span)
        views[name] = np.array([*_cues(detected, described), *edge_cues])
        views[f"{name} sound"] = described.embeddings.mean(axis=2).ravel()
    detected, described = _joined(heard, slice(None))
    views["track sound"] = described.embeddings.mean(axis=2).ravel()
    views["peak sound"] = uniform_filter1d(described.embeddings, CROWD_FRAMES).max(axis=2).ravel()
    views["venue sound"] = detected[len(CUES) :].mean(axis=1)
    views["excerpt"] = np.array([heard.excerpt, edges.runs_on])
    return {name: view.astype(np.float32) for name, view in views.items()}


def _joined(heard: Heard, windows: slice) -> tuple[Floats, Description]:
    described = np.hstack([one.rows for one in heard.described[windows]])
    return np.hstack(heard.detected[windows]), Description(described)


def _cues(detected: Floats, described: Description) -> list[float]:
    """Each network's crowd and venue, and the describer's applause.

    A crowd's log odds count only above zero: a dry mix does not cancel the applause after it.
    """
    cues = []
    for crowd, venue in (detected[:2].clip(-8, 8), described.rows[:2]):
        peak = uniform_filter1d(crowd, CROWD_FRAMES).max()
        cues += [np.logaddexp(0, peak), expit(venue.mean())]
    claps = uniform_filter1d(described.classes[:, CLAPS], CROWD_FRAMES)
    return [*cues, np.log(np.exp(claps.astype(float) / 2).mean())]


@dataclass(frozen=True)
class Edges:
    """How a track was cut. Cues lie between -1/2 and 1/2, and are 0 where they tell nothing.

    A live track tends to fade in on the hall, and to be cut off while the hall still sounds. A
    studio track tends to start on a note, and to die away into silence.
    """

    opening: list[float]
    ending: list[float]
    runs_on: bool  # The sound is cut off before it has died away, as on a gapless album.


def _edges(heard: Heard) -> Edges:
    levels_db = [20 * np.log10(amplitude + 1e-9) for amplitude in heard.amplitudes]
    loud_db = np.quantile(np.hstack(levels_db[1:-1]), 0.75)
    from_start_db, from_end_db = levels_db[0] - loud_db, levels_db[-1][::-1] - loud_db
    start_db, end_db = from_start_db[:EDGE_BLOCKS].mean(), from_end_db[:EDGE_BLOCKS].mean()
    decay = 1 + np.argmax(np.append(from_end_db, 0) > DECAY_FROM_DB)
    stop_db = 10 * np.log10(np.square(heard.stop).mean() + 1e-18) - loud_db
    ending = [
        _step(end_db, CUT_DB),
        -_step(np.log(decay), np.log(DECAY_BLOCKS)),
        _step(stop_db, STOP_DB),
    ]
    # Music that is cut off at full level is more likely a preview than a concert.
    trust = (0.5 - _step(end_db, FULL_LEVEL_DB)) * (not heard.excerpt)
    return Edges(
        opening=[-_step(start_db, FADE_IN_DB) * (not heard.excerpt)],
        ending=[cue * trust for cue in ending],
        runs_on=bool(stop_db > np.mean(STOP_DB) and end_db > RUNS_ON_DB and not heard.excerpt),
    )


def _step(value: float, between: "tuple[float, float] | Floats") -> float:
    return float(np.interp(value, between, (-0.5, 0.5)))
