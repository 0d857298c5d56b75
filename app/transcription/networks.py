"""The shipped transcription networks, each with the settings that turn its output into notes."""

from dataclasses import dataclass, replace

# A sure onset is a triangle five frames wide, which this leaves at height 1. One whose time is in
# doubt, as with a voice or a bow, is spread wider and lower, and this gathers it up again.
GATHERING = (0.26, 0.39, 0.43, 0.39, 0.26)
BEAT_NETWORK = "beats/network.onnx"


@dataclass(frozen=True)
class NoteNetwork:
    """Networks from levels (2, frames, BINS) to logits (3, frames, KEYS), and how to read them.

    The probabilities of all `weights` are averaged. Their input is tuned by
    `Tuning(steady=steady_tuning, drifting=drifting_tuning)`, and with `removes_hum` has its mains
    hum subtracted. The onset output is smoothed along time by
    `onset_kernel`, and a peak is then a note from `onset_threshold` up. A key sounds above
    `sounding_threshold`. With `low_tones`, pure tones in the bass are read from the spectrum.
    `margin_frames` covers what the networks, the long window and peak picking see either way.
    The model card says how the thresholds were chosen.
    """

    weights: tuple[str, ...]
    steady_tuning: bool
    drifting_tuning: bool
    removes_hum: bool
    onset_kernel: tuple[float, ...]
    onset_threshold: float
    sounding_threshold: float
    low_tones: bool
    margin_frames: int


CURRENT = NoteNetwork(
    ("transcription/neural.onnx",),
    steady_tuning=True,
    drifting_tuning=True,
    removes_hum=True,
    onset_kernel=GATHERING,
    onset_threshold=0.5,
    sounding_threshold=0.6,
    low_tones=True,
    margin_frames=44,
)
# Composer versions that were trained on `notes-2` or `notes-1` go on reading these two.
SECOND = replace(CURRENT, drifting_tuning=False, removes_hum=False)
FIRST = NoteNetwork(
    ("transcription/network.onnx",),
    steady_tuning=False,
    drifting_tuning=False,
    removes_hum=False,
    onset_kernel=(1.0,),
    onset_threshold=0.45,
    sounding_threshold=0.55,
    low_tones=False,
    margin_frames=44,
)
ENSEMBLE = replace(
    CURRENT,
    weights=(*CURRENT.weights, *FIRST.weights, "transcription/wide.onnx"),
    margin_frames=56,
)
