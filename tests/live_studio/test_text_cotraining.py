from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from app.analysis.candidate import cotrain
from app.analysis.catalogue import Catalogue, Plan
from app.analysis.protocol import TrackText
from app.learning import learners
from app.learning.dataset import Dataset
from app.learning.ensemble import Spec, fit_ensemble
from app.learning.files import dump_model, dump_pool, load_model, load_pool
from app.learning.model import Rule
from app.learning.overlap import file_marks, in_pool
from app.live_studio.analysis import LiveStudio
from app.live_studio.text_cotraining import live_log_odds, without_doubtful_claims
from app.vocabulary import Role


def tracks(count, seed, share=0.3, room=0.35):
    """Half of the live tracks have a crowd. All have a room, which the starting model never met."""
    rng = np.random.default_rng(seed)
    live, artists = rng.random(count) < share, rng.integers(0, count // 4, count)
    crowd = 5.0 * live * (rng.random(count) < 0.5)
    views = {
        "crowd": crowd[:, None] + rng.normal(size=(count, 1)),
        "sound": room * live[:, None] + rng.normal(size=(count, 30)),
        "excerpt": np.zeros((count, 2)),
    }
    return Dataset.of(views, np.where(live, "live", "studio"), [f"{seed}-{a}" for a in artists])


def titled(data, marker="(Live)", share=0.7):
    rng = np.random.default_rng(1)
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


def taught_by_text(start, catalogue, plan):
    return cotrain(LiveStudio(), start, None, catalogue, plan)


def auc(model, room=0.35):
    test = tracks(3000, 9, room=room)
    return roc_auc_score(test.labels == "live", live_log_odds(model, test.views))


def test_titles_teach_the_sound_and_the_gate_says_that_it_judged_by_text(start):
    found = taught_by_text(start, titled(tracks(600, 1)), Plan())
    assert auc(load_model(dump_model(found.model))) > auc(start) + 0.12
    assert (found.gate.passed, found.gate.judged_by) == (True, "text")
    assert "titles" in found.gate.reason
    assert found.curve[-1].extras["text_auc"] > found.curve[0].extras["text_auc"]


def test_a_taught_model_still_gives_odds_for_a_half_live_catalogue(start):
    model = taught_by_text(start, titled(tracks(4000, 1, share=0.05)), Plan(rounds=3)).model
    live = model.probabilities(tracks(3000, 9, share=0.5).views)[:, 0]
    assert live.mean() == pytest.approx(0.5, abs=0.06)


def test_a_second_run_replaces_the_head_of_the_first(start):
    catalogue = titled(tracks(600, 1))
    first = taught_by_text(start, catalogue, Plan(rounds=2)).model
    second = taught_by_text(first, catalogue, Plan(rounds=2)).model
    assert [member.name for member in second.members] == ["crowd", "catalogue"]
    assert auc(second) == pytest.approx(auc(first), abs=1e-6)


def test_the_sound_teaches_the_catalogues_own_word_which_teaches_it_back(start):
    model = taught_by_text(start, titled(tracks(600, 1), "[keikka]"), Plan()).model
    assert list(model.extras["words"]) == ["keikka"]
    assert auc(model) > auc(start) + 0.12


@pytest.mark.parametrize("share", [0.02, 0.3])
def test_nothing_is_lost_where_the_sound_has_nothing_more_to_teach(start, share):
    found = taught_by_text(start, titled(tracks(1000, 1, share, room=0)), Plan(rounds=3))
    assert auc(found.model, room=0) > auc(start, room=0) - 0.02


def test_a_claim_of_studio_yields_to_applause_but_a_claim_of_live_stands(start):
    views = {"crowd": np.array([[7.0], [7], [0], [0]]), "sound": np.zeros((4, 30))}
    data = Dataset.of(views, ["studio", "studio", "live", "studio"], list("abcd"))
    claims = replace(Catalogue.of(data), reviewed=np.array([False, True, False, False]))
    believed = without_doubtful_claims(start, claims).data.labels
    assert believed.tolist() == ["", "studio", "live", "studio"]


def test_labels_are_judged_on_artists_that_taught_nothing(start):
    data = tracks(600, 1)
    catalogue = replace(titled(data), data=data, reviewed=np.ones(600, bool))
    found = taught_by_text(start, catalogue.without_labels(np.arange(600) >= 300), Plan(rounds=2))
    held = {data.groups[use.row] for use in found.uses if use.role is Role.HELD_OUT}
    assert (found.gate.passed, found.gate.judged_by) == (True, "labels")
    assert not held & {data.groups[use.row] for use in found.uses if use.role is not Role.HELD_OUT}


def test_a_pools_files_are_known_by_hash_or_by_their_features(start):
    pool, others = tracks(200, 3), tracks(200, 4)
    stored = Dataset.joined([pool[np.arange(5)], others])
    digests = [f"{row:x}".ljust(64, "-") for row in range(len(stored))]
    model = replace(start, pool_files=file_marks(digests[-1:]))
    found = in_pool(model, load_pool(dump_pool(pool)), digests, stored.views)
    assert np.flatnonzero(found).tolist() == [0, 1, 2, 3, 4, len(stored) - 1]
