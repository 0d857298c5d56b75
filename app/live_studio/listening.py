"""What the network hears in a track's opening, middle and ending, as three views."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.special import expit

from app.arrays import Floats
from app.errors import SilentError, TooShortError
from app.learning.runtime import Network, shipped_network
from app.live_studio.mel import HOP, RATE_HZ, loud_db, mel_db, network_input
from app.media.recording import Recording
from app.media.spectra import SILENCE

VIEWS = ("opening", "middle", "ending")
WINDOW_S = 10
MIDDLE_S = 6  # It tells the least, and decoding is most of the cost.
SHORTEST_S = 2
WHOLE_S = 45  # Up to this length a recording is decoded whole, and may be a preview.
FRAME_S = 16 * HOP / RATE_HZ
EVIDENCE_FRAMES = 13  # About 2 s.
QUIET_SHARE = 0.002  # Edges 54 dB below the peak count as silence, at any level.
SEARCH_STEP_S = 60


@dataclass(frozen=True)
class Window:
    start_s: float
    samples: Floats


def load_network() -> Network:
    return shipped_network("live_studio/network.onnx")


def listen(recording: Recording) -> dict[str, Floats]:
    """The views; `evidence`, in rows of (start_s, end_s, crowd, venue); and `excerpt`, 0 or 1."""
    windows = _windows(recording)
    levels_db = [mel_db(window.samples) for window in windows]
    heard = hear(levels_db, load_network())
    length_s = windows[-1].start_s + len(windows[-1].samples) / RATE_HZ - windows[0].start_s
    excerpt = length_s <= WHOLE_S
    return views_of(heard, excerpt=excerpt) | {
        "evidence": _evidence(windows, heard),
        "excerpt": np.array([excerpt], np.float32),
    }


def hear(levels_db: list[Floats], network: Network) -> list[Floats]:
    """Per window, rows of logits for crowd, venue and speech, and then the embedding."""
    reference_db = loud_db(np.hstack(levels_db))
    return [network(network_input(levels, reference_db))[0] for levels in levels_db]


def views_of(heard: list[Floats], *, excerpt: bool) -> dict[str, Floats]:
    views = {}
    for name, outputs in zip(VIEWS, heard, strict=True):
        crowd, venue, speech = outputs[:3].clip(-8, 8)
        # A second of crowd counts, and one frame of it does not.
        peak = uniform_filter1d(crowd, 7).max()
        # Evidence is one-sided: a dry mix does not cancel the applause after it.
        cues = [
            np.logaddexp(0, peak),
            np.sqrt(expit(crowd).mean()),
            # The lack of a crowd says little about a preview, whose real edges are missing.
            expit(-peak) * (not excerpt),
            np.logaddexp(0, venue.mean()),
            expit(venue).mean(),
            expit(speech).mean(),
        ]
        views[name] = np.array(cues, np.float32)
        views[f"{name} sound"] = outputs[3:].mean(axis=1)
    return views


def _windows(recording: Recording) -> list[Window]:
    duration_s, size = recording.duration_s, WINDOW_S * RATE_HZ
    if duration_s <= WHOLE_S:
        start_s, end_s = 0.0, duration_s
    else:
        middle = _middle(recording, duration_s / 2)
        floor = max(QUIET_SHARE * np.abs(middle.samples).max(initial=0), SILENCE / 3)
        opening, ending = (_edge(recording, floor, backwards=back) for back in (False, True))
        start_s, end_s = opening.start_s, ending.start_s + len(ending.samples) / RATE_HZ
        if end_s - start_s > WHOLE_S:
            if abs(start_s + end_s - duration_s) > MIDDLE_S:
                middle = _middle(recording, (start_s + end_s) / 2)
            silent = np.abs(middle.samples).max(initial=0) <= floor
            return [opening, opening if silent else middle, ending]
    whole = _audible(Window(start_s, recording.excerpt(start_s, end_s + 1, RATE_HZ)))
    if len(whole.samples) < SHORTEST_S * RATE_HZ:
        raise TooShortError(f"There is less than {SHORTEST_S} s of sound, too little to judge.")
    starts = np.linspace(0, max(len(whole.samples) - size, 0), len(VIEWS)).astype(int)
    return [Window(whole.start_s + at / RATE_HZ, whole.samples[at : at + size]) for at in starts]


def _middle(recording: Recording, centre_s: float) -> Window:
    start_s = centre_s - MIDDLE_S / 2
    return Window(start_s, recording.excerpt(start_s, start_s + MIDDLE_S, RATE_HZ))


def _audible(window: Window) -> Window:
    amplitude = np.abs(window.samples)
    if amplitude.max(initial=0) <= SILENCE:
        raise SilentError("The recording holds only silence.")
    loud = np.flatnonzero(amplitude > max(QUIET_SHARE * amplitude.max(), SILENCE / 3))
    return Window(window.start_s + loud[0] / RATE_HZ, window.samples[loud[0] : loud[-1] + 1])


def _edge(recording: Recording, floor: float, *, backwards: bool) -> Window:
    """The first or last WINDOW_S that follow or precede any silence."""
    duration_s, size = recording.duration_s, WINDOW_S * RATE_HZ
    searched_s, step_s = 0.0, WINDOW_S + 2.0
    while searched_s < duration_s:
        start_s = max(duration_s - searched_s - step_s, 0) if backwards else searched_s
        end_s = duration_s - searched_s if backwards else searched_s + step_s
        samples = recording.excerpt(start_s, end_s, RATE_HZ)
        loud = np.flatnonzero(np.abs(samples) > floor)
        if len(loud) and np.abs(samples).max() > SILENCE:
            first = loud[-1] + 1 - size if backwards else loud[0]
            first_s = start_s + first / RATE_HZ
            if 0 <= first <= len(samples) - size:
                return Window(first_s, samples[first : first + size])
            first_s, last_s = max(first_s, 0), first_s + WINDOW_S
            return Window(first_s, recording.excerpt(first_s, last_s, RATE_HZ))
        searched_s, step_s = searched_s + step_s, min(2 * step_s, SEARCH_STEP_S)
    raise SilentError("The recording holds only silence.")


def _evidence(windows: list[Window], heard: list[Floats]) -> Floats:
    rows, covered_s = [], 0.0
    for window, outputs in zip(windows, heard, strict=True):
        frames, end_s = outputs.shape[1], window.start_s + len(window.samples) / RATE_HZ
        for part in np.array_split(np.arange(frames), max(round(frames / EVIDENCE_FRAMES), 1)):
            start_s = window.start_s + part[0] * FRAME_S
            stop_s = min(window.start_s + (part[-1] + 1) * FRAME_S, end_s)
            if stop_s > covered_s + 0.5:
                rows.append(
                    (max(start_s, covered_s), stop_s, *expit(outputs[:2, part]).mean(axis=1))
                )
                covered_s = stop_s
    return np.array(rows, np.float32)
