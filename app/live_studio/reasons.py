"""Why a model says live: how far its log odds fall when one kind of cue is taken away."""

from collections.abc import Iterator

import numpy as np
from scipy.special import logit

from app.arrays import Floats
from app.learning.dataset import Views
from app.learning.model import FLOOR, Model
from app.live_studio.schema import LiveReason, ReasonKind
from app.live_studio.views import CUE_KINDS, PARTS
from app.vocabulary import LIVE

LEAST_LOG_ODDS = 0.5  # A weaker reason is given only if it is the strongest of a `live` answer.
CUES = [(part, kind) for part, kinds in CUE_KINDS.items() for kind in dict.fromkeys(kinds)]
START, END, CROWD, VENUE, PART = range(5)  # The columns of `evidence`.


def reasons_for_live(model: Model, views: Views, evidence: Floats) -> tuple[LiveReason, ...]:
    """The strongest first, for the `listening-3` views of one track."""
    # Row i lacks CUES[i]. The last two are whole, and one of them then loses the other members.
    altered = {name: np.repeat(view, len(CUES) + 2, axis=0) for name, view in views.items()}
    for row, (part, kind) in enumerate(CUES):
        altered[part][row, np.array(CUE_KINDS[part]) == kind] = 0
    votes = model.votes(altered)
    votes[[not set(member.views) <= set(PARTS) for member in model.members], -2] = 0.5
    *without, whole = logit(
        model.merger(votes)[:, model.classes.index(LIVE)].clip(FLOOR, 1 - FLOOR)
    )
    found = [
        LiveReason(
            kind, round(float(start_s), 2), round(float(end_s), 2), round(float(whole - less), 2)
        )
        for (kind, start_s, end_s), less in zip(_places(evidence), without, strict=True)
    ]
    found.sort(key=lambda reason: -reason.log_odds)
    strong = [reason for reason in found if reason.log_odds >= LEAST_LOG_ODDS]
    return tuple(strong or found[: int(whole >= 0)])


def _places(evidence: Floats) -> Iterator[tuple[ReasonKind, float, float]]:
    """Where to listen for each of CUES, and then for the sound in general."""
    for part, kind in CUES:
        parts = PARTS[1:] if (part, kind) == ("ending", "audience") else (part,)
        rows = evidence[np.isin(evidence[:, PART], [PARTS.index(one) for one in parts])]
        rows = rows if len(rows) else evidence  # A short track's parts overlap.
        loudest = rows[:, VENUE if kind == "venue" else CROWD].argmax()
        row = rows[{"fade_in": 0, "cut_off": -1}.get(kind, loudest)]
        yield kind, row[START], row[END]
    yield "sound", evidence[0, START], evidence[-1, END]
