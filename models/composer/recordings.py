"""Render some of a corpus on piano, and write its manifest again with an `audio` column."""

import csv
from pathlib import Path

import numpy as np
import typer

from app.composer.performance import played
from app.evaluation.composer import FIVE
from app.evaluation.degradations import noise_tail, with_reverb
from app.evaluation.manifest import read_manifest
from app.media.encode import encode
from app.media.midi import read_midi
from models.sounds import RATE_HZ, pick
from models.transcription.sampler import load_pianos, play_piano

LENGTH_RANGE_S = (60, 240)


def render(manifest: Path, instruments: Path, out: Path, each: int = 24) -> None:
    entries, pianos, rng = (
        read_manifest(manifest, ("file", "label")),
        load_pianos(instruments),
        np.random.default_rng(0),
    )
    out.mkdir(parents=True, exist_ok=True)
    for composer in FIVE:
        fitting = [
            e
            for e in entries
            if e["label"] == composer
            and LENGTH_RANGE_S[0] < float(e["duration_s"]) < LENGTH_RANGE_S[1]
        ]
        for index in rng.permutation(len(fitting))[:each]:
            entry = fitting[index]
            notes = played(read_midi(Path(entry["file"]).read_bytes()).notes, rng)
            notes = notes[(notes.pitch >= 21) & (notes.pitch <= 108)].ended_by_restrikes()
            notes.velocity[:] = rng.normal(68, 10, len(notes)).clip(30, 110)
            samples = play_piano(pick(pianos, rng), notes, int(notes.end_s * RATE_HZ), 0, rng)
            samples = with_reverb(samples, noise_tail(1.2, RATE_HZ, rng), -5)
            entry["audio"] = f"{entry['line']}.wav"
            (out / entry["audio"]).write_bytes(
                encode(0.9 * samples / np.abs(samples).max(), RATE_HZ)
            )
    with (out / "manifest.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(
            file, ("file", "label", "group", "source", "audio"), extrasaction="ignore"
        )
        writer.writeheader()
        writer.writerows(entries)


if __name__ == "__main__":
    typer.run(render)
