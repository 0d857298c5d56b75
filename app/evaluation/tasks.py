"""What the child processes compute for an evaluation, one file at a time."""

import io
import zlib
from dataclasses import asdict
from pathlib import Path

import numpy as np

from app.analysis.stored import Features
from app.analysis.tasks import notes_in
from app.arrays import Floats
from app.composer.training import both_readings
from app.evaluation.degradations import DEGRADATIONS
from app.evaluation.note_scores import score_notes, vote
from app.live_studio.listening import listen
from app.media.encode import encode
from app.media.limits import DEFAULT_LIMITS
from app.media.note_csv import read_note_csv
from app.media.notes import Notes
from app.media.recording import Recording
from app.transcription.engines import transcribe
from app.transcription.fusion import fuse
from app.transport.ptd import ptd
from app.vocabulary import Engine

RATE_HZ = 44_100
PREVIEW_S = 30


def composer_readings(path: str, seed: int) -> tuple[Features, Features]:
    return both_readings(notes_in(Path(path), DEFAULT_LIMITS).notes, seed)


def altered_recordings(path: str, reencode: bool) -> dict[str, Features]:
    """The features of a preview from a track's middle, and of copies that sound the same."""
    copies = {}
    with Recording(Path(path)) as recording:
        if (middle_s := recording.duration_s / 2) >= PREVIEW_S:
            preview = recording.excerpt(middle_s - PREVIEW_S / 2, middle_s + PREVIEW_S / 2, RATE_HZ)
            copies["middle"] = encode(preview, RATE_HZ)
        if reencode:
            mono = recording.read(RATE_HZ)
            copies["mono"], copies["20 dB quieter"] = (
                encode(mono, RATE_HZ),
                encode(mono / 10, RATE_HZ),
            )
            copies["mono MP3 at 64 kbit/s"] = encode(
                mono, RATE_HZ, container="mp3", codec="libmp3lame", bit_rate=64_000
            )
    features: dict[str, Features] = {}
    for name, data in copies.items():
        with Recording(io.BytesIO(data)) as copy:
            features[name] = listen(copy)
    return features


def transcription_scores(path: str, notes: str, engine: Engine) -> dict[str, dict[str, float]]:
    return _scores(notes, {engine.value: notes_in(Path(path), DEFAULT_LIMITS, engine).notes})


def fusion_scores(path: str, notes: str, engine: Engine) -> dict[str, dict[str, float]]:
    """Table 1 of Jin et al. for one clip."""
    rng = np.random.default_rng(zlib.crc32(Path(path).name.encode()))
    with Recording(Path(path)) as recording:
        samples = recording.read(RATE_HZ)
    found = {
        name: _heard(degrade(samples, RATE_HZ, rng), engine)
        for name, degrade in DEGRADATIONS.items()
    }
    copies = list(found.values())
    return _scores(notes, found | {"majority vote": vote(copies), "fused": fuse(copies).notes})


def _heard(samples: Floats, engine: Engine) -> Notes:
    with Recording(io.BytesIO(encode(samples, RATE_HZ, codec="pcm_f32le"))) as recording:
        return transcribe(recording, engine).notes


def _scores(notes: str, found: dict[str, Notes]) -> dict[str, dict[str, float]]:
    truth = read_note_csv(Path(notes).read_bytes()).notes
    return {
        name: asdict(score_notes(truth, guess))
        | ({"ptd": ptd(truth, guess)} if len(guess) and len(truth) else {})
        for name, guess in found.items()
    }
