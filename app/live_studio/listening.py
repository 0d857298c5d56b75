"""A track's opening, middle and ending: cut from the whole pass, or decoded by themselves."""

from dataclasses import dataclass, replace

import numpy as np

from app.arrays import Floats
from app.errors import SilentError, TooShortError
from app.listening import mel
from app.listening.describer import SCORES, STRIDE, Description, HiddenStatistics, describe
from app.listening.silence import BLOCK_S, INAUDIBLE
from app.listening.stretch import (
    BLOCKS_PER_FRAME,
    Stretch,
    block_amplitudes,
    peaks_db,
    whole_frames,
)
from app.listening.whole import Hearing
from app.live_studio.views import STOP_BLOCKS, Parts
from app.live_studio.windows import (
    ONLY_SILENCE,
    SHORTEST_S,
    TOO_SHORT,
    WHOLE_S,
    Placement,
    Window,
    place_windows,
)
from app.media.recording import Recording

# The lengths were chosen on released recordings.
OPENING_S, MIDDLE_S, ENDING_S = 4.5, 2.5, 9
MIDDLES = 2
HIDDEN_MIDDLES = 8  # The hidden layers' statistics need this many to stand for the whole track's.
# A longer recording may be a whole concert, and is probed for applause between its songs.
PROBED_FROM_S, PROBE_S, PROBE_STEP_S, MOST_PROBES = 600, 1.0, 30, 64


def parts_of(hearing: Hearing) -> Parts:
    """Raises `SilentError` or `TooShortError` for a recording that cannot be judged."""
    whole, audible = hearing.stretch, np.flatnonzero(hearing.audible)
    if not len(audible):
        raise SilentError(ONLY_SILENCE)
    first, stop = int(audible[0]), int(audible[-1]) + 1
    if (length_s := (stop - first) * BLOCK_S) < SHORTEST_S - BLOCK_S:
        raise TooShortError(TOO_SHORT)
    sound = whole.part(first // BLOCKS_PER_FRAME, -(-stop // BLOCKS_PER_FRAME))
    count, opening, ending = len(sound), sound.frames(OPENING_S), sound.frames(ENDING_S)
    # The edges' cues are finer than a frame, so their amplitudes start and end on the block.
    amplitudes = whole.amplitudes[first:stop]
    start, end = sound.part(0, opening), sound.part(max(count - ending, 0), count)
    return Parts(
        replace(start, amplitudes=amplitudes[: len(start.amplitudes)]),
        [sound.part(min(opening, count // 3), max(count - ending, 2 * count // 3))],
        replace(
            end, amplitudes=end.amplitudes[: len(end) * BLOCKS_PER_FRAME - -stop % BLOCKS_PER_FRAME]
        ),
        stop=whole.amplitudes[-STOP_BLOCKS:],
        excerpt=length_s <= WHOLE_S,
    )


@dataclass(frozen=True)
class Sampled:
    """The describer on some windows of a recording: all that a label request decodes."""

    parts: Parts
    hidden: list[Floats]  # Each window's hidden layers.
    reference_db: float
    placement: Placement


def hear_windows(recording: Recording) -> Sampled | None:
    """The edges and a few seconds between them. None for a recording to be heard whole."""
    if recording.duration_s <= WHOLE_S:
        return None
    placement = _placement(mel.transform_for(recording.rate_hz).rate_hz)
    placed = place_windows(recording, placement)
    opening, *middles, ending = placed.windows
    if ending.end_s - opening.start_s <= WHOLE_S:
        return None
    if (between_s := ending.start_s - opening.end_s) >= PROBED_FROM_S:
        count = min(round(between_s / PROBE_STEP_S), MOST_PROBES)
        centres_s = opening.end_s + between_s * (np.arange(count) + 0.5) / count
        middles += [placement.around(recording, at_s, PROBE_S) for at_s in centres_s]
        middles.sort(key=lambda window: window.start_s)
    windows = [opening, *filter(len, middles), ending]
    powers = [_mel_power(window) for window in windows]
    reference_db = mel.loud_db(np.hstack([peaks_db(power) for power in powers]))
    stretches, hidden = zip(
        *(_heard(*pair, reference_db) for pair in zip(windows, powers, strict=True)), strict=True
    )
    stop = placement.amplitude(placed.last)[-STOP_BLOCKS:]
    parts = Parts(stretches[0], list(stretches[1:-1]), stretches[-1], stop, excerpt=False)
    return Sampled(parts, list(hidden), reference_db, placement)


def hidden_in_windows(recording: Recording, heard: Sampled) -> Floats:
    """The hidden layers' statistics over the sample's windows, and more from the middle."""
    hidden, gaps = list(heard.hidden), HIDDEN_MIDDLES + 1
    start_s, end_s = heard.parts.opening.start_s, heard.parts.ending.end_s
    for step in range(1, gaps):
        if step % (gaps // (MIDDLES + 1)):  # The sample has a window at each of the others.
            centre_s = start_s + (end_s - start_s) * step / gaps
            if len(window := heard.placement.around(recording, centre_s, MIDDLE_S)):
                hidden.append(_heard(window, _mel_power(window), heard.reference_db)[1])
    statistics = HiddenStatistics()
    for layers in hidden:
        statistics.add(layers, np.ones(layers.shape[-1], np.float32))
    return statistics.vector()


def _placement(rate_hz: int) -> Placement:
    return Placement(
        rate_hz=rate_hz,
        stereo=True,
        trims=True,
        opening_s=OPENING_S,
        middle_s=MIDDLE_S,
        middles=MIDDLES,
        ending_s=ENDING_S,
        margin_s=(0.6, 2),
        top_up=0.6,
        seek_error=0.015,
        part_s=6,
        block=round(BLOCK_S * rate_hz),
        silence=INAUDIBLE,
    )


def _mel_power(window: Window) -> Floats:
    transform = mel.transform_at(window.rate_hz)
    return mel.with_side_floor(transform.centred(window.without_offset().samples))


def _heard(window: Window, power: Floats, reference_db: float) -> tuple[Stretch, Floats]:
    described, hidden = describe(whole_frames(power), reference_db)
    frame_s = STRIDE * mel.transform_at(window.rate_hz).hop_s
    scores = Description(described.rows[:SCORES])
    return Stretch(window.start_s, frame_s, scores, block_amplitudes(power)), hidden
