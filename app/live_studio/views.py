"""The features of `listening-3`: a few cues for each part of a track, and the evidence to show.

Every cue is 0 where it tells nothing. An audience counts one way only, so a dry desk mix does not
cancel the applause after it. Applause between the songs of a long recording counts as the ending's.
"""

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import expit, logsumexp

from app.arrays import Floats
from app.listening.describer import FRAME_S, Description
from app.listening.stretch import Stretch, frames_in
from app.live_studio.listening import Parts
from app.live_studio.schema import ReasonKind

PARTS = ("opening", "middle", "ending")
# What each column of a part's view is a sign of. At the ending, a venue only repeats the audience.
CUE_KINDS: dict[str, tuple[ReasonKind, ...]] = {
    "opening": ("audience", "venue", "fade_in"),
    "middle": ("audience", "venue"),
    "ending": ("audience", "cut_off", "cut_off"),
}
CROWD_FRAMES = 7  # A second of crowd counts, and one frame of it does not.
# Added to log odds, so that they count from above a studio track's. Chosen on released recordings.
EDGE_OFFSET, MIDDLE_OFFSET, APPLAUSE_OFFSET = 2.0, 2.0, 10.0
NO_AUDIENCE, PLAIN_AUDIENCE, NO_MUSIC = -5.0, 2.0, -3.0  # Log odds, chosen likewise.
EVIDENCE_S = 2.0
MIDDLE_EVIDENCE = 4  # The rows that are kept of the middle: those most like an audience.


def features_of(parts: Parts) -> dict[str, Floats]:
    """A view for each of PARTS, with `excerpt` and `evidence`.

    `excerpt` is two flags: whether the track is short, and whether its sound runs on. `evidence`
    has rows of (start_s, end_s, crowd, venue, index in PARTS).
    """
    opening, ending, edges = parts.opening.described, parts.ending.described, parts.edges
    middle = Description(np.hstack([stretch.described.rows for stretch in parts.middles]))
    applause = max(_loudest(ending.audience), _loudest(_between_songs(middle)))
    cuts = [_cut(cue, applause) for cue in (edges.short_decay, edges.loud_stop)]
    features = {
        "opening": [
            _softplus(_loudest(opening.audience) + EDGE_OFFSET),
            _venue(opening),
            edges.fade_in,
        ],
        "middle": [_audience_throughout(middle), _venue(middle)],
        "ending": [_softplus(applause + EDGE_OFFSET), *cuts],
        "excerpt": [parts.excerpt, edges.runs_on],
    }
    views = {name: np.array(values, np.float32) for name, values in features.items()}
    return views | {"evidence": _evidence(parts)}


def _loudest(log_odds: Floats) -> float:
    return float(uniform_filter1d(log_odds, CROWD_FRAMES).max())


def _between_songs(described: Description) -> Floats:
    """The log odds of an audience, where no music plays."""
    return np.where(described.music < NO_MUSIC, described.audience, 2 * NO_AUDIENCE)


def _cut(cue: float, audience: float) -> float:
    """An edge's cue, given the log odds of an audience there.

    A sudden end speaks for live unless it is quite dry. A slow one speaks for a studio unless it is
    applause that dies away.
    """
    return cue * float(expit(audience - NO_AUDIENCE if cue > 0 else PLAIN_AUDIENCE - audience))


def _audience_throughout(described: Description) -> float:
    """A crowd anywhere, plus the trace of applause that a hall leaves under the music."""
    crowd = _soft_maximum(described.audience)
    applause = _soft_maximum(described.classes("applause"))
    return _softplus(crowd + MIDDLE_OFFSET) + _softplus(applause + APPLAUSE_OFFSET)


def _venue(described: Description) -> float:
    return float(expit(described.cue("venue").mean()))


def _soft_maximum(log_odds: Floats) -> float:
    """2 log mean exp(x / 2). Unlike a maximum, it is much the same for a sample as for all."""
    smooth = uniform_filter1d(log_odds, CROWD_FRAMES)
    return float(2 * (logsumexp(smooth / 2) - np.log(smooth.size)))


def _softplus(value: float) -> float:
    return float(np.logaddexp(0, value))


def _evidence(parts: Parts) -> Floats:
    """In order of time, and without overlaps: in a short track, the ending comes first."""
    ending = _rows(parts.ending, PARTS.index("ending"))
    opening = _rows(parts.opening, PARTS.index("opening"))
    opening = opening[opening[:, 1] <= ending[0, 0] + FRAME_S]
    middle = np.vstack([_rows(stretch, PARTS.index("middle")) for stretch in parts.middles])
    middle = middle[middle[:, 1] <= ending[0, 0] + FRAME_S]
    middle = middle[middle[:, 0] >= opening[:, 1].max(initial=0) - FRAME_S]
    kept = np.sort(np.argsort(-middle[:, 2])[:MIDDLE_EVIDENCE])
    return np.vstack([opening, middle[kept], ending]).astype(np.float32)


def _rows(stretch: Stretch, part: int) -> Floats:
    count = max(round(len(stretch) / frames_in(EVIDENCE_S)), 1)
    bounds = np.arange(count + 1) * len(stretch) // count
    scores = expit([stretch.described.audience, stretch.described.cue("venue")])
    crowd, venue = np.add.reduceat(scores, bounds[:-1], axis=1) / np.diff(bounds)
    times_s = np.minimum(stretch.start_s + bounds * FRAME_S, stretch.end_s)
    return np.column_stack([times_s[:-1], times_s[1:], crowd, venue, np.full(count, part)])
