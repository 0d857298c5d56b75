"""A manifest's labelled recordings as catalogues, with some of their titles changed."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from app.analysis.catalogue import Catalogue
from app.analysis.text import TrackText
from app.arrays import Bools
from app.errors import InvalidRequestError
from app.evaluation.examples import Examples
from app.learning.dataset import Dataset, stacked
from app.live_studio.text import read
from app.vocabulary import LIVE, plain

TEXT_COLUMNS = ("title", "album", "release_type", "version")


def as_catalogue(examples: Examples) -> Catalogue:
    """With its true labels, which an experiment must hide before it trains."""
    if len(set(examples.column("label"))) < 2:
        raise InvalidRequestError("This needs both live and studio files.")
    data = Dataset.of(stacked(examples.items), examples.column("label"), examples.column("group"))
    releases = [
        f"{entry['group']}\n{plain(entry['album'])}" if entry.get("album") else entry["file"]
        for entry in examples.entries
    ]
    texts = [
        TrackText(**{name: entry.get(name) for name in TEXT_COLUMNS}) for entry in examples.entries
    ]
    albums = np.unique(releases, return_inverse=True)[1]
    return replace(Catalogue.of(data), texts=texts, albums=albums)


def drawn(
    catalogue: Catalogue, titled: float | None, live_share: float | None, draws: int
) -> Iterator[tuple[Catalogue, Bools]]:
    """Catalogues in which the share `titled` of live releases say so, and the others do not.

    With each come the rows to keep, so that `live_share` of them are live.
    """
    live = catalogue.data.labels == LIVE
    releases = np.unique(catalogue.albums[live])
    for seed in range(draws if titled is not None or live_share else 1):
        rng, texts, kept = np.random.default_rng(seed), list(catalogue.texts), np.ones_like(live)
        if titled is not None:
            telling = set(rng.permutation(releases)[: round(titled * len(releases))].tolist())
            for row in np.flatnonzero(live):
                texts[row] = _retitled(texts[row], says_live=catalogue.albums[row] in telling)
        if live_share:
            wanted = max(round(live_share / (1 - live_share) * (~live).sum()), 1)
            kept[rng.permutation(np.flatnonzero(live))[wanted:]] = False
        yield replace(catalogue, texts=texts), kept


def rates(live: Bools, called_live: Bools) -> dict[str, float]:
    found, false_alarms = (
        float(called_live[rows].mean()) if rows.any() else 0 for rows in (live, ~live)
    )
    return {
        "live_found": found,
        "studio_called_live": false_alarms,
        "balanced_accuracy": (1 + found - false_alarms) / 2,
    }


def _retitled(text: TrackText, *, says_live: bool) -> TrackText:
    if says_live:
        return text if read(text) else replace(text, title=f"{text.title or ''} (Live)")
    telling = [name for name in TEXT_COLUMNS if read(TrackText(**{name: getattr(text, name)}))]
    return replace(text, **dict.fromkeys(telling))
