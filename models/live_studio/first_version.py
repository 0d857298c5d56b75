"""Fit the shipped heads to simulated tracks whose sounds the network has never heard."""

from pathlib import Path

import numpy as np
import typer

from app.cli.saving import save
from app.learning.dataset import Dataset, stacked
from app.learning.runtime import shipped_network
from app.live_studio.listening import hear, views_of
from app.live_studio.training import fit
from app.settings import Settings
from app.vocabulary import LIVE, STUDIO
from models.live_studio.simulate import STEPS_PER_DB


def build(held_out_shard: Path, out: Path) -> None:
    shard, network = dict(np.load(held_out_shard)), shipped_network("live_studio/network.onnx")
    rows = [
        views_of(
            hear(list(levels.astype(np.float32) / STEPS_PER_DB), network), excerpt=bool(excerpt)
        )
        for levels, excerpt in zip(shard["levels"], shard["excerpt"], strict=True)
    ]
    views = stacked(rows) | {name: shard[name].astype(np.float32) for name in ("mfcc", "beat")}
    pool = Dataset.of(views, np.where(shard["live"], LIVE, STUDIO), shard["artist"])
    print(save(Settings(), fit(pool), pool, out))


if __name__ == "__main__":
    typer.run(build)
