"""Training examples: a scene's mel levels, with what the simulator and the teachers say of it."""

import tempfile
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import soundfile
import torch
from torch import Tensor
from torch.nn import functional

from app.arrays import Floats
from app.listening import mel
from app.listening.describer import CLASSES
from models.live_studio.bank import Bank
from models.live_studio.mixer import LENGTH, rms
from models.live_studio.simulator import Tracks
from models.live_studio.teachers import Teachers

SECONDS = 8  # The teachers are asked about each eighth of a scene.
YAMNET_HOP_FRAMES = 102  # That eighth, in its frames of 10 ms.
COMPONENTS = 128  # Kept of each teacher's hidden layers, for the mid and for the side.
TOP, STEPS_PER_DB = 215, 2  # Levels are stored as bytes, with the music's loud bands at TOP.
CLASS_FLOOR, CLASS_CENTRE, CLASS_SCALE = -20, -10, 4  # Of YAMNet's logits.
CODED_SHARE = 1 / 12
# libsndfile's format, codec and range of compression levels: about 24 to 48 kbit/s.
CODECS = (
    ("OGG", "OPUS", 0.93, 0.975),
    ("OGG", "OPUS", 0.93, 0.975),
    ("OGG", "VORBIS", 0.9, 1.0),
    ("MP3", "MPEG_LAYER_III", 0.75, 0.92),
)


@dataclass(frozen=True)
class Examples:
    levels: Tensor  # Bytes of shape (examples, 2, bands, frames).
    targets: Tensor  # The simulator's, of shape (examples, 3, frames / 8).
    taught: Tensor  # The teachers' classes, then components: (examples, values, SECONDS).
    coded: Tensor  # The levels of some examples after a lossy codec.
    originals: Tensor  # Which examples those are.
    deviations: Tensor  # By which the components were divided, of shape (4, COMPONENTS).


@torch.no_grad()
def make_examples(
    bank: Bank, teachers: Teachers, rows: int, batches: int, limit_s: float
) -> Examples:
    """Simulate `batches` of `rows` scenes, or as many as `limit_s` allows."""

    def simulated() -> tuple[Tensor, Tensor]:
        position = torch.randint(3, (rows, 1, 1), device=bank.device)
        scenes = Tracks(bank, rows).scenes(position)
        return scenes.sound.nan_to_num(), scenes.targets.nan_to_num()

    first = [_ask(teachers, simulated()[0])[1] for _ in range(max(batches // 60, 1))]
    bases = [Basis.of(torch.cat(layers)) for layers in zip(*first, strict=True)]
    reference_db = float(levels_db(simulated()[0])[:, 0].amax(1).quantile(0.95, dim=1).median())

    def stored(sound: Tensor) -> Tensor:
        return (TOP + STEPS_PER_DB * (levels_db(sound) - reference_db)).round().clamp(0, 255).byte()

    levels, targets, taught, originals = [], [], [], []
    coding: list[Future[Floats]] = []
    began, rng = time.monotonic(), np.random.default_rng(0)
    with ThreadPoolExecutor(max(torch.get_num_threads() - 2, 1)) as threads:
        for batch in range(batches):
            sound, wanted = simulated()
            classes, hidden = _ask(teachers, sound)
            components = [basis(layers) for basis, layers in zip(bases, hidden, strict=True)]
            levels.append(stored(sound))
            targets.append(wanted.half())
            taught.append(torch.cat([classes, *components], 2).mT.half())
            if sum(not job.done() for job in coding[-rows:]) < rows * CODED_SHARE:
                for row, clip in enumerate(sound[: int(rows * CODED_SHARE) + 1].cpu().numpy()):
                    coding.append(threads.submit(_through_codec, clip, rng.spawn(1)[0]))
                    originals.append(batch * rows + row)
            if time.monotonic() - began > limit_s:
                break
    coded = [
        stored(
            torch.from_numpy(np.stack([job.result() for job in coding[at : at + rows]])).to(
                bank.device
            )
        )
        for at in range(0, len(coding), rows)
    ]
    return Examples(
        torch.cat(levels),
        torch.cat(targets),
        torch.cat(taught),
        torch.cat(coded),
        torch.tensor(originals, device=bank.device),
        torch.stack([basis.deviations for basis in bases]),
    )


@dataclass(frozen=True)
class Basis:
    """Principal components of standardised activations, half whitened, of unit mean variance.

    They are those of the means over half a scene, since a track's mean is what is stored.
    """

    mean: Tensor
    projection: Tensor
    deviations: Tensor

    @classmethod
    def of(cls, activations: Tensor) -> "Basis":
        rows = torch.unflatten(activations, 1, (2, -1)).mean(2).flatten(0, 1)
        mean, spread = rows.mean(0), rows.std(0)
        spread = spread + 0.2 * spread.mean()
        covariance = ((rows - mean) / spread).double().T.cov()
        variances, vectors = (part.float() for part in torch.linalg.eigh(covariance))
        deviations = variances.flip(0)[:COMPONENTS].clamp(min=1e-4).sqrt()
        deviations = (deviations * deviations.mean()).sqrt()
        projection = vectors.flip(1)[:, :COMPONENTS] / spread[:, None] / deviations
        return cls(mean, projection, deviations)

    def __call__(self, activations: Tensor) -> Tensor:
        return (activations - self.mean) @ self.projection


def levels_db(sound: Tensor) -> Tensor:
    """As `app.listening.mel.mel_power` in dB, for a batch."""
    window = torch.from_numpy(mel.WINDOW).to(sound.device)
    spectra = torch.stft(
        sound.flatten(0, 1),
        mel.DFT,
        mel.HOP,
        len(window),
        window,
        pad_mode="constant",
        return_complex=True,
    )
    filters = torch.from_numpy(mel.filters().T.copy()).to(sound.device)
    power = filters @ spectra[..., : LENGTH // mel.HOP].abs().square()
    return 10 * (torch.unflatten(power, 0, (-1, 2)) + 1e-16).log10()


def _ask(teachers: Teachers, sound: Tensor) -> tuple[Tensor, list[Tensor]]:
    """Class logits and hidden layers, each of shape (rows, SECONDS, values), mid before side.

    The side is brought to the mid's level. That of a mono recording is taken to be its mid.
    """
    mid = sound[:, :1]
    side = sound[:, 1:] + 0.03 * mid
    classes, hidden = [], []
    for channel in (mid, side * rms(mid) / rms(side)):
        yamnet = teachers.yamnet(0.1 * channel[:, 0], YAMNET_HOP_FRAMES)
        logits = yamnet[28][..., list(CLASSES.values())].clamp(min=CLASS_FLOOR)
        classes.append((logits - CLASS_CENTRE) / CLASS_SCALE)
        hidden.append(torch.cat([yamnet[23], yamnet[27]], 2).sqrt())
        whisper = teachers.whisper(0.1 * channel[:, 0])[-1]
        hidden.append(functional.adaptive_avg_pool1d(whisper.mT, SECONDS).mT)
    return torch.cat(classes, 2), hidden


def _through_codec(sound: Floats, rng: np.random.Generator) -> Floats:
    container, codec, least, most = CODECS[rng.integers(len(CODECS))]
    stereo = np.stack([sound[0] + sound[1], sound[0] - sound[1]], axis=1)
    peak = 1.2 * np.abs(stereo).max() + 1e-9
    with tempfile.NamedTemporaryFile() as file:
        level = rng.uniform(least, most)
        soundfile.write(
            file.name, stereo / peak, mel.RATE_HZ, codec, format=container, compression_level=level
        )
        left, right = soundfile.read(file.name, LENGTH, dtype="float32", fill_value=0)[0].T
    return np.asarray(np.stack([left + right, left - right]) * (peak / 2), np.float32)
