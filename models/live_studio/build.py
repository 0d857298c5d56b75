"""Gather the live/studio model's open data, and train it.

    python -m models.live_studio.build build/live-studio

Without `--describer` it fits the heads to the shipped describer, in about ten minutes on one core.
"""

from pathlib import Path
from typing import Annotated

import typer

from models.live_studio import heads
from models.live_studio.bank import Part
from models.live_studio.filters import write_filters
from models.live_studio.pack import pack
from models.live_studio.teachers import convert
from models.live_studio.train import train
from models.sources import Clones, gather

HERE = Path(__file__).parent
LISTING = HERE / "sources.toml"


def build(
    work: Annotated[Path, typer.Argument(help="A folder for the sources and the bank of clips.")],
    out: Annotated[Path, typer.Option(help="Where model.zip and its pool go.")] = HERE,
    clones: Clones = None,
    describer: Annotated[
        bool, typer.Option(help="First replace the describer. Its extractors then need new names.")
    ] = False,
) -> None:
    sources, bank = work / "sources", work / "bank"
    folders = gather(LISTING, sources, clones or work / "clones")
    if describer:
        write_filters(HERE / "mel.safetensors")
        pack(sources, Part.TRAINING, bank)
        convert(next(folders["teachers/yamnet"].rglob("*.tflite")), bank / "teachers.safetensors")
        train(bank, HERE / "describer.onnx")
    pack(sources, Part.HELD_OUT, bank)
    heads.write(heads.pool_of(heads.simulated_scenes(bank)), out)


if __name__ == "__main__":
    typer.run(build)
