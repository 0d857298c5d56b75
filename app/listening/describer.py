"""The describer: a network that scores mel levels of the mid and the side, eight times a second.

models/live_studio has its recipe and its card.
"""

from dataclasses import dataclass

import numpy as np

from app.arrays import Floats
from app.learning.runtime import Network, shipped_network
from app.listening import mel

FILE = "live_studio/describer.onnx"
RANGE_DB = 66  # Of its input, below the reference level.
STRIDE = 8  # Mel frames for each frame of its output.
FRAME_S = STRIDE * mel.HOP_S
CUES = ("crowd", "venue", "speech")  # Logits, learned from the simulator.
# Logits of the AudioSet classes that bear on an audience, with YAMNet's numbers for them.
CLASSES = {
    "clapping": 58, "applause": 62, "cheering": 61, "crowd": 64, "singing": 24, "choir": 25,
    "speech": 0, "laughter": 13, "whistling": 35, "shout": 6, "small room": 500, "hall": 501,
    "public space": 502, "music": 132,
}  # fmt: skip
SCORES = len(CUES) + 2 * len(CLASSES)
# YAMNet's logits are low, since each of AudioSet's classes is rare. Chosen on real recordings.
CLAPS_OFFSET, SINGING_OFFSET = 5.0, 1.0
# Imitations of YAMNet's hidden layers (events) and Whisper's (voices), on the mid and the side.
EMBEDDINGS = ("events", "voices", "side events", "side voices")
EMBEDDING_WIDTH = 64
HIDDEN_LAYERS, HIDDEN_WIDTH = 2, 512  # The ReLU of the second temporal block, and the last ReLU.


@dataclass(frozen=True)
class Description:
    """The cues, the classes in the mid and then in the side, and any embeddings."""

    rows: Floats  # Of shape (rows, frames).

    def __len__(self) -> int:
        return int(self.rows.shape[1])

    def cue(self, name: str) -> Floats:
        """One of CUES, of shape (frames,)."""
        return np.asarray(self.rows[CUES.index(name)])

    def classes(self, *names: str) -> Floats:
        """Some of CLASSES, of shape (mid and side, names, frames)."""
        both = self.rows[len(CUES) : SCORES].reshape(2, len(CLASSES), len(self))
        return both[:, [list(CLASSES).index(name) for name in names]]

    @property
    def audience(self) -> Floats:
        """Log odds of a crowd, or of the thin applause that only YAMNet's classes catch."""
        claps = self.classes("applause", "clapping")[0].max(axis=0)
        return np.asarray(np.maximum(self.cue("crowd"), claps + CLAPS_OFFSET))

    @property
    def music(self) -> Floats:
        """Log odds of music. YAMNet's class is low for voices alone, so its singing counts too."""
        music, *voices = self.classes("music", "singing", "choir")[0]
        return np.asarray(np.maximum(music, np.max(voices, axis=0) + SINGING_OFFSET))

    @property
    def embeddings(self) -> Floats:
        """Of shape (EMBEDDINGS, EMBEDDING_WIDTH, frames)."""
        return self.rows[SCORES:].reshape(len(EMBEDDINGS), EMBEDDING_WIDTH, -1)


def network() -> Network:
    return shipped_network(FILE)


def describe(power: Floats, reference_db: float) -> tuple[Description, list[Floats]]:
    """The outputs, and each hidden layer with shape (HIDDEN_WIDTH, frames).

    `power` has shape (mid and side, bands, mel frames), and at least STRIDE frames.
    """
    outputs, *hidden = network()(mel.network_input(mel.decibels(power), reference_db, RANGE_DB))
    return Description(outputs), [layer[:, 0] for layer in hidden]


class HiddenStatistics:
    """The mean and the standard deviation over time of each hidden unit, from running sums."""

    def __init__(self) -> None:
        self._frames = 0
        self._sums = np.zeros((2, HIDDEN_LAYERS, HIDDEN_WIDTH))

    def add(self, hidden: list[Floats], counted: Floats) -> None:
        """Add the frames for which `counted` is 1 and not 0."""
        self._frames += int(counted.sum())
        for index, layer in enumerate(hidden):
            self._sums[:, index] += layer @ counted, np.square(layer) @ counted

    def vector(self) -> Floats:
        """For each layer in turn, its means and then its deviations."""
        mean, square = self._sums / max(self._frames, 1)
        return np.hstack([mean, np.sqrt((square - mean**2).clip(0))]).ravel().astype(np.float32)
