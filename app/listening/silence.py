"""What counts as silence, judged on the amplitudes (RMS) of short blocks of samples."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import rank_filter

from app.arrays import Floats
from app.media.spectra import SILENCE

BLOCK_S = 0.032
CLICK_BLOCKS, CLICK_ALONE_S = 2, 3  # A sound this short, alone for this long, is a click.
DIGITAL_FLOOR = SILENCE / 3  # The amplitude of noise whose peaks reach SILENCE.


@dataclass(frozen=True)
class Silence:
    quiet_share: float  # Of the loudest amplitude: anything quieter is silence.
    hiss: float  # So is an amplitude below this one,
    hiss_share: float  # unless it is above this share of the loudest.

    def floor(self, loudest: float) -> float:
        hiss = max(min(self.hiss, self.hiss_share * loudest), DIGITAL_FLOOR)
        return max(self.quiet_share * loudest, hiss)


# -40 dB, and -63 dBFS. Chosen on released recordings.
INAUDIBLE = Silence(quiet_share=0.01, hiss=0.0007, hiss_share=0.1)


def without_clicks(amplitudes: Floats, click_blocks: int = CLICK_BLOCKS) -> Floats:
    """Amplitudes of blocks of BLOCK_S, with each lone click at the level of its surroundings."""
    reach = int(CLICK_ALONE_S / BLOCK_S)
    lasting = rank_filter(amplitudes, -1 - click_blocks, reach, mode="constant")
    return np.asarray(np.minimum(amplitudes, lasting))
