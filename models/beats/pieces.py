"""Free scores and band arrangements, with their notes placed in beats."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from app.arrays import Floats, Ints
from app.errors import GreenroomError
from app.media.bars import Key
from app.media.limits import DEFAULT_LIMITS
from app.media.midi_bars import stated_bars
from app.media.notes import Notes
from app.media.sequencer import TempoMap, play
from app.media.smf import KEY_SIGNATURE, Events, read_events
from app.transcription.beat_outputs import BAR_LENGTHS
from models.sounds import pick
from models.transcription import parts

FEWEST_NOTES = 100
UPBEAT_MARGIN = 1.12  # By which another bar line must beat the stated one.
MOST_BLOCKS_OFF = 0.25


@dataclass(frozen=True, eq=False)
class Piece:
    """The times of `notes` and `drums` are in beats. `downbeats` lists whole numbers of them."""

    notes: Notes
    drums: Notes
    downbeats: Ints
    beat_s: float
    bar_length: int
    compound: bool
    is_band: bool
    key: Key | None = None
    is_plain: bool = False  # Generated, and so likelier to be played by a sequencer.

    @classmethod
    def read(cls, data: bytes, *, is_band: bool) -> Self | None:
        """None unless the file states a metre that the network knows, and keeps to its beat."""
        try:
            events = read_events(data, DEFAULT_LIMITS)[0]
            bars, tempo = stated_bars(events), TempoMap.of(events)
        except GreenroomError:
            return None
        if not bars or not bars.metre or bars.metre.beats not in BAR_LENGTHS:
            return None
        strokes, event_s = play(events, tempo), tempo.seconds(events.tick)
        beats_s = np.append(bars.beats_s, bars.beats_s[-1] + 16 * np.diff(bars.beats_s)[-1])
        numbers = np.append(np.arange(len(bars.beats_s)), len(bars.beats_s) + 15)
        onset, offset = np.interp(
            [event_s[strokes.event], tempo.seconds(strokes.released)], beats_s, numbers
        )
        columns = (onset, offset, events.first[strokes.event], events.second[strokes.event])
        notes, drums = (
            Notes.of(*(column[part] for column in columns))
            for part in (~strokes.is_drum, strokes.is_drum)
        )
        if len(notes) < FEWEST_NOTES or not bars.is_downbeat.any():
            return None
        notes = notes.without_unisons()
        return cls(
            notes,
            drums,
            np.flatnonzero(bars.is_downbeat),
            float(np.median(np.diff(bars.beats_s))),
            bars.metre.beats,
            bars.metre.beat_units == 3,
            is_band,
            None if is_band else _stated_key(events, notes),
        )

    @classmethod
    def invented(cls, rng: np.random.Generator) -> Self:
        """A minute of a generated band in 4/4."""
        song = parts.Song.invented(60, rng)
        voices = [parts.bass_line(song, rng), parts.melody(song, 55, 78, rng)]
        voices += [parts.comping(song, rng.uniform(0.2, 2), rng) for _ in range(pick([1, 2], rng))]
        if rng.random() < 0.3:  # Chords off the beat, as in ska, polka and much dance music.
            voices[2] = voices[2].retimed(shift_s=song.beat_s / 2)
        notes, drums = (
            part.retimed(scale=1 / song.beat_s)
            for part in (Notes.joined(voices), parts.drum_beat(song, rng))
        )
        return cls(notes, drums, np.arange(0, len(song.chords), 4), song.beat_s, 4, False, True)

    def varied(self, other: "Piece", rng: np.random.Generator) -> Self:
        """Maybe without a register, and with another band's drums if their bars are as long."""
        notes, drums = self.notes, self.drums
        kept = notes[np.abs(notes.pitch - rng.uniform(30, 90)) > 9]
        if rng.random() < 0.4 and len(kept) >= FEWEST_NOTES:
            notes = kept
        lengths = {*np.diff(self.downbeats), *np.diff(other.downbeats)}
        if rng.random() < 0.6 and len(lengths) == 1 and self.compound == other.compound:
            drums = other.drums.retimed(shift_s=self.downbeats[0] - other.downbeats[0])
        return replace(self, notes=notes, drums=drums[drums.onset_s >= 0])

    def with_upbeat(self) -> Self | None:
        """MIDI from notation starts a bar at the first note, so the accents must show an upbeat.

        None if they then disagree with the bar lines for long, as after a repeat in mid-bar.
        """
        piece, fit = self, self._fit_by_block().sum(axis=0)
        if fit.max() > UPBEAT_MARGIN * fit[0]:
            piece = replace(self, notes=self.notes.retimed(shift_s=(len(fit) - fit.argmax()) / 12))
        blocks = piece._fit_by_block()
        is_off = blocks.max(axis=1) > UPBEAT_MARGIN**2 * blocks[:, 0]
        return piece if is_off.mean() <= MOST_BLOCKS_OFF else None

    def _fit_by_block(self) -> Floats:
        """How well each twelfth of a beat would do as the bar line, in each block of 16 bars."""
        notes, steps = self.notes, 12 * self.bar_length
        bar = (np.searchsorted(self.downbeats, notes.onset_s + 0.01) - 1).clip(0)
        place = np.rint(12 * (notes.onset_s - self.downbeats[bar])).astype(np.int64) % steps
        accents = np.zeros((bar.max() // 16 + 1, self.bar_length, 12))
        weight = notes.duration_s.clip(0, 2) * (1 + (notes.pitch < 55))
        np.add.at(accents, (bar // 16, *np.divmod(place, 12)), weight)
        return np.asarray(accents + accents.mean(axis=1, keepdims=True)).reshape(-1, steps)


def _stated_key(events: Events, notes: Notes) -> Key | None:
    """Files seldom state their mode, but the last bass note tells it for a signature."""
    signatures = [events.payloads[index] for index in events.metas(KEY_SIGNATURE)]
    if not signatures or signatures[0][:1] != signatures[-1][:1]:
        return None
    major = 7 * int.from_bytes(signatures[0][:1], signed=True) % 12
    last = int(notes.pitch[notes.offset_s > notes.onset_s[-1] - 0.5].min()) % 12
    return {major: Key(major, False), (major + 9) % 12: Key(last, True)}.get(last)


def arrangements(folder: Path) -> Iterator[bytes]:
    """The MIDI files under a folder, and those inside its game archives."""
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        for part in re.split(rb"(?=MThd\0\0\0\x06)", path.read_bytes())[1:]:
            yield part[: DEFAULT_LIMITS.midi_bytes // 16]
