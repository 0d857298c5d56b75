import pytest

from app.analysis.answers import Prediction
from app.analysis.context import TrackInContext
from app.analysis.text import TrackText
from app.live_studio.context import LiveStudioContext

APPLAUSE_ONLY_AT_THE_END = Prediction(
    label="live",
    confidence=0.95,
    probabilities={"live": 0.95, "studio": 0.05},
    uncertain=False,
    disagreement=0.8,
)


@pytest.mark.parametrize(
    ("title", "tracks", "reasons"),
    [
        ("Song", 1, ["views_disagree"]),
        ("Song (Live)", 1, []),
        ("Song\u00a0-\u00a0Ao\u00a0Vivo", 1, []),
        ("Song", 5, []),
    ],
)
def test_views_that_disagree_need_no_review_if_the_title_or_album_agrees(title, tracks, reasons):
    context, track = LiveStudioContext(), TrackInContext(APPLAUSE_ONLY_AT_THE_END, TrackText(title))
    judgement = context.combine([track] * tracks, {})[0]
    assert list(context.review_reasons(track, judgement)) == reasons
