"""A catalogue's operating point: its share of live tracks, and the margin that holds a precision.

Given log-likelihood ratios l_i, the share p that is likeliest under a Beta prior solves

    p = (PRIOR_RELEASES * USUAL_SHARE + sum_i expit(logit(p) + l_i)) / (PRIOR_RELEASES + n).

That is the fixed point of the EM of Saerens, Latinne and Decaestecker, "Adjusting the outputs of a
classifier to new a priori probabilities", Neural Computation 14(1), 2002, found here by bisection.
"""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

STEP = 0.25  # Of log odds. Stored tracks are weighed again only when an estimate moves this far.
FEWEST_TRACKS = 20  # A smaller catalogue is taken to be half live.
LOWEST_SHARE = 0.01
USUAL_SHARE, PRIOR_RELEASES = 0.05, 10  # Stated: about one released track in twenty is live.
# Untitled tracks are judged as if at least this share were live. Below it the estimate rests on a
# handful of tracks, and would set the threshold by chance. Chosen on released recordings.
LOWEST_UNTITLED_SHARE = 0.018
SOUNDS_LIVE = 0.015  # What studio tracks that pass for live ones add to that estimate. Likewise.
LEAST_UNTITLED = 0.2  # Of a share that an admin gave, however many tracks are titled. Stated.
PRIOR_LABELS = 60  # The probabilities of the tracks called live count as this many labels. Stated.
MARGINS = tuple(STEP * step for step in range(-8, 41))
Z_95 = 1.96


@dataclass(frozen=True)
class OperatingPoint:
    """What the catalogue as a whole adds to each track's own evidence."""

    live_share: float = 0.5
    untitled_share: float = 0.5  # Among the releases that no text marks as live.
    margin: float = 0.0  # Log odds taken off every track, to hold a precision.


@dataclass(frozen=True)
class Release:
    """An album or a single track, as far as it tells of the share."""

    titled_live: int  # How many of its tracks are live by their text.
    untitled: Sequence[float]  # The log odds of those whose text says nothing.
    tracks: int


@dataclass(frozen=True)
class Outcome:
    log_odds: float  # Of live, at a margin of 0.
    is_live: bool


def logit(probability: float) -> float:
    probability = min(max(probability, 1e-6), 1 - 1e-6)
    return math.log(probability / (1 - probability))


def expit(log_odds: float) -> float:
    return 1 / (1 + math.exp(-max(log_odds, -50)))


def stepped(share: float) -> float:
    return round(expit(STEP * round(logit(share) / STEP)), 4)


def likeliest_share(log_odds: Iterable[float]) -> float:
    """The maximum a posteriori share, given each one's log odds of live at even prior odds."""
    counts = Counter(round(value, 1) for value in log_odds)
    total, imagined = counts.total() + PRIOR_RELEASES, PRIOR_RELEASES * USUAL_SHARE
    low, high = logit(LOWEST_SHARE), -logit(LOWEST_SHARE)
    for _ in range(16):
        prior = (low + high) / 2
        live = imagined + sum(count * expit(prior + value) for value, count in counts.items())
        low, high = (prior, high) if live / total > expit(prior) else (low, prior)
    return expit(prior)


def estimated_point(releases: Sequence[Release], live_share: float | None = None) -> OperatingPoint:
    """Titles anchor the shares, and the sound tells of the rest.

    For `untitled_share` an album is one observation, with the mean log odds of its tracks: one more
    concert says no more about the other releases than one more live single does. A `live_share`
    that is given leaves only the untitled tracks' share to be found.
    """
    tracks, titled = sum(one.tracks for one in releases), sum(one.titled_live for one in releases)
    if tracks < FEWEST_TRACKS:
        return OperatingPoint(live_share or 0.5, live_share or 0.5)
    untitled = [one.untitled for one in releases if one.untitled and not one.titled_live]
    if live_share:
        left = (live_share * tracks - titled) / max(sum(map(len, untitled)), 1)
        return OperatingPoint(live_share, min(max(left, LEAST_UNTITLED * live_share), live_share))
    by_sound = likeliest_share(value for one in untitled for value in one) * sum(map(len, untitled))
    whole = min(max((titled + by_sound) / tracks, LOWEST_SHARE), 1 - LOWEST_SHARE)
    by_release = likeliest_share(math.fsum(one) / len(one) for one in untitled)
    return OperatingPoint(whole, max(by_release - SOUNDS_LIVE, LOWEST_UNTITLED_SHARE))


def margin_for(precision: float, log_odds: Sequence[float], labelled: Sequence[Outcome]) -> float:
    """The least log odds to ask of `live`, so that its precision is held.

    Among the n tracks at or over a margin, of which m have a label y, the precision is taken to be

        mean(p)  +  sum over the labelled of (y - p)  /  max(m, min(m + PRIOR_LABELS, n)),

    where p = expit(log odds). So labels correct the probabilities as far as their number warrants.
    With a sample of the catalogue's `log_odds`, m can exceed n.
    """

    def holds(margin: float) -> bool:
        called = [expit(value) for value in log_odds if value >= margin]
        errors = [one.is_live - expit(one.log_odds) for one in labelled if one.log_odds >= margin]
        if not called:
            return True
        weight = max(len(errors), min(len(errors) + PRIOR_LABELS, len(called)))
        return math.fsum(called) / len(called) + math.fsum(errors) / weight >= precision

    return next(filter(holds, MARGINS), MARGINS[-1])


@dataclass(frozen=True)
class Rate:
    """A proportion with its 95% Wilson interval."""

    value: float
    low: float
    high: float
    tracks: int


def rate(hits: int, tracks: int) -> Rate | None:
    if not tracks:
        return None
    centre = (hits + Z_95**2 / 2) / (tracks + Z_95**2)
    half = Z_95 * math.sqrt(hits * (tracks - hits) / tracks + Z_95**2 / 4) / (tracks + Z_95**2)
    return Rate(round(hits / tracks, 4), round(centre - half, 4), round(centre + half, 4), tracks)
