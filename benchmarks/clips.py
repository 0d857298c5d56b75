"""Make manifests of singing and of bands for `benchmarks.engines`. Neither is trained on."""

import csv
from collections.abc import Iterable
from pathlib import Path

import fluidsynth
import numpy as np
import soundfile
import typer

from app.arrays import Array
from app.media.midi import read_midi
from app.media.notes import Notes

RATE_HZ = 44_100
BAND_S = 30
FEWEST_DRUM_NOTES = 100
SINGERS_STEP = 3  # Every third recording.

cli = typer.Typer()


def rendered(midi: Path, soundfont: Path, length_s: int, rate_hz: int) -> Array:
    """The opening of a MIDI file as FluidSynth plays it, in 16-bit stereo."""
    options = {"synth.dynamic-sample-loading": 1}
    synth = fluidsynth.Synth(gain=0.3, samplerate=rate_hz, **options)
    synth.sfload(str(soundfont), update_midi_preset=1)
    synth.play_midi_file(str(midi))
    samples = np.asarray(synth.get_samples(length_s * rate_hz)).reshape(-1, 2)
    synth.play_midi_stop()
    synth.delete()
    return samples


@cli.command()
def bands(arrangements: Path, soundfont: Path, out: Path) -> None:
    """The opening of each General MIDI arrangement with drums, as FluidSynth plays it."""
    out.mkdir(parents=True, exist_ok=True)
    clips = []
    for path in sorted(arrangements.glob("*.mid")):
        score = read_midi(path.read_bytes())
        if score.drum_notes < FEWEST_DRUM_NOTES:
            continue
        audio = out / f"{path.stem}.flac"
        soundfile.write(audio, rendered(path, soundfont, BAND_S, RATE_HZ), RATE_HZ)
        notes = score.notes[score.notes.onset_s < BAND_S]
        clips.append((audio, Notes.of(notes.onset_s, notes.offset_s.clip(0, BAND_S), notes.pitch)))
    _write_manifest(clips, "band", out)


@cli.command()
def singing(ssvd: Path, out: Path) -> None:
    """From a folder of the Sight-singing Vocal Dataset v2.0 (Wang et al., ICASSP 2022)."""
    out.mkdir(parents=True, exist_ok=True)
    clips = []
    for audio in sorted(ssvd.glob("*.flac"))[::SINGERS_STEP]:
        onset_s, offset_s, pitch = np.loadtxt(audio.with_suffix(".txt")).T
        clips.append((audio, Notes.of(onset_s, offset_s, pitch.round())))
    _write_manifest(clips, "voice", out)


def _write_manifest(clips: Iterable[tuple[Path, Notes]], instrument: str, out: Path) -> None:
    with (out / "manifest.csv").open("w", encoding="utf-8", newline="") as file:
        manifest = csv.writer(file)
        manifest.writerow(("file", "notes", "instrument"))
        for audio, notes in clips:
            table, header = f"{audio.stem}.csv", "onset_s,offset_s,pitch"
            np.savetxt(
                out / table, np.stack(notes.columns[:3], 1), "%g", ",", header=header, comments=""
            )
            manifest.writerow((audio.resolve(), table, instrument))


if __name__ == "__main__":
    cli()
