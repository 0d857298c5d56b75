"""A mixing desk for a batch of scenes. Sounds have shape (rows, mid and side, samples)."""

import math

import torch
from torch import Tensor, fft
from torch.nn import functional

from app.listening.mel import RATE_HZ
from models.live_studio.bank import CLIP_SAMPLES, Bank, Kind

LENGTH = 2**17  # 8.2 s.
SCENE_S = LENGTH / RATE_HZ
RESPONSE = 2**15  # Samples of an impulse response: 2 s.
# Playing this many samples in LENGTH changes pitch and tempo; each has a fast FFT.
STRETCHES = (114_688, 120_960, 122_880, 129_024, LENGTH, 138_240, 143_360, CLIP_SAMPLES)
OCTAVES = 10  # From 16 Hz.


def gain(level_db: Tensor) -> Tensor:
    return torch.pow(10, level_db / 20)


def rms(sound: Tensor) -> Tensor:
    return (sound.square().mean(dim=-1, keepdim=True).sum(dim=1, keepdim=True) + 1e-12).sqrt()


def convolved(sound: Tensor, response: Tensor) -> Tensor:
    size = LENGTH + RESPONSE
    wet: Tensor = fft.irfft(fft.rfft(sound, size) * fft.rfft(response, size), size)
    return wet[..., :LENGTH]


def saturated(sound: Tensor, drive: Tensor) -> Tensor:
    """Left and right clipped softly, at the same RMS."""
    mid, side = (sound * drive / rms(sound)).unbind(1)
    left, right = (mid + side).tanh(), (mid - side).tanh()
    clipped = torch.stack([left + right, left - right], 1)
    return clipped * (rms(sound) / rms(clipped))


def compressed(sound: Tensor, ratio: Tensor) -> Tensor:
    """Levels above half the mean, over 32 ms, are divided by `ratio`. The RMS is kept."""
    level = functional.avg_pool1d(sound.square().sum(1, keepdim=True), 512).sqrt()
    gains = (2 * level / rms(sound)).clamp(min=1) ** (1 / ratio - 1)
    squeezed = sound * functional.interpolate(gains, LENGTH, mode="linear")
    return squeezed * (rms(sound) / rms(squeezed))


class Mixer:
    """Random values have shape (rows, 1, 1), so that they apply to whole sounds."""

    def __init__(self, bank: Bank, rows: int) -> None:
        self.bank, self.rows, self.device = bank, rows, bank.device
        self.time_s = torch.arange(LENGTH, device=self.device) / RATE_HZ

    def uniform(self, low: float = 0, high: float = 1) -> Tensor:
        return low + (high - low) * torch.rand(self.rows, 1, 1, device=self.device)

    def log_uniform(self, low: float, high: float) -> Tensor:
        return self.uniform(math.log(low), math.log(high)).exp()

    def chance(self, share: float | Tensor) -> Tensor:
        return self.uniform() < share

    def level(self, low_db: float, high_db: float) -> Tensor:
        return gain(self.uniform(low_db, high_db))

    def wander(self, points: int) -> Tensor:
        """A random curve of about unit size."""
        knots = torch.randn(self.rows, 1, points, device=self.device)
        return functional.interpolate(knots, LENGTH, mode="linear")

    def colour(self, depth_db: float | Tensor, tilt_db: float | Tensor = 0) -> Tensor:
        """A random smooth frequency response with a slope per octave, as gains by FFT bin."""
        octaves = torch.arange(OCTAVES, device=self.device)
        knots_db = torch.randn(self.rows, 1, OCTAVES, device=self.device) * depth_db
        knots_db = knots_db + tilt_db * (octaves - OCTAVES / 2)
        position = (fft.rfftfreq(LENGTH, 1 / RATE_HZ, device=self.device) / 16).clamp(min=1).log2()
        return gain(knots_db @ (1 - (position - octaves[:, None]).abs()).clamp(min=0))

    def equalised(self, sound: Tensor, colour: Tensor) -> Tensor:
        """At the same RMS."""
        filtered: Tensor = fft.irfft(fft.rfft(sound) * colour)
        return filtered * (rms(sound) / rms(filtered))

    def noise(self, tilt_db: Tensor) -> Tensor:
        white = torch.randn(self.rows, 2, LENGTH, device=self.device)
        return self.equalised(white * 0.7, self.colour(3, tilt_db))

    def pick(self, kind: Kind) -> Tensor:
        """Stored clips, of CLIP_SAMPLES."""
        clips = self.bank.clips[kind]
        return clips[torch.randint(len(clips), (self.rows,), device=self.device)]

    def played(self, clips: Tensor, colour_db: float, *, from_end: Tensor | None = None) -> Tensor:
        """A scene's length at another speed, from the clips' starts or ends, or else anywhere."""
        size = STRETCHES[int(torch.randint(len(STRETCHES), ()))]
        if from_end is None:
            first = int(torch.randint(CLIP_SAMPLES - size + 1, ()))
            part = clips[..., first : first + size].float()
        else:
            part = torch.where(from_end, clips[..., -size:], clips[..., :size]).float()
        spectrum = fft.rfft(part)
        spectrum = functional.pad(spectrum, (0, LENGTH // 2 + 1 - spectrum.shape[-1]))
        sound: Tensor = fft.irfft(spectrum * self.colour(colour_db))
        return sound * (rms(part) / rms(sound))

    def mono(self, clips: Tensor, colour_db: float = 3) -> Tensor:
        """The clips' first channel, looped from anywhere."""
        return self.played(clips[:, :1].roll(int(torch.randint(CLIP_SAMPLES, ())), -1), colour_db)

    def spread(self, clips: Tensor, width: Tensor, colour_db: float = 3) -> Tensor:
        """A diffuse sound in stereo: its side is the same sound at another moment."""
        mid = self.mono(clips, colour_db)
        side = mid.roll(int(torch.randint(RATE_HZ, LENGTH - RATE_HZ, ())), -1)
        return torch.cat([mid, side * width], 1)

    def delayed(self, sound: Tensor, delay_s: Tensor) -> Tensor:
        index = torch.arange(LENGTH, device=self.device) - (delay_s * RATE_HZ).long()
        inside = (index >= 0) & (index < LENGTH)
        return sound.gather(2, index.clamp(0, LENGTH - 1).expand_as(sound)) * inside

    def reverb(self, decay_s: Tensor, measured_share: float) -> Tensor:
        """Stereo impulse responses of unit energy: decaying noise, or else a measured room."""
        time_s = self.time_s[:RESPONSE]
        noise = torch.randn(self.rows, 2, RESPONSE, device=self.device)
        lows = functional.avg_pool1d(noise, 7, 1, 3)
        fall = gain(-60 * time_s / decay_s)
        highs = (noise - lows) * self.level(-14, 0) * fall ** self.uniform(1, 3)
        made = (lows * fall + highs) * (time_s > self.uniform(0.004, 0.06))
        room = self.pick(Kind.ROOM)[..., :RESPONSE].float()
        # Noise of 16 ms decorrelates the side and keeps the decay.
        scatter = fft.rfft(noise[:, :1, :256] / 16, RESPONSE)
        room = room * (time_s > 0.003) * (1 - time_s / time_s[-1]).sqrt()
        room = torch.cat([room, fft.irfft(fft.rfft(room) * scatter)], 1)
        response = torch.where(self.chance(measured_share), room, made)
        return response / (rms(response) * math.sqrt(RESPONSE / 2))
