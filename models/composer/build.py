"""Gather the data and train both composer versions: python -m models.composer.build build/composer

Each stage keeps its result in the folder, so a second run only trains. Delete a stage's folder to
have it made again.
"""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import joblib
import numpy as np
import typer

from app.analysis.packing import Features
from app.analysis.source import Source
from app.arrays import Floats
from app.composer.analysis import Composer
from app.composer.corpus import Example
from app.errors import TooShortError
from app.learning.files import write_files
from app.learning.overlap import file_marks
from models.composer import others, recordings, scores
from models.composer.manifests import Row, read_rows, write_rows
from models.sources import Clones, gather

HERE = Path(__file__).parent
SOUNDFONTS = ("fluid-soundfont-gm", "musescore-general-soundfont-lossless", "timgm6mb-soundfont")
RENDERED_SONGS = 90
# A model keeps this recording's features, read in the same way as those that it was trained on. A
# test compares them with what the extractors give today.
PROBE, PROBE_FILE = "probe", HERE.parent / "sample/concert.mp3"


def stage(folder: Path, make: Callable[[Path], Iterable[Row]]) -> list[Row]:
    manifest = folder / "manifest.csv"
    if not manifest.exists():
        folder.mkdir(parents=True, exist_ok=True)
        write_rows(manifest, list(make(folder)))
    return read_rows(manifest)


def _rendered(downloads: Path, rows: Sequence[Row], out: Path) -> Iterator[Row]:
    from models.composer.players import Players  # These two need FluidSynth.
    from models.transcription.soundfonts import Soundfonts

    for font in (path for name in SOUNDFONTS for path in (downloads / name).rglob("*.sf2")):
        (out / font.name).unlink(missing_ok=True)
        (out / font.name).symlink_to(font.resolve())
    rng = np.random.default_rng(0)
    voices = recordings.speakers(downloads / "fillets-ng-data-cs", rng)
    players = Players(Soundfonts(out), voices, rng)
    return recordings.written(recordings.rendered(rows, players), out)


def training_rows(build: Path, downloads: Path) -> list[Row]:
    corpus, rng = HERE / "corpus.toml", np.random.default_rng(0)
    classical = stage(build / "scores", lambda out: scores.scores(corpus, downloads, out))
    other = stage(build / "others", lambda out: others.written(others.pieces(downloads), out))
    free = [row for row in other if row.free]
    played = scores.to_render(corpus, classical)
    played += [free[index] for index in rng.permutation(len(free))[:RENDERED_SONGS]]
    return [
        *classical,
        *other,
        *stage(
            build / "real", lambda out: recordings.written(recordings.real(downloads, rng), out)
        ),
        *stage(build / "rendered", lambda out: _rendered(downloads, played, out)),
    ]


def _example(path: Path, sha256: str, extractors: Sequence[str]) -> Example | None:
    """All three arguments are the cache's key, so a new extractor reads each file again."""
    with Source(path) as source:
        try:
            return Composer().trainer().example(source, seed=int(sha256[:8], 16))  # type: ignore[no-any-return]
        except TooShortError:
            return None


def examples(rows: Sequence[Row], cache: Path) -> list[tuple[Row, str, Example]]:
    """Each usable row with its file's hash and its features."""
    read = joblib.Memory(cache, verbose=0).cache(_example)
    extractors = [extractor.name for extractor in Composer.extractors]
    hashes = [hashlib.sha256(row.file.read_bytes()).hexdigest() for row in rows]
    found = [
        (row, one, read(row.file, one, extractors)) for row, one in zip(rows, hashes, strict=True)
    ]
    return [(row, one, example) for row, one, example in found if example]


def probe_of(features: Features) -> Floats:
    return np.concatenate([features["descriptors"], features["sound"]])


def train_both(rows: Sequence[Row], cache: Path, out: Path) -> None:
    everything = examples(rows, cache)
    ((_, _, heard),) = examples([Row(PROBE_FILE, "", "", "", "", free=True)], cache)
    probe = probe_of(heard[0])
    for name, chosen in ("model", everything), ("free", [e for e in everything if e[0].free]):
        used, hashes, features = zip(*chosen, strict=True)
        labels, groups = np.array([(row.label, row.group) for row in used]).T
        model, seed_set = Composer().trainer().train(features, labels, groups)
        projector = {**model.projector, PROBE: probe}
        model = replace(model, projector=projector, pool_files=file_marks(hashes))
        write_files(model, seed_set, out / name)


def main(build: Path, clones: Clones = None, out: Path = HERE) -> None:
    """Work in BUILD, and write model.zip, free.zip and their seed sets to --out."""
    gather(HERE / "sources.toml", build / "sources", clones)
    rows = training_rows(build, build / "sources")
    write_rows(build / "manifest.csv", rows)
    train_both(rows, build / "features", out)


if __name__ == "__main__":
    typer.run(main)
