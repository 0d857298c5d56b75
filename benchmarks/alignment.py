"""Fusing across timing: a score's gain, time maps and speed beside parangonar, and refusals."""

import sys
import time
import tracemalloc
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from itertools import combinations
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import typer

from app.arrays import Array, Floats
from app.errors import DifferentPerformancesError
from app.evaluation.manifest import read_manifest
from app.media.midi_template import template_events
from app.media.notes import Notes, Score
from app.media.sequencer import TempoMap
from app.transcription.fusion import fuse
from app.transcription.reading import fusion_input, notes_in
from app.transport.matching import match
from benchmarks.fusion import simulated
from benchmarks.measuring import heading, row

TOLERANCE_S = 0.1
T = TypeVar("T")
app = typer.Typer()


def onset_f(truth: Notes, found: Notes) -> float:
    return 2 * len(match(truth, found, TOLERANCE_S)[0]) / (len(truth) + len(found))


@app.command()
def scores(manifest: Path) -> None:
    """Onset F at 100 ms. The columns are a recording's `file` and `notes`, `score` and `set`."""
    heard, found = cache(fusion_input), defaultdict(list)
    for entry in read_manifest(manifest, ("file", "notes", "score", "set")):
        truth = notes_in(Path(entry["notes"]), tables=True).notes
        recording, fused = heard(Path(entry["file"])), None
        with suppress(DifferentPerformancesError):
            fused = fuse([recording, notes_in(manifest.parent / entry["score"])]).notes
        alone = onset_f(truth, recording.notes)
        found[entry["set"]].append((alone, onset_f(truth, fused) if fused else alone, not fused))
    heading("Set", "Pairs", "Refused", "Alone", "With the score", "Least gain")
    for name, results in found.items():
        before, after, refused = np.transpose(results)
        means = f"{before.mean():.3f}", f"{after.mean():.3f}", f"{(after - before).min():+.3f}"
        row(name, len(results), int(refused.sum()), *means)


def _timed(work: Callable[[], T]) -> tuple[T, float]:
    began = time.process_time()
    return work(), time.process_time() - began


def _for_parangonar(score: Score, played: Notes) -> tuple[Array, Array]:
    """The note arrays that partitura would give."""
    assert score.midi
    events = template_events(score.midi)
    start, end = (TempoMap.of(events).ticks(s) / events.division for s in score.notes.columns[:2])

    def table(notes: Notes, **columns: Any) -> Array:
        columns |= {"pitch": notes.pitch, "id": np.arange(len(notes)).astype(str)}
        return np.asarray(
            np.rec.fromarrays(
                list(columns.values()), dtype=[(name, each.dtype) for name, each in columns.items()]
            )
        )

    return (
        table(score.notes, onset_beat=start, duration_beat=end - start, is_grace=start < 0),
        table(played, onset_sec=played.onset_s, duration_sec=played.duration_s),
    )


def _parangonar_map(pairs: list[dict[str, str]], score: Notes, played: Notes) -> list[Floats]:
    """Each written onset, and the median onset of the notes that were matched to it."""
    onsets_s = defaultdict(list)
    for pair in (pair for pair in pairs if pair["label"] == "match"):
        written_s = score.onset_s[int(pair["score_id"])]
        onsets_s[written_s].append(played.onset_s[int(pair["performance_id"])])
    return list(np.transpose([(at, np.median(onsets_s[at])) for at in sorted(onsets_s)]))


@app.command()
def beats(asap: Path) -> None:
    """On a folder of ASAP's works: beats placed within 50 ms, and the CPU time for a work.

    Greenroom's time is that of a whole fusion, and parangonar's that of its alignment alone.
    """
    # partitura would download a soundfont as it is imported, if it found FluidSynth.
    sys.modules["fluidsynth"] = None  # type: ignore[assignment]
    from parangonar import DualDTWNoteMatcher  # type: ignore[import-not-found, unused-ignore]

    found: dict[str, list[tuple[Any, float, float]]] = defaultdict(list)
    matcher = DualDTWNoteMatcher()
    for path in (path for path in sorted(asap.rglob("*.mid")) if path.stem != "midi_score"):
        paths = path, path.with_stem("midi_score")
        played, score = map(notes_in, paths)
        played_s, written_s = (
            np.loadtxt(each.with_name(f"{each.stem}_annotations.txt"), usecols=0) for each in paths
        )
        if len(played_s) != len(written_s):
            continue
        arrays = _for_parangonar(score, played.notes)
        if not found:  # Both warm up, and numba compiles.
            matcher(*arrays), fuse([played, score])
        pairs, peer_s = _timed(partial(matcher, *arrays))
        fusion, own_s = _timed(partial(fuse, [played, score]))
        time_map = fusion.inputs[1].time_map
        assert time_map
        # Each beat is placed by the passage that was being played.
        starts_s = [each.reference_s[0] for each in time_map.passages[1:]]
        placed_s = np.array([each.on_reference(written_s) for each in time_map.passages])
        own = placed_s[np.searchsorted(starts_s, played_s), np.arange(len(played_s))]
        from_s, to_s = _parangonar_map(pairs, score.notes, played.notes)
        for name, beats_s, cpu_s in (
            ("Greenroom", own, own_s),
            ("parangonar", np.interp(written_s, from_s, to_s), peer_s),
        ):
            found[name].append((np.mean(np.abs(beats_s - played_s) <= 0.05), cpu_s, peer_s / cpu_s))
    heading("", "Works", "Beats within 50 ms", "Mean CPU, ms", "Least speed-up")
    for name, results in found.items():
        share, times_s, ratio = np.transpose(results)
        row(name, len(results), f"{share.mean():.3f}", 1000 * times_s.mean(), ratio.min())


@app.command()
def sizes(files: list[Path]) -> None:
    """MIDI files one after another, against a copy with errors and rubato, at three lengths."""
    parts: list[Notes] = []
    for path in files:
        parts.append(notes_in(path).notes.retimed(shift_s=parts[-1].end_s if parts else 0))
    whole, rng = Notes.joined(parts), np.random.default_rng(0)
    heading("Minutes", "Notes", "CPU, ms", "Peak memory, MB")
    for minutes in (3, 30, 120):
        score = whole[whole.onset_s < 60 * minutes]
        played = _with_rubato(simulated(score, rng, 0.05), rng)
        work = partial(fuse, [Score(played, stated_precision=0.9), score])
        cpu_s = _timed(work)[1]
        tracemalloc.start()
        work()
        row(minutes, len(score), 1000 * cpu_s, tracemalloc.get_traced_memory()[1] / 1e6)
        tracemalloc.stop()


def _with_rubato(notes: Notes, rng: np.random.Generator) -> Notes:
    written_s = np.arange(0, notes.end_s + 4, 2.0)
    played_s = np.cumsum(2 * rng.lognormal(0, 0.15, len(written_s)))
    onset_s, offset_s = (np.interp(s, written_s, played_s) for s in notes.columns[:2])
    return Notes.of(onset_s, offset_s, *notes.columns[2:])


@app.command()
def pieces(files: list[Path]) -> None:
    """How often two different MIDI files are fused, and each with a noisy copy in other timing."""

    def is_fused(pair: tuple[Notes, Notes]) -> bool:
        with suppress(DifferentPerformancesError):
            return bool(fuse(pair))
        return False

    all_notes, rng = [notes_in(path).notes for path in files], np.random.default_rng(0)
    takes = [(_with_rubato(simulated(notes, rng, 0.25), rng), notes) for notes in all_notes]
    heading("", "Pairs", "Fused")
    for name, pairs in (("Different", list(combinations(all_notes, 2))), ("Copies", takes)):
        row(name, len(pairs), sum(map(is_fused, pairs)))


if __name__ == "__main__":
    app()
