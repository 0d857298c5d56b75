"""Fusions of one performance against their best inputs."""

import io
import zlib
from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import typer

from app.errors import DifferentPerformancesError
from app.evaluation.degradations import reverberant
from app.evaluation.manifest import read_manifest
from app.evaluation.note_scores import score_notes
from app.media.encode import encode
from app.media.midi import read_midi, write_midi
from app.media.notes import Notes, Score
from app.media.recording import Recording
from app.transcription.engines import ACCURATE, NEURAL, NMF
from app.transcription.fusion import fuse
from app.transcription.reading import fusion_input, heard, notes_in
from app.transcription.spectrogram import RATE_HZ
from app.transport.matching import match
from benchmarks.measuring import heading, row
from benchmarks.peers import basic_pitch_notes

SMALL_ERRORS = 0.02, 0.05, 0.08
MIXES = (
    ("recording", "`nmf`"),
    ("recording", "Basic Pitch"),
    ("recording", "`nmf`", "Basic Pitch"),
    ("recording", "`accurate`"),
    ("`neural`", "`nmf`"),
    ("`neural`", "`nmf`", "Basic Pitch"),
    ("recording", "simulated"),
    ("recording", "`nmf`", "simulated"),
    ("`neural`", "`nmf`", "simulated"),
    ("unmarked `neural`", "unmarked `nmf`", "Basic Pitch"),
    ("the truth", "unmarked `nmf`", "Basic Pitch"),
    ("reverberant recording", "`neural`"),
    ("reverberant recording", "unmarked `neural`"),
    ("recording", "unmarked reverberant `neural`"),
    ("recording", "the truth"),
    ("recording", "corrected `neural`"),
    *(("recording", f"simulated, {error:.0%}") for error in SMALL_ERRORS),
    ("recording", "the truth with 12% invented"),
)


def simulated(truth: Notes, rng: np.random.Generator, error: float, *, drops: bool = True) -> Notes:
    """A transcriber that drops and invents notes at random, and is 15 ms off."""
    kept, count = truth[rng.random(len(truth)) > error * drops], int(error * len(truth))
    invented_s = rng.uniform(truth.onset_s[0], truth.onset_s[-1], count)
    onset_s = np.append(kept.onset_s + rng.normal(0, 0.015, len(kept)), invented_s).clip(0)
    return Notes.of(
        onset_s,
        onset_s + np.append(kept.duration_s, np.full(count, 0.2)),
        np.append(kept.pitch, rng.choice(truth.pitch, count)),
    )


def corrected(found: Notes, truth: Notes) -> Notes:
    """A transcription with its false notes deleted and the missing ones put in."""
    right, true = match(found, truth, 0.05)
    return Notes.joined([found[np.sort(right)], truth[~np.isin(np.arange(len(truth)), true)]])


def inputs_of(path: Path, truth: Notes) -> dict[str, Score]:
    """The recordings, and everything else as it comes out of a MIDI file."""
    recording = fusion_input(path)
    rng = np.random.default_rng(zlib.crc32(path.name.encode()))
    notes = {
        "`neural`": recording.notes,
        "`accurate`": notes_in(path, engine=ACCURATE).notes,
        "`nmf`": notes_in(path, engine=NMF).notes,
        "Basic Pitch": basic_pitch_notes(path),
        "simulated": simulated(truth, rng, 0.14),
        "the truth": truth,
        "corrected `neural`": corrected(recording.notes, truth),
        **{f"simulated, {error:.0%}": simulated(truth, rng, error) for error in SMALL_ERRORS},
        "the truth with 12% invented": simulated(truth, rng, 0.12, drops=False),
    }
    with Recording(path) as sound:
        samples = reverberant(sound.read(RATE_HZ), RATE_HZ, rng)
    with Recording(io.BytesIO(encode(samples, RATE_HZ, codec="pcm_f32le"))) as sound:
        hall = heard(sound, NEURAL)
    notes["reverberant `neural`"] = hall.notes
    files = {name: read_midi(write_midi(found)) for name, found in notes.items()}
    for name in ("`neural`", "`nmf`", "reverberant `neural`"):
        files[f"unmarked {name}"] = replace(files[name], stated_precision=None)
    return files | {"recording": recording, "reverberant recording": hall}


def _in_one_key(inputs: list[Score]) -> bool:
    with suppress(DifferentPerformancesError):
        return not any(
            each.time_map and each.time_map.transposition for each in fuse(inputs).inputs
        )
    return False


def mixes(manifest: Path) -> None:
    """Onset F of the best input, of equal weights and of learned ones.

    A clip whose labels are in another key than its transcription is not counted, nor is a mix in
    which an input is transposed or all are refused.
    """
    scores: dict[tuple[str, tuple[str, ...]], list[list[float]]] = defaultdict(list)
    for entry in read_manifest(manifest, ("file", "notes", "instrument")):
        truth = notes_in(Path(entry["notes"]), tables=True).notes
        available = inputs_of(Path(entry["file"]), truth)
        if not _in_one_key([available["recording"], available["the truth"]]):
            continue
        alone = {name: score_notes(truth, score.notes).f for name, score in available.items()}
        kind = "Piano" if entry["instrument"] == "piano" else "Other instruments"
        for mix in MIXES:
            inputs = [available[name] for name in mix]
            if _in_one_key(inputs):
                fused = [fuse(inputs, weights).notes for weights in ([1] * len(mix), None)]
                each = (alone[name] for name in mix)
                scores[kind, mix].append([*(score_notes(truth, notes).f for notes in fused), *each])
    for kind in sorted({kind for kind, _ in scores}, reverse=True):
        heading(kind, "Clips", "Best input", "Equal weights", "Learned", "Gain")
        for mix in MIXES:
            equal, learned, *means = np.mean(scores[kind, mix], axis=0)
            figures = (f"{value:.3f}" for value in (max(means), equal, learned))
            row(", ".join(mix), len(scores[kind, mix]), *figures, f"{learned - max(means):+.3f}")


if __name__ == "__main__":
    typer.run(mixes)
