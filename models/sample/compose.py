"""Make the README's sample: a generated piano piece in an invented hall, then applause."""

from pathlib import Path

import numpy as np
import typer

from app.evaluation.degradations import noise_tail, with_reverb
from app.media.encode import encode
from app.media.notes import Notes
from models.live_studio.layers import LENGTH, clapping, ramp
from models.sounds import RATE_HZ, add_at, at_level, load_all
from models.transcription.bank import Family, load_bank
from models.transcription.mixes import perform

CHORDS = (
    (48, 55, 64, 67, 72), (47, 55, 62, 67, 74), (45, 57, 64, 69, 72), (43, 55, 64, 67, 71),
    (41, 57, 60, 65, 69), (40, 55, 60, 67, 72), (38, 57, 62, 65, 72), (43, 55, 62, 65, 71),
)  # fmt: skip
FIGURE = (0, 1, 2, 4, 3, 2, 3, 1)
STEP_S = 0.23


def compose(bank: Path, claps: Path, out: Path) -> None:
    rng = np.random.default_rng(0)
    pitch = [chord[voice] for chord in CHORDS for voice in FIGURE]
    step = np.arange(len(pitch))
    onset_s, end_s = 0.2 + STEP_S * step + rng.normal(0, 0.006, len(step)), 0.4 + STEP_S * len(step)
    figure = Notes.of(
        onset_s, onset_s + np.where(step % 8, 0.4, 1.7), pitch, rng.integers(58, 80, len(step))
    )
    notes = Notes.joined(
        [figure, Notes.of([end_s], end_s + 1.8, [36, 48, 64, 67, 72], 80)]
    ).ended_by_restrikes()
    start = int((end_s + 1.8) * RATE_HZ)
    mix = at_level(
        perform(load_bank(bank), Family.PIANO, notes, start + 7 * RATE_HZ, rng).samples, -24
    )
    hands = load_all(claps.glob("handclap*"))
    applause = clapping(hands, 90, rng) * ramp(0, 0.8) * (1 - ramp(3, 4))
    add_at(mix, at_level(applause[:LENGTH], -29), start)
    mix = with_reverb(mix, noise_tail(1.3, RATE_HZ, rng), -3)
    out.write_bytes(
        encode(
            0.8 * mix / np.abs(mix).max(),
            RATE_HZ,
            container="mp3",
            codec="libmp3lame",
            bit_rate=40_000,
        )
    )


if __name__ == "__main__":
    typer.run(compose)
