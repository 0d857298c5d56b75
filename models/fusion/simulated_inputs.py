"""The inputs that a fusion may be given, for a performance that is strung from rendered clips."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit
from scipy.stats import rankdata

from app.arrays import Bools, Floats, Ints
from app.media.notes import Notes, Score
from app.transcription.neural import FAINT_THRESHOLD
from app.transport.matching import match
from models.fusion.clips import Clip
from models.sounds import log_uniform, pick
from models.transcription.mixes import CLIP_S

SLIPS = (-12, -7, -5, -2, -1, 1, 2, 5, 7, 12)
OVERTONES = (12, 12, 19, 24)
UNHEARD_PEAK = 0.02
# How far the truth may stray from the sound. Set beside the network's errors on real recordings.
UNTIDINESS, USUAL_UNTIDINESS = {"singing": 0.5, "band": 0.2, "random": 0.0}, 0.1
LOOSEST_S = 0.035
MOST_SWELLS = 0.4  # For each second of a held note.
TOLERANCE_S = 0.05  # Of a right onset.


class Performance:
    """Clips one after another, with what each kind of input makes of them.

    The truth of real music is less tidy than a renderer's, so it is perturbed. Each network
    gets a calibration and a threshold of its own, so that no engine's habits are learned.
    """

    def __init__(self, clips: Sequence[Clip], rng: np.random.Generator) -> None:
        self.clips, self.rng = clips, rng
        untidiness = UNTIDINESS.get(clips[0].player, USUAL_UNTIDINESS) * pick([0, 0.3, 1], rng)
        self.truth = self._untidy(_strung([clip.truth for clip in clips]), untidiness)
        self._swells = self._swells_in(self.truth)
        self._calibrations = {
            name: (log_uniform(0.7, 1.4, rng), rng.normal(0, 0.25), rng.uniform(0.38, 0.55))
            for name in self.transcribers
        }

    @property
    def transcribers(self) -> list[str]:
        return sorted({name for name, _ in self.clips[0].heard})

    @property
    def networks(self) -> list[str]:
        heard = self.clips[0].heard
        return [name for name in self.transcribers if heard[name, "room"].faint is not None]

    def copies(self, transcriber: str) -> list[str]:
        return [copy for name, copy in self.clips[0].heard if name == transcriber]

    def heard(self, transcriber: str, copy: str) -> Score:
        """A real transcription, with its faint notes if it is a network's."""
        scores = [clip.heard[transcriber, copy] for clip in self.clips]
        notes = _strung([score.notes for score in scores])
        if transcriber not in self.networks:
            return Score(self._wavering(notes) if self.clips[0].player == "singing" else notes)
        faint = _strung([score.faint or Notes.of() for score in scores])
        swells = self._jittered(self._swells, 0.008)
        confidence = expit(_log_odds(swells) + self.rng.normal(0, 0.8, len(swells)))
        peaks = Notes.joined([notes, faint, replace(swells, confidence=confidence)])
        slope, shift, threshold = self._calibrations[transcriber]
        log_odds = slope * (_log_odds(peaks) - logit(threshold))
        return _thresholded(peaks, log_odds + logit(threshold) + shift, log_odds > 0)

    def simulated_network(self, network: str, copy: str) -> Score:
        """A transcriber that is better or worse than a network, and finds the same notes hard."""
        rng, truth, found = self.rng, self.truth, self.heard(network, copy)
        peaks = Notes.joined([found.notes, found.faint or Notes.of()])
        right, true = match(peaks, truth, TOLERANCE_S)
        clarity = np.full(len(truth), logit(UNHEARD_PEAK))
        clarity[true] = _log_odds(peaks)[right]
        false = _without(peaks, right)
        skill, noise = rng.uniform(-0.2, 1.8), rng.uniform(0.3, 1.4)
        clearer = replace(truth, confidence=expit(clarity + skill))
        fainter = replace(false, confidence=expit(_log_odds(false) - skill))
        peaks = self._jittered(Notes.joined([clearer, fainter]), rng.uniform(0.004, 0.015))
        peaks = self._stretched(peaks, rng.uniform(0.1, 0.5))
        log_odds = (_log_odds(peaks) + rng.normal(0, noise, len(peaks))) / np.hypot(1, noise / 2)
        return _thresholded(peaks, log_odds, log_odds > 0)

    def corrected(self, network: str, copy: str) -> Score:
        """A network's file in which all of the errors, or some, have been put right."""
        rng, found = self.rng, self.heard(network, copy).notes
        right, true = match(found, self.truth, TOLERANCE_S)
        false, missing = _without(found, right), _without(self.truth, true)
        care = pick([1, 1, rng.uniform(0.3, 1)], rng)
        left, added = false[rng.random(len(false)) > care], missing[rng.random(len(missing)) < care]
        notes = Notes.joined([found[np.sort(right)], left, added])
        return self.filed(Score(notes), has_room=False)

    def simulated(self, error: float, habits: int) -> Score:
        """A transcriber that drops and invents about this share of notes, unaffected by the sound.

        Those with the same `habits` err in the same manner, but not in the same places.
        """
        rng, truth, manner = self.rng, self.truth, np.random.default_rng(habits)
        dropped, invented = error * np.array(
            pick([(1, 1), (1, 1), (1, 1), (1, 0), (0, 1), manner.uniform(0, 1.3, 2)], manner)
        )
        softness = 2 - 2 * rankdata(truth.velocity) / len(truth)
        odds = pick([1, 1, 1, 1, softness, 2.0 * (truth.pitch < np.median(truth.pitch))], manner)
        kept = truth[rng.random(len(truth)) >= dropped * odds]
        model = truth[np.sort(rng.integers(len(truth), size=rng.binomial(len(truth), invented)))]
        if intervals := pick([(), (), (), SLIPS, OVERTONES], manner):
            false = replace(model, pitch=model.pitch + rng.choice(intervals, len(model)))
        else:
            onset_s = rng.uniform(truth.onset_s[0], truth.onset_s[-1], len(model))
            alike_s = np.full(len(model), manner.uniform(0.08, 0.5))
            length_s = pick([model.duration_s, alike_s], manner)
            false = Notes.of(onset_s, onset_s + length_s, model.pitch, model.velocity)
        jitter_s = pick([0, 0.009, 0.013, manner.uniform(0, min(0.015 + error / 10, 0.03))], manner)
        notes = self._jittered(Notes.joined([kept, false]), jitter_s)
        if manner.random() < 0.15:
            notes = replace(notes, offset_s=notes.onset_s + manner.uniform(0.1, 0.5))
        notes = self._stretched(notes, pick([0, 0, 0.3], manner))
        if manner.random() < 0.5:
            notes = _level(notes)
        if manner.random() < 0.06:  # Confidences that mean nothing.
            least = manner.uniform(0.3, 0.9)
            notes = replace(notes, confidence=rng.uniform(least, 1, len(notes)))
        return Score(notes)

    def filed(self, score: Score, *, has_room: bool = True) -> Score:
        """A transcription as JSON if it `has_room`, as our own MIDI, or as another program's."""
        form = pick(["json"] * has_room + ["marked", "marked", "plain", "plain"], self.rng)
        notes = score.notes
        if form == "json":
            return Score(notes)
        plain = replace(notes, confidence=np.ones(len(notes)))
        if form == "marked" and notes.precision:
            return Score(plain, stated_precision=round(notes.precision, 2))
        return Score(_level(plain) if self.rng.random() < 0.15 else plain)

    def _untidy(self, truth: Notes, untidiness: float) -> Notes:
        """With loose onsets, notes that nobody can hear, and notes unwritten or a semitone off."""
        rng = self.rng
        heard = _strung([clip.heard["neural", "room"].notes for clip in self.clips])
        right, true = match(heard, truth, TOLERANCE_S)
        doubt = np.ones(len(truth))
        doubt[true] = (3.3 - 3 * heard.confidence[right]).clip(max=2)

        def some(share: Floats | float) -> Bools:
            return np.asarray(rng.random(len(truth)) < share * rng.random())

        hidden = truth[some(untidiness)]
        pitch = hidden.pitch + rng.choice(pick([SLIPS, OVERTONES, (-12, 12)], rng), len(hidden))
        hidden = replace(hidden, pitch=pitch, velocity=hidden.velocity // pick([1, 2], rng))
        if self.clips[0].player == "singing":  # A real singer's pitch often lies between two keys.
            slips = some(untidiness * doubt) * rng.choice([-1, 1], len(truth))
            truth, hidden = replace(truth, pitch=truth.pitch + slips), hidden[:0]
        is_written = ~some(untidiness * doubt / 2) | (np.arange(len(truth)) == 0)
        truth = Notes.joined([truth[is_written], hidden])
        truth = self._jittered(truth, LOOSEST_S * rng.random() ** 2.5)
        return self._stretched(truth, pick([0, 0.1, 0.4], rng)).without_unisons()

    def _wavering(self, notes: Notes) -> Notes:
        """As a real voice leaves a plain transcriber: long notes in pieces, on nearby keys."""
        rng = self.rng
        is_split = (rng.random(len(notes)) < rng.uniform(0, 0.7)) & (notes.duration_s > 0.2)
        middle_s = notes.onset_s + notes.duration_s * rng.uniform(0.3, 0.7, len(notes))
        heads = replace(notes, offset_s=np.where(is_split, middle_s, notes.offset_s))
        pieces = Notes.joined([heads, replace(notes, onset_s=middle_s)[is_split]])
        slips = (rng.random(len(pieces)) < rng.uniform(0, 0.3)) * rng.choice([-1, 1], len(pieces))
        return Notes.joined([replace(pieces, pitch=pieces.pitch + slips)])

    def _swells_in(self, truth: Notes) -> Notes:
        """Moments in held notes that tempt a network to restrike, as real players' swells do."""
        rng = self.rng
        most = 0 if self.clips[0].player in ("piano", "random") else MOST_SWELLS
        share = pick([0, rng.uniform(0, most)], rng) * truth.duration_s.clip(max=1)
        held = truth[(rng.random(len(truth)) < share) & (truth.duration_s > 0.3)]
        onset_s = held.onset_s + held.duration_s * rng.uniform(0.3, 0.8, len(held))
        confidence = expit(rng.normal(0.5, 1.2, len(held)))
        return Notes.of(onset_s, held.offset_s, held.pitch, held.velocity, confidence)

    def _jittered(self, notes: Notes, deviation_s: float) -> Notes:
        late_s = deviation_s * self.rng.standard_t(6, len(notes))
        return Notes.of(notes.onset_s + late_s, notes.offset_s + late_s, *notes.columns[2:])

    def _stretched(self, notes: Notes, log_deviation: float) -> Notes:
        length_s = notes.duration_s * self.rng.lognormal(0, log_deviation, len(notes))
        return replace(notes, offset_s=notes.onset_s + length_s)


def _strung(parts: Sequence[Notes]) -> Notes:
    return Notes.joined([part.retimed(shift_s=place * CLIP_S) for place, part in enumerate(parts)])


def _without(notes: Notes, indices: Ints) -> Notes:
    return notes[~np.isin(np.arange(len(notes)), indices)]


def _level(notes: Notes) -> Notes:
    return Notes.of(notes.onset_s, notes.offset_s, notes.pitch, confidence=notes.confidence)


def _log_odds(notes: Notes) -> Floats:
    return np.asarray(logit(notes.confidence.clip(0.01, 0.99)))


def _thresholded(peaks: Notes, log_odds: Floats, is_claimed: Bools) -> Score:
    peaks = replace(peaks, confidence=expit(log_odds))
    faint = peaks[~is_claimed & (peaks.confidence > FAINT_THRESHOLD)]
    return Score(peaks[is_claimed].ended_by_restrikes(), faint=faint)
