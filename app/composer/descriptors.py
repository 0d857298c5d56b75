"""Named features in jSymbolic's families: pitch, melody, chords, rhythm and texture.

Each name finishes the phrase "unusually high ..." or "unusually low ...".
"""

import re
from collections.abc import Iterator, Sequence
from typing import SupportsFloat

import numpy as np

from app.arrays import Array, Floats, Ints
from app.composer.events import Events, above, ratios

Named = Iterator[tuple[str, SupportsFloat]]
INTERVALS = (
    "unisons", "minor seconds", "major seconds", "minor thirds", "major thirds", "fourths",
    "tritones", "fifths", "minor sixths", "major sixths", "minor sevenths", "major sevenths",
    "octaves", "leaps beyond an octave",
)  # fmt: skip
DEGREES = (
    "tonic", "flat second", "second", "minor third", "major third", "fourth", "sharp fourth",
    "fifth", "minor sixth", "major sixth", "flat seventh", "leading note",
)  # fmt: skip
CHORDS = {
    "single notes or bare octaves": (0,),
    "open fifths": (0, 7),
    "bare major thirds": (0, 4),
    "bare minor thirds": (0, 3),
    "major triads": (0, 4, 7),
    "minor triads": (0, 3, 7),
    "diminished triads": (0, 3, 6),
    "augmented triads": (0, 4, 8),
    "suspended fourths": (0, 5, 7),
    "dominant sevenths": (0, 4, 7, 10),
    "dominant sevenths without a fifth": (0, 4, 10),
    "major seventh chords": (0, 4, 7, 11),
    "minor seventh chords": (0, 3, 7, 10),
    "half-diminished sevenths": (0, 3, 6, 10),
    "diminished sevenths": (0, 3, 6, 9),
    "French sixths": (0, 4, 6, 10),
    "ninth chords": (0, 2, 4, 7, 10),
}
PACES = (
    "a third or less of", "half", "two thirds of", "equal to", "one and a half times", "twice",
    "three or more times",
)  # fmt: skip
LOGARITHMIC = re.compile("time between notes|note length|length of the piece|number of notes a sec")
MEMBERS = (np.arange(4096)[:, None] >> np.arange(12)) & 1
INTERVAL_CLASSES = np.stack([(MEMBERS * np.roll(MEMBERS, k, 1)).sum(1) for k in range(1, 7)], 1)
CHORD_KIND = np.full(4096, len(CHORDS))
for kind, tones in enumerate(CHORDS.values()):
    CHORD_KIND[above(np.array(sum(1 << tone for tone in tones)), np.arange(12))] = kind


def describe(events: Events) -> dict[str, float]:
    """Every feature by name, always in the same order. Times are in log2 seconds."""
    families = (_pitch, _key, _melody, _chords, _rhythm, _texture)
    return {name: float(value) for family in families for name, value in family(events)}


def _shares(template: str, names: Sequence[object], index: Ints) -> Named:
    counts = np.bincount(index.clip(0, len(names) - 1), minlength=len(names))
    yield from zip(map(template.format, names), counts / max(len(index), 1), strict=True)


def _mean(values: Array) -> float:
    return float(values.sum() / max(len(values), 1))


def _variety(symbols: Ints) -> float:
    """The entropy in bits."""
    share = np.unique(symbols, return_counts=True)[1] / max(len(symbols), 1)
    return float(-share @ np.log2(share))


def _spread(name: str, values: Array) -> Named:
    ordered = np.sort(values) if len(values) else np.zeros(1)
    for label, position in (("lowest tenth", 0.1), ("median", 0.5), ("highest tenth", 0.9)):
        yield f"{name} ({label})", ordered[int(position * len(ordered))]
    yield f"variation in {name}", float(ordered.std())


def _pitch(e: Events) -> Named:
    pitches, classes = np.bincount(e.pitch), np.bincount(e.pitch % 12)
    yield "range", np.ptp(e.pitch)
    yield "mean pitch", _mean(e.pitch)
    yield "number of different pitches", np.count_nonzero(pitches)
    yield "number of different pitch classes", np.count_nonzero(classes)
    yield "share of the commonest pitch", pitches.max() / len(e.pitch)
    yield "share of the commonest pitch class", classes.max() / len(e.pitch)
    yield "chromaticism", _variety(e.pitch % 12)
    yield from _shares(
        "share of the {} register", ("bass", "middle", "high"), np.digitize(e.pitch, (55, 73))
    )
    yield from _spread("pitch of the top line", e.highest)
    yield from _spread("pitch of the bass", e.lowest)


def _key(e: Events) -> Named:
    first, minor = np.cumsum(e.size) - e.size, e.key >= 12
    degree = (e.pitch - e.key) % 12
    yield "share of passages in minor", _mean(minor)
    yield "share of passages in the home key", _mean(e.key == e.home_key)
    yield "variety of keys", _variety(e.key)
    yield "rate of modulation", _mean(np.diff(e.key) != 0)
    yield from _shares("use of the {} in major", DEGREES, degree[~minor])
    yield from _shares("use of the {} in minor", DEGREES, degree[minor])
    yield from _shares("use of the {} in the bass", DEGREES, (e.lowest - e.key[first]) % 12)
    yield from _shares("use of the {} in the melody", DEGREES, (e.highest - e.key[first]) % 12)
    yield from _shares("time in the key of the {}", DEGREES, (e.key - e.home_key) % 12)


def _melody(e: Events) -> Named:
    lines = {
        "melody": np.diff(e.top[e.melody]),
        "bass": np.diff(e.bottom[e.bass]),
        "inner voices": e.pitch - e.pitch[e.previous],
    }
    for line, steps in lines.items():
        moves = steps[steps != 0]
        yield f"share of repeated notes in the {line}", _mean(steps == 0)
        for way, sizes in (("rising", moves[moves > 0]), ("falling", -moves[moves < 0])):
            yield from _shares(f"share of {way} {{}} in the {line}", INTERVALS[1:], sizes - 1)
        yield f"size of leaps in the {line}", _mean(np.abs(steps))
        yield f"share of rising motion in the {line}", _mean(moves > 0)
        yield f"rate of changes of direction in the {line}", _mean(moves[1:] * moves[:-1] < 0)
        yield f"share of neighbour notes in the {line}", _mean(moves[1:] == -moves[:-1])
        yield (
            f"share of chromatic runs in the {line}",
            _mean(np.abs(moves[1:] + moves[:-1]) * (moves[1:] == moves[:-1]) == 2),
        )
        yield f"variety of intervals in the {line}", _variety(steps)


def _chords(e: Events) -> Named:
    kinds = (*CHORDS, "other chords")
    yield from _shares("share of {}", kinds, CHORD_KIND[e.sounding])
    yield from _shares("share of {} struck together", kinds, CHORD_KIND[e.struck])
    broken = e.struck | np.roll(e.struck, 1) | np.roll(e.struck, 2)
    yield from _shares("share of {} in broken chords", kinds, CHORD_KIND[broken])
    over_bass = e.pitch - e.lowest[e.moment]
    yield from _shares("share of {} above the bass", INTERVALS[:12], over_bass[over_bass > 0] % 12)
    spacing = np.diff(e.pitch)[np.diff(e.moment) == 0]
    yield from _shares("share of {} between adjacent chord notes", INTERVALS[1:], spacing - 1)
    content = np.bincount(e.sounding, minlength=4096) @ INTERVAL_CLASSES
    for name, count in zip(INTERVALS[1:7], content, strict=True):
        yield f"share of {name} in the harmony", count / max(content.sum(), 1)
    yield "variety of chords", _variety(above(e.sounding, e.lowest))
    yield "rate of harmonic change", _mean(e.sounding[1:] & ~e.sounding[:-1] > 0)


def _rhythm(e: Events) -> Named:
    lines = {"all parts": e.time_s, "the melody": e.time_s[e.melody], "the bass": e.time_s[e.bass]}
    for line, time_s in lines.items():
        pace = ratios(np.diff(time_s))
        yield from _shares(f"share of note values {{}} the one before in {line}", PACES, pace)
        yield from _spread(f"time between notes in {line}", np.log2(np.diff(time_s)))
        yield f"rhythmic variety in {line}", _variety(pace[1:] * 7 + pace[:-1])
    yield "number of notes a second", np.log2(len(e.pitch) / e.step_s.sum())
    yield "length of the piece", np.log2(e.step_s.sum())
    yield from _spread("note length", np.log2(e.length_s + 0.02))
    longest_s = np.maximum.reduceat(e.length_s, np.cumsum(e.size) - e.size)
    yield "share of rests", _mean(e.step_s > 2.2 * longest_s)
    per_bar = np.unique((e.time_s[e.moment] - e.time_s[0]) // 4, return_counts=True)[1]
    yield "variation in activity", float(per_bar.std() / per_bar.mean())


def _texture(e: Events) -> Named:
    counts = ("one", "two", "three", "four", "five", "six", "seven or more")
    yield from _shares("share of {} notes struck at once", counts, e.size - 1)
    yield from _shares("share of {} notes sounding at once", counts, e.voices - 1)
    yield from _spread("distance between the outer voices", e.highest - e.lowest)
    yield from _spread("width of struck chords", e.top - e.bottom)
    yield "share of octave doublings", _mean(e.size > MEMBERS.sum(1)[e.struck])
    yield "share of repeated chords", _mean((np.diff(e.struck) == 0) & (e.size[1:] > 1))
    yield "activity of the melody", len(e.melody) / len(e.size)
    yield "activity of the bass", len(e.bass) / len(e.size)
    up, down = np.diff(e.highest), np.diff(e.lowest)
    yield "share of contrary motion", _mean(up * down < 0)
    yield "share of similar motion", _mean((up * down > 0) & (up != down))
    yield "share of parallel motion", _mean((up == down) & (up != 0))
    yield "share of oblique motion", _mean((up == 0) != (down == 0))
    moment = e.struck * 128 + e.top
    for lag in (2, 3, 4, 6, 8, 12, 16):
        yield f"repetition every {lag} notes", _mean(moment[lag:] == moment[:-lag])
    for name, line in (("exact", e.top[e.melody]), ("transposed", np.diff(e.top[e.melody]))):
        for length in (4, 8):
            code = sum(np.roll(line, back) * 131**back for back in range(length))
            yield (
                f"{name} repetition of {length}-note motifs",
                1 - len(np.unique(code)) / max(len(line), 1),
            )


def as_vector(described: dict[str, float]) -> Floats:
    """Square roots even out the shares, most of which are near 0."""
    values = np.fromiter(described.values(), np.float32)
    return np.asarray(np.sign(values) * np.sqrt(np.abs(values)))


def in_units(name: str, stored: float) -> float:
    """A value of `as_vector` as a share, a count, semitones, bits or seconds."""
    value = stored * abs(stored)
    return 2**value if LOGARITHMIC.match(name) else value
