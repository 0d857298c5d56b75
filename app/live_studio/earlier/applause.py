"""The search for applause between the songs of a long recording, such as a whole concert."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from app.arrays import Floats
from app.live_studio.earlier.windows import Placement, Window
from app.media.recording import Recording


@dataclass(frozen=True)
class Search:
    """Short probes at even steps between the opening and the ending."""

    from_s: float  # A shorter recording is one song, whose applause is at its edges.
    probe_s: float
    step_s: float
    most_probes: int
    crowd_log_odds: float  # A probe that scores above this has found a crowd.

    def with_applause(
        self,
        recording: Recording,
        placement: Placement,
        windows: list[Window],
        crowds: Callable[[list[Window]], Floats],
    ) -> list[Window]:
        """The windows, with middles moved to the probes that `crowds` gives the best log odds."""
        opening, *middles, ending = windows
        length_s = ending.start_s - opening.end_s
        if length_s < self.from_s:
            return windows
        count = min(round(length_s / self.step_s), self.most_probes)
        centres_s = opening.end_s + length_s * (np.arange(count) + 0.5) / count
        scores = crowds([placement.around(recording, at_s, self.probe_s) for at_s in centres_s])
        for index, best in enumerate(np.argsort(-scores)[: len(middles)]):
            if scores[best] > self.crowd_log_odds:
                middles[index] = placement.around(recording, centres_s[best], placement.middle_s)
        return [opening, *sorted(middles, key=lambda window: window.start_s), ending]
