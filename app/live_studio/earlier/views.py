"""What the networks heard in a track's windows, pooled into the vectors that heads read."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import expit

from app.arrays import Floats
from app.listening.describer import CUES, Description
from app.live_studio.earlier.windows import Window
from app.live_studio.edges import edges_of
from app.live_studio.views import PARTS

CROWD_FRAMES = 7  # A second of crowd counts, and one frame of it does not.
CLAPS = ("clapping", "applause")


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
    first, *middles, last = heard.amplitudes
    edges = edges_of(first, np.hstack(middles), last, heard.stop, excerpt=heard.excerpt)
    spans = slice(1), slice(1, -1), slice(-1, None)
    cuts = [[edges.fade_in], [], [edges.loud_end, edges.short_decay, edges.loud_stop]]
    views = {}
    for name, span, edge_cues in zip(PARTS, spans, cuts, strict=True):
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
    claps = uniform_filter1d(described.classes(*CLAPS), CROWD_FRAMES)
    return [*cues, np.log(np.exp(claps.astype(float) / 2).mean())]
