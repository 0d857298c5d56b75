"""Counts of short patterns of intervals, chords and rhythms, each known by a hash."""

from collections.abc import Iterator

import numpy as np

from app.arrays import Ints
from app.composer.events import Events, above, ratios

HASH_BITS = 20  # The bits above these number the family.
MIXER = np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing: 2**64 over the golden ratio.


def _steps(pitch: Ints, limit: int) -> Ints:
    return np.diff(pitch, prepend=pitch[:1]).clip(-limit, limit)


def _run(symbols: Ints, length: int) -> list[Ints]:
    return [np.roll(symbols, back) for back in range(length)]


def families(e: Events) -> Iterator[list[Ints]]:
    """Each family is a list of aligned columns; a row across them is one pattern."""
    melody, bass, first = e.melody, e.bass, np.cumsum(e.size) - e.size
    tune, low = _steps(e.top[melody], 13), _steps(e.bottom[bass], 13)
    pace = ratios(e.step_s)
    tune_pace = ratios(np.diff(e.time_s[melody], append=e.time_s[-1] + e.step_s[-1]))
    degree, minor = (e.pitch - e.key) % 12, e.key // 12
    leap = (e.pitch - e.pitch[e.previous]).clip(-13, 13)
    wait = (e.moment - e.moment[e.previous]).clip(max=3)
    chord, struck = above(e.sounding, e.lowest), above(e.struck, e.bottom)
    in_key = above(e.struck | np.roll(e.struck, 1), e.key[first])
    flow = _steps(e.pitch, 30) * 2 + (np.diff(e.moment, prepend=0) > 0)
    top, bottom, size = _steps(e.top, 17), _steps(e.bottom, 17), e.size.clip(max=5)
    before = e.previous
    spread = (e.highest - e.lowest) % 12

    yield _run(tune, 2)
    yield _run(tune, 3)
    yield _run(tune, 4)
    yield _run(low, 3)
    yield [*_run(tune, 2), *_run(tune_pace, 2)]
    yield _run(tune_pace, 4)
    yield [leap, leap[before], leap[before[before]]]
    yield [leap, leap[before], wait, wait[before], pace[e.moment]]
    yield [minor, degree, degree[before], degree[before[before]]]
    yield [minor, degree, leap, (e.lowest[e.moment] - e.key) % 12]
    yield [chord, _steps(e.lowest, 99) % 12]
    yield [*_run(struck, 2), bottom % 12]
    yield [minor[first], in_key]
    yield _run(flow, 2)
    yield _run(flow, 3)
    yield [*_run(size, 3), *_run(pace, 2)]
    yield [*_run(np.sign(top) * np.digitize(np.abs(top), (1, 3, 8)), 4), size.clip(max=2)]
    yield [top, bottom, size.clip(max=2)]
    yield [*_run(spread, 2), _steps(e.lowest, 7)]
    yield [e.pitch - e.lowest[e.moment], leap]
    yield [degree, minor, np.round(2 * np.log2(e.length_s / e.step_s[e.moment] + 0.1)).astype(int)]
    yield [np.round(2 * np.log2(e.step_s)).astype(int), size, top.clip(-5, 5)]


def pattern_counts(events: Events) -> tuple[Ints, Ints]:
    """The numbers of the patterns that occur, in order, and how often each does."""
    numbers = []
    for family, columns in enumerate(families(events)):
        code = np.zeros(len(columns[0]), np.uint64)
        for column in columns:
            code = (code ^ code >> np.uint64(29)) + column.astype(np.uint64) + np.uint64(1)
            code *= MIXER
        numbers.append((code >> np.uint64(64 - HASH_BITS)).astype(np.int32) + (family << HASH_BITS))
    return np.unique(np.concatenate(numbers), return_counts=True)
