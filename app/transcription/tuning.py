"""A recording's distance from A = 440 Hz, estimated as its chunks go by.

A spectral peak at f Hz is the point exp(2 pi i * 12 log2(f / 440)) on a circle of one semitone, and
the tuning is the angle of the peaks' weighted sum (Dressler and Streich, "Tuning frequency
estimation using circular statistics", ISMIR 2007). An angle gives the tuning only to within whole
semitones, so the drift from chunk to chunk says which one is meant.
"""

from collections.abc import Sequence

import numpy as np

from app.arrays import Floats
from app.media.spectra import by_frame

BAND_HZ = (150, 2000)  # Lower peaks are too coarse, and higher ones are stretched partials.
FRAME_STEP = 4  # It divides the frames of a tile.
PEAK_SHARE = 0.1  # Of a frame's highest peak. Lower ones are mostly noise.
LEAKAGE_SHARE = 0.01  # Of the whole spectrum's peak. Lower ones may be side lobes of a bass note.
MOVING_WEIGHT = 0.5  # Of a peak that moves, beside one that stays.
TRUSTED_AGREEMENT = 0.25  # A mean resultant length from which the tuning is taken in full.
DECAY = 0.6  # Per chunk of about 20 s: the estimate lags a steady drift by half a minute.
FASTEST_DRIFT_CENTS = 15  # Per chunk. A larger step is a splice, or another piece.
STANDARD_PITCH_PULL = 1.2  # After such a step, nearness to 440 Hz counts more than continuity.


class Tuning:
    def __init__(self, *, steady: bool = False, drifting: bool = True) -> None:
        """With `steady`, peaks that move add weight but no direction.

        A wide vibrato dwells at its two extremes, and would pass for a quarter tone of mistuning.
        Without `drifting`, all chunks count alike and the result stays within 50 cents.
        """
        self._steady, self._drifting = steady, drifting
        self._resultant, self._weight = 0j, 1e-12
        self._latest_cents = 0.0  # Of the last chunk whose peaks agreed. It may pass 50.

    def update(self, tiles: Sequence[Floats], step_hz: float) -> int:
        """Take in the spectra of `magnitude_tiles`. Returns the tuning in cents, in steps of 2."""
        spectra = by_frame([tile[:, ::FRAME_STEP] for tile in tiles])
        resultant, weight = self._peak_sum(spectra, step_hz)
        decay = DECAY if self._drifting else 1
        self._resultant = decay * self._resultant + resultant
        self._weight = decay * self._weight + weight + 1e-12
        cents = _cents(self._resultant)
        if self._drifting:
            if abs(resultant) > TRUSTED_AGREEMENT * weight:
                self._follow(_cents(resultant))
            cents = _nearest(cents, self._latest_cents)
        # Noise and free intonation spread round the circle, and their mean means nothing.
        trust = min(abs(self._resultant) / self._weight / TRUSTED_AGREEMENT, 1.0)
        return 2 * round(trust * cents / 2)

    def _follow(self, cents: float) -> None:
        before = self._latest_cents
        self._latest_cents = _nearest(cents, before)
        if abs(self._latest_cents - before) > FASTEST_DRIFT_CENTS:
            self._latest_cents = min(
                (cents, self._latest_cents),
                key=lambda after: abs(after - before) + STANDARD_PITCH_PULL * abs(after),
            )

    def _peak_sum(self, spectra: Floats, step_hz: float) -> tuple[complex, float]:
        """The weighted sum of the peaks' points on the circle, and the sum of the weights."""
        low, high = (round(edge_hz / step_hz) for edge_hz in BAND_HZ)
        band = spectra[:, low - 1 : high + 1] + 1e-12
        left, centre, right = band[:, :-2], band[:, 1:-1], band[:, 2:]
        floor = PEAK_SHARE * band.max(axis=1, keepdims=True)
        peak = (centre > left) & (centre > right) & (centre > floor)
        frame, place = np.divmod(np.flatnonzero(peak), peak.shape[1])
        before, top, after = (np.log(band[frame, place + n].astype(float)) for n in range(3))
        position = low + place + (before - after) / (2 * (before - 2 * top + after))
        turns = 12 * np.log2(position * step_hz / 440)
        height = centre[frame, place]
        weight, moving = np.sqrt(height), 0.0
        if self._steady:
            loudest = spectra.max(axis=1)[frame]
            stays = peak[frame - 1, place] & (height > LEAKAGE_SHARE * loudest)
            moving = MOVING_WEIGHT * weight[~stays].sum()
            turns, weight = turns[stays], weight[stays]
        return complex((weight * np.exp(2j * np.pi * turns)).sum()), float(moving + weight.sum())


def _cents(resultant: complex) -> float:
    return float(np.angle(resultant)) / (2 * np.pi) * 100


def _nearest(cents: float, reference: float) -> float:
    """The same tuning, moved by whole semitones to within 50 cents of the reference."""
    return cents + 100 * round((reference - cents) / 100)
