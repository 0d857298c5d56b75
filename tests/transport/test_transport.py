import numpy as np
import ot
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from app.media.notes import Notes
from app.transport.class_barycenter import class_barycenter
from app.transport.matching import match
from app.transport.ptd import ptd
from tests.sounds import dense

COST = np.abs(np.subtract.outer(range(5), range(5))) / 4
seeds = st.integers(0, 10**6)


@given(seeds, st.integers(0, 25), st.integers(0, 25))
def test_matching_finds_the_optimal_partial_plan(seed, here, there):
    rng = np.random.default_rng(seed)
    a, b = (Notes.of(rng.uniform(0, 1, n), 2, rng.integers(60, 63, n)) for n in (here, there))
    saving = (0.1**2 - np.subtract.outer(a.onset_s, b.onset_s) ** 2).clip(0) * np.equal.outer(
        a.pitch, b.pitch
    )
    mine, theirs = match(a, b, 0.1)
    assert (len(set(mine)), len(set(theirs))) == (len(mine), len(mine))
    assert saving[mine, theirs].sum() == pytest.approx(saving[linear_sum_assignment(-saving)].sum())


@pytest.mark.parametrize("seed", range(3))
def test_the_class_barycenter_agrees_with_pot(seed):
    votes, weights = (
        np.random.default_rng(seed).dirichlet(np.full(5, 3), 3),
        np.array([0.2, 0.3, 0.5]),
    )
    expected = ot.bregman.barycenter_debiased(
        votes.T, COST, 0.3, weights, method="sinkhorn_log", stopThr=1e-10
    )
    assert class_barycenter(votes[:, None], weights, COST, 0.3)[0] == pytest.approx(
        expected, abs=1e-3
    )


@given(seeds)
def test_members_that_agree_get_their_own_answer_back(seed):
    vote = np.random.default_rng(seed).dirichlet(np.ones(5))
    merged = class_barycenter(np.tile(vote, (3, 1, 1)), np.array([0.1, 0.2, 0.7]), COST, 0.15)
    assert merged[0] == pytest.approx(vote, abs=0.01)


def test_weights_place_the_barycenter_between_two_bumps():
    x = np.arange(80)
    bumps = np.exp(-((x - np.array([[30], [50]])) ** 2) / 18)
    votes = (bumps / bumps.sum(axis=1, keepdims=True))[:, None]
    merged = class_barycenter(votes, np.array([0.3, 0.7]), np.subtract.outer(x, x) ** 2.0, 60, 500)
    assert merged[0] @ x == pytest.approx(44, abs=0.1)


def test_a_barycenter_that_does_not_converge_is_logged(caplog, monkeypatch):
    votes, weights = np.random.default_rng(0).dirichlet(np.ones(5), (2, 3)), np.array([0.5, 0.5])
    class_barycenter(votes, weights, COST, 0.15)
    class_barycenter(votes, weights, COST, 0.15, 10)
    assert not caplog.records
    monkeypatch.setattr("app.transport.class_barycenter.TOLERANCE", -1)
    class_barycenter(votes, weights, COST, 0.15)
    assert caplog.messages == ["The barycenter of 3 rows did not converge in 2000 iterations"]


def test_ptd_worked_by_hand():
    # Three quarters of the mass stay, and one quarter moves 3 s and 4 semitones.
    assert ptd(Notes.of([0, 3], [3, 4], [60, 64]), Notes.of([0], 9, 60)) == pytest.approx(1.25)


@pytest.mark.parametrize("count", [100, 2000])
def test_ptd_of_a_shift_is_the_shift(count):
    assert ptd(dense(count), dense(count).retimed(shift_s=0.01)) == pytest.approx(0.01, abs=1e-6)


def test_a_stuck_note_leaves_the_ptds_problems_small(monkeypatch):
    sizes, solve = [], ot.emd2

    def counted(supply, demand, *rest, **options):
        sizes.append(len(supply) + len(demand))
        return solve(supply, demand, *rest, **options)

    monkeypatch.setattr(ot, "emd2", counted)
    notes = dense(3000)
    stuck = Notes.joined([notes, Notes.of([0], 108_000, 60)])
    # Nearly all the mass must spread from the stuck note over the others.
    spread = np.hypot(notes.onset_s, notes.pitch - 60).mean()
    assert ptd(stuck, notes) == pytest.approx(spread, rel=0.02)
    assert max(sizes) < 130
