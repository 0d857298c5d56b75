"""Each extractor's features and each shipped model's answers, against stored ones.

A difference in features means that the extractor needs a new name. For a new extractor or model,
`FREEZE=1 pytest tests/frozen` stores what is not stored yet.
"""

import json
import os
from pathlib import Path

import numpy as np
import pytest

from app.analyses import ANALYSES, TASKS
from app.analysis.source import Source
from app.compute.prediction import explain, shipped_version
from app.media.kinds import Kind
from app.weights import shipped

HERE = Path(__file__).parent
FILES = {Kind.AUDIO: shipped("sample/concert.mp3"), Kind.MIDI: HERE / "tune.mid"}
MOST_VALUES = 400
EXTRACTORS = [
    pytest.param(extractor, kind, id=f"{extractor.name}-{kind}")
    for analysis in ANALYSES.values()
    for extractor in analysis.all_extractors
    for kind in sorted(analysis.kinds)
]
MODELS = [
    pytest.param(task, model, kind, id=f"{model.name}-{kind}")
    for task in TASKS.values()
    for model in task.shipped
    for kind in sorted(task.kinds)
]


def frozen(name, found):
    path = HERE / f"{name}.json"
    if os.environ.get("FREEZE") and not path.exists():
        path.write_text(json.dumps(found) + "\n")
    return json.loads(path.read_text())


def sampled(array):
    values = np.ravel(array)[:: array.size // MOST_VALUES + 1]
    return {"shape": list(array.shape), "values": [float(f"{value:.7g}") for value in values]}


@pytest.mark.parametrize(("extractor", "kind"), EXTRACTORS)
def test_an_extractors_name_stands_for_its_output(extractor, kind):
    with Source(FILES[kind]) as source:
        found = {name: sampled(array) for name, array in source.features(extractor).items()}
    expected = frozen(f"{extractor.name}-{kind}", found)
    assert found.keys() == expected.keys()
    for name, array in expected.items():
        assert found[name]["shape"] == array["shape"], name
        # Processors round differently, and a network's errors are relative to its largest values.
        tolerance = 0.01 * np.std(array["values"]) + 1e-3
        np.testing.assert_allclose(
            found[name]["values"], array["values"], rtol=0.01, atol=tolerance, err_msg=name
        )


@pytest.mark.parametrize(("task", "model", "kind"), MODELS)
def test_a_shipped_model_gives_its_answers(task, model, kind):
    with Source(FILES[kind]) as source:
        verdict = explain(task, shipped_version(task, model), source, task.options())
    found = {"label": verdict.predicted, "probabilities": dict(verdict.probabilities)}
    expected = frozen(f"{model.id}-{kind}", found)
    assert found["label"] == expected["label"]
    assert found["probabilities"] == pytest.approx(expected["probabilities"], abs=0.01)
