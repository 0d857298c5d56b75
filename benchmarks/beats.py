"""Beats, downbeats, metre and key beside librosa, and the clips that they are measured on.

A manifest has the columns `file`, `beats`, `metre` and `sharps`, which may be empty. A beats file
has a row for each beat: its time in seconds, and 1 if it is a downbeat.
"""

import csv
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import soundfile
import typer

from app.arrays import Floats
from app.media.bars import Bars, Metre
from app.media.limits import DEFAULT_LIMITS
from app.media.midi import read_midi
from app.media.midi_bars import stated_bars
from app.media.recording import Recording
from app.media.smf import read_events
from benchmarks.clips import FEWEST_DRUM_NOTES, rendered
from benchmarks.measuring import heading, row

RATE_HZ = 22_050
CLIP_S = 45
Clip = tuple[str, Floats, Bars, str]  # A name, samples, the true bars, and the key's sharps.

cli = typer.Typer()


@cli.command()
def asap(dataset: Path, soundfont: Path, out: Path) -> None:
    """The opening of one performance of each piece in a copy of the ASAP dataset."""

    def clips() -> Iterator[Clip]:
        performed = {
            path.parent: path
            for path in sorted(dataset.rglob("*.mid"), reverse=True)
            if path.stem != "midi_score"
        }
        for folder, path in sorted(performed.items()):
            text = path.with_name(f"{path.stem}_annotations.txt").read_text(encoding="utf-8")
            times, _, labels = zip(*(line.split("\t") for line in text.splitlines()), strict=True)
            metre = re.search(r",(\d+)/(\d+)", text)
            sharps = re.search(r",(-?\d+)$", text, re.MULTILINE)
            assert metre
            is_downbeat = np.char.startswith(labels, "db")
            bars = Bars(np.array(times, float), is_downbeat, Metre(int(metre[1]), int(metre[2])))
            name = "-".join(folder.relative_to(dataset).parts)
            yield (
                name,
                rendered(path, soundfont, CLIP_S, RATE_HZ),
                bars,
                sharps[1] if sharps else "",
            )

    _write(clips(), out)


@cli.command()
def bands(arrangements: Path, soundfont: Path, out: Path) -> None:
    """The opening of each General MIDI arrangement with drums, and the beats that it states."""
    _write(
        (
            (path.stem, rendered(path, soundfont, CLIP_S, RATE_HZ), bars, "")
            for path in sorted(arrangements.glob("*.mid"))
            if read_midi(path.read_bytes()).drum_notes >= FEWEST_DRUM_NOTES
            and (bars := _stated(path))
        ),
        out,
    )


@cli.command()
def charts(songs: Path, out: Path) -> None:
    """The second and third 45 s of Frets on Fire's songs, with the beats of their charts."""

    def clips() -> Iterator[Clip]:
        for path in sorted(songs.rglob("notes.mid")):
            tracks = [_read(path.with_name(name)) for name in ("song.ogg", "guitar.ogg")]
            mix = sum(track[: min(map(len, tracks))] for track in tracks) / np.float32(2)
            if bars := _stated(path):
                for start_s in (CLIP_S, 2 * CLIP_S):
                    samples = np.asarray(mix)[start_s * RATE_HZ : (start_s + CLIP_S) * RATE_HZ]
                    moved = Bars(bars.beats_s - start_s, bars.is_downbeat, bars.metre)
                    yield f"{path.parent.name}-{start_s}", samples, moved, ""

    _write(clips(), out)


@cli.command()
def score(manifests: list[Path]) -> None:
    """mir_eval's beat F, at 70 ms, averaged over clips."""
    import librosa
    from mir_eval.beat import f_measure

    from app.transcription.bars import transcribe_with_bars
    from app.transcription.engines import NEURAL

    heading("Set", "Clips", "Beat F", "librosa", "Downbeat F", "Beats in a bar", "Key signature")
    for manifest in manifests:
        scores = defaultdict(list)
        with manifest.open(encoding="utf-8") as file:
            entries = list(csv.DictReader(file))
        for entry in entries:
            path = manifest.parent / entry["file"]
            true_s, is_downbeat = np.loadtxt(manifest.parent / entry["beats"], ndmin=2).T
            found = transcribe_with_bars(path, DEFAULT_LIMITS, NEURAL).bars or Bars()
            _, peer_s = librosa.beat.beat_track(y=_read(path), sr=RATE_HZ, units="time")
            metre = Metre(*map(int, entry["metre"].split("/")))
            scores["beat"].append(f_measure(true_s, found.beats_s))
            scores["peer"].append(f_measure(true_s, peer_s))
            scores["downbeat"].append(f_measure(true_s[is_downbeat > 0], found.downbeats_s))
            scores["metre"].append(bool(found.metre and found.metre.beats == metre.beats))
            if entry["sharps"]:
                same = found.key and (found.key.sharps - int(entry["sharps"])) % 12 == 0
                scores["key"].append(bool(same))
        row(manifest.parent.name, len(entries), *(f"{np.mean(v):.3f}" for v in scores.values()))


def _stated(path: Path) -> Bars | None:
    return stated_bars(read_events(path.read_bytes(), DEFAULT_LIMITS)[0])


def _read(path: Path) -> Floats:
    with Recording(path) as recording:
        return recording.read(RATE_HZ)


def _write(clips: Iterable[Clip], out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    with (out / "manifest.csv").open("w", encoding="utf-8", newline="") as file:
        manifest = csv.writer(file)
        manifest.writerow(("file", "beats", "metre", "sharps"))
        for name, samples, bars, sharps in clips:
            soundfile.write(out / f"{name}.flac", samples, RATE_HZ)
            inside = (bars.beats_s >= 0) & (bars.beats_s < len(samples) / RATE_HZ)
            table = np.column_stack([bars.beats_s, bars.is_downbeat])[inside]
            np.savetxt(out / f"{name}.txt", table, "%g")
            manifest.writerow((f"{name}.flac", f"{name}.txt", bars.metre, sharps))


if __name__ == "__main__":
    cli()
