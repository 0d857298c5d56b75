"""The two engines behind one call."""

from app.media.notes import Score
from app.media.recording import Recording
from app.transcription import neural, nmf, spectrogram
from app.vocabulary import Engine


def transcribe(recording: Recording, engine: Engine = Engine.NEURAL) -> Score:
    if engine is Engine.NMF:
        notes = nmf.transcribe(recording.blocks(nmf.RATE_HZ))
    else:
        notes = neural.transcribe(recording.blocks(spectrogram.RATE_HZ))
    return Score(notes, recording.warnings, recording.duration_s)
