"""The analyses through HTTP, in several codecs and sizes, beside their peers."""

import io
import time
from collections.abc import Callable, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any

import numpy as np
import typer

from app.analysis.source import Source
from app.compute.prediction import explain_file, shipped_version
from app.live_studio.analysis import LiveStudio
from app.media.limits import DEFAULT_LIMITS
from app.media.midi import write_midi
from app.media.notes import Notes
from app.transcription.engines import ENGINES, NEURAL
from benchmarks import inputs, peers
from benchmarks.measuring import cpu_s, heading, memory_mb, row, running, timed
from tests.sounds import dense

PARTS = ("labels", "segments", "notes", "composers", "fusions")
Peer = Callable[[Path], object]


def compare(server: Any, call: str, name: str, files: Sequence[Path], *others: Peer | None) -> None:
    """A row of means over the files. The peers read them from disk, in this warm process."""
    contents = [path.read_bytes() for path in files]

    def send() -> None:
        for data in contents:
            # As a stream, since httpx takes quadratic time to send large bytes.
            server.api.post(call, files={"file": io.BytesIO(data)}).raise_for_status()

    wall, cpu = (value / len(files) for value in timed(send, partial(cpu_s, server)))
    cells: list[object] = []
    for peer in others:
        theirs = timed(partial(_each, peer, files))[1] / len(files) if peer else None
        cells += [theirs or "", theirs / cpu if theirs else ""]
    row(name, wall, cpu, *cells)


def _each(peer: Peer, files: Sequence[Path]) -> None:
    for path in files:
        peer(path)


def _readable(name: str, peer: Peer | None) -> Peer | None:
    return None if "AAC" in name else peer  # The peers read through soundfile, which has no AAC.


def labels(server: Any, audio: inputs.Recordings, yamnet: Path | None) -> None:
    """The last peer is the same label from disk, as the others have it."""
    names = ("librosa", "Times faster", "YAMNet", "Times faster", "Without HTTP", "Its share")
    heading("Live or studio", "Wall ms", "CPU ms", *names)
    task = LiveStudio()
    own = partial(
        explain_file, task, shipped_version(task), limits=DEFAULT_LIMITS, options=task.options()
    )
    second = partial(peers.yamnet_edges, yamnet) if yamnet else None
    for name, files in (audio.small | audio.usual | audio.large).items():
        others = _readable(name, peers.librosa_recipe), _readable(name, second)
        compare(server, "/live-studio", name, files, *others, own)


def whole_tracks(server: Any, audio: inputs.Recordings) -> None:
    """The last peer is all that an import computes for a label, from disk."""
    heading("Segments", "Wall ms", "CPU ms", "A stored track's features", "Its share")
    for name, files in (audio.small | audio.usual | audio.large).items():
        compare(server, "/segments", name, files[:2], _stored_features)


def _stored_features(path: Path) -> None:
    with Source(path) as source:
        source.features(*LiveStudio.extractors)
        source.computed()


def notes(server: Any, audio: inputs.Recordings) -> None:
    heading("Transcription", "Wall ms", "CPU ms", "Basic Pitch", "Times faster")
    peer = peers.basic_pitch_notes if find_spec("basic_pitch") else None
    first = next(iter(audio.small.values()))[0].read_bytes()
    server.ok("POST", "/transcriptions", files={"file": first})  # It starts a child.
    for name, files in (audio.small | audio.usual).items():
        compare(server, "/transcriptions", name, files[:2], _readable(name, peer))
    compare(server, "/transcriptions", "30 min MP3", audio.large["30 min MP3"], None)
    name, files = next(iter(audio.usual.items()))
    for engine in sorted(ENGINES.keys() - {NEURAL.name}):
        compare(server, f"/transcriptions?engine={engine}", f"{name}, `{engine}`", files[:2], peer)


def composers(server: Any, audio: inputs.Recordings, midi: dict[int, Path]) -> None:
    heading("Composer", "Wall ms", "CPU ms", "music21", "Times faster")
    for count, path in midi.items():
        peer = peers.music21_features if count <= 3000 else None
        compare(server, "/composer", f"{count:,} notes", [path], peer)
    name, files = next(iter(audio.usual.items()))
    compare(server, "/composer", name, files[:2], None)


def fusions(server: Any) -> None:
    heading("Fusion", "Wall ms", "CPU ms")
    for count in (1000, 10_000, 50_000):
        whole, rng, copies = dense(count), np.random.default_rng(0), []
        for shift_s in range(10):
            copy = whole[rng.random(len(whole)) < 0.9].retimed(shift_s=shift_s)
            onset_s = copy.onset_s + rng.normal(0, 0.015, len(copy))
            copies.append(("file", write_midi(Notes.of(onset_s, copy.offset_s, copy.pitch))))
        send = partial(server.ok, "POST", "/fusions", files=copies)
        row(f"10 inputs of {count:,} notes", *timed(send, partial(cpu_s, server)))


def main(
    songs: Annotated[Path, typer.Argument(help="A folder with over 30 minutes of songs.")],
    pieces: Annotated[Path, typer.Argument(help="A folder of MIDI files.")],
    part: Annotated[list[str] | None, typer.Option(help=f"Some of {', '.join(PARTS)}.")] = None,
    yamnet: Annotated[Path | None, typer.Option(help="Its .tflite file, as a peer.")] = None,
    keep_inputs_in: Path | None = None,
) -> None:
    with TemporaryDirectory() as temporary:
        folder = keep_inputs_in or Path(temporary)
        audio, midi = (
            inputs.recordings(inputs.music(songs), folder),
            inputs.scores(inputs.music(pieces), folder),
        )
        peers.librosa_recipe(inputs.music(songs)[0])  # It compiles on first use.
        began = time.perf_counter()
        with running() as server:
            print(
                f"Ready in {time.perf_counter() - began:.1f} s, using {memory_mb(server):.0f} MB."
            )
            work = (
                partial(labels, server, audio, yamnet),
                partial(whole_tracks, server, audio),
                partial(notes, server, audio),
                partial(composers, server, audio, midi),
                partial(fusions, server),
            )
            for name, measure in zip(PARTS, work, strict=True):
                if name in (part or PARTS):
                    measure()


if __name__ == "__main__":
    typer.run(main)
