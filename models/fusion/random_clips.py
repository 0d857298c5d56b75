"""Random notes and simulated transcribers, so that the network leans on no music or engine."""

import numpy as np
from scipy.special import expit

from app.arrays import Floats
from app.media.notes import Notes, Score
from app.transcription.neural import FAINT_THRESHOLD
from models.fusion.clips import COPIES, Clip
from models.fusion.simulated_inputs import OVERTONES, SLIPS
from models.sounds import log_uniform, pick

# How much noise each transcriber adds to a note's clarity, and whether it reports faint notes.
TRANSCRIBER_NOISE = {
    "neural": ((0.1, 0.7), True),
    "first": ((0.3, 1.2), True),
    "basic pitch": ((1.0, 2.5), False),
    "nmf": ((1.5, 3.0), False),
}


def random_clip(count: int, rng: np.random.Generator) -> Clip:
    """Every true note and every tempting false one has a clarity, which all transcribers share."""
    onset_s = 1 + np.cumsum(rng.exponential(1 / log_uniform(2, 14, rng), count))
    if rng.random() < 0.3:
        step_s = rng.uniform(0.12, 0.4)
        onset_s = step_s * (onset_s / step_s).round()
    length_s = log_uniform(0.1, 0.6, rng) * rng.lognormal(0, pick([0, 0.5], rng), count)
    pitch = rng.integers(rng.integers(30, 60), rng.integers(72, 96), count)
    truth = Notes.of(onset_s, onset_s + length_s, pitch).without_unisons()
    decoys = truth[rng.random(len(truth)) < rng.uniform(0.2, 0.8)]
    shift = rng.choice(pick([(12,), OVERTONES, OVERTONES + SLIPS], rng), len(decoys))
    decoys = Notes.of(decoys.onset_s, decoys.offset_s, decoys.pitch + shift, confidence=0)
    sounds = Notes.joined([truth, decoys]).without_unisons()
    clarity = rng.normal(rng.uniform(1.6, 3) * (2 * sounds.confidence - 1), rng.uniform(1, 1.8))
    jitter_s, log_stretch = rng.uniform(0.004, 0.012), pick([0, 0, 0.3], rng)

    def noted(log_odds: Floats, late_s: Floats, *, has_faint: bool) -> Score:
        peak, at_s = expit(log_odds), sounds.onset_s + late_s
        end_s = at_s + sounds.duration_s * rng.lognormal(0, log_stretch, len(sounds))
        found = Notes.of(at_s, end_s, sounds.pitch, 20 + 100 * peak, peak)
        faint = found[(found.confidence > FAINT_THRESHOLD) & (found.confidence < 0.5)]
        return Score(found[found.confidence >= 0.5], faint=faint if has_faint else None)

    heard = {}
    for name, (noises, has_faint) in TRANSCRIBER_NOISE.items():
        own, late_s = (
            rng.normal(0, size, len(sounds)) for size in (rng.uniform(*noises), jitter_s)
        )
        for copy in COPIES:
            harm = 0 if copy == "dry" else rng.uniform(0, 0.3 if copy == "room" else 1.2)
            degraded = (clarity + own + rng.normal(-harm / 3, harm, len(sounds))) / (1 + harm / 4)
            shaken_s = late_s + rng.normal(0, harm * jitter_s / 2, len(sounds))
            heard[name, copy] = noted(degraded, shaken_s, has_faint=has_faint)
    return Clip("random", truth, heard)
