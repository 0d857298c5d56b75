"""Windows of a track, through the networks, to views and evidence.

The detector hears the channels' summed power, and scores it for a crowd, a venue and speech. The
describer does so from the mid and the side, and also imitates two large pretrained networks.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from app.arrays import Floats
from app.learning.runtime import shipped_network
from app.listening import describer, mel
from app.listening.describer import Description
from app.listening.silence import INAUDIBLE, Silence
from app.live_studio.earlier import views
from app.live_studio.earlier.applause import Search
from app.live_studio.earlier.views import Heard
from app.live_studio.earlier.windows import WHOLE_S, Placement, Window, place_windows
from app.media.recording import Recording

DETECTOR_FILE = "live_studio/network.onnx"
DETECTOR_HOP, DETECTOR_RANGE_DB = 160, 72
FRAME_S = 16 * DETECTOR_HOP / mel.RATE_HZ  # Between the detector's outputs.
EVIDENCE_FRAMES = 13  # About 2 s.


@dataclass(frozen=True)
class Generation:
    """All that sets one extractor apart. Stored features rest on it, so none ever changes."""

    placement: Placement
    search: Search | None
    runs_describer: bool
    views: Callable[[Heard], dict[str, Floats]]


FIRST = Generation(
    Placement(
        stereo=False,
        trims=False,
        opening_s=10,
        middle_s=6,
        middles=1,
        ending_s=10,
        margin_s=(2, 2),
        top_up=0,
        seek_error=0,
        part_s=10,
        block=1,
        silence=Silence(quiet_share=0.002, hiss=0, hiss_share=0),
    ),
    search=None,
    runs_describer=False,
    views=views.first_views,
)
# On released recordings, windows half as long again scored no better.
SECOND = Generation(
    Placement(
        stereo=True,
        trims=True,
        opening_s=4.5,
        middle_s=2.5,
        middles=2,
        ending_s=9,
        margin_s=(0.6, 2),
        top_up=0.6,
        seek_error=0.015,
        part_s=6,
        block=512,
        silence=INAUDIBLE,
    ),
    # Chosen on concerts and studio albums put together from released recordings.
    Search(from_s=600, probe_s=1, step_s=30, most_probes=64, crowd_log_odds=0),
    runs_describer=True,
    views=views.second_views,
)


def listen(recording: Recording, generation: Generation) -> dict[str, Floats]:
    """The generation's views, and `evidence` in rows of (start_s, end_s, crowd, venue)."""
    heard = hear(recording, generation)
    return generation.views(heard) | {"evidence": _evidence(heard)}


def hear(recording: Recording, generation: Generation) -> Heard:
    """Run the networks on each window, with levels relative to the loud frames of them all."""
    placement = generation.placement
    placed = place_windows(recording, placement)
    windows = placed.windows
    if generation.search:
        windows = generation.search.with_applause(recording, placement, windows, _crowds)
    if placement.stereo:
        windows = [window.without_offset() for window in windows]
    powers = [_mel_power(window) for window in windows]
    detected, reference_db = _detected(powers)
    return Heard(
        windows,
        detected,
        [_described(power, reference_db) for power in powers if generation.runs_describer],
        [placement.amplitude(window) for window in windows],
        placement.amplitude(placed.last),
        excerpt=windows[-1].end_s - windows[0].start_s <= WHOLE_S,
    )


def _mel_power(window: Window) -> Floats:
    half = len(mel.WINDOW) // 2
    centred = np.pad(window.samples, ((0, 0), (half, half - 1)))
    return mel.with_side_floor(mel.mel_power(centred, DETECTOR_HOP, keep_offset=True))


def _detected(powers: list[Floats]) -> tuple[list[Floats], float]:
    """The detector's outputs for each window's mel power, and the level of their loud frames."""
    # At low bit rates a codec moves power between mid and side from moment to moment (intensity
    # stereo), which breaks up the even texture of applause in either. It keeps their sum.
    totals_db = [mel.decibels(power.sum(axis=0)) for power in powers]
    reference_db = mel.loud_db(np.hstack(totals_db).max(axis=0))
    inputs = (mel.network_input(total, reference_db, DETECTOR_RANGE_DB) for total in totals_db)
    return [shipped_network(DETECTOR_FILE)(levels)[0] for levels in inputs], reference_db


def _crowds(probes: list[Window]) -> Floats:
    """The detector's mean log odds of a crowd in each."""
    detected, _ = _detected([_mel_power(probe.without_offset()) for probe in probes])
    return np.array([outputs[0].mean() for outputs in detected])


def _described(power: Floats, reference_db: float) -> Description:
    """From the detector's frames that are nearest to the describer's."""
    frames = np.arange(0.5, power.shape[2], mel.HOP / DETECTOR_HOP).astype(int)
    return describer.describe(power[..., frames], reference_db)[0]


def _evidence(heard: Heard) -> Floats:
    rows, covered_s = [], 0.0
    for window, detected in zip(heard.windows, heard.detected, strict=True):
        cues = expit(detected[:2])
        frames = np.arange(cues.shape[1])
        for part in np.array_split(frames, max(round(len(frames) / EVIDENCE_FRAMES), 1)):
            start_s = window.start_s + part[0] * FRAME_S
            stop_s = min(window.start_s + (part[-1] + 1) * FRAME_S, window.end_s)
            if stop_s > covered_s + 0.5:
                rows.append((max(start_s, covered_s), stop_s, *cues[:, part].mean(axis=1)))
                covered_s = stop_s
    return np.array(rows, np.float32)
