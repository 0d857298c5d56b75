"""A stored track's log odds of live, from its sound, its text and its album's other tracks.

A single track has  logit(share) + e,  where its evidence e adds the log-likelihood ratios of its
sound and its text. An album is of one kind k, whose tracks are live at the rate r_k. Its tracks are
independent given the kind, except that their errors are correlated, so for track i

    P(k | the other tracks)  is proportional to  P(k) * prod_{j != i} (1 - r_k + r_k exp(e_j))^t,

    log odds_i = log( sum_k P(k | others) r_k exp(e_i)  /  sum_k P(k | others) (1 - r_k) ).

t = 1 / (1 + (m - 1) CORRELATION) discounts the m other tracks by Kish's design effect. No result
depends on the order of the tracks.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from app.live_studio.share import OperatingPoint, logit
from app.live_studio.text import Reading

# These constants are stated from how albums are made, and were not fitted.
LIVE_RATES = {"studio": 0.003, "mixed": 0.2, "concert": 0.99}
IN_MIXED_ALBUMS = 0.1  # The share of live tracks that are bonus tracks or on compilations.
CORRELATION = 0.15  # Between the errors made on two tracks of one album.
# The least evidence of a concert's track. A mixing-desk recording has no audience sound on any
# track, so about a quarter of concert tracks have none, and half where the applause runs on.
CONCERT_FLOOR, GAPLESS_CONCERT_FLOOR = -1.4, -0.7
UNMARKED_LOG_ODDS = -3.0  # An album that marks some live tracks leaves one in twenty unmarked.
GAPLESS_FROM, FEWEST_GAPLESS = 0.6, 3  # The share and number of tracks that run on into the next.
GAPLESS_LOG_ODDS = 3.0  # For a concert, if a crowd is heard: a mixed album's tracks fade out.
SURE_LOG_ODDS = 2.2  # A track with this much evidence may be a bonus track, and is not lowered.


@dataclass(frozen=True)
class TrackEvidence:
    sound: float  # Log odds of live, at even prior odds.
    text: Reading | None = None
    runs_on: bool = False

    @property
    def marked_live(self) -> bool:
        return bool(self.text and self.text.log_odds > 0)


@dataclass(frozen=True)
class Posterior:
    log_odds: float
    album: float | None  # The log-likelihood ratio of the other tracks, if there are any.


def weigh(album: Sequence[TrackEvidence], point: OperatingPoint) -> list[Posterior]:
    """The posterior of each track of one album, or of a single track."""
    marked = any(track.marked_live for track in album)
    share = point.live_share if marked else point.untitled_share
    prior, unmarked = logit(share), UNMARKED_LOG_ODDS * marked
    evidence = [one.sound + (one.text.log_odds if one.text else unmarked) for one in album]
    if len(album) == 1:
        return [Posterior(prior + evidence[0] - point.margin, None)]

    kinds, floor = _kind_log_priors(share), CONCERT_FLOOR
    if _is_gapless_with_crowd(album):
        kinds["concert"] += GAPLESS_LOG_ODDS
        kinds["mixed"] -= GAPLESS_LOG_ODDS
        floor = GAPLESS_CONCERT_FLOOR
    ratios = [
        _likelihood_ratios(own, -math.inf if marked or track.text else floor)
        for track, own in zip(album, evidence, strict=True)
    ]
    fits = [
        {kind: math.log1p(r * (own[kind] - 1)) for kind, r in LIVE_RATES.items()} for own in ratios
    ]
    totals = {kind: math.fsum(fit[kind] for fit in fits) for kind in LIVE_RATES}
    discount = 1 / (1 + CORRELATION * (len(album) - 2))
    posteriors = []
    for own, own_ratios, fit in zip(evidence, ratios, fits, strict=True):
        given = {kind: kinds[kind] + discount * (totals[kind] - fit[kind]) for kind in kinds}
        log_odds = _live_log_odds(given, own_ratios)
        if own >= SURE_LOG_ODDS:
            log_odds = max(log_odds, prior + own)
        others = _live_log_odds(given, dict.fromkeys(kinds, 1)) - prior
        posteriors.append(Posterior(log_odds - point.margin, others))
    return posteriors


def _is_gapless_with_crowd(album: Sequence[TrackEvidence]) -> bool:
    joined = sum(track.runs_on for track in album)
    gapless = joined >= max(GAPLESS_FROM * len(album), FEWEST_GAPLESS)
    return gapless and max(track.sound for track in album) >= SURE_LOG_ODDS


def _likelihood_ratios(evidence: float, concert_floor: float) -> dict[str, float]:
    """A track's likelihood if live against if not, on each kind of album."""
    ratios = dict.fromkeys(LIVE_RATES, math.exp(evidence))
    return ratios | {"concert": math.exp(max(evidence, concert_floor))}


def _kind_log_priors(live_share: float) -> dict[str, float]:
    mixed = IN_MIXED_ALBUMS * min(live_share, 1 - live_share) / LIVE_RATES["mixed"]
    concert = live_share - mixed * LIVE_RATES["mixed"]
    shares = {"studio": 1 - concert - mixed, "mixed": mixed, "concert": concert}
    return {kind: math.log(share) for kind, share in shares.items()}


def _live_log_odds(kinds: Mapping[str, float], ratios: Mapping[str, float]) -> float:
    """Of one track, given the log odds of each kind of album and the track's own ratios."""
    top = max(kinds.values())
    weights = {kind: math.exp(value - top) for kind, value in kinds.items()}
    live = sum(weights[kind] * r * ratios[kind] for kind, r in LIVE_RATES.items())
    return math.log(live / sum(weights[kind] * (1 - r) for kind, r in LIVE_RATES.items()))
