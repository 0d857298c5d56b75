"""The audio decoder: one open file, read as a stream of blocks or as excerpts."""

import io
import math
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property, partial
from pathlib import Path
from typing import BinaryIO, Self

import av
import numpy as np

from app.arrays import Floats
from app.errors import DamagedFileError, UnsupportedMediaError
from app.media.containers import Window, ends_early, links_of
from app.media.limits import DEFAULT_LIMITS, Limits
from app.media.mixdown import mixed_blocks, no_samples
from app.media.sound_track import CUT_OFF, DAMAGED, SoundTrack, check_length
from app.media.tags import read_tags

NO_AUDIO = "The file has an audio header but no readable audio."
Mix = Callable[[Iterator[av.AudioFrame]], Iterator[Floats]]


class Recording:
    """The sound of a file: its default audio track, or those of a chained Ogg one after another.

    Use as a context manager.
    """

    def __init__(self, source: Path | BinaryIO, limits: Limits = DEFAULT_LIMITS) -> None:
        self._file = source.open("rb") if isinstance(source, Path) else source
        self._limits = limits
        self._warnings: set[str] = set()
        try:
            first, *self._later_links = links = links_of(self._file)
            if ends_early(links[-1]):
                self._warnings.add(CUT_OFF)
            self._first = self._in_use = SoundTrack(first, limits, self._warnings)
        except BaseException:
            self._file.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._in_use.close()
        self._file.close()

    @property
    def warnings(self) -> tuple[str, ...]:
        """What was wrong with the parts read so far."""
        return tuple(sorted(self._warnings))

    @property
    def tags(self) -> Mapping[str, str]:
        """Each tag by its plain name, such as `albumartist`. Semicolons join several values.

        Text of an unstated code page comes as lone surrogates, not to be stored as they are.
        """
        whole = Window(self._file, 0, self._file.seek(0, io.SEEK_END))
        return read_tags(whole, self._first.tags)

    @property
    def duration_s(self) -> float:
        """The true length, whatever the header says."""
        return self._tracks[-1][2]

    def blocks(self, rate_hz: int, *, stereo: bool = False) -> Iterator[Floats]:
        """Yield the whole recording in constant memory, as float32 (samples,) or (samples, 2)."""
        mix = partial(mixed_blocks, rate_hz=rate_hz, stereo=stereo)
        return (block.T for block in self._whole(mix, rate_hz))

    def read(self, rate_hz: int) -> Floats:
        return np.concatenate(list(self.blocks(rate_hz)))

    def excerpt(self, start_s: float, end_s: float, rate_hz: int) -> Floats:
        """Decode only the mono samples between two times, or as many of them as exist."""
        return self._excerpt(start_s, end_s, rate_hz, stereo=False)

    def stereo_excerpt(self, start_s: float, end_s: float, rate_hz: int) -> Floats:
        """As `excerpt`, with shape (2, samples). Mono is doubled and surround is folded down."""
        return self._excerpt(start_s, end_s, rate_hz, stereo=True)

    def rough_blocks(self, start_s: float, end_s: float, rate_hz: int) -> Iterator[Floats]:
        """As `stereo_excerpt`, in constant memory and resampled only well enough for band levels.

        `end_s` may be infinite, and the last block may run on for a little.
        """
        mix = partial(mixed_blocks, rate_hz=rate_hz, stereo=True, rough=True)
        if start_s <= 0 and end_s == math.inf:
            return self._whole(mix, rate_hz)
        return self._between(start_s, end_s, mix, rate_hz)

    @cached_property
    def _tracks(self) -> list[tuple[SoundTrack, float, float]]:
        """Each link's track, with the times at which it starts and ends."""
        end_s = self._use(self._first).measure()
        tracks = [(self._first, 0.0, end_s)]
        for link in self._later_links:
            try:
                track = self._use(SoundTrack(link, self._limits, self._warnings))
            except (DamagedFileError, UnsupportedMediaError):
                self._warnings.add(CUT_OFF if link is self._later_links[-1] else DAMAGED)
                continue
            start_s, end_s = end_s, end_s + track.measure()
            check_length(end_s, self._limits)
            tracks.append((track, start_s, end_s))
        if not end_s:
            raise DamagedFileError(NO_AUDIO)
        return tracks

    def _use(self, track: SoundTrack) -> SoundTrack:
        """Keep one decoder open, however long the chain."""
        if track is not self._in_use:
            self._in_use.close()
            self._in_use = track
        return track

    def _whole(self, mix: Mix, rate_hz: int) -> Iterator[Floats]:
        samples = 0
        for track, _, _ in self._tracks:
            for block in mix(self._use(track).frames()):
                samples += block.shape[-1]
                check_length(samples / rate_hz, self._limits)
                yield block
        if not samples:
            raise DamagedFileError(NO_AUDIO)

    def _excerpt(self, start_s: float, end_s: float, rate_hz: int, *, stereo: bool) -> Floats:
        mix = partial(mixed_blocks, rate_hz=rate_hz, stereo=stereo)
        blocks = self._between(start_s, end_s, mix, rate_hz)
        samples = np.hstack([no_samples(stereo=stereo), *blocks])
        return samples[..., : round((end_s - start_s) * rate_hz)]

    def _between(self, start_s: float, end_s: float, mix: Mix, rate_hz: int) -> Iterator[Floats]:
        for track, first_s, last_s in self._tracks:
            if first_s < end_s and start_s < last_s:
                span_s = max(start_s - first_s, 0), end_s - first_s
                yield from _blocks_between(self._use(track), *span_s, mix, rate_hz)


def _blocks_between(
    track: SoundTrack, start_s: float, end_s: float, mix: Mix, rate_hz: int
) -> Iterator[Floats]:
    """Samples from `start_s` to the end of the frame that holds `end_s`."""
    first_s: list[float] = []

    def wanted() -> Iterator[av.AudioFrame]:
        time_s = 0.0
        for frame in track.frames(start_s):
            if not first_s and (stated_s := track.time_s(frame)) is not None:
                time_s = stated_s
            if time_s >= end_s:
                return
            length_s = frame.samples / (frame.sample_rate or 1)
            if not first_s and time_s + length_s > start_s:
                first_s.append(time_s)
            time_s += length_s
            if first_s:
                yield frame

    done = 0
    for block in mix(wanted()):
        yield block[..., max(round((start_s - first_s[0]) * rate_hz) - done, 0) :]
        done += block.shape[-1]
