"""The live/studio extractors. Each imports its numerical code when it first runs."""

from __future__ import annotations

from dataclasses import replace

from app.analysis.packing import Features
from app.analysis.source import Extractor, Source

NAME = "live-studio"


def _cues(source: Source) -> Features:
    from app.listening.whole import hear_whole
    from app.live_studio.listening import parts_of
    from app.live_studio.views import features_of

    return features_of(parts_of(source.heard_by(hear_whole)))


def _cues_in_windows(source: Source) -> Features:
    from app.live_studio.views import features_of
    from app.live_studio.windows import hear_windows

    heard = source.heard_by(hear_windows)
    return features_of(heard.parts) if heard else _cues(source)


def _hidden(source: Source) -> Features:
    from app.listening.whole import hear_whole

    return {"hidden": source.heard_by(hear_whole).hidden.astype("float16")}


def _hidden_in_windows(source: Source) -> Features:
    import numpy as np

    from app.live_studio.windows import hear_windows, hidden_in_windows

    heard = source.heard_by(hear_windows)
    if not heard:
        return _hidden(source)
    return {"hidden": hidden_in_windows(heard), "from_windows": np.ones(1, np.float32)}


def _listen_as_second(source: Source) -> Features:
    from app.live_studio.earlier.listening import SECOND, listen

    return listen(source.recording, SECOND)


def _listen_as_first(source: Source) -> Features:
    from app.live_studio.earlier.listening import FIRST, listen

    return listen(source.recording, FIRST)


def _paper_views(source: Source) -> Features:
    from app.live_studio.earlier.listening import FIRST
    from app.live_studio.earlier.windows import place_windows
    from app.live_studio.paper import paper_views

    # Only the opening is wanted, so little of the ending is decoded.
    opening = place_windows(source.recording, replace(FIRST.placement, ending_s=1)).windows[0]
    return paper_views(source.recording, opening.start_s)


LISTENING = Extractor("listening-3", _cues, estimate=_cues_in_windows)
HIDDEN = Extractor("hidden-1", _hidden, estimate=_hidden_in_windows)
PAPER = Extractor("paper-1", _paper_views)
SECOND_LISTENING = Extractor("listening-2", _listen_as_second)
FIRST_LISTENING = Extractor("listening-1", _listen_as_first)
