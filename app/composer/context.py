"""A stored track's composer, from its notes, its credit, its title and its album.

The sources are taken as independent given the class c, which is a composer, `unknown` or
`other music`. With p the model's own probabilities over K classes,

    P(c | all) ∝ ((1 - e) p(c) + e / K) L_credit(c) L_title(c) L_album(c).

A source that points to some classes has the likelihood L = 1 for those, and 1 / ratio for the
rest. The floor e applies beside text: the model can be sure and wrong about a kind of recording
that it never heard, and that must not outvote a credit.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from app.analysis.answers import Prediction
from app.analysis.context import Album, Context, Judgement, Point, TrackInContext
from app.composer import names, text
from app.composer.names import OTHER_MUSIC, UNKNOWN, UNNAMED
from app.composer.naming import NAMED_ABOVE, NONE_CERTAIN_FROM, is_uncertain
from app.composer.schema import AlbumSource, ComposerSources, NotesSource, TextSource

# All stated, not fitted. Credits and titles outvote any notes, and an album settles close cases.
FLOOR = 0.05
CREDIT_RATIO, TITLE_RATIO, ALBUM_TITLE_RATIO = 10_000, 3000, 300
BARE_RATIO = 100  # Of a bare surname against other music: many songwriters are called Wagner.
# When most of an album's other tracks point one way: by their text, or only by their notes,
# whose errors go together.
ALBUM_TEXT_RATIO, ALBUM_NOTES_RATIO = 20, 4
ALBUM_MAJORITY, ALBUM_MAJORITY_FOR_NONE, FEWEST_ALBUM_TRACKS = 0.5, 0.8, 2
Probabilities = Mapping[str, float]


@dataclass(frozen=True)
class Evidence:
    classes: tuple[str, ...]  # `unknown` stands for both unnamed classes.
    ratio: float
    words: str = ""
    bare: bool = False
    tracks: int = 0

    def likelihood(self, name: str) -> float:
        if (UNKNOWN if name in UNNAMED else name) in self.classes:
            return 1
        return 1 / (BARE_RATIO if self.bare and name == OTHER_MUSIC else self.ratio)


class ComposerContext(Context):
    reads_albums = True
    sources = ComposerSources

    def combine(self, album: Album, point: Point) -> list[Judgement]:
        alone = [_judged(track, None) for track in album]
        if len(album) <= FEWEST_ALBUM_TRACKS:
            return alone
        votes = [_vote(judgement) for judgement in alone]
        counts, judged = Counter(votes), []
        for track, vote, judgement in zip(album, votes, alone, strict=True):
            others = _majority(counts - Counter([vote]))
            judged.append(_judged(track, others) if others else judgement)
        return judged

    def review_reasons(self, track: TrackInContext, judgement: Judgement) -> dict[str, float]:
        if text.repeats_credit(track.text, track.label, track.reviewed):
            track = replace(track, label=None)
        reasons, sources = super().review_reasons(track, judgement), judgement.sources
        if track.label:
            return reasons
        if sources.credit or sources.title:
            reasons.pop("views_disagree", None)
        for name, source in ("credit", sources.credit), ("title", sources.title):
            if source and _contradicts(track.prediction, source.composers):
                reasons[f"{name}_contradicts_audio"] = 1 + sources.notes.probability
        return reasons


def _judged(track: TrackInContext, others: Evidence | None) -> Judgement:
    own, probabilities = track.prediction, _probabilities(track.prediction)
    credit = _evidence(track, text.credit(track.text), CREDIT_RATIO)
    title = _evidence(track, text.title(track.text), TITLE_RATIO)
    album = _evidence(track, text.in_title(track.text.album or ""), ALBUM_TITLE_RATIO)
    if credit and credit.classes == (UNKNOWN,):
        credit = replace(credit, ratio=float("inf"))
    notes = NotesSource(own.label, _probability(own.label, probabilities))

    final, weighed = own, [one for one in (credit, title, album or others) if one]
    if weighed:
        floor = FLOOR if credit or title or album else 0
        probabilities = _posterior(probabilities, floor, weighed)
        final = _prediction(own, probabilities)
        if any(_contradicts(own, one.classes) for one in (credit, title) if one):
            final = replace(final, uncertain=True)
    if weighed or own.details:  # A verdict has only this figure, so it counts unknown composers.
        final = replace(final, confidence=_probability(final.label, probabilities))
    album = album or others
    sources = ComposerSources(
        notes,
        TextSource(credit.classes, credit.words) if credit else None,
        TextSource(title.classes, title.words) if title else None,
        AlbumSource(album.classes, album.words or None, album.tracks) if album else None,
        _probability(None, probabilities),
    )
    return Judgement(final, sources)


def _probabilities(own: Prediction) -> Probabilities:
    """Over all classes. Release 0.2.0 stored only whether it gave a name, and how surely."""
    guessed = (0.3 if own.uncertain else 0.05) if own.label else (0.7 if own.uncertain else 0.95)
    none = own.details.get("none", guessed)
    other = own.details.get("other_music", none / 2)
    composers = {name: share * (1 - none) for name, share in own.probabilities.items()}
    return composers | {UNKNOWN: max(none - other, 0), OTHER_MUSIC: other}


def _none(probabilities: Probabilities) -> float:
    return probabilities[UNKNOWN] + probabilities[OTHER_MUSIC]


def _probability(name: str | None, probabilities: Probabilities) -> float:
    return round(probabilities[name] if name else _none(probabilities), 6)


def _evidence(track: TrackInContext, mention: text.Mention | None, ratio: float) -> Evidence | None:
    if mention is None:
        return None
    known = _by_key(tuple(sorted(track.prediction.probabilities)))
    classes = {known.get(names.person_key(person), UNKNOWN) for person in mention.people}
    bare = mention.bare and not text.is_classical(track.text)
    return Evidence(tuple(sorted(classes)), ratio, mention.words, bare)


@lru_cache(maxsize=16)
def _by_key(composers: Sequence[str]) -> Mapping[str, str]:
    return {names.person_key(name): name for name in composers}


def _posterior(own: Probabilities, floor: float, evidence: Iterable[Evidence]) -> Probabilities:
    odds = {name: (1 - floor) * p + floor / len(own) for name, p in own.items()}
    for one in evidence:
        odds = {name: value * one.likelihood(name) for name, value in odds.items()}
    total = sum(odds.values())
    return {name: value / total for name, value in odds.items()}


def _prediction(own: Prediction, probabilities: Probabilities) -> Prediction:
    ranked = sorted(own.probabilities, key=lambda name: (-probabilities[name], name))
    best, known = probabilities[ranked[0]], sum(probabilities[name] for name in ranked)
    named = best > NAMED_ABOVE
    among = (
        {name: round(probabilities[name] / known, 6) for name in ranked}
        if known
        else own.probabilities
    )
    return replace(
        own,
        label=ranked[0] if named else None,
        probabilities=among,
        uncertain=is_uncertain(best, _none(probabilities), named=named),
    )


def _contradicts(own: Prediction, classes: Sequence[str]) -> bool:
    """The notes are sure of another name, or that a known composer's piece is not classical.

    That they are by no known composer is no contradiction: the model often misses its own.
    """
    if own.label:
        return not own.uncertain and own.label not in classes
    return UNKNOWN not in classes and own.details.get("other_music", 0) >= NONE_CERTAIN_FROM


def _vote(judgement: Judgement) -> tuple[str, bool]:
    """Where a track points its album, or "" for nowhere, and whether its own text does."""
    sources, label = judgement.sources, judgement.prediction.label
    vote = label or (UNKNOWN if sources.none_probability > NAMED_ABOVE else "")
    return vote, bool(sources.credit or sources.title)


def _majority(votes: Counter[tuple[str, bool]]) -> Evidence | None:
    for name in {name for name, _ in votes} - {""}:
        by_text, by_notes = votes[name, True], votes[name, False]
        needed = ALBUM_MAJORITY_FOR_NONE if name == UNKNOWN else ALBUM_MAJORITY
        if (
            by_text + by_notes > needed * votes.total()
            and by_text + by_notes >= FEWEST_ALBUM_TRACKS
        ):
            ratio = ALBUM_TEXT_RATIO if by_text >= by_notes else ALBUM_NOTES_RATIO
            return Evidence((name,), ratio, tracks=by_text + by_notes)
    return None
