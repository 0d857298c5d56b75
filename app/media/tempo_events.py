"""The tempo events that make given ticks of a MIDI file sound at given times."""

import numpy as np

from app.arrays import Floats, Ints
from app.media.smf import META, TEMPO, Events

LONGEST_QUARTER_US = 2**24 - 1  # A tempo event has three bytes.


def with_tempo_map(events: Events, tick: Ints, time_s: Floats) -> Events:
    """The events with a new tempo map, on track 0, under which `tick[i]` sounds at `time_s[i]`.

    Both arrays increase from (0, 0.0) and have two values or more. The last tempo runs on. Each
    tempo makes up for the rounding of those before it, and for any that was too slow to write.
    """
    starts: list[int] = []
    tempos_us: list[int] = []
    reached_us = 0.0
    for start, quarters, end_us in zip(
        tick[:-1].tolist(),
        (np.diff(tick) / events.division).tolist(),
        (time_s[1:] * 1e6).tolist(),
        strict=True,
    ):
        quarter_us = min(max(round((end_us - reached_us) / quarters), 1), LONGEST_QUARTER_US)
        reached_us += quarter_us * quarters
        if tempos_us[-1:] != [quarter_us]:
            starts.append(start)
            tempos_us.append(quarter_us)

    kept = np.flatnonzero((events.status != META) | (events.first != TEMPO))
    payloads = {index: quarter_us.to_bytes(3) for index, quarter_us in enumerate(tempos_us)}
    for place in np.flatnonzero(np.isin(kept, list(events.payloads))).tolist():
        payloads[len(starts) + place] = events.payloads[kept[place]]
    zeros = np.zeros(len(starts), np.int64)
    return Events(
        events.division,
        np.append(zeros, events.track[kept]),
        np.append(starts, events.tick[kept]),
        np.append(zeros + META, events.status[kept]),
        np.append(zeros + TEMPO, events.first[kept]),
        np.append(zeros, events.second[kept]),
        payloads,
    )
