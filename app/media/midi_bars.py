"""The beats and bars that a MIDI file's tempo map and time signatures state."""

from collections import Counter

import numpy as np

from app.arrays import Ints
from app.media.bars import Bars, Metre
from app.media.sequencer import SMPTE_FLAG, TempoMap
from app.media.smf import NOTE_ON, TIME_SIGNATURE, Events

DEFAULT_METRE = Metre(4, 4)
MOST_BEATS = 200_000
# In music that was played along to the file's beat, the onsets gather at its halves, thirds or
# quarters. Their mean cosine is then at least this. In a free performance it is near 0.
LEAST_ALIGNMENT = 0.25
DIVISIONS = (1, 2, 3, 4, 6)


def stated_bars(events: Events) -> Bars | None:
    """None if the notes pay no heed to them, as in a performance recorded without a click."""
    struck = events.tick[(events.status & 0xF0 == NOTE_ON) & (events.second > 0)]
    if events.division & SMPTE_FLAG or not len(struck):
        return None
    ticks, downbeats, spans, count = [], [], Counter[Metre](), 0.0
    sections = _sections(events, int(struck.max()) + 1)
    for index, (start, end, metre) in enumerate(sections):
        # A lone bar that is shorter than the next is an upbeat, and is counted back from its end.
        following = sections[min(index + 1, len(sections) - 1)][2]
        is_upbeat = end - start <= _bar(metre, events) < _bar(following, events)
        is_upbeat &= index == 0 or _bar(metre, events) < _bar(following, events) / 2
        counted = following if is_upbeat else metre
        step = counted.beat_quarters * events.division
        if (count := count + (end - start) / step + 1) > MOST_BEATS:
            return None
        number = (
            np.arange(-((end - start) // step), 0) if is_upbeat else np.arange((end - start) / step)
        )
        ticks.append(np.rint((end if is_upbeat else start) + number * step).astype(np.int64))
        downbeats.append(number % counted.beats == 0)
        spans[counted] += end - start
    tick = np.concatenate(ticks)
    if len(tick) < 2 or _alignment(struck, tick) < LEAST_ALIGNMENT:
        return None
    heard = tick >= tick[np.searchsorted(tick, struck.min(), "right").clip(1) - 1]
    beats_s = TempoMap.of(events).seconds(tick[heard])
    return Bars(beats_s, np.concatenate(downbeats)[heard], spans.most_common(1)[0][0])


def _bar(metre: Metre, events: Events) -> float:
    return metre.beats * metre.beat_quarters * events.division


def _sections(events: Events, end: int) -> list[tuple[int, int, Metre]]:
    """The start, end and metre of each stretch under one time signature."""
    metres = {0: DEFAULT_METRE}
    for index in events.metas(TIME_SIGNATURE):
        payload, tick = events.payloads[index], int(events.tick[index])
        if len(payload) >= 2 and payload[0] and payload[1] <= 6 and tick < end:
            metres[tick] = Metre(payload[0], 2 ** payload[1])
    starts = sorted(metres)
    return [(a, b, metres[a]) for a, b in zip(starts, [*starts[1:], end], strict=True)]


def _alignment(struck: Ints, beat_tick: Ints) -> float:
    beat = np.interp(struck, beat_tick, np.arange(len(beat_tick)))
    return max(float(np.cos(2 * np.pi * parts * beat).mean()) for parts in DIVISIONS)
