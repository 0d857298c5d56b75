"""Whether a new version may replace the active one without a person's say.

The gate compares the labels that users would get from each version: with albums weighed in, at the
operating point that the version would have, and with the text of the tested artists hidden.

The reference is held-out labels, or else the text that was hidden. Text marks only some live
tracks, but if it does so regardless of their sound, then a gain in balanced accuracy against the
text is a fixed multiple of the gain against the truth, and has the same sign.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from app.analysis.catalogue import Catalogue, Fitted, Fold
from app.analysis.decisions import Decider
from app.analysis.protocol import Classifier
from app.analysis.trainer import Wording
from app.arrays import Array, Bools
from app.learning import holdout
from app.learning.metrics import balanced_accuracy
from app.learning.model import Model

CERTAINTY = 0.95  # The share of resamples in which the new version must be the better.
TOLERANCE = 0.01  # The largest loss of balanced accuracy that is no harm.
# Stated, not fitted. False alarms may rise by a few, by a share of the tested tracks, and by this
# much for each further target that is found.
CHANCE_FALSE_ALARMS, FALSE_ALARM_SHARE, FALSE_ALARMS_PER_TARGET = 3, 0.005, 0.25
Reference = Literal["labels", "text"]


@dataclass(frozen=True)
class Tally:
    found: int  # Targets that were given their own class.
    false_alarms: int  # Tracks that were given a class that is neither theirs nor the default.


@dataclass(frozen=True)
class Decisions:
    targets: int  # Tested tracks whose class is not the default, such as the live ones.
    active: Tally
    candidate: Tally
    better_in: float  # The share of resamples.


@dataclass(frozen=True)
class GateResult:
    """`active` and `candidate` are balanced accuracies on the tested `tracks`."""

    passed: bool
    reason: str
    tracks: int = 0
    active: float | None = None
    candidate: float | None = None
    judged_by: Reference = "labels"
    decisions: Decisions | None = None


@dataclass(frozen=True)
class Comparison:
    """Both versions' decisions against one reference."""

    judged_by: Reference
    tracks: int
    active: float
    candidate: float
    decisions: Decisions

    @property
    def harms(self) -> bool:
        old, new = self.decisions.active, self.decisions.candidate
        # Against text, a live track that nothing marks counts as a false alarm when it is found.
        # So false alarms may grow in proportion to the targets found.
        per_target = max(old.false_alarms / max(old.found, 1), FALSE_ALARMS_PER_TARGET)
        allowed = CHANCE_FALSE_ALARMS + FALSE_ALARM_SHARE * self.tracks
        allowed += per_target * max(new.found - old.found, 0)
        return (
            self.candidate < self.active - TOLERANCE
            or new.false_alarms - old.false_alarms > allowed
        )

    @property
    def gains(self) -> bool:
        return self.decisions.better_in >= CERTAINTY


def compare(
    task: Classifier[Any], active: Model, fitted: Fitted, catalogue: Catalogue, held_out: Bools
) -> GateResult:
    """Test on the held-out labels and against the text, as far as there is enough of each."""
    trainer, groups, comparisons = task.trainer(), catalogue.data.groups, []
    default, rows = trainer.default_label, np.flatnonzero(held_out)
    # An artist whose text the active version learned from would flatter it.
    fair = ~catalogue.seen
    fair &= ~catalogue.same_artists(catalogue.learned_from & (catalogue.weak_labels != ""))
    tests: dict[Reference, Sequence[Fold]] = {
        "labels": [Fold(fitted.model, rows, catalogue.data.labels[rows])],
        "text": fitted.folds,
    }
    old, new = (Decider(task, model, catalogue) for model in (active, fitted.model))
    for judged_by, folds in tests.items():
        if not folds:
            continue
        rows = np.concatenate([fold.rows for fold in folds])
        kept = fair[rows] | (judged_by == "labels")
        truth, artists = (
            np.concatenate([fold.reference for fold in folds])[kept],
            groups[rows][kept],
        )
        if holdout.is_enough(truth, artists):
            before = old.without_text([replace(fold, model=active) for fold in folds])[kept]
            after = new.without_text(folds)[kept]
            comparisons.append(compared(judged_by, truth, artists, before, after, default))
    withdrawn = 0
    if trainer.presumes_default and comparisons:
        unchecked = (catalogue.data.labels == "") & (catalogue.weak_labels == "")
        withdrawn = withdrawn_labels(old.labels() != default, new.labels() != default, unchecked)
    return conclusion(comparisons, trainer.wording, withdrawn)


def withdrawn_labels(old: Bools, new: Bools, unchecked: Bools) -> int:
    """How many fewer `unchecked` tracks the new version calls targets, if that could be a harm.

    A test against text counts each of them as a false alarm cured. Were they all right, the recall
    would fall by their share of the targets, and the balanced accuracy by half of that.
    """
    fewer = int(old[unchecked].sum() - new[unchecked].sum())
    return fewer if fewer > 2 * TOLERANCE * old.sum() else 0


def compared(
    judged_by: Reference, truth: Array, groups: Array, old: Array, new: Array, default: str
) -> Comparison:
    def tally(given: Array) -> Tally:
        right = (given == truth)[given != default]
        return Tally(int(right.sum()), int((~right).sum()))

    targets, better_in = (
        int((truth != default).sum()),
        holdout.share_better(truth, groups, old, new),
    )
    before, after = (round(balanced_accuracy(truth, given), 4) for given in (old, new))
    decisions = Decisions(targets, tally(old), tally(new), better_in)
    return Comparison(judged_by, len(truth), before, after, decisions)


def conclusion(
    comparisons: Sequence[Comparison], wording: Wording, withdrawn: int = 0
) -> GateResult:
    """A version passes if some test shows a gain, and none shows harm.

    Only labels can show that it was right to have `withdrawn` labels that no text bears on.
    """
    if not comparisons:
        return GateResult(False, _too_little(wording))
    deciding = max(comparisons, key=lambda one: (one.harms, one.gains))
    withdrawn *= deciding.judged_by == "text"
    passed = deciding.gains and not deciding.harms and not withdrawn
    return GateResult(passed, _explained(deciding, wording, withdrawn), **vars(deciding))


def _explained(test: Comparison, wording: Wording, withdrawn: int) -> str:
    counts, by_text = test.decisions, test.judged_by == "text"
    against = f"their hidden {wording.evidence}" if by_text else "your held-out labels"
    findings = (
        f"Tested on {test.tracks:,} tracks against {against}, it finds "
        f"{counts.candidate.found:,} of {counts.targets:,} {wording.targets}, and the active "
        f"version finds {counts.active.found:,}. {wording.false_alarms.capitalize()}: "
        f"{counts.candidate.false_alarms:,}, against {counts.active.false_alarms:,}."
    )
    if by_text and wording.caveat:
        findings += f" {wording.caveat}"
    more = (
        f"run co-training again once the catalogue has {wording.targets} from more "
        f"{wording.groups}, or you have labelled some tracks from the review queue."
    )
    repeats = f"repeat tests on other mixes of these {wording.groups}"
    if test.harms:
        return f"The new version did worse. {findings} Keep the active version, and {more}"
    if withdrawn:
        return (
            f"The new version needs a person's check. {findings} In the catalogue as it is, it "
            f"finds {withdrawn:,} fewer {wording.targets} than the active version, and "
            f"{wording.evidence} cannot show which is right. Preview its changes and activate it "
            "if they look right, or label those tracks and run co-training again."
        )
    if test.gains:
        return (
            f"The new version is better. {findings} The gain holds in {counts.better_in:.0%} of "
            f"{repeats}, so the version is safe to activate."
        )
    if test.candidate <= test.active:
        return f"The new version did no better. {findings} Keep the active version, and {more}"
    return (
        f"The new version may be better, but that is not certain. {findings} The gain holds in "
        f"{np.floor(100 * counts.better_in):.0f}% of {repeats}, and {CERTAINTY:.0%} are needed. "
        f"Preview its changes and activate it if they look right, or {more}"
    )


def _too_little(wording: Wording) -> str:
    return (
        "The new version could not be tested: there are too few labels or telling "
        f"{wording.evidence} from {wording.groups} that the active version did not learn from. "
        f"Label about 60 tracks by 15 or more artists, with at least {holdout.MIN_PER_LABEL * 3} "
        "of each of two labels, or preview the version's changes and activate it if they look "
        "right."
    )
