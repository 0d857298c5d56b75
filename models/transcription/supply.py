"""A pool of dry clips with their targets, which other processes keep renewing."""

import mmap
import multiprocessing
import os
import time

import numpy as np

from app.arrays import Array
from app.media.notes import Notes
from app.transcription.pitch_axis import KEYS, LOWEST_PITCH
from app.transcription.spectrogram import FRAME_S, HOP
from models.transcription.bank import Bank
from models.transcription.mixes import LENGTH, Session

FRAMES = LENGTH // HOP
ONSET_REACH, ENDING_REACH = 2.5, 3.5  # Frames over which these targets fall from 1 to 0.
PLANES = 4
LOUDEST_VELOCITY = 0.85
TARGET_SCALE = 255
CLIP = np.dtype([("samples", np.int16, LENGTH), ("targets", np.uint8, (PLANES, FRAMES, KEYS))])


def targets(notes: Notes) -> Array:
    """Onset, sounding, velocity and ending: (PLANES, FRAMES, KEYS), from 0 to TARGET_SCALE."""
    planes, frame = np.zeros((PLANES, KEYS, FRAMES), np.float32), np.arange(FRAMES)
    notes = notes[(notes.pitch >= LOWEST_PITCH) & (notes.pitch < LOWEST_PITCH + KEYS)]
    loudest = notes.velocity.max(initial=1)
    for onset_s, offset_s, pitch, velocity, _ in notes.rows():
        onset, sounding, strength, ending = planes[:, pitch - LOWEST_PITCH]
        since = frame - onset_s / FRAME_S
        peak = 1 - np.abs(since) / ONSET_REACH
        strength[peak > onset] = LOUDEST_VELOCITY * velocity / loudest
        np.maximum(onset, peak, out=onset)
        sounding[(since >= -0.5) & (frame < offset_s / FRAME_S)] = 1
        np.maximum(ending, 1 - np.abs(frame - offset_s / FRAME_S) / ENDING_REACH, out=ending)
    return (TARGET_SCALE * planes.transpose(0, 2, 1)).round().astype(np.uint8)


class Supply:
    """Each worker overwrites its own share of the pool until the supply is closed."""

    def __init__(self, bank: Bank, *, seed: int, workers: int, clips_each: int) -> None:
        self._clips = _shared(CLIP, workers * clips_each).reshape(workers, clips_each)
        self.made = _shared(np.dtype(np.int64), workers)
        context = multiprocessing.get_context("fork")
        self._workers = [
            context.Process(target=self._render, args=(bank, seed, worker), daemon=True)
            for worker in range(workers)
        ]
        for process in self._workers:
            process.start()

    def close(self) -> None:
        for process in self._workers:
            process.kill()
            process.join()

    def batch(self, size: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Samples (size, LENGTH) and targets (size, PLANES, FRAMES, KEYS)."""
        while self.made.min() == 0:
            if not all(process.is_alive() for process in self._workers):
                raise ChildProcessError("A process that renders clips has failed.")
            time.sleep(0.1)
        worker = rng.integers(len(self.made), size=size)
        slot = rng.integers(self.made[worker].clip(max=self._clips.shape[1]))
        return self._clips["samples"][worker, slot], self._clips["targets"][worker, slot]

    def _render(self, bank: Bank, seed: int, worker: int) -> None:
        os.nice(10)
        while True:
            made = int(self.made[worker])
            take = Session(bank, np.random.default_rng([seed, worker, made])).clip()
            samples = take.samples * (32_000 / (np.abs(take.samples).max() + 1e-9))
            self._clips[worker, made % self._clips.shape[1]] = (samples, targets(take.notes))
            self.made[worker] += 1


def _shared(dtype: np.dtype, count: int) -> Array:
    return np.frombuffer(mmap.mmap(-1, count * dtype.itemsize), dtype)
