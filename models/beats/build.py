"""Gather the data and train the beat and key models: python -m models.beats.build BUILD"""

import json
from collections.abc import Iterable
from pathlib import Path

import typer

from models.beats.keys import fit_profiles
from models.beats.pieces import Piece, arrangements
from models.beats.train import train, write_network
from models.sources import Clones, gather
from models.transcription.free_scores import LISTING, free_scores

HERE = Path(__file__).parent
BANDS = ("cc0-midis", "freedoom", "planetblupi-music-midi", "simutrans-data")
STEPS = 12_000


def train_all(
    scores: Iterable[bytes], bands: Iterable[bytes], steps: int, build: Path, out: Path
) -> None:
    """From MIDI files. Those without a usable beat are passed over."""
    read = (Piece.read(data, is_band=False) for data in scores)
    classical = [barred for piece in read if piece and (barred := piece.with_upbeat())]
    popular = [piece for data in dict.fromkeys(bands) if (piece := Piece.read(data, is_band=True))]
    write_network(train(classical, popular, steps, build / "beats.pt"), out / "network.onnx")
    (out / "keys.json").write_text(json.dumps(fit_profiles(classical).tolist()) + "\n")


def main(build: Path, clones: Clones = None, out: Path = HERE) -> None:
    """Work in BUILD, and write network.onnx and keys.json to --out."""
    folders = gather(LISTING, build / "sources", clones, BANDS)
    bands = (data for folder in folders.values() for data in arrangements(folder))
    train_all(map(Path.read_bytes, free_scores(build, clones)), bands, STEPS, build, out)


if __name__ == "__main__":
    typer.run(main)
