"""The stretches of a track that are listened to: its opening, some of its middle, its ending.

Decoding is most of a request's cost, so nothing else is read unless silence has to be skipped.
Digital silence, as players and editors add it, is cut off to the sample. What is merely quiet, such
as hiss or the tail of a fade, is then skipped by blocks.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from app.arrays import Floats
from app.errors import SilentError, TooShortError
from app.listening.mel import MID_AND_SIDE, OPPOSED_POWER, RATE_HZ
from app.listening.silence import Silence, without_clicks
from app.live_studio.listening import ONLY_SILENCE, SHORTEST_S, TOO_SHORT
from app.media.recording import Recording
from app.media.spectra import SILENCE

WHOLE_S = 45  # Up to this length a recording is decoded whole, and may be a preview.
OFF_CENTRE_S = 6  # With more silence at one end than the other, the middles are placed anew.
SEARCH_STEP_S = 60
OVERLAP_S = 1  # Between searched stretches, so that one of them holds the outermost second whole.


@dataclass(frozen=True)
class Placement:
    """Where windows go, and what counts as the silence before and after a track."""

    stereo: bool
    trims: bool  # Digital silence is cut off first, so that adding some moves no window.
    opening_s: float
    middle_s: float
    middles: int
    ending_s: float
    margin_s: tuple[float, float]  # Decoded beyond the opening and the ending, in case of silence.
    top_up: float  # An edge that silence shortens by this share is completed, not decoded again.
    seek_error: float  # A seek by an MP3's index can land this share of its length too early.
    part_s: float  # The length of every window in a recording that is decoded whole.
    block: int  # Samples over which amplitude is measured.
    silence: Silence

    def read(self, recording: Recording, start_s: float, end_s: float) -> "Window":
        span = start_s, end_s, RATE_HZ
        if not self.stereo:
            return Window(start_s, recording.excerpt(*span)[None])
        return Window(start_s, mid_and_side(recording.stereo_excerpt(*span)))

    def around(self, recording: Recording, centre_s: float, length_s: float) -> "Window":
        start_s = centre_s - length_s / 2
        return self.read(recording, start_s, start_s + length_s)

    def amplitude(self, window: "Window") -> Floats:
        """One value for each block of the first channel. Blocks ignore DC and lone clicks."""
        samples = window.samples[0]
        if self.block == 1 or len(samples) < self.block:
            return np.asarray(np.abs(samples[:: self.block]))
        blocks = samples[: len(samples) // self.block * self.block].reshape(-1, self.block)
        return without_clicks(np.sqrt(_variance(blocks)))

    def trimmed(self, window: "Window", *, backwards: bool) -> "Window":
        """Without the digital silence at one end."""
        if not self.trims:
            return window
        sounding = (np.abs(window.samples[0]) > SILENCE)[:: -1 if backwards else 1]
        silent = int(sounding.argmax()) if sounding.any() else len(window)
        return window.part(0 if backwards else silent, len(window) - silent)

    def aligned(self, window: "Window", time_s: float) -> "Window":
        """Without its first samples, so that its blocks are in step with one starting at a time."""
        first = round((time_s - window.start_s) * RATE_HZ) % self.block
        return window.part(first, len(window))


@dataclass(frozen=True)
class Window:
    start_s: float
    samples: Floats  # Of shape (1, samples) for mono, or (2, samples) for mid and side.

    def __len__(self) -> int:
        return int(self.samples.shape[1])

    @property
    def end_s(self) -> float:
        return self.start_s + len(self) / RATE_HZ

    def ending_at(self, end_s: float) -> "Window":
        return replace(self, start_s=max(end_s - len(self) / RATE_HZ, 0))

    def part(self, first: int, size: int) -> "Window":
        start_s = self.start_s + first / RATE_HZ
        return Window(start_s, self.samples[:, first : first + size])

    def then(self, later: "Window") -> "Window":
        return replace(self, samples=np.hstack([self.samples, later.samples]))

    def without_offset(self) -> "Window":
        return replace(self, samples=self.samples - self.samples.mean(axis=1, keepdims=True))


@dataclass(frozen=True)
class Placed:
    windows: list[Window]  # The opening, the middles and the ending. They may overlap.
    last: Window  # The stretch that ends where digital silence begins, or the file ends.


def mid_and_side(stereo: Floats) -> Floats:
    """Half the sum and half the difference of left and right."""
    channels = MID_AND_SIDE @ stereo
    mid, side = _variance(channels)
    return channels[::-1] if side > OPPOSED_POWER * mid else channels


def _variance(rows: Floats) -> Floats:
    """Of each row, in a fraction of the time that NumPy's `var` takes."""
    count = max(rows.shape[1], 1)
    mean = rows @ np.ones(rows.shape[1], np.float32) / count
    return np.asarray(np.maximum(np.vecdot(rows, rows) / count - mean**2, 0))


def place_windows(recording: Recording, placement: Placement) -> Placed:
    start_s, end_s = 0.0, recording.duration_s
    from_start = _inwards(recording, placement, backwards=False)
    from_end, last = _inwards(recording, placement, backwards=True), None
    if placement.trims and end_s > WHOLE_S:
        first, last = next(from_start), next(from_end)
        from_start, from_end = chain([first], from_start), chain([last], from_end)
        start_s, end_s = first.start_s, last.end_s
    if end_s - start_s > WHOLE_S:
        middles, centre_s = _middles(recording, placement, start_s, end_s), (start_s + end_s) / 2
        floor = placement.silence.floor(max(_loudest(middle, placement) for middle in middles))
        ending = _edge(recording, placement, from_end, floor, backwards=True)
        opening = _edge(recording, placement, from_start, floor, backwards=False)
        start_s, end_s = opening.start_s, ending.end_s
        if end_s - start_s > WHOLE_S:
            if abs(start_s + end_s - 2 * centre_s) > OFF_CENTRE_S:
                middles = _middles(recording, placement, start_s, end_s)
            heard = [one if _loudest(one, placement) > floor else opening for one in middles]
            return Placed([opening, *heard, ending], last or ending)
    return _parts_of(placement.read(recording, start_s, end_s + 1), placement)


def _parts_of(whole: Window, placement: Placement) -> Placed:
    """The windows of a short recording."""
    whole = placement.trimmed(placement.trimmed(whole, backwards=False), backwards=True)
    if not (span := _span(whole, placement)):
        raise SilentError(ONLY_SILENCE)
    sound = whole.part(span[0], span[1] - span[0])
    if len(sound) < SHORTEST_S * RATE_HZ:
        raise TooShortError(TOO_SHORT)
    size = round(placement.part_s * RATE_HZ)
    firsts = np.linspace(0, max(len(sound) - size, 0), placement.middles + 2).astype(int)
    return Placed([sound.part(first, size) for first in firsts], whole)


def _middles(
    recording: Recording, placement: Placement, from_s: float, to_s: float
) -> list[Window]:
    gaps = placement.middles + 1
    centres_s = [(from_s * (gaps - k) + to_s * k) / gaps for k in range(1, gaps)]
    return [placement.around(recording, at_s, placement.middle_s) for at_s in centres_s]


def _loudest(window: Window, placement: Placement) -> float:
    return float(placement.amplitude(window).max(initial=0))


def _span(
    window: Window, placement: Placement, floor: float | None = None
) -> tuple[int, int] | None:
    """The first audible sample and the one after the last, by default against the window's peak."""
    amplitude = placement.amplitude(window)
    loudest = float(amplitude.max(initial=0))
    loud = np.flatnonzero(amplitude > (floor or placement.silence.floor(loudest)))
    if loudest <= SILENCE or not len(loud):
        return None
    return int(loud[0]) * placement.block, int(loud[-1] + 1) * placement.block


def _inwards(recording: Recording, placement: Placement, *, backwards: bool) -> Iterator[Window]:
    """Ever longer stretches from one end of a recording, decoded as they are asked for."""
    duration_s = recording.duration_s
    overrun_s = placement.seek_error * duration_s if backwards else 0
    overlap_s = OVERLAP_S if placement.trims else 0
    length_s = placement.ending_s if backwards else placement.opening_s
    searched_s, step_s = 0.0, length_s + placement.margin_s[backwards]
    outermost_s = None  # Of the sound. Blocks are counted from there.
    while searched_s < duration_s:
        start_s = max(duration_s - searched_s - step_s, 0) if backwards else searched_s
        end_s = duration_s - searched_s if backwards else searched_s + step_s
        if overrun_s and not searched_s:  # The file's end tells where the seek really landed.
            window = placement.read(recording, start_s, end_s + overrun_s + SEARCH_STEP_S)
            window = window.ending_at(duration_s)
        else:
            window = placement.read(recording, start_s, end_s + overrun_s)
        if outermost_s is None:
            window = placement.trimmed(window, backwards=backwards)
            is_last = searched_s + step_s >= duration_s
            if len(window) > (0 if is_last else overlap_s * RATE_HZ):
                outermost_s = window.end_s if backwards else window.start_s
        if outermost_s is not None:
            yield placement.aligned(window, outermost_s)
        searched_s, step_s = searched_s + step_s - overlap_s, min(2 * step_s, SEARCH_STEP_S)
    raise SilentError(ONLY_SILENCE)


def _edge(
    recording: Recording,
    placement: Placement,
    stretches: Iterator[Window],
    floor: float,
    *,
    backwards: bool,
) -> Window:
    """The opening after any silence, or the ending before any."""
    length_s = placement.ending_s if backwards else placement.opening_s
    overrun_s = placement.seek_error * recording.duration_s if backwards else 0
    size = round(length_s * RATE_HZ)
    window, span = next((one, at) for one in stretches if (at := _span(one, placement, floor)))
    first = span[1] - size if backwards else span[0]
    missing = max(-first, first + size - len(window), 0)
    first_s = window.start_s + first / RATE_HZ
    last_s = first_s + length_s
    if missing <= placement.top_up * size:
        found = window.part(max(first, 0), size - missing)
        if not missing:
            return found
        if backwards:
            before = placement.read(recording, max(first_s, 0), found.start_s)
            return before.then(found).ending_at(last_s)
        return found.then(placement.read(recording, found.end_s, last_s))
    window = placement.read(recording, max(first_s, 0), last_s + overrun_s)
    if overrun_s and (
        again := _span(blocks := placement.aligned(window, last_s), placement, floor)
    ):
        end = again[1] + len(window) - len(blocks)
        return window.part(max(end - size, 0), min(end, size)).ending_at(last_s)
    return window
