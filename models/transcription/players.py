"""Play notes on recorded instruments and invented synthesisers, differently every time."""

from dataclasses import dataclass

import numpy as np
import scipy.fft
import scipy.signal

from app.arrays import Floats
from app.media.notes import Notes
from app.transcription.pitch_axis import hertz
from models.sounds import RATE_HZ, add_at, log_uniform, wander
from models.transcription.bank import OVERSAMPLING, Instrument, Sample
from models.transcription.oscillators import CONTROL_HZ, add_sample

TABLE = 4096  # Points in one cycle of a synthesiser's wave.
TUNING_ERROR = 0.05  # In semitones: what is left after a recording's tuning has been estimated.
SEAM_SHARE = 0.4  # Of wavering notes: their phase jumps regularly, as at the seam of a loop.
RESIDUE_S = 0.3  # The time constant of what still rings after a damper has landed.


@dataclass(frozen=True)
class Manner:
    """How an instrument is played. Intervals are in semitones, and times are time constants.

    `bends` and `slurs` are the shares of notes that slide into pitch and that have no attack of
    their own. `damping` is extra decay in nepers a second, and `tremolo` is in nepers. `stretch`
    is in cents a key. A piano's dampers land `damper_lag_s` after the release, and leave the share
    `residue` of a note ringing in the soundboard and the free strings.
    """

    release_s: float
    attack_s: float = 0
    damping: float = 0
    intonation: float = 0.03
    stretch: float = 0
    vibrato: float = 0
    tremolo: float = 0
    bends: float = 0
    slurs: float = 0
    dampers: bool = False
    damper_lag_s: float = 0
    residue: float = 0


@dataclass(frozen=True)
class Take:
    samples: Floats
    notes: Notes


def play(
    instrument: Instrument, notes: Notes, manner: Manner, length: int, rng: np.random.Generator
) -> Take:
    """The notes as they sounded: one that dies away ends there, unless `manner.dampers`."""
    mix = np.zeros(length, np.float32)
    borrowed = rng.normal(0, 2.5, 1) + rng.normal(0, 1, 128)  # A neighbour has another timbre.
    key_db = 2 * wander(128, 60, rng) + rng.uniform(-0.25, 0.08) * (np.arange(128) - 60)
    key_dull, range_db = rng.uniform(0, rng.uniform(0, 0.7), 128), rng.uniform(25, 55)
    key_tuning = rng.normal(0, manner.intonation, 128) + manner.stretch * np.arange(-60, 68) / 100
    key_tuning += rng.normal(0, TUNING_ERROR)
    # A second, delayed and detuned copy gives each key its own balance of partials, and beats.
    echo = rng.uniform(-0.75, 0.75, 128) * (rng.random() < 0.55)
    echo_delay = rng.integers(2, 90, 128)
    echo_speed = 1 + rng.normal(0, log_uniform(0.0003, 0.002, rng), 128)
    pitches = [np.array([sample.pitch for sample in layer]) for layer in instrument]
    offsets_s = notes.offset_s.copy()
    ringing_s = notes.onset_s + 99
    ringing_s = Notes(notes.onset_s, ringing_s, *notes.columns[2:]).ended_by_restrikes().offset_s
    for index, (onset_s, offset_s, pitch, velocity, _) in enumerate(notes.rows()):
        layer = int(min(max((velocity - 15) / 95, 0), 0.999) * len(instrument))
        nearest = np.abs(pitches[layer] - pitch - borrowed[pitch]).argmin()
        sample = instrument[layer][nearest]
        shift = pitch + key_tuning[pitch] - sample.pitch
        if not manner.dampers:
            audible_s = min(sample.audible_s * 2 ** (-shift / 12), 4 / max(manner.damping, 1e-3))
            offsets_s[index] = min(offset_s, onset_s + audible_s)
        held_s, restruck_s = offset_s - onset_s, ringing_s[index] - onset_s
        gain = _envelope(sample, pitch, held_s, restruck_s, manner, rng)
        gain *= 10 ** ((key_db[pitch] + range_db * np.log10(velocity / 127)) / 20)
        time_s = np.arange(len(gain)) / CONTROL_HZ
        speed = OVERSAMPLING * np.exp2((shift + _inflection(time_s, manner, rng)) / 12)
        position = 0.0
        if sample.sustained and rng.random() < manner.slurs:
            position = rng.uniform(0.3, 1) * sample.loop[0]
            gain *= 1 - np.exp(-time_s / rng.uniform(0.008, 0.035))
        pole = min(key_dull[pitch] + 0.45 * max(1 - velocity / 70, 0), 0.9)
        start, source = round(onset_s * RATE_HZ), (sample.wave, sample.loop, position)
        add_sample(mix, start, *source, speed, gain, pole)
        if echo[pitch]:
            start += int(echo_delay[pitch])
            add_sample(mix, start, *source, speed * echo_speed[pitch], gain * echo[pitch], pole)
    return Take(mix, Notes.of(notes.onset_s, offsets_s, notes.pitch, notes.velocity))


def _envelope(
    sample: Sample,
    pitch: int,
    held_s: float,
    restruck_s: float,
    manner: Manner,
    rng: np.random.Generator,
) -> Floats:
    release_s = manner.release_s * rng.uniform(0.7, 1.4)
    if manner.dampers:  # Bass strings are slow to stop, and the top ones have no dampers.
        release_s *= 6 if pitch > 89 else 1 + max(60 - pitch, 0) / 25
        held_s += manner.damper_lag_s * rng.uniform(0.4, 1.6)
    residue = manner.residue * rng.uniform(0.2, 1.5)
    tail_s = max(6 * release_s, RESIDUE_S * (6 + np.log(residue + 1e-9)))
    steps = int(min(held_s + tail_s, restruck_s + 0.25) * CONTROL_HZ) + 2
    time_s = np.arange(steps) / CONTROL_HZ
    released_s = np.maximum(time_s - held_s, 0)
    left = (1 - residue) * np.exp(-released_s / release_s)
    left += residue * np.exp(-released_s / RESIDUE_S)
    fall = manner.damping * time_s
    fall += np.maximum(time_s - restruck_s, 0) / rng.uniform(0.01, 0.05)
    if not sample.sustained:
        fall += 1.2 * np.maximum(time_s - sample.loop[1] / OVERSAMPLING / RATE_HZ, 0)
    if manner.tremolo:
        fall += manner.tremolo * tremolo(len(time_s), rng)
        fall += 0.25 * wander(len(time_s), int(2 * held_s), rng)
    gain: Floats = left * np.exp(-fall)
    return gain * (1 - np.exp(-time_s / manner.attack_s)) if manner.attack_s else gain


def tremolo(steps: int, rng: np.random.Generator) -> Floats:
    """A wave of about unit size and 3 to 7 Hz, whose rate and depth drift as a player's do."""
    seconds = steps // CONTROL_HZ
    rate_hz = rng.uniform(3, 7) + 0.3 * wander(steps, 2 * seconds, rng)
    depth = 1 + rng.uniform(0, 0.3) * wander(steps, 3 * seconds, rng)
    return np.asarray(depth * np.sin(2 * np.pi * (np.cumsum(rate_hz) / CONTROL_HZ + rng.random())))


def _inflection(time_s: Floats, manner: Manner, rng: np.random.Generator) -> Floats:
    """A note's departure from its pitch, in semitones."""
    curve = np.zeros(len(time_s))
    if manner.vibrato:
        depth = (
            manner.vibrato * rng.uniform(0.5, 1) * np.minimum(time_s / rng.uniform(0.01, 0.5), 1)
        )
        curve += depth * np.sin(2 * np.pi * rng.uniform(4, 7.5) * time_s + rng.uniform(0, 6))
        curve += rng.normal(0, manner.intonation)
    if manner.tremolo and rng.random() < SEAM_SHARE:
        loop = int(log_uniform(0.12, 0.9, rng) * CONTROL_HZ)
        curve[rng.integers(loop, 2 * loop) :: loop] += rng.normal(0, 2)
    if rng.random() < manner.bends:
        curve += rng.normal(-0.6, 0.8) * np.exp(-time_s / rng.uniform(0.015, 0.06))
    return curve


def strike(kit: Instrument, hits: Notes, length: int, rng: np.random.Generator) -> Floats:
    """Drums, each with its own tuning, level and decay. A hit's pitch is its General MIDI key."""
    mix = np.zeros(length, np.float32)
    for key in np.unique(hits.pitch):
        sample = min(kit[0], key=lambda sample: abs(sample.pitch - key))
        speed = OVERSAMPLING * 2 ** rng.normal(0, 0.2)
        steps = int(sample.loop[1] / speed / RATE_HZ * CONTROL_HZ) + 2
        gain = np.linspace(1, 0, steps) ** log_uniform(0.5, 4, rng)
        gain *= 10 ** (rng.normal(0 if key <= 40 else -9, 4) / 20)
        sound = np.zeros(steps * RATE_HZ // CONTROL_HZ, np.float32)
        add_sample(sound, 0, sample.wave, sample.loop, 0.0, np.full(steps, speed), gain, 0.0)
        for onset_s, _, _, velocity, _ in hits[hits.pitch == key].rows():
            add_at(mix, sound * (velocity / 127) ** 2, round(onset_s * RATE_HZ))
    return mix


def synthesiser(notes: Notes, rng: np.random.Generator, *, pure: bool = False) -> Instrument:
    """A random patch with samples for these notes: a sine if `pure`, else a filtered wave."""
    number = np.arange(1, 200)
    waves = (
        1 / number,
        (number % 2) / number,
        (number % 2) / number**2,
        np.sin(np.pi * number * rng.uniform(0.08, 0.45)) / number,
        rng.uniform(0.2, 1, 199) * np.isin(number, (1, 2, 3, 4, 6, 8)) / number**0.5,
        np.exp(rng.normal(0, 0.8, 199)) / number ** rng.uniform(0.5, 2.5),
        log_uniform(0.03, 0.8, rng) ** np.minimum(number - 1, 20),
    )
    partials = 1.0 * (number == 1) if pure else waves[rng.integers(len(waves))]
    time_s = np.arange(int(1.6 * OVERSAMPLING * RATE_HZ)) / (OVERSAMPLING * RATE_HZ)
    opening = np.exp(-time_s / log_uniform(0.03, 0.8, rng)).astype(np.float32)
    opening = 1 - opening if rng.random() < 0.15 else opening
    cutoffs = log_uniform(1.5, 30, rng) * np.array([[1], [log_uniform(1, 8, rng)]])
    voices = 1 if pure else rng.choice([1, 1, 2, 3])
    detunes = np.linspace(-1, 1, voices) * (voices > 1) * log_uniform(0.02, 0.2, rng)
    ratio, damping = number / cutoffs, rng.uniform(0.3, 1.5)
    filtered = partials / (1 - ratio**2 + 1j * damping * ratio)
    samples = []
    for pitch in np.unique(notes.pitch // 10 * 10 + 5):
        spectra = np.pad(filtered * (number * hertz(pitch) < 0.42 * RATE_HZ), ((0, 0), (1, 0)))
        spectra[:, 1] = filtered[:, 0]
        dull, bright = (TABLE * scipy.fft.irfft(spectra, TABLE)).astype(np.float32)
        wave = np.zeros(len(time_s), np.float32)
        for voice, detune in enumerate(detunes):
            cycles = time_s * hertz(pitch + detune) + rng.random()
            point = (cycles * TABLE).astype(np.intp) & (TABLE - 1)
            wave += 0.7**voice * (dull[point] + opening * (bright - dull)[point])
        samples.append(Sample.of(wave, float(pitch)))
    return [samples]


def overdriven(samples: Floats, rng: np.random.Generator) -> Floats:
    """Through a clipping amplifier and a loudspeaker cabinet."""
    cabinet = scipy.signal.butter(
        2, (90, rng.uniform(2200, 4500)), "band", fs=RATE_HZ, output="sos"
    )
    driven = scipy.signal.sosfilt(cabinet, samples) / (samples.std() + 1e-9)
    clipped = np.tanh(driven * log_uniform(0.5, 8, rng) + rng.uniform(0, 0.3))
    return np.asarray(scipy.signal.sosfilt(cabinet, clipped - clipped.mean()), np.float32)
