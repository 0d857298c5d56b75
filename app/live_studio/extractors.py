"""The live/studio extractors. Each imports its numerical code when it first runs."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

from app.analysis.protocol import Extractor, Features

if TYPE_CHECKING:
    from app.analysis.source import Source

NAME = "live-studio"


def _listen(source: Source) -> Features:
    from app.live_studio.listening import listen

    return listen(source.recording)


def _listen_as_first(source: Source) -> Features:
    from app.live_studio.listening import FIRST, listen

    return listen(source.recording, FIRST)


def _paper_views(source: Source) -> Features:
    from app.live_studio.listening import FIRST
    from app.live_studio.paper import paper_views
    from app.live_studio.windows import place_windows

    # Only the opening is wanted, so little of the ending is decoded.
    opening = place_windows(source.recording, replace(FIRST.placement, ending_s=1)).windows[0]
    return paper_views(source.recording, opening.start_s)


LISTENING = Extractor("listening-2", _listen)
SECOND_LISTENING = LISTENING
FIRST_LISTENING = Extractor("listening-1", _listen_as_first)
PAPER = Extractor("paper-1", _paper_views)
