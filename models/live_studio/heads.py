"""Fit the shipped heads to whole simulated tracks."""

import io
import json
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import soxr
import torch

from app.arrays import Floats
from app.learning import learners
from app.learning.dataset import Dataset, stacked
from app.learning.ensemble import Spec
from app.learning.files import write_files
from app.learning.model import Calibration, Model
from app.listening.mel import RATE_HZ
from app.listening.whole import hear_whole
from app.live_studio import paper
from app.live_studio.listening import parts_of
from app.live_studio.training import fit
from app.live_studio.views import PARTS, features_of
from app.media.encode import encode
from app.media.recording import Recording
from app.vocabulary import LIVE, STUDIO
from models.live_studio import fingerprint
from models.live_studio.bank import STORED_RMS, Bank, Part
from models.live_studio.simulator import ENDING, MIDDLE, OPENING, Tracks
from models.sounds import log_uniform

BATCHES, ROWS = 100, 8
SCENES = (OPENING, MIDDLE, MIDDLE, ENDING)
# The shares below are set so that the cues' means are near those of released recordings.
HALL_SHARE, DRY_SHARE = 0.08, 0.65  # Most released concerts sound like a studio during a song.
EXCERPT_SHARE = 0.12  # Of tracks: a preview of 33 s from the middle.
CUT_SHARE = 0.04  # Of tracks: longer, and still without their real edges.
GAPLESS_SHARE = {LIVE: 0.45, STUDIO: 0.08}  # Of edges: no gap beyond them.
FADE_IN_SHARE = {LIVE: 0.45, STUDIO: 0.0}  # Besides the simulator's own fades.
DYING_AWAY_SHARE = {LIVE: 0.15, STUDIO: 0.75}
FADE_IN_S, DYING_AWAY_S, FADE_DB = (0.4, 3), (2.5, 8), -50
GAP_HISS = 2e-4 / STORED_RMS  # -74 dBFS. Digital silence would be cut off, and leave no gap.
# The simulated log odds of live are scaled and shifted by two values, chosen on released tracks.
REAL_SCALE, REAL_BIAS = 0.76, -0.15


def simulated_scenes(bank: Path, batches: int = BATCHES) -> Iterator[Floats]:
    """Batches of shape (ROWS, SCENES, mid and side, samples). Every other row is live."""
    clips = Bank(bank, Part.HELD_OUT)
    for batch in range(batches):
        torch.manual_seed(batch)
        tracks = Tracks(clips, ROWS, HALL_SHARE, DRY_SHARE)
        scenes = [tracks.scenes(torch.full((ROWS, 1, 1), position)).sound for position in SCENES]
        yield torch.stack(scenes, 1).half().numpy()


def assembled(scenes: Floats, label: str, rng: np.random.Generator) -> Floats:
    """A track's left and right, of shape (2, samples)."""
    opening, first, second, ending = scenes.astype(np.float32)
    if (kind := rng.random()) < EXCERPT_SHARE + CUT_SHARE:
        mid, side = np.hstack([first, second] * (2 if kind < EXCERPT_SHARE else 3))
    else:
        if rng.random() < FADE_IN_SHARE[label]:
            opening *= _fade_in(opening.shape[1], log_uniform(*FADE_IN_S, rng))
        if rng.random() < DYING_AWAY_SHARE[label]:
            ending *= _fade_in(ending.shape[1], log_uniform(*DYING_AWAY_S, rng))[::-1]
        gaps_s = [
            log_uniform(0.2, 4, rng) * (rng.random() > GAPLESS_SHARE[label]) for _ in range(2)
        ]
        before, after = (rng.normal(0, GAP_HISS, (2, int(gap_s * RATE_HZ))) for gap_s in gaps_s)
        mid, side = np.hstack([before, opening, first, first, second, second, ending, after])
    return np.asarray(np.stack([mid + side, mid - side]) * STORED_RMS, np.float32)


def _fade_in(length: int, fade_s: float) -> Floats:
    """Gains that rise evenly in dB from FADE_DB."""
    return np.asarray(10 ** (np.interp(range(length), (0, fade_s * RATE_HZ), (FADE_DB, 0)) / 20))


def pool_of(batches: Iterable[Floats]) -> Dataset:
    """A batch is a group, since its tracks are played at the same speeds."""
    rows, labels, groups = [], [], []
    for batch, tracks in enumerate(batches):
        for row, scenes in enumerate(tracks):
            label = LIVE if row % 2 else STUDIO
            stereo = assembled(scenes, label, np.random.default_rng([batch, row]))
            with Recording(io.BytesIO(encode(stereo, RATE_HZ, codec="pcm_f32le"))) as recording:
                parts = parts_of(hear_whole(recording))
            first = round(parts.opening.start_s * RATE_HZ)
            mono = stereo[:, first : first + paper.LENGTH_S * RATE_HZ].mean(axis=0)
            cues = {name: view for name, view in features_of(parts).items() if name in PARTS}
            rows.append(cues | paper.views_of(soxr.resample(mono, RATE_HZ, paper.RATE_HZ)))
            labels.append(label)
            groups.append(f"simulated {batch}")
    return Dataset.of(stacked(rows), labels, groups)


def shipped_model(seed_set: Dataset) -> Model:
    """Heads on the cues alone: from the hidden layers they would learn the simulator's habits."""
    model = fit(seed_set, members=[Spec(part, (part,), learners.logistic) for part in PARTS])
    simulated = model.merger.calibration
    bias = REAL_SCALE * simulated.bias + REAL_BIAS * (np.array(model.classes) == LIVE)
    real = Calibration(REAL_SCALE * simulated.scale, bias)
    return replace(model, merger=replace(model.merger, calibration=real))


def write(seed_set: Dataset, folder: Path) -> None:
    """Write model.zip, model-pool.zip and the fingerprint of the features that they rest on."""
    write_files(shipped_model(seed_set), seed_set, folder / "model")
    recorded = {"model": fingerprint.sha256(folder), "features": fingerprint.features()}
    (folder / fingerprint.FILE).write_text(json.dumps(recorded, indent=2) + "\n")
