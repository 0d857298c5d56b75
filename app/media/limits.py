"""How much input is accepted."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Limits:
    audio_s: float = 3 * 3600
    midi_bytes: int = 16 * 2**20
    notes: int = 500_000


DEFAULT_LIMITS = Limits()
