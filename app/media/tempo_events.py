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
    tempos: list[tuple[int, int, bytes]] = []
    reached_us = 0.0
    for start, quarters, end_us in zip(
        tick[:-1].tolist(),
        (np.diff(tick) / events.division).tolist(),
        (time_s[1:] * 1e6).tolist(),
        strict=True,
    ):
        quarter_us = min(max(round((end_us - reached_us) / quarters), 1), LONGEST_QUARTER_US)
        reached_us += quarter_us * quarters
        if not tempos or tempos[-1][2] != quarter_us.to_bytes(3):
            tempos.append((start, TEMPO, quarter_us.to_bytes(3)))
    others = events[(events.status != META) | (events.first != TEMPO)]
    return Events.joined([Events.of_metas(events.division, tempos), others])
