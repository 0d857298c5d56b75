"""Every call and command, on small, usual and large inputs, beside the peers."""

import io
import subprocess
import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import typer

from app.media.encode import encode
from app.media.midi import read_midi, write_midi
from app.media.notes import Notes
from app.media.recording import Recording
from benchmarks import peers
from benchmarks.measuring import cpu_s, heading, memory_mb, row, running, timed
from tests.servers import GREENROOM
from tests.sounds import dense

RATE_HZ = 44_100
FORMATS = {
    "mp3": ("mp3", "libmp3lame"),
    "aac": ("mp4", "aac"),
    "flac": ("flac", "flac"),
    "wav": ("wav", "pcm_s16le"),
}
SMALL_S, USUAL_S, LARGE_S = 18, 180, 1800


def recordings(song: Path, folder: Path) -> dict[tuple[int, str], Path]:
    """Stereo at 44.1 kHz; 192 kbit/s where lossy."""
    with Recording(song) as recording:
        samples = recording.read(RATE_HZ)
    files = {}
    for seconds in (SMALL_S, USUAL_S, LARGE_S):
        mono = np.resize(samples, seconds * RATE_HZ)
        for name, (container, codec) in FORMATS.items():
            files[seconds, name] = path = folder / f"{seconds}.{name}"
            if not path.exists():
                stereo, quick = (
                    np.stack([mono, np.roll(mono, 40)]),
                    {"aac_coder": "fast", "compression_level": "7"},
                )
                options = quick if name in ("mp3", "aac") else None
                path.write_bytes(
                    encode(
                        stereo,
                        RATE_HZ,
                        container=container,
                        codec=codec,
                        bit_rate=192_000,
                        codec_options=options,
                    )
                )
    return files


def scores(piece: Path, folder: Path) -> dict[int, Path]:
    notes, files = read_midi(piece.read_bytes()).notes, {}
    for count in (300, 3000, 30_000, 300_000):
        repeats = [
            notes.retimed(shift_s=n * np.ceil(notes.end_s)) for n in range(count // len(notes) + 1)
        ]
        files[count] = folder / f"{count}.mid"
        files[count].write_bytes(write_midi(Notes.joined(repeats)[:count]))
    return files


def analyses(server: Any, audio: dict[tuple[int, str], Path], midi: dict[int, Path]) -> None:
    def call(
        path: str, name: str, files: list[bytes], peer: Callable[[], object] | None = None
    ) -> None:
        def send() -> None:
            # As streams, since httpx takes quadratic time to send large bytes.
            parts = [("file", io.BytesIO(data)) for data in files]
            server.api.post(path, files=parts).raise_for_status()

        wall, cpu = timed(send, partial(cpu_s, server))
        theirs = timed(peer)[1] if peer else None
        row(f"`{path}`", name, wall, cpu, theirs or "", theirs / cpu if theirs else "")

    heading("Call", "Input", "Wall ms", "Server CPU ms", "Peer CPU ms", "Times faster")
    for (seconds, name), path in audio.items():
        # soundfile, and so librosa and Basic Pitch, read no AAC.
        call(
            "/live-studio",
            f"{seconds} s {name}",
            [path.read_bytes()],
            None if name == "aac" else partial(peers.librosa_recipe, path),
        )
    for (seconds, name), path in audio.items():
        compared = name != "aac" and find_spec("basic_pitch")
        for engine in (
            ("neural", "nmf") if name == "mp3" else ("neural",) if seconds == USUAL_S else ()
        ):
            peer = (
                partial(peers.basic_pitch_notes, path) if compared and seconds < LARGE_S else None
            )
            call(
                f"/transcriptions?engine={engine}", f"{seconds} s {name}", [path.read_bytes()], peer
            )
    for count, path in midi.items():
        call(
            "/composer",
            f"{count:,} notes",
            [path.read_bytes()],
            partial(peers.music21_features, path) if count <= 3000 else None,
        )
    call("/composer", f"{USUAL_S} s mp3", [audio[USUAL_S, "mp3"].read_bytes()])
    for count in (1000, 10_000, 50_000):
        notes, rng = dense(count), np.random.default_rng(0)
        copies = [
            notes[rng.random(len(notes)) < 0.9].retimed(shift_s=shift_s) for shift_s in range(10)
        ]
        copies = [
            Notes.of(c.onset_s + rng.normal(0, 0.015, len(c)), c.offset_s, c.pitch) for c in copies
        ]
        call("/fusions", f"10 of {count:,} notes", list(map(write_midi, copies)))


def stored(server: Any, song: Path) -> None:
    heading("Call", "Wall ms")
    track = server.analysed(
        server.add(song.read_bytes(), ("live-studio", "composer", "transcription"))
    )
    again = partial(server.add, song.read_bytes())
    row("`POST /tracks`, bytes already known", timed(again, budget_s=0.3)[0])
    at = f"/tracks/{track['id']}"
    row(
        "`PUT` a label",
        timed(partial(server.ok, "PUT", f"{at}/labels/live-studio", json={"label": "live"}))[0],
    )
    for path in (
        "/tracks",
        at,
        f"{at}/results/live-studio",
        f"{at}/results/composer",
        f"{at}/notes",
        f"{at}/file",
        "/review",
        "/changes",
        "/export",
        "/jobs",
        "/admin/models",
    ):
        row(
            f"`GET {path.replace(track['id'], 'ID')}`",
            timed(partial(server.api.get, path), budget_s=0.3)[0],
        )


def commands(files: dict[str, Path]) -> None:
    heading("Command", "Wall ms")
    lines = {"--help": ["--help"]} | {
        f"analyze, {name}": ["analyze", str(path)] for name, path in files.items()
    }
    lines["analyze -a live-studio, song"] = ["analyze", "-a", "live-studio", str(files["song"])]
    for name, arguments in lines.items():
        row(
            name,
            timed(
                partial(subprocess.run, [*GREENROOM, *arguments], check=True, capture_output=True)
            )[0],
        )


def main(song: Path, piece: Path, keep_inputs_in: Path | None = None) -> None:
    """SONG is any recording and PIECE any MIDI file; both are repeated or cut to each size."""
    with TemporaryDirectory() as temporary:
        folder = keep_inputs_in or Path(temporary)
        audio, midi = recordings(song, folder), scores(piece, folder)
        peers.librosa_recipe(audio[SMALL_S, "wav"])  # It compiles on first use.
        began = time.perf_counter()
        with running() as server:
            print(
                f"Ready in {time.perf_counter() - began:.1f} s, using {memory_mb(server):.0f} MB."
            )
            analyses(server, audio, midi)
            stored(server, audio[USUAL_S, "mp3"])
        commands({"song": audio[USUAL_S, "mp3"], "3,000 notes": midi[3000]})


if __name__ == "__main__":
    typer.run(main)
