import json
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.analysis.candidate import cotrain as cotrain_catalogue
from app.analysis.catalogue import Catalogue, Plan
from app.analysis.context import Context
from app.errors import DamagedFileError
from app.learning import learners
from app.learning.archive import describe_model, read_part, write_archive
from app.learning.cotraining import cotrain
from app.learning.dataset import Dataset, folds
from app.learning.ensemble import Spec, fit_ensemble
from app.learning.files import dump_model, dump_seed_set, load_model, load_seed_set
from app.learning.metrics import balanced_accuracy, calibration_error, summarise
from app.learning.model import Rule
from app.live_studio import training
from app.live_studio.analysis import LiveStudio
from app.live_studio.views import PARTS
from app.vocabulary import Role, Strategy

NAMES = [name for view in PARTS for name in (view, f"{view} sound")] + ["mfcc", "beat"]
VIEWS = [Spec(part, (part, f"{part} sound"), learners.discriminant) for part in PARTS]
LEARNERS = (
    learners.logistic,
    learners.discriminant,
    learners.linear_svm,
    learners.naive_bayes,
    learners.decision_tree,
    learners.kernel_svm,
    learners.boosted_trees,
    learners.perceptron,
)


def blobs(count, seed=0, classes=("live", "studio"), apart=0.5, cue=0):
    """Views that are independent given the class. Another `cue` is another kind of catalogue."""
    rng, centres = np.random.default_rng([seed, cue]), np.random.default_rng(cue)
    target = np.arange(count) % len(classes)
    views = {
        name: apart / 2 * centres.normal(size=(len(classes), 8))[target]
        + rng.normal(size=(count, 8))
        for name in NAMES
    } | {"excerpt": np.zeros((count, 2))}
    return Dataset.of(
        views, np.array(classes)[target], [f"{seed}-{row // 2}" for row in range(count)]
    )


def unlabelled(data):
    return replace(data, labels=np.full(len(data), ""))


def accuracy(model, data):
    return balanced_accuracy(data.labels, model.labels(data.views))


@pytest.mark.parametrize("classes", ["ab", "abc"])
@pytest.mark.parametrize("learner", LEARNERS)
def test_every_head_learns_and_survives_its_file(learner, classes):
    train, test = (blobs(150, seed, tuple(classes), apart=4) for seed in (0, 1))
    specs = [Spec(name, (name,), learner) for name in ("mfcc", "beat")]
    model = fit_ensemble("test", specs, Rule.BARYCENTER, train)[0]
    loaded = load_model(dump_model(model))
    assert accuracy(loaded, test) > 0.9
    np.testing.assert_allclose(
        loaded.probabilities(test.views), model.probabilities(test.views), atol=0.01
    )


def test_a_pool_survives_its_file():
    seed_set = load_seed_set(dump_seed_set(blobs(50)))
    assert seed_set.labels.tolist() == blobs(50).labels.tolist()
    np.testing.assert_allclose(seed_set.views["mfcc"], blobs(50).views["mfcc"], atol=0.02)
    with pytest.raises(DamagedFileError):
        load_model(dump_seed_set(seed_set))


def test_an_ensemble_is_calibrated():
    model, test = training.fit(blobs(1000, apart=0.3)), blobs(5000, 1, apart=0.3)
    right = model.labels(test.views) == test.labels
    assert calibration_error(model.probabilities(test.views).max(axis=1), right) < 0.04


@given(
    st.lists(st.tuples(st.integers(0, 2), st.integers(0, 12)), min_size=1, max_size=60),
    st.integers(2, 6),
)
def test_folds_test_every_row_once_and_never_split_a_group(rows, count):
    labels, groups = np.array(rows).T
    splits = folds(labels, groups, count)
    assert sorted(np.concatenate([test for _, test in splits])) == list(range(len(rows)))
    assert not any(set(groups[train]) & set(groups[test]) for train, test in splits)


def test_consensus_closes_most_of_the_gap_to_all_labels():
    specs, test = VIEWS, blobs(2000, 2)
    first, *_, last = cotrain(Strategy.CONSENSUS, specs, blobs(15), unlabelled(blobs(800, 1)))
    ceiling = accuracy(
        next(cotrain(Strategy.CONSENSUS, specs, blobs(800, 1), blobs(0))).model, test
    )
    assert accuracy(last.model, test) > (accuracy(first.model, test) + ceiling) / 2


@pytest.mark.parametrize("others", [40, 2000])
def test_a_pseudo_label_counts_for_less_than_a_label_and_all_for_no_more_than_those(others):
    *_, last = cotrain(Strategy.CONSENSUS, VIEWS, blobs(60), unlabelled(blobs(others, 1)), 2)
    assert 0 < last.pseudo.weights.max() < 0.5
    assert last.pseudo.weights.sum() <= 60 + 1e-6


def test_a_model_that_leans_to_one_class_still_labels_both_in_their_ratio():
    """Its labels of `live` are all atypical, so by itself it would call few tracks live."""
    labelled, others = blobs(16, apart=1), blobs(600, 1, apart=1)
    centre = {
        name: view[others.labels == "live"].mean(axis=0) for name, view in others.views.items()
    }
    live = (labelled.labels == "live")[:, None]
    labelled = replace(
        labelled,
        views={name: view + 4 * live * centre[name] for name, view in labelled.views.items()},
    )
    first, last = cotrain(Strategy.CONSENSUS, VIEWS, labelled, unlabelled(others), 1)
    assert (first.model.labels(others.views) == "live").mean() < 0.2
    assert (last.pseudo.labels == "live").mean() == pytest.approx(0.5, abs=0.06)


def test_no_pseudo_label_is_less_sure_than_asked():
    others = unlabelled(blobs(300, 1))
    *_, last = cotrain(Strategy.CONSENSUS, VIEWS, blobs(60), others, 2, min_confidence=0.8)
    assert 0 < len(last.rows) < 0.7 * len(others)
    assert last.confidence.min() >= 0.8


@pytest.mark.parametrize("strategy", [Strategy.FEATURE_VIEWS, Strategy.CLASSIFIER_VIEWS])
def test_the_papers_threshold_falls_and_admitted_tracks_stay(strategy):
    rounds = list(
        cotrain(
            strategy,
            training.PAPER_MEMBERS[strategy],
            blobs(15, apart=1),
            unlabelled(blobs(200, 1, apart=1)),
            12,
        )
    )
    assert [step.threshold for step in rounds[:4]] == [None, 1, 0.98, 0.96]
    assert set(rounds[8].rows) < set(rounds[12].rows)
    assert rounds[12].confidence.min() >= rounds[12].threshold


class ByRounds(LiveStudio):
    """A classifier that has no method of its own, and no context."""

    context = Context()

    def trainer(self):
        trainer = super().trainer()
        trainer.fit_with_text = lambda *_: None
        trainer.prepare = lambda _, catalogue: catalogue
        return trainer


def cotrained(seed_set, labelled, others, seen=()):
    """By rounds of pseudo-labels, as for any classifier."""
    data = Dataset.joined([labelled, unlabelled(others)])
    catalogue = replace(Catalogue.of(data), seen=np.isin(data.groups, list(seen)))
    found = cotrain_catalogue(ByRounds(), training.fit(seed_set), seed_set, catalogue, Plan())
    groups = {
        role: {data.groups[use.row] for use in found.uses if use.role is role} for role in Role
    }
    return found.gate, groups


def test_the_gate_promotes_a_model_that_learned_the_platforms_music():
    own, others = blobs(120, 1, apart=1, cue=1), blobs(300, 2, apart=1, cue=1)
    verdict, _ = cotrained(blobs(100, apart=1), own, others)
    assert verdict.passed
    assert verdict.candidate > 0.85 > verdict.active


def test_the_gate_holds_against_wrong_pseudo_labels(monkeypatch):
    def mislabelling(*arguments):
        for step in cotrain(*arguments):
            wrong = np.where(step.pseudo.labels == "live", "studio", "live")
            yield replace(step, pseudo=replace(step.pseudo, labels=wrong).weighted(1))

    monkeypatch.setattr("app.analysis.pseudo_labels.cotrain", mislabelling)
    verdict, _ = cotrained(blobs(100, apart=1), blobs(120, 1, apart=1), blobs(2000, 2, apart=1))
    assert verdict.candidate < verdict.active
    assert not verdict.passed


def test_with_few_labels_the_gate_says_what_it_needs_and_wastes_none():
    verdict, groups = cotrained(blobs(100), blobs(20, 1), blobs(50, 2))
    assert not verdict.passed
    assert "Label about 60" in verdict.reason
    assert not groups[Role.HELD_OUT]


def test_held_out_artists_are_new_to_both_models():
    labelled = blobs(200, 1)
    seen, others = set(labelled.groups[:60]), replace(blobs(200, 2), groups=labelled.groups)
    _, groups = cotrained(blobs(100), labelled, others, seen)
    assert groups[Role.HELD_OUT]
    assert not groups[Role.HELD_OUT] & (seen | groups[Role.LABELLED] | groups[Role.MODEL_LABELLED])


def test_weak_labels_teach_a_classifier_and_are_hidden_from_the_fit_that_the_gate_tests():
    seed_set, own = blobs(100, apart=1), blobs(200, 1, apart=1, cue=1)
    catalogue = replace(Catalogue.of(unlabelled(own)), weak_labels=own.labels)
    found = cotrain_catalogue(
        ByRounds(), training.fit(seed_set), seed_set, catalogue, Plan(rounds=1)
    )
    assert (found.gate.passed, found.gate.judged_by, found.gate.tracks) == (True, "text", 80)
    assert [use.label for use in found.uses] == own.labels.tolist()

    noise = replace(catalogue, weak_labels=np.random.default_rng(0).permutation(own.labels))
    found = cotrain_catalogue(ByRounds(), training.fit(seed_set), seed_set, noise, Plan(rounds=1))
    assert not found.gate.passed


def test_a_model_file_of_release_0_2_keeps_its_words():
    file = dump_model(training.fit(blobs(40)))
    document = json.loads(read_part(file, "model-1.json", "model"))
    del document["extras"]
    document["words"] = {"keikka": 4.5}
    arrays = read_part(file, "arrays", "model")
    old = write_archive({"model-1.json": json.dumps(document).encode(), "arrays": arrays})
    assert load_model(old).extras == {"words": {"keikka": 4.5}}
    for file in (old, dump_model(load_model(old))):
        assert describe_model(file)["words"] == {"keikka": 4.5}


def test_scores_name_each_labels_precision_and_recall():
    truth = np.array(["live"] * 4 + ["studio"] * 4)
    live = np.array([0.9, 0.8, 0.2, 0.1, 0, 0, 0, 0])
    scores = summarise(truth, np.column_stack([live, 1 - live]), ("live", "studio"))
    assert scores["labels"]["live"] == {"precision": 1, "recall": 0.5, "files": 4}
    assert scores["macro_precision"] == pytest.approx((1 + 4 / 6) / 2, abs=1e-4)
