"""Gather the data and train the transcriber: python -m models.transcription.build build/notes

Each stage keeps its result in the folder, so a run that was stopped goes on from there.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import typer

from models.sources import Clones, gather, read_sources
from models.transcription import export, templates
from models.transcription.bank import Bank, load_bank
from models.transcription.free_scores import free_scores
from models.transcription.pack import pack
from models.transcription.train import train

HERE = Path(__file__).parent
AMBIENCE = HERE.parent / "live_studio/sources.toml"
AMBIENCE_KINDS = ("rooms/", "ovations/", "murmurs/", "noises/")
# Bach's chorales are in the measuring recordings, and the editions were added for the beat network.
UNUSED_SCORES = ("/BachJS/", "/chopin-editions/")


@dataclass(frozen=True)
class Stage:
    steps: int
    batch: int
    rate: float
    seed: int


# Each network's stages, in order. The narrow one starts from the first release's network.
NARROW = (Stage(7350, 4, 0.004, 1), Stage(770, 32, 0.003, 3), Stage(3800, 3, 0.001, 7))
WIDE = (Stage(18_700, 3, 0.004, 5),)


def gathered_bank(build: Path, clones: Path | None = None) -> Path:
    """The folder of the packed bank, which is made if it is not there. That needs FluidSynth."""
    if not (build / "bank/tables.npz").exists():
        gather(HERE / "sources.toml", build / "instruments", clones)
        ambience = [
            one.name for one in read_sources(AMBIENCE) if one.name.startswith(AMBIENCE_KINDS)
        ]
        gather(AMBIENCE, build / "ambience", clones, ambience)
        scores = [
            path
            for path in free_scores(build, clones)
            if not any(part in path.as_posix() for part in UNUSED_SCORES)
        ]
        pack(build / "instruments", build / "ambience", scores, build / "bank")
    return build / "bank"


def train_all(
    bank: Bank,
    build: Path,
    out: Path,
    narrow: Sequence[Stage] = NARROW,
    wide: Sequence[Stage] = WIDE,
) -> None:
    levels = export.calibration_levels(bank)
    for name, stages, start in (("neural", narrow, HERE / "network.onnx"), ("wide", wide, None)):
        weights = start
        for number, stage in enumerate(stages):
            checkpoint = build / f"{name}-{number}.pt"
            network = train(
                bank,
                checkpoint,
                stage.steps,
                stage.batch,
                stage.rate,
                start=weights,
                wide=name == "wide",
                seed=stage.seed,
            )
            weights = checkpoint
        export.quantise(network.cpu(), levels, out / f"{name}.onnx")
    templates.write_templates(bank, out / "templates.safetensors")


def main(build: Path, clones: Clones = None, out: Path = HERE) -> None:
    """Work in BUILD, and write neural.onnx, wide.onnx and templates.safetensors to --out."""
    train_all(load_bank(gathered_bank(build, clones)), build, out)


if __name__ == "__main__":
    typer.run(main)
