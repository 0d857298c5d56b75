"""One dry training clip: who plays what. `acoustics` then records it in a room."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from app.arrays import Floats
from app.evaluation.degradations import rms
from app.media.notes import Notes
from models import sounds
from models.sounds import RATE_HZ, at_level, log_uniform, pick
from models.transcription import parts, scores, voices
from models.transcription.bank import Bank, Family, Instrument
from models.transcription.oscillators import CONTROL_HZ, STEP
from models.transcription.parts import Song
from models.transcription.players import Manner, Take, overdriven, play, strike, synthesiser

CLIP_S = 6
LENGTH = CLIP_S * RATE_HZ
EDGE_S = 0.3
RANGES = ((58, 88), (52, 78), (45, 70), (34, 62))
LINE_FAMILIES = (Family.BOWED, Family.WIND, Family.WIND)
CHORD_FAMILIES = (Family.PIANO, Family.KEYS, Family.ORGAN, Family.GUITAR, Family.GUITAR, Family.PAD)


class Session:
    """The making of one clip. Parts are composed from `lead_in_s` before it starts."""

    def __init__(self, bank: Bank, rng: np.random.Generator) -> None:
        self.bank, self.rng = bank, rng
        self.lead_in_s = rng.uniform(0.5, 2.5) if rng.random() < 0.85 else -rng.uniform(0.5, 1.5)
        self.length_s = CLIP_S + self.lead_in_s
        self.song = Song.invented(self.length_s, rng)

    def clip(self) -> Take:
        shares = np.array(list(KINDS.values()))
        kind = list(KINDS)[self.rng.choice(len(KINDS), p=shares / shares.sum())]
        take = kind(self)
        if self.rng.random() < 0.04:
            take = self._mixed([(take, 0), (self._noise(), self.rng.uniform(-25, -5))])
        return take

    def piano(self) -> Take:
        rng = self.rng
        style = rng.choice(4, p=(0.66, 0.1, 0.17, 0.07))
        if style == 0:
            notes = self._excerpt()
        elif style == 1:
            notes = scores.scatter(self.length_s, rng)
        elif style == 2:
            notes = parts.figures(self.length_s, rng)
        else:
            chords = parts.comping(self.song, rng.uniform(0.3, 1.5), rng)
            tune = parts.melody(self.song, 62, 88, rng)
            notes = Notes.joined([parts.bass_line(self.song, rng), chords, tune])
        notes = parts.touched(scores.performed(notes, 21, 108, rng), rng)
        if rng.random() < 0.72:
            notes = scores.pedalled(notes, rng)
        take = self._play(Family.PIANO, notes)
        extras = self._thumps(take.notes) + (self._sympathy(notes) if rng.random() < 0.4 else 0)
        return replace(take, samples=take.samples + rms(take.samples) * extras)

    def band(self) -> Take:
        rng, stems = self.rng, []
        if rng.random() < 0.9:
            stems.append((self._bass(), 0.0))
        if rng.random() < 0.25:
            stems.append((self._arranged(), 1))
        else:
            stems += [(self._chords(), -2) for _ in range(pick([1, 1, 2, 2, 3], rng))]
        if rng.random() < 0.85:
            stems.append((self._singer() if rng.random() < 0.6 else self._lead(), 2))
        if rng.random() < 0.88:
            stems.append((self._drums(), -1))
        return self._mixed([(take, level_db + rng.normal(0, 3)) for take, level_db in stems])

    def singing(self) -> Take:
        if self.rng.random() < 0.7:
            return self._singer()
        return self._mixed([(self._singer(), self.rng.normal(4, 3)), (self._chords(), 0)])

    def ensemble(self) -> Take:
        rng = self.rng
        if rng.random() < 0.25:
            return self._arranged()
        chords = scores.harmony(len(self.song.chords), rng)
        beat_s, choir = self.song.beat_s * rng.uniform(1, 1.5), rng.random() < 0.12
        stems = []
        for voice in rng.permutation(len(RANGES))[: pick([2, 3, 4, 4, 4], rng)]:
            notes = scores.line(chords, beat_s, *RANGES[voice], rng)
            take = self._sung(notes) if choir else self._line(notes)
            stems.append((take, rng.normal(0, 3)))
        return self._mixed(stems)

    def solo(self) -> Take:
        rng = self.rng
        if rng.random() < 0.15:
            return self._bass()
        return self._lead() if rng.random() < 0.8 else self._chords()

    def guitar(self) -> Take:
        rng, song = self.rng, self.song
        styles = (
            scores.strummed(song.chords, song.beat_s, rng),
            parts.melody(song, 42, 80, rng),
            self._excerpt(),
        )
        notes = scores.performed(styles[rng.choice(3, p=(0.5, 0.3, 0.2))], 40, 84, rng)
        return self._play(Family.GUITAR, notes)

    def held(self) -> Take:
        """Notes of up to 10 s, among them pure tones of any pitch."""
        rng = self.rng
        lengths_s = np.exp(rng.uniform(np.log(0.4), np.log(rng.uniform(1, 10)), 25))
        onset_s = np.cumsum(lengths_s) - lengths_s
        offset_s = onset_s + lengths_s * rng.choice([1, 0.9, 0.7], 25)
        source = rng.choice(4, p=(0.18, 0.56, 0.18, 0.08))
        pitch = rng.integers(24, 104, 25) if source == 0 else rng.integers(-5, 6, 25)
        pitch += 0 if source == 0 else rng.integers(46, 80)
        notes = Notes.of(onset_s, offset_s, pitch, rng.integers(70, 110, 25))
        if source == 1:
            return self._line(notes)
        if source == 3:
            return self._sung(notes)
        manner = Manner(
            release_s=log_uniform(0.002, 0.1, rng),
            attack_s=log_uniform(0.001, 0.08, rng),
            damping=pick([0, 0, log_uniform(0.3, 4, rng)], rng),
            intonation=0.1,
            vibrato=pick([0, rng.uniform(0.1, 1.2)], rng),
            tremolo=pick([0, 0, rng.uniform(0, 0.8)], rng),
        )
        notes = self._placed(notes)
        return play(synthesiser(notes, rng, pure=source == 0), notes, manner, LENGTH, rng)

    def nobody(self) -> Take:
        """Drums, a crowd or weather, none of which has notes."""
        return self._drums() if self.rng.random() < 0.5 else self._noise()

    def _excerpt(self) -> Notes:
        notes = scores.excerpt(self.bank.pieces, self.length_s, self.rng)
        if self.rng.random() < 0.2:  # Mirrored, it is new music of the same texture.
            notes = Notes.of(notes.onset_s, notes.offset_s, 126 - notes.pitch)
        return notes

    def _arranged(self) -> Take:
        """A score shared out by register."""
        rng = self.rng
        notes = scores.performed(self._excerpt(), 28, 96, rng)
        register = np.digitize(notes.pitch, np.sort(rng.integers(48, 76, 2)))
        families = (*CHORD_FAMILIES, *LINE_FAMILIES, Family.BOWED, None)
        stems = [self._play(pick(families, rng), notes[register == part]) for part in range(3)]
        return self._mixed([(take, rng.normal(0, 2)) for take in stems])

    def _bass(self) -> Take:
        """On a bass, a synthesiser, or the plain sine of dance music."""
        rng = self.rng
        notes = self._loosely(parts.bass_line(self.song, rng))
        if rng.random() < 0.85 or not len(placed := self._placed(notes)):
            return self._play(Family.BASS if rng.random() < 0.75 else None, notes)
        manner = _manner(None, False, rng)
        return play(synthesiser(placed, rng, pure=True), placed, manner, LENGTH, rng)

    def _chords(self) -> Take:
        rng, song = self.rng, self.song
        family = pick((*CHORD_FAMILIES, None), rng)
        if family is Family.GUITAR and rng.random() < 0.4:
            notes = scores.strummed(song.chords, song.beat_s, rng)
        else:
            density = 0.15 if family is Family.PAD else log_uniform(0.15, 2, rng)
            notes = parts.comping(song, density, rng)
        take = self._play(family, self._loosely(notes))
        if family is Family.GUITAR and rng.random() < 0.3:
            return replace(take, samples=overdriven(take.samples, rng))
        return take

    def _lead(self) -> Take:
        rng = self.rng
        notes = parts.melody(self.song, *pick(RANGES, rng), rng)
        if rng.random() < 0.5:
            return self._line(self._phrased(notes, gap_s=0.04))
        family = pick([Family.LEAD, None, None, Family.GUITAR, Family.KEYS, Family.ORGAN], rng)
        return self._play(family, self._phrased(notes, gap_s=0.03), expressive=True)

    def _singer(self) -> Take:
        rng = self.rng
        low = int(rng.integers(41, 66))
        notes = self._phrased(parts.melody(self.song, low, low + 16, rng), gap_s=0)
        take = self._sung(notes)
        if rng.random() < 0.12:
            second = replace(notes, pitch=notes.pitch + pick([0, 0, 3, 4, -5, 12], rng))
            return self._mixed([(take, 0), (self._sung(second), rng.uniform(-8, 0))])
        return take

    def _sung(self, notes: Notes) -> Take:
        notes = self._placed(notes)
        return voices.sing(self.bank.speech, notes, LENGTH, self.rng) if len(notes) else _SILENCE

    def _line(self, notes: Notes) -> Take:
        if self.rng.random() < 0.6 or not len(self._placed(notes)):
            return self._play(pick(LINE_FAMILIES, self.rng), notes, expressive=True)
        return voices.blow(self._placed(notes), LENGTH, self.rng)

    def _drums(self) -> Take:
        hits = self._placed(parts.drum_beat(self.song, self.rng))
        kit = pick(self.bank.instruments[Family.DRUMS], self.rng)
        return Take(strike(kit, hits, LENGTH, self.rng), Notes.of())

    def _noise(self) -> Take:
        return Take(sounds.looped(pick(self.bank.noises, self.rng), LENGTH, self.rng), Notes.of())

    def _thumps(self, notes: Notes) -> Floats:
        """The knocks of a piano's keys, dampers and pedal, relative to the music's level."""
        rng = self.rng
        times_s = np.concatenate([notes.onset_s, notes.offset_s, rng.uniform(0, CLIP_S, 3)])
        times_s = times_s[(times_s > 0) & (times_s < CLIP_S)]
        knocks = np.bincount(
            (times_s * CONTROL_HZ).astype(int), rng.random(len(times_s)) ** 2, LENGTH // STEP
        )
        level = np.convolve(knocks**0.5, np.exp(-np.arange(40) / rng.uniform(2, 10)))[: len(knocks)]
        noise = sounds.equalised(
            rng.standard_normal(LENGTH, np.float32), 5, rng.uniform(-8, -3), rng
        )
        return np.repeat(level.astype(np.float32), STEP) * at_level(noise, rng.uniform(-45, -12))

    def _sympathy(self, notes: Notes) -> Floats:
        """Strings that swell at the partials of played notes, relative to the music's level."""
        rng = self.rng
        notes = self._placed(notes[(rng.random(len(notes)) < 0.3) & (notes.pitch < 80)])
        if len(notes) == 0:
            return _SILENCE.samples
        notes = replace(notes, pitch=notes.pitch + rng.choice([12, 12, 19, 24, 28], len(notes)))
        manner = Manner(release_s=0.1, attack_s=log_uniform(0.03, 0.2, rng), damping=1)
        swell = play(synthesiser(notes, rng, pure=True), notes, manner, LENGTH, rng)
        return at_level(swell.samples, rng.uniform(-30, -12))

    def _play(self, family: Family | None, notes: Notes, *, expressive: bool = False) -> Take:
        return perform(
            self.bank, family, self._placed(notes), LENGTH, self.rng, expressive=expressive
        )

    def _placed(self, notes: Notes) -> Notes:
        notes = notes.retimed(shift_s=-self.lead_in_s)
        return notes[(notes.offset_s > -0.3) & (notes.onset_s < CLIP_S)]

    def _loosely(self, notes: Notes) -> Notes:
        """With the timing of a sequencer or of a player."""
        rng = self.rng
        late_s = rng.normal(0, pick([0, 0.005, 0.012], rng), len(notes))
        velocity = rng.uniform(65, 105) + rng.normal(0, rng.uniform(0, 10), len(notes))
        return Notes.of(
            notes.onset_s + late_s, notes.offset_s + late_s, notes.pitch, velocity.clip(30, 127)
        ).ended_by_restrikes()

    def _phrased(self, notes: Notes, gap_s: float) -> Notes:
        """A line with rubato, and a gap of about `gap_s` before each repeated note."""
        rng = self.rng
        beats_s = np.arange(-1, 40, 0.25)
        played_s = beats_s + rng.uniform(-1, 1, len(beats_s)) * rng.uniform(0, 0.04)
        onset_s, offset_s = (np.interp(times, beats_s, played_s) for times in notes.columns[:2])
        repeated = np.append(np.diff(notes.pitch) == 0, False)
        offset_s = np.maximum(offset_s - repeated * gap_s * rng.uniform(0.5, 2), onset_s + 0.05)
        velocity = rng.uniform(70, 100) + rng.normal(0, rng.uniform(3, 11), len(notes))
        return Notes.of(onset_s, offset_s, notes.pitch, velocity.clip(30, 124))

    @staticmethod
    def _mixed(stems: list[tuple[Take, float]]) -> Take:
        """Takes at levels in dB. A stem's velocities follow its level."""
        notes = [
            replace(take.notes, velocity=(take.notes.velocity * 10 ** (level_db / 60)).astype(int))
            for take, level_db in stems
        ]
        samples = np.sum([at_level(take.samples, level_db) for take, level_db in stems], axis=0)
        return Take(samples, Notes.joined(notes))


def perform(
    bank: Bank,
    family: Family | None,
    notes: Notes,
    length: int,
    rng: np.random.Generator,
    *,
    expressive: bool = False,
) -> Take:
    """Notes on an instrument of the family, or for None on an invented synthesiser."""
    if len(notes) == 0:
        return Take(np.zeros(length, np.float32), notes)
    instrument = (
        synthesiser(notes, rng)
        if family is None
        else _instrument(bank.instruments[family], notes, rng)
    )
    return play(instrument, notes, _manner(family, expressive, rng), length, rng)


def _instrument(options: list[Instrument], notes: Notes, rng: np.random.Generator) -> Instrument:
    """Most likely one whose samples are near the notes."""
    low, high = np.quantile(notes.pitch, [0.1, 0.9])
    weights = []
    for layers in options:
        pitches = [sample.pitch for sample in layers[-1]]
        beyond = max(min(pitches) - low, high - max(pitches), 4)
        weights.append(np.exp(-beyond / 2))
    return options[rng.choice(len(options), p=np.array(weights) / sum(weights))]


def clear_of_edges(notes: Notes) -> Notes:
    """Without the notes that start where a clip cuts into them."""
    return notes[(notes.onset_s > EDGE_S) & (notes.onset_s < CLIP_S - EDGE_S)]


def _manner(family: Family | None, expressive: bool, rng: np.random.Generator) -> Manner:
    if family is Family.PIANO:
        return Manner(
            release_s=log_uniform(0.02, 0.14, rng),
            damping=rng.uniform(-0.25, 0.8),
            intonation=rng.uniform(0.01, 0.06),
            stretch=rng.uniform(-0.15, 0.25),
            dampers=True,
            damper_lag_s=rng.uniform(0.005, 0.055),
            residue=pick([0, log_uniform(0.01, 0.3, rng)], rng),
        )
    manner = Manner(release_s=log_uniform(0.008, 0.25 if family is Family.PAD else 0.08, rng))
    if family is None:
        attack_s, damping = log_uniform(0.001, 0.06, rng), log_uniform(0.5, 8, rng)
        manner = replace(manner, attack_s=attack_s, damping=pick([0, damping], rng))
    elif family in (Family.GUITAR, Family.BASS):
        manner = replace(manner, damping=log_uniform(0.05, 3, rng), intonation=0.06, bends=0.03)
    if family in (Family.BOWED, Family.WIND, Family.PAD, Family.ORGAN, Family.KEYS, None):
        manner = replace(manner, tremolo=pick([0, 0.01, log_uniform(0.05, 0.8, rng)], rng))
    if expressive and family is not Family.KEYS:
        manner = replace(
            manner,
            intonation=rng.uniform(0.02, 0.12),
            vibrato=pick([0.01, 0.15, rng.uniform(0.1, 0.9)], rng),
            bends=pick([0, 0, 0.3], rng),
            slurs=pick([0, 0.3, 0.7], rng),
        )
    return manner


_SILENCE = Take(np.zeros(LENGTH, np.float32), Notes.of())
KINDS: dict[Callable[[Session], Take], int] = {  # Each kind of clip, and how often it is drawn.
    Session.piano: 38,
    Session.band: 20,
    Session.singing: 12,
    Session.ensemble: 8,
    Session.solo: 5,
    Session.guitar: 5,
    Session.held: 10,
    Session.nobody: 2,
}
