"""A recording to the features that are stored."""

import numpy as np

from app.arrays import Floats
from app.live_studio import paper
from app.live_studio.listening import listen
from app.media.recording import Recording
from app.vocabulary import Extractor


def extract(recording: Recording, *, with_paper: bool) -> dict[str, dict[str, Floats]]:
    """Features by extractor. The paper's views cost another 30 s of decoding."""
    features: dict[str, dict[str, Floats]] = {Extractor.LISTENING: listen(recording)}
    if with_paper:
        start_s = float(features[Extractor.LISTENING]["evidence"][0, 0])
        samples = recording.excerpt(start_s, start_s + paper.LENGTH_S, paper.RATE_HZ)
        views = paper.paper_views(samples)
        features[Extractor.PAPER] = {name: view.astype(np.float32) for name, view in views.items()}
    return features
