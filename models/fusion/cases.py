"""Fusions whose truth is known, as the network sees them."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from app.arrays import Bools, Floats
from app.media.notes import Notes, Score
from app.transcription.error_cues import InputKind, own_cues, relative_cues
from app.transcription.reliability import plans_to_rate
from app.transport.clocks import MIN_AGREEMENT
from app.transport.matching import match
from app.transport.note_barycenter import REACH_S, Measure
from models.fusion.clips import Clip
from models.fusion.random_clips import random_clip
from models.fusion.simulated_inputs import TOLERANCE_S, Performance
from models.sounds import log_uniform, pick

RANDOM_SHARE = 0.15
NEIGHBOURS = 40  # A performance's clips come from this many of about the same difficulty.
FEWEST_NOTES, MOST_NOTES, MOST_CLIPS = 25, 700, 12


@dataclass(frozen=True)
class Case:
    """The network's inputs, and how late each partner is against the true note, if there is one.

    `is_true` has shape (points,), and the other arrays start with (inputs, points).
    """

    own: Floats
    relative: Floats
    matched: Bools
    covers: Bools
    late_s: Floats
    is_true: Bools
    true_notes: int
    best_f: float  # The F-measure of the best input.


def cases(corpus: Sequence[Clip], rng: np.random.Generator) -> Iterator[Case]:
    """An endless supply."""
    by_player = defaultdict(list)
    for clip in sorted(corpus, key=lambda h: _f(h.truth, h.heard["neural", "room"].notes)):
        by_player[clip.player].append(clip)
    shares = np.array(list(MIXES.values())) / sum(MIXES.values())
    while True:
        mix = list(MIXES)[rng.choice(len(MIXES), p=shares)]
        notes = int(log_uniform(FEWEST_NOTES, MOST_NOTES, rng))
        if rng.random() < (0.5 if mix is _takes else RANDOM_SHARE):
            clips = [random_clip(notes, rng)]
        else:
            clips = _alike(by_player[pick(corpus, rng).player], notes, rng)
        performance = Performance(clips, rng)
        scores = mix(performance)
        # The others would be taken for another performance.
        scores = [score for score in scores if _f(performance.truth, score.notes) > MIN_AGREEMENT]
        if len(scores) > 1:
            yield _case(performance.truth, [scores[i] for i in rng.permutation(len(scores))], rng)


def _alike(hardest_first: Sequence[Clip], notes: int, rng: np.random.Generator) -> list[Clip]:
    """Clips of about one difficulty, with about that many notes in all."""
    middle = int(len(hardest_first) * rng.random() ** 0.7)  # Real recordings are mostly the easier.
    near = hardest_first[max(middle - NEIGHBOURS // 2, 0) : middle + NEIGHBOURS // 2]
    clips = [near[index] for index in rng.permutation(len(near))[:MOST_CLIPS]]
    return clips[: np.searchsorted(np.cumsum([len(clip.truth) for clip in clips]), notes) + 1]


def _case(truth: Notes, scores: Sequence[Score], rng: np.random.Generator) -> Case:
    kinds = [InputKind.of(score) for score in scores]
    measures = [
        Measure(score.notes.without_unisons(), np.array([[0, np.inf]]), score.faint or Notes.of())
        for score in scores
    ]
    if rng.random() < 0.08:
        measures[0] = _cut(measures[0], rng.choice(measures[0].notes.onset_s))
    plans = plans_to_rate(measures, kinds)
    points, true = match(plans.support, truth, REACH_S)
    is_true, late_s = np.zeros(len(plans.support), bool), plans.late_s.copy()
    is_true[points] = True
    late_s[:, points] += plans.support.onset_s[points] - truth.onset_s[true]
    own, relative = (cues(plans, kinds).astype(np.float16) for cues in (own_cues, relative_cues))
    best_f = max(_f(truth, measure.notes) for measure in measures)
    return Case(own, relative, plans.matched, plans.covers, late_s, is_true, len(truth), best_f)


def _cut(measure: Measure, end_s: float) -> Measure:
    notes, faint = (each[each.onset_s <= end_s] for each in (measure.notes, measure.faint))
    return replace(measure, notes=notes, faint=faint, spans_s=np.array([[0, end_s]]))


def _f(truth: Notes, found: Notes) -> float:
    return 2 * len(match(truth, found, TOLERANCE_S)[0]) / (len(truth) + len(found))


def _transcriber_and_copy(of: Performance, names: Sequence[str]) -> tuple[str, str]:
    """One of the transcribers, and a copy that it heard: mostly the plain recording."""
    name = pick(names, of.rng)
    return name, "room" if of.rng.random() < 0.6 else pick(of.copies(name), of.rng)


def _recording(of: Performance) -> Score:
    hear = of.simulated_network if of.rng.random() < 0.1 else of.heard
    return hear(*_transcriber_and_copy(of, of.networks))


def _file(of: Performance) -> Score:
    rng, habits = of.rng, int(of.rng.integers(2**32))
    match rng.choice(6, p=(0.29, 0.13, 0.07, 0.06, 0.17, 0.28)):
        case 0:
            others = [name for name in of.transcribers if name not in of.networks]
            return of.filed(of.heard(*_transcriber_and_copy(of, [*others, "basic pitch"])))
        case 1:
            return of.filed(of.heard(*_transcriber_and_copy(of, of.networks)))
        case 2:
            return of.filed(of.simulated_network(*_transcriber_and_copy(of, of.networks)))
        case 3:
            return of.corrected(*_transcriber_and_copy(of, of.networks))
        case 4:
            return Score(of.truth) if rng.random() < 0.6 else of.simulated(0, habits)
        case _:
            return of.simulated(log_uniform(0.015, 0.4, rng), habits)


def _recording_and_files(of: Performance) -> list[Score]:
    recordings = [_recording(of) for _ in range(pick([1] * 9 + [2], of.rng))]
    files = [_file(of) for _ in range(pick([1, 1, 1, 1, 2, 2, 3], of.rng))]
    return recordings + files + files[:1] * pick([0] * 20 + [1, 2], of.rng)


def _files(of: Performance) -> list[Score]:
    files = [_file(of) for _ in range(pick([2, 3, 3, 3, 4, 5], of.rng))]
    return files + files[:1] * pick([0] * 20 + [1, 2], of.rng)


def _engines(of: Performance) -> list[Score]:
    """Different transcribers' files of one recording."""
    names = of.rng.permutation(of.transcribers)[: pick([2, 3, 3, 3, 4], of.rng)]
    copy = pick(["room", "room", "dry"], of.rng)
    return [of.filed(of.heard(name, copy)) for name in names]


def _degraded_copies(of: Performance) -> list[Score]:
    """One transcriber's work on several copies, as recordings, as files or as both."""
    rng, name = of.rng, pick([*of.networks, "nmf"], of.rng)
    copies = rng.permutation(of.copies(name))[: pick([2, 2, 2, 3, 4, 4, 5], rng)]
    recordings = pick([0, 1, 1, len(copies), len(copies)], rng)
    heard = [of.heard(name, copy) for copy in copies]
    return heard[:recordings] + [of.filed(score) for score in heard[recordings:]]


def _cleaner_or_not(of: Performance) -> list[Score]:
    """A recording and the same network's file of another copy, which may be the better or not."""
    name = pick(of.networks, of.rng)
    other = pick([*of.copies(name)[1:], "reverb"], of.rng)
    recording, file = (of.heard(name, copy) for copy in of.rng.permutation(["room", other]))
    return [recording, of.filed(file)]


def _takes(of: Performance) -> list[Score]:
    """Simulated transcribers of one kind, equally good or not."""
    rng, habits = of.rng, int(of.rng.integers(2**32))
    count = pick([3] * 10 + [4, 4, 5, 5, 7, 7, 10, 16], rng)
    errors = rng.uniform(0.05, 0.35) * rng.lognormal(0, pick([0, 0.3, 1], rng), count)
    if rng.random() < 0.4:
        errors[0] = log_uniform(0.005, 0.06, rng)
    return [of.simulated(min(error, 0.5), habits) for error in errors]


MIXES: dict[Callable[[Performance], list[Score]], int] = {  # And how often each is drawn.
    _recording_and_files: 51,
    _files: 12,
    _engines: 11,
    _degraded_copies: 7,
    _cleaner_or_not: 8,
    _takes: 11,
}
