"""One co-training run on a catalogue in memory: hold out, fit, and test at the gate."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from app.analysis import gate
from app.analysis.catalogue import Catalogue, CurvePoint, Plan, Use
from app.analysis.protocol import Classifier
from app.analysis.pseudo_labels import fit_with_pseudo_labels
from app.learning.dataset import Dataset
from app.learning.holdout import hold_out
from app.learning.metrics import summarise
from app.learning.model import Model
from app.vocabulary import Role, Strategy


@dataclass(frozen=True)
class Candidate:
    model: Model
    uses: Sequence[Use]
    curve: Sequence[CurvePoint]
    gate: gate.GateResult


def cotrain(
    task: Classifier[Any], active: Model, seed_set: Dataset, catalogue: Catalogue, plan: Plan
) -> Candidate:
    trainer = task.trainer()
    catalogue = trainer.prepare(active, catalogue)
    data, fitted = catalogue.data, None
    held_out = hold_out(data.labels, data.groups, catalogue.seen)
    if plan.strategy is Strategy.CONSENSUS:
        fitted = trainer.fit_with_text(active, catalogue, held_out, plan)
    fitted = fitted or fit_with_pseudo_labels(trainer, active, seed_set, catalogue, held_out, plan)

    plan.report("testing the model", len(fitted.curve) - 1, len(fitted.curve), fitted.curve)
    result, model = gate.compare(task, active, fitted, catalogue, held_out), fitted.model
    if len(test := data[held_out]):
        scores = summarise(test.labels, model.probabilities(test.views), model.classes)
        model = replace(model, metrics={**model.metrics, "held_out": scores})
    labelled = [
        Use(row, Role.HELD_OUT if held_out[row] else Role.LABELLED, str(data.labels[row]))
        for row in np.flatnonzero(data.labels != "").tolist()
    ]
    return Candidate(model, [*labelled, *fitted.model_labelled], fitted.curve, result)
