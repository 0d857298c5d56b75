"""Gather the data and train the reliability network: python -m models.fusion.build build/notes

The folder may be the transcriber's, whose bank of sounds and scores this recipe uses. Each stage
keeps its result there, so a run that was stopped goes on from there.
"""

import pickle
from itertools import islice
from pathlib import Path

import numpy as np
import typer

from models.fusion.cases import cases
from models.fusion.clips import corpus_of
from models.fusion.train import export, trained
from models.sources import Clones
from models.transcription.build import gathered_bank

SHIPPED = Path(__file__).parent / "reliability.onnx"


def main(
    build: Path,
    clones: Clones = None,
    out: Path = SHIPPED,
    clips: int = 1200,
    fusions: int = 40_000,
    steps: int = 18_000,
) -> None:
    """Work in BUILD, and write the network to --out."""
    bank, kept = gathered_bank(build, clones), build / f"fusion-clips-{clips}.pickle"
    if not kept.exists():
        kept.write_bytes(pickle.dumps(corpus_of(bank, clips)))
    corpus = pickle.loads(kept.read_bytes())
    examples = list(islice(cases(corpus, np.random.default_rng(0)), fusions))
    export(trained(examples, steps, build / "fusion.pt"), examples[0], out)


if __name__ == "__main__":
    typer.run(main)
