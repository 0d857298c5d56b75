from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from app.analysis import gate
from app.analysis.candidate import cotrain
from app.analysis.catalogue import Catalogue, Fitted, Fold, Plan
from app.analysis.decisions import Decider
from app.analysis.text import TrackText
from app.learning import learners
from app.learning.dataset import Dataset
from app.learning.ensemble import Spec, fit_ensemble
from app.learning.files import dump_model, dump_seed_set, load_model, load_seed_set
from app.learning.metrics import balanced_accuracy
from app.learning.model import Rule
from app.learning.overlap import file_marks, in_seed_set
from app.live_studio.analysis import LiveStudio
from app.live_studio.learned_words import learn_words
from app.live_studio.text_cotraining import fit_head, live_log_odds, with_weak_labels
from app.live_studio.window_bias import WINDOW_BIAS, for_windows
from app.vocabulary import Role


def tracks(count, seed, share=0.3, room=0.5):
    """Half of the live tracks have a crowd. All have a room, which the starting model never met."""
    rng = np.random.default_rng(seed)
    live, artists = rng.random(count) < share, rng.integers(0, count // 4, count)
    crowd = 5.0 * live * (rng.random(count) < 0.5)
    views = {
        "crowd": crowd[:, None] + rng.normal(size=(count, 1)),
        "hidden": room * live[:, None] + rng.normal(size=(count, 30)),
        "excerpt": np.zeros((count, 2)),
    }
    return Dataset.of(views, np.where(live, "live", "studio"), [f"{seed}-{a}" for a in artists])


def titled(data, marker="(Live)", share=0.7):
    rng = np.random.default_rng(99)
    marked = (data.labels == "live") & (rng.random(len(data)) < share)
    names = rng.choice(["Love", "Rain", "Road", "Home", "Fire"], len(data))
    texts = [
        TrackText(f"{name} {marker * int(mark)}") for name, mark in zip(names, marked, strict=True)
    ]
    return replace(Catalogue.of(data), texts=texts).without_labels(np.ones(len(data), bool))


@pytest.fixture(scope="module")
def start():
    specs = [Spec("crowd", ("crowd",), learners.logistic)]
    return fit_ensemble("live-studio", specs, Rule.PRODUCT, tracks(600, 0, 0.5, room=0))[0]


def cotrained(start, catalogue, rounds=2):
    return cotrain(LiveStudio(), start, None, catalogue, Plan(rounds=rounds))


def stricter(model):
    calibration = model.merger.calibration
    calibration = replace(calibration, bias=calibration.bias + np.array([-4, 4]))
    return replace(model, merger=replace(model.merger, calibration=calibration))


def auc(model, room=0.5):
    test = tracks(3000, 9, room=room)
    return roc_auc_score(test.labels == "live", live_log_odds(model, test.views))


def test_titles_teach_the_sound_and_the_gate_says_that_it_judged_by_text(start):
    found = cotrained(start, titled(tracks(600, 1)))
    assert auc(load_model(dump_model(found.model))) > auc(start) + 0.12
    assert (found.gate.passed, found.gate.judged_by) == (True, "text")
    assert "titles" in found.gate.reason
    assert found.curve[-1].extras["text_auc"] > found.curve[0].extras["text_auc"]


def test_a_taught_model_still_gives_odds_for_a_half_live_catalogue(start):
    model = cotrained(start, titled(tracks(3000, 1, share=0.05))).model
    live = model.probabilities(tracks(3000, 9, share=0.5).views)[:, 0]
    assert live.mean() == pytest.approx(0.5, abs=0.06)


def test_only_a_head_that_learned_something_is_corrected_for_hearing_windows(start):
    model, views = cotrained(start, titled(tracks(300, 1)), 1).model, tracks(20, 2).views
    lowered = live_log_odds(model, views) - live_log_odds(for_windows(model), views)
    np.testing.assert_allclose(lowered, WINDOW_BIAS * model.extras["head_weight"], atol=1e-3)
    assert lowered.min() > 0.3
    assert for_windows(start) is start


def test_a_second_run_replaces_the_head_of_the_first(start):
    catalogue = titled(tracks(600, 1))
    first = cotrained(start, catalogue).model
    second = cotrained(first, catalogue).model
    assert [member.name for member in second.members] == ["crowd", "catalogue"]
    assert auc(second) == pytest.approx(auc(first), abs=1e-6)


def test_the_sound_teaches_the_catalogues_own_word_which_teaches_it_back(start):
    model = cotrained(start, titled(tracks(600, 1), "[keikka]")).model
    assert list(model.extras["words"]) == ["keikka"]
    assert auc(model) > auc(start) + 0.12


@pytest.mark.parametrize("share", [0.02, 0.3])
def test_nothing_is_lost_where_the_sound_has_nothing_more_to_teach(start, share):
    found = cotrained(start, titled(tracks(1000, 1, share, room=0)))
    assert auc(found.model, room=0) > auc(start, room=0) - 0.02


def test_without_titles_the_crowd_teaches_and_the_version_waits_for_a_person(start):
    found = cotrained(start, titled(tracks(600, 1), ""))
    assert auc(found.model) > auc(start) + 0.05
    assert not found.gate.passed
    assert "could not be tested" in found.gate.reason


def test_with_too_little_to_learn_from_the_version_answers_as_its_parent_does(start):
    model, views = cotrained(start, titled(tracks(8, 1))).model, tracks(50, 2).views
    np.testing.assert_allclose(model.probabilities(views), start.probabilities(views), atol=1e-4)


def test_an_untitled_concert_is_not_learned_as_studio(start):
    """Its artist has a sound of their own, and only half of its tracks have a crowd."""
    concert = tracks(16, 5, share=1)
    concert.views["hidden"][:] += np.random.default_rng(0).normal(size=30)
    others = titled(tracks(400, 1))
    data = Dataset.joined([others.data, replace(concert, groups=np.full(16, "band"))])
    catalogue = replace(
        Catalogue.of(data).without_labels(np.ones(416, bool)),
        texts=others.texts + [TrackText()] * 16,
        albums=np.arange(416).clip(max=400),
    )
    found = cotrained(start, catalogue)
    assert {use.label for use in found.uses if use.row >= 400} == {"live"}
    before, after = (
        (Decider(LiveStudio(), model, catalogue).labels()[400:] == "live").sum()
        for model in (start, found.model)
    )
    assert after >= max(before, 8)


def test_the_gates_heads_are_fitted_without_the_text_of_the_tracks_that_they_judge(start):
    catalogue = titled(tracks(300, 1))
    folds = fit_head(start, catalogue, np.zeros(300, bool), Plan(rounds=1)).folds
    assert sorted(np.concatenate([fold.rows for fold in folds])) == list(range(300))
    artists = [set(catalogue.data.groups[fold.rows]) for fold in folds]
    assert sum(map(len, artists)) == len(set(catalogue.data.groups))
    texts = [
        TrackText() if row in folds[0].rows else one for row, one in enumerate(catalogue.texts)
    ]
    blind = fit_head(start, replace(catalogue, texts=texts), np.zeros(300, bool), Plan(rounds=1))
    views = catalogue.data.views
    np.testing.assert_allclose(
        folds[0].model.probabilities(views), blind.model.probabilities(views), atol=1e-4
    )


def test_the_gate_sees_a_version_that_ranks_as_well_but_calls_too_few_live(start):
    catalogue, rows = titled(tracks(600, 1)), np.arange(600)
    model = stricter(start)
    said = np.array(["live" if "Live" in text.title else "studio" for text in catalogue.texts])
    fitted = Fitted(model, [], [], [Fold(model, rows, said)])
    result = gate.compare(LiveStudio(), start, fitted, catalogue, np.zeros(600, bool))
    assert result.decisions.candidate.found < result.decisions.active.found / 2
    assert "worse" in result.reason


def test_the_gate_hides_the_text_and_judges_at_the_catalogues_operating_point(start):
    data = tracks(600, 1, share=0.1)
    catalogue, rows = titled(data, share=0.6), np.arange(600)
    catalogue = replace(catalogue, settings={"live_share": 0.11})
    decider = Decider(LiveStudio(), start, catalogue)
    hidden = decider.without_text([Fold(start, rows, data.labels)]) == "live"
    sound = live_log_odds(start, data.views)
    assert 0 < hidden.sum() < (decider.labels() == "live").sum() / 2
    assert sound[~hidden].max() > 2.5


def test_a_version_that_drops_untitled_live_tracks_waits_for_a_person(start):
    catalogue = with_weak_labels(start, titled(tracks(600, 1)))
    catalogue = replace(catalogue, settings={"live_share": 0.3})
    fitted = fit_head(start, catalogue, np.zeros(600, bool), Plan(rounds=1))
    fitted = replace(fitted, model=stricter(fitted.model))
    result = gate.compare(LiveStudio(), start, fitted, catalogue, np.zeros(600, bool))
    assert not result.passed
    assert "fewer live tracks" in result.reason


def test_one_artists_tour_is_no_word_for_live():
    texts = [TrackText("Song", "Summer Tour")] * 30 + [TrackText("Song")] * 300
    sound = np.where(np.arange(330) < 30, 5.0, -2.0)
    assert learn_words(texts, np.arange(330) // 30, sound) == {}
    assert list(learn_words(texts, np.arange(330) // 5, sound)) == ["summer", "tour"]


def test_artists_whose_titles_taught_the_active_version_are_no_test_of_it(start):
    catalogue = titled(tracks(600, 1))
    first = cotrained(start, catalogue).model
    again = cotrained(first, replace(catalogue, learned_from=np.ones(600, bool)))
    assert "could not be tested" in again.gate.reason


def test_many_reviewed_labels_correct_a_model_that_is_wrong_about_a_catalogue(start):
    """On this platform, studio tracks sound to the starting model as if they had a crowd."""
    data, test = tracks(2000, 1, room=0.6), tracks(1000, 2, room=0.6)
    for one in (data, test):
        one.views["crowd"][:] += 3
    model = cotrained(start, Catalogue.of(data)).model
    before, after = (balanced_accuracy(test.labels, m.labels(test.views)) for m in (start, model))
    assert before < 0.6 < 0.88 < after


def test_a_claim_of_studio_yields_to_applause_but_a_claim_of_live_stands(start):
    views = {"crowd": np.array([[7.0], [7], [0], [0]]), "hidden": np.zeros((4, 30))}
    data = Dataset.of(views, ["studio", "studio", "live", "studio"], list("abcd"))
    claims = replace(Catalogue.of(data), reviewed=np.array([False, True, False, False]))
    believed = with_weak_labels(start, claims).data.labels
    assert believed.tolist() == ["", "studio", "live", "studio"]
    marked = replace(claims, texts=[TrackText("Song (Live)")] * 4)
    assert with_weak_labels(start, marked).data.labels.tolist() == ["", "studio", "live", ""]


def test_labels_are_judged_on_artists_that_taught_nothing(start):
    data = tracks(600, 1)
    catalogue = replace(
        titled(data), data=data, reviewed=np.ones(600, bool), settings={"live_share": 0.4}
    )
    found = cotrained(start, catalogue.without_labels(np.arange(600) >= 300))
    held = {data.groups[use.row] for use in found.uses if use.role is Role.HELD_OUT}
    assert found.gate.passed
    assert found.model.metrics["held_out"]["balanced_accuracy"] > 0.85
    assert held
    assert not held & {data.groups[use.row] for use in found.uses if use.role is not Role.HELD_OUT}


def test_a_pools_files_are_known_by_hash_or_by_their_features(start):
    seed_set, others = tracks(200, 3), tracks(200, 4)
    stored = Dataset.joined([seed_set[np.arange(5)], others])
    digests = [f"{row:x}".ljust(64, "-") for row in range(len(stored))]
    model = replace(start, pool_files=file_marks(digests[-1:]))
    found = in_seed_set(model, load_seed_set(dump_seed_set(seed_set)), digests, stored.views)
    assert np.flatnonzero(found).tolist() == [0, 1, 2, 3, 4, len(stored) - 1]
