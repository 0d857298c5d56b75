"""How well segments find applause, and the cue points of songs that are put between applause."""

import csv
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
import typer

from app.arrays import Floats
from app.compute.segments import segment_file
from app.evaluation.degradations import rms
from app.media.encode import encode
from app.media.limits import DEFAULT_LIMITS
from app.media.recording import Recording
from benchmarks import inputs
from benchmarks.measuring import heading, row

RATE_HZ = 44_100
EDGE_S, APPLAUSE_S, TOLERANCE_S = 20, 8, 1
SONG_FLOOR, APPLAUSE_FLOOR = 0.01, 0.05  # Of the peak. Quieter ends are cut off before joining.


def found_applause(tracks: list[dict[str, str]], folder: Path) -> None:
    heading("Tracks", "Files", "With applause")
    groups = {
        "Marked as ending in applause": [one for one in tracks if one.get("ends_in_applause")],
        "Studio": [one for one in tracks if one["label"] == "studio"],
    }
    for name, group in groups.items():
        answers = (segment_file(folder / one["file"], DEFAULT_LIMITS) for one in group)
        found = sum(any(part.kind == "applause" for part in one.segments) for one in answers)
        row(name, len(group), found)


def cue_points(songs: list[Path], applause: list[Path], count: int) -> None:
    """Each song is abridged to its first and last seconds. The applause is 0 to 12 dB below it."""
    rng, errors_s = np.random.default_rng(0), []
    clips = [_trimmed(path, APPLAUSE_FLOOR)[:, : APPLAUSE_S * RATE_HZ] for path in applause]
    with TemporaryDirectory() as folder:
        for index in rng.permutation(len(songs))[:count]:
            song = _trimmed(songs[index], SONG_FLOOR)
            song = np.hstack([song[:, : EDGE_S * RATE_HZ], song[:, -EDGE_S * RATE_HZ :]])
            before, after = (
                clips[at] * rms(song) / rms(clips[at]) * 10 ** (rng.uniform(-12, 0) / 20)
                for at in rng.integers(len(clips), size=2)
            )
            joined = encode(np.hstack([before, song, after]), RATE_HZ, codec="pcm_f32le")
            (path := Path(folder, "joined.wav")).write_bytes(joined)
            found = segment_file(path, DEFAULT_LIMITS)
            start_s, end_s = np.cumsum([before.shape[1], song.shape[1]]) / RATE_HZ
            errors_s += [(found.music_start_s or 0) - start_s, (found.music_end_s or 0) - end_s]
    heading("Cue points", f"Within {TOLERANCE_S} s", "Median error, s")
    row(len(errors_s), int(np.sum(np.abs(errors_s) <= TOLERANCE_S)), np.median(np.abs(errors_s)))


def _trimmed(path: Path, floor: float) -> Floats:
    with Recording(path) as recording:
        samples = recording.stereo_excerpt(0, recording.duration_s, RATE_HZ)
    level = np.abs(samples).max(axis=0)
    first, last = np.flatnonzero(level > floor * level.max())[[0, -1]]
    return samples[:, first:last]


def main(
    manifest: Annotated[Path, typer.Argument(help="With file, label and ends_in_applause.")],
    applause: Annotated[Path, typer.Argument(help="A folder of recordings of applause.")],
    songs: Annotated[int, typer.Option(help="How many to put between applause.")] = 100,
    cues_only: bool = False,
) -> None:
    with manifest.open(encoding="utf-8") as file:
        tracks = list(csv.DictReader(file))
    studio = [manifest.parent / one["file"] for one in tracks if one["label"] == "studio"]
    cue_points(studio, inputs.music(applause), songs)
    if not cues_only:
        found_applause(tracks, manifest.parent)


if __name__ == "__main__":
    typer.run(main)
