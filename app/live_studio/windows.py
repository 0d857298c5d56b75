"""The quick way to a track's parts: decoding only its edges and a little of its middle.

Decoding is most of a label request's cost. The windows lie on the frames of the whole pass, so the
two ways agree closely about a track's edges.
"""

from dataclasses import dataclass

import numpy as np

from app.arrays import Floats
from app.listening import mel
from app.listening.describer import SCORES, STRIDE, Description, HiddenStatistics, describe
from app.listening.silence import DIGITAL_FLOOR, INAUDIBLE
from app.listening.spectrogram import Spectrogram
from app.listening.stretch import (
    HOPS_PER_BLOCK,
    Stretch,
    block_amplitudes,
    frames_in,
    lasting_amplitudes,
    peaks_db,
    whole_frames,
)
from app.live_studio.listening import ENDING_S, OPENING_S, PREVIEW_S, Parts, parts_from
from app.media.recording import Recording

MIDDLE_S, MIDDLES = 1.5, 2
MARGIN_S = 2.0  # Decoded with the ending at first, since most files end in some silence.
LONGEST_EDGE_S = 150  # A recording with more silence at an edge is heard whole.
# The hidden layers' statistics need this many middles to stand for the whole track's.
HIDDEN_MIDDLES, HIDDEN_MIDDLE_S = 8, 3.0
# A longer recording may be a whole concert, and is probed for applause between its songs.
PROBED_FROM_S, PROBE_S, PROBE_STEP_S, MOST_PROBES = 600, 1.0, 30, 64


@dataclass(frozen=True)
class Window:
    first: int  # A frame of the spectrogram.
    power: Floats

    def __len__(self) -> int:
        return int(self.power.shape[2])

    @property
    def stop(self) -> int:
        return self.first + len(self)

    def part(self, first: int, stop: int) -> "Window":
        """From one frame of the spectrogram up to another."""
        first = max(first, self.first)
        return Window(first, self.power[..., first - self.first : stop - self.first])

    def then(self, later: "Window") -> "Window":
        return Window(self.first, np.concatenate([self.power, later.power], axis=2))

    def amplitudes(self) -> Floats:
        return block_amplitudes(mel.upright(self.power))

    def span(self, floor: float) -> range:
        """The frames from the first that is above an amplitude to the last."""
        loud = self.first + HOPS_PER_BLOCK * np.flatnonzero(
            lasting_amplitudes(self.amplitudes()) > floor
        )
        return range(loud[0], loud[-1] + HOPS_PER_BLOCK) if len(loud) else range(0)


@dataclass(frozen=True)
class Heard:
    """What the describer made of the windows."""

    parts: Parts
    hidden: list[list[Floats]]  # Each window's hidden layers.
    reference_db: float
    reader: "_Reader"


class _MostlySilentError(Exception):
    """An edge lies too far from the end of the file."""


def hear_windows(recording: Recording) -> Heard | None:
    """None for a recording that is short or mostly silent, and is better heard whole."""
    if recording.duration_s <= PREVIEW_S:
        return None
    try:
        return _heard(_Reader(recording))
    except _MostlySilentError:
        return None


def hidden_in_windows(heard: Heard) -> Floats:
    """The hidden layers' statistics over the windows, and over more from the middle."""
    reader, gaps = heard.reader, HIDDEN_MIDDLES + 1
    steps = [step for step in range(1, gaps) if step % (gaps // (MIDDLES + 1))]  # Not yet heard.
    more = reader.spread([step / gaps for step in steps], HIDDEN_MIDDLE_S)
    statistics = HiddenStatistics()
    for hidden in (*heard.hidden, *(reader.hear(one, heard.reference_db)[1] for one in more)):
        statistics.add(hidden, np.ones(hidden[0].shape[1], np.float32))
    return statistics.vector()


def _heard(reader: "_Reader") -> Heard:
    shares = [step / (MIDDLES + 1) for step in range(1, MIDDLES + 1)]
    middles = reader.spread(shares, MIDDLE_S)
    loudest = max((lasting_amplitudes(one.amplitudes()).max() for one in middles), default=0)
    floor = INAUDIBLE.floor(float(loudest))
    opening, ending = reader.opening(floor), reader.ending(floor, ENDING_S)
    middles = [
        one for one in middles if one.span(floor) and opening.stop < one.first < ending.first
    ]
    between_s = (ending.first - opening.stop) * mel.HOP_S
    if not middles or OPENING_S + between_s + ENDING_S <= PREVIEW_S:
        raise _MostlySilentError
    if between_s >= PROBED_FROM_S:
        count = min(round(between_s / PROBE_STEP_S), MOST_PROBES)
        middles += reader.spread([(step + 0.5) / count for step in range(count)], PROBE_S)
        middles.sort(key=lambda window: window.first)
    windows = [opening, *middles, ending]
    reference_db = mel.loud_db(np.hstack([peaks_db(window.power) for window in windows]))
    heard = [reader.hear(window, reference_db) for window in windows]
    first, *between, last = (stretch for stretch, _ in heard)
    lead = (opening.span(floor).start - opening.first) // HOPS_PER_BLOCK
    parts = parts_from(first, between, last, first.amplitudes[lead:], reader.stop, excerpt=False)
    return Heard(parts, [hidden for _, hidden in heard], reference_db, reader)


class _Reader:
    """Holds the frames at either end of a recording, and decodes further inwards when it must."""

    def __init__(self, recording: Recording) -> None:
        self._spectrogram = frames = Spectrogram(recording)
        self._head = Window(0, next(frames.from_start))
        first = frames.frame_at(recording.duration_s - ENDING_S - MARGIN_S)
        if first <= self._head.stop:
            raise _MostlySilentError
        self._tail = Window(first, frames.between(first))
        # A seek by an MP3's index can land seconds away. The file's end tells where it did, and
        # the last two frames lie beyond that.
        self._seek_error_s = recording.duration_s - frames.time_s(self._tail.stop - 2)
        last = self.ending(DIGITAL_FLOOR, length_s=1)
        self._sound_stop, self.stop = last.stop, last.amplitudes()  # Up to digital silence.

    def opening(self, floor: float) -> Window:
        """The start of what is above the floor."""
        while True:
            span = self._head.span(floor)
            first = span.start // STRIDE * STRIDE if span else self._head.stop + len(self._head)
            if (stop := first + _frames(OPENING_S)) <= self._head.stop:
                return self._head.part(first, stop)
            self._head = self._head.then(self._grown(self._head, self._head.stop, stop))

    def ending(self, floor: float, length_s: float) -> Window:
        """The end of what is above the floor."""
        while True:
            span = self._tail.span(floor)
            stop = span.stop if span else self._tail.first - len(self._tail)
            first = -(-stop // STRIDE) * STRIDE - _frames(length_s)
            if first >= self._tail.first:
                return self._tail.part(first, stop)
            self._tail = self._grown(self._tail, first, self._tail.first).then(self._tail)

    def spread(self, shares: list[float], length_s: float) -> list[Window]:
        """Windows centred on these shares of the way from the first sound to the last."""
        size = _frames(length_s)
        centres = (round(share * self._sound_stop / STRIDE) * STRIDE for share in shares)
        firsts = (max(centre - size // (2 * STRIDE) * STRIDE, STRIDE) for centre in centres)
        windows = (Window(at, self._spectrogram.between(at, at + size)) for at in firsts)
        return [window for window in windows if len(window) >= STRIDE]

    def hear(self, window: Window, reference_db: float) -> tuple[Stretch, list[Floats]]:
        """The describer's scores, and its hidden layers."""
        power = mel.without_faint_side(mel.upright(window.power))
        described, hidden = describe(whole_frames(power), reference_db)
        start_s = self._spectrogram.time_s(window.first)
        start_s += self._seek_error_s * (window.first >= self._tail.first)
        scores = Description(described.rows[:SCORES])
        return Stretch(start_s, scores, block_amplitudes(power)), hidden

    def _grown(self, edge: Window, first: int, stop: int) -> Window:
        """The frames that an edge needs next, with silence for any that the file lacks."""
        if (
            len(edge) * mel.HOP_S > LONGEST_EDGE_S
            or first < self._head.stop
            or stop > self._tail.first
        ):
            raise _MostlySilentError
        power = self._spectrogram.between(first, stop)
        missing = stop - first - power.shape[2]
        return Window(
            first, np.pad(power, ((0, 0), (0, 0), (0, missing)), constant_values=mel.NO_POWER)
        )


def _frames(length_s: float) -> int:
    """Mel frames, in whole frames of the describer."""
    return STRIDE * frames_in(length_s)
