"""The words with which a catalogue marks its live tracks, as the sound shows them."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from scipy.special import expit, logit

from app.analysis.text import TrackText
from app.arrays import Floats, Ints
from app.live_studio.share import likeliest_share
from app.live_studio.text import words

# Stated, not fitted.
FEWEST_ARTISTS = 4
MARKS_LIVE = 0.9  # A word is a marker if this share of its tracks are live, and not just many.
SOUND_LIMIT = 4.0  # The most log odds that one artist's sound counts for.
MARGIN = 2.0  # In log likelihood, beyond the Bonferroni correction for the words tried.
MOST_WORDS, MOST_LOG_ODDS = 200, 5.0


def learn_words(texts: Sequence[TrackText], artists: Ints, sound: Floats) -> dict[str, float]:
    """Log odds of live for each marker, from the tracks whose text says nothing so far.

    Let l_a be the mean `sound`, in log odds, of artist a's tracks that carry a word. Were the share
    p of such tracks live, their log likelihood would be  L(p) = sum_a log(1 - p + p exp(l_a)).
    The word is kept if L(MARKS_LIVE) exceeds L(1/2), and by a margin L(the catalogue's share).
    Each artist counts once, so that a name or a tour does not pass for a marker.
    """
    carriers: dict[str, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
    for text, artist, log_odds in zip(texts, artists.tolist(), sound.tolist(), strict=True):
        for word in words(" ".join(filter(None, (text.title, text.version, text.album)))):
            carriers[word][artist].append(log_odds)
    tried = {word: by for word, by in carriers.items() if len(by) >= FEWEST_ARTISTS}
    usual, learned = likeliest_share(sound.tolist()), {}
    for word, by_artist in tried.items():
        means = np.array([sum(values) / len(values) for values in by_artist.values()])
        ratios = np.expm1(means.clip(-SOUND_LIMIT, SOUND_LIMIT))
        marker, half, rest = (np.log1p(share * ratios).sum() for share in (MARKS_LIVE, 0.5, usual))
        if marker > half and marker - rest > np.log(len(tried)) + MARGIN:
            live = float(expit(means + logit(MARKS_LIVE)).sum())
            share = (live + 1) / (len(means) + 2)  # Laplace's rule.
            learned[word] = round(min(float(logit(share) - logit(usual)), MOST_LOG_ODDS), 2)
    strongest = sorted(learned, key=lambda word: (-learned[word], word))[:MOST_WORDS]
    return {word: learned[word] for word in strongest if learned[word] > 0}
