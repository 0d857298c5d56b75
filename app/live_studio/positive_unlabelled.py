"""A linear head on a track's embedding, learned from positive and unlabelled tracks.

A title that says live is nearly always right, and one that says nothing is weak evidence. So each
round takes as positive the tracks that are marked live or where a crowd is plainly heard, and as
negative those unmarked ones that sound like a studio's, as does their album. The rest, such as an
untitled concert, are left out. With targets t of 1 and 0, the head is the ridge regression

    min over (u, u0) of   sum_i w_i (t_i - u . x_i - u0)^2 + RIDGE |u|^2,

where n tracks of one artist and target weigh as sqrt(n). Let h be its score, standardised over the
negatives, and `base` the starting model's log odds. The new log odds, at even prior odds, are

    a * base + b * h + c.

(a, b, c) are set from scores out of fold, by artist. With few positive artists, b / a follows from
how far h parts the two classes, and a and c keep the starting model's scale. With many, they move
to those of a logistic regression. The next round chooses its negatives by these log odds.

Text, crowd sounds and the embedding are nearly independent given the label, which is the condition
of Blum and Mitchell, "Combining labeled and unlabeled data with co-training", COLT 1998.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import scipy.linalg
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from app.arrays import Bools, Floats, Ints
from app.learning.dataset import balanced
from app.live_studio.share import likeliest_share

FOLDS = 5
EM_STEPS = 3  # More change nothing on released recordings.
FEWEST_ARTISTS = 3  # On each side. With fewer, a fold's head would have nothing to learn from.
# These were chosen on 821 released recordings. The AUC moves little with any one of them.
RIDGE = 0.3  # For rows of unit length.
CROWD_LOG_ODDS = 3.25  # From which the starting model alone makes a track a positive.
HEAD_SHARE = 0.5  # Of the head's evidence. The starting model already has the rest.
HALF_TRUST_ARTISTS = 15  # With this many positive artists, the head gets half of its weight.
HALF_FITTED_ARTISTS = 100  # With this many marked, (a, b, c) are halfway to the regression's.
MATCHED_QUANTILES = (0.3, 0.85)  # Of the studio tracks' log odds.


@dataclass(frozen=True)
class Tracks:
    """Every array has one value for each track, and `inputs` one row."""

    inputs: Floats
    base: Floats  # The starting model's log odds of live, at even prior odds.
    marked_live: Bools  # By its text or a label.
    marked_studio: Bools
    usable: Bools  # The others are held out.
    artists: Ints
    albums: Ints

    @property
    def unmarked(self) -> Bools:
        return self.usable & ~self.marked_live & ~self.marked_studio


@dataclass(frozen=True)
class Head:
    """The log odds of live are base_weight * base + inputs @ slopes + offset + bias."""

    base_weight: float
    slopes: Floats
    offset: float  # Puts the head's own even odds midway between the classes.
    bias: float
    positive: Bools  # The tracks that it learned from.
    negative: Bools
    out_of_fold: Floats  # Each track's log odds, by a head that did not learn from its artist.
    weight: float = 0.0  # b, which is already in the slopes.

    def log_odds(self, base: Floats, inputs: Floats) -> Floats:
        return np.asarray(self.base_weight * base + inputs @ self.slopes + self.offset + self.bias)


def rounds(tracks: Tracks) -> Iterator[Head]:
    """One head after another, without end. With too little to learn from, each changes nothing."""
    none = np.zeros(len(tracks.base), bool)
    head = Head(1, np.zeros(tracks.inputs.shape[1]), 0, 0, none, none, tracks.base)
    positive = tracks.usable & tracks.marked_live | tracks.unmarked & (tracks.base > CROWD_LOG_ODDS)
    fold = artist_folds(tracks.artists, positive)
    while True:
        sound = np.maximum(tracks.base, head.out_of_fold)
        album = np.bincount(tracks.albums, sound) / np.bincount(tracks.albums).clip(1)
        presumed = tracks.unmarked & (sound < 0) & (album[tracks.albums] < 0)
        negative = tracks.usable & tracks.marked_studio | presumed
        artists = min(len(np.unique(tracks.artists[side])) for side in (positive, negative))
        if artists >= FEWEST_ARTISTS and (negative != head.negative).any():
            head = _fit(tracks, positive, negative, fold)
        yield head


def artist_folds(artists: Ints, positive: Bools) -> Ints:
    """Each track's fold. Artists are dealt out in turn, those with the most positives first."""
    order = np.lexsort((-np.bincount(artists), -np.bincount(artists, positive)))
    return np.asarray((np.argsort(order) % FOLDS)[artists])


def _fit(tracks: Tracks, positive: Bools, negative: Bools, fold: Ints) -> Head:
    weights = _artist_weights(tracks.artists, positive, positive | negative)
    slopes, intercept, scores = _ridge(tracks.inputs, positive, weights, fold)
    centre, spread = scores[negative].mean(), scores[negative].std() + 1e-9
    h = (scores - centre) / spread
    separation = max(float(np.average(h[positive], weights=weights[positive])), 0)
    a, b, c = _combination(tracks, h, separation, positive)
    offset = b * ((intercept - centre) / spread - separation / 2)
    log_odds = a * tracks.base + b * h + c
    return Head(
        a, b * slopes / spread, offset, c + b * separation / 2, positive, negative, log_odds, b
    )


def _artist_weights(artists: Ints, positive: Bools, used: Bools) -> Floats:
    """With a mean of 1 over the `used` tracks, and 0 elsewhere."""
    group = 2 * artists + positive
    weights = used / np.sqrt(np.bincount(group, used).clip(1))[group]
    return np.asarray(weights / weights[used].mean())


def _ridge(
    inputs: Floats, targets: Bools, weights: Floats, fold: Ints
) -> tuple[Floats, float, Floats]:
    """The slopes and intercept from all folds, and each row's score from the other folds."""
    squares, products = [], []
    for number in range(FOLDS):
        rows = (fold == number) & (weights > 0)
        root = np.sqrt(weights[rows], dtype=np.float32)
        scaled = np.column_stack([inputs[rows], np.ones_like(root)])
        scaled *= root[:, None]
        squares.append((scaled.T @ scaled).astype(float))
        products.append((root * targets[rows]) @ scaled)
    square = sum(squares) + np.diag([RIDGE] * inputs.shape[1] + [1e-6])

    def solved(square: Floats, product: Floats) -> Floats:
        factor = scipy.linalg.cho_factor(square, check_finite=False)
        return np.asarray(scipy.linalg.cho_solve(factor, product), np.float32)

    whole = solved(square, product := np.sum(products, axis=0))
    parts = np.column_stack(
        [solved(square - squares[k], product - products[k]) for k in range(FOLDS)]
    )
    scores = (inputs @ parts[:-1] + parts[-1])[np.arange(len(fold)), fold]
    return whole[:-1], float(whole[-1]), scores.astype(float)


def _combination(
    tracks: Tracks, h: Floats, separation: float, positive: Bools
) -> tuple[float, float, float]:
    """(a, b, c). For two Gaussians `separation` apart, h's own log odds have that slope."""
    artists = len(np.unique(tracks.artists[positive]))
    ratio = HEAD_SHARE * separation * artists / (artists + HALF_TRUST_ARTISTS)
    summed, live = tracks.base + ratio * h, tracks.usable & tracks.marked_live
    scale, shift = _on_base_scale(tracks, summed)
    found = np.array([scale, scale * ratio, shift])
    if (marked := len(np.unique(tracks.artists[live]))) >= FEWEST_ARTISTS:
        marked += min(len(np.unique(tracks.artists[tracks.usable & tracks.marked_studio])), marked)
        regressed = _regression(tracks, h, scale * summed + shift)
        found += (regressed - found) * marked / (marked + HALF_FITTED_ARTISTS)
    a, b, c = found.tolist()
    return max(a, 0), max(b, 0), c


def _on_base_scale(tracks: Tracks, scores: Floats) -> tuple[float, float]:
    """A scale and shift under which the studio tracks' scores lie as the starting model's do.

    The scale is raised if it would lower the median of the tracks where a crowd is heard.
    """
    both, others = (tracks.base, scores), tracks.usable & ~tracks.marked_live
    studio_share = 1 - likeliest_share(tracks.base[others].tolist())
    levels = studio_share * np.array(MATCHED_QUANTILES)  # The live tracks are the highest.
    (low, high), (own_low, own_high) = (np.quantile(x[others], levels) for x in both)
    scale = (high - low + 1e-6) / (own_high - own_low + 1e-6)
    if (crowd := tracks.usable & (tracks.base > CROWD_LOG_ODDS)).any():
        top, own_top = (np.median(x[crowd]) for x in both)
        scale = max(scale, min((top - high) / max(own_top - own_high, 1e-6), 1))
    return float(scale), float(high - scale * own_high)


def _regression(tracks: Tracks, h: Floats, log_odds: Floats) -> Floats:
    """(a, b, c) of the tracks marked live against the others, with both classes counting the same.

    An unmarked track weighs as its probability of being a studio's: at first by its `log_odds`, and
    then by each step's result, as in EM.
    """
    scores, live = np.column_stack([tracks.base, h]), tracks.marked_live.astype(int)
    by_artist = _artist_weights(tracks.artists, tracks.marked_live, tracks.usable)
    fitted = LogisticRegression(warm_start=True)
    for _ in range(EM_STEPS):
        prior = logit(likeliest_share(log_odds[tracks.unmarked].tolist()))
        weights = by_artist * np.where(tracks.unmarked, expit(-log_odds - prior), 1)
        log_odds = fitted.fit(scores, live, balanced(live, weights)).decision_function(scores)
    return np.append(fitted.coef_[0], fitted.intercept_)
