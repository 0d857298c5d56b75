import numpy as np
import pytest

from app.errors import DifferentPerformancesError
from app.evaluation.note_scores import score_notes
from app.media.notes import Notes
from app.transcription.fusion import DIFFERENT, NO_NOTES, fuse
from tests.sounds import dense, tune

TRUTH = dense(800)


def noisy(notes, seed, shift_s=0.0, scale=1.0):
    """Jittered by 15 ms, with a quarter dropped and a quarter invented."""
    rng = np.random.default_rng(seed)
    kept = notes[rng.random(len(notes)) > 0.25]
    onset_s = np.append(
        kept.onset_s + rng.normal(0, 0.015, len(kept)), rng.uniform(1, notes.end_s, len(notes) // 4)
    )
    pitch = np.append(kept.pitch, rng.choice(notes.pitch, len(notes) // 4))
    return Notes.of(onset_s, onset_s + 0.2, pitch).retimed(scale=scale, shift_s=shift_s)


def test_seven_noisy_shifted_copies_fuse_to_the_truth():
    shifts_s = [0, 0.3, 29.5, 7, 0.04, 12.25, 1]
    fused = fuse([noisy(TRUTH, seed, shift_s) for seed, shift_s in enumerate(shifts_s)])
    assert score_notes(TRUTH, fused.notes).f >= 0.97
    assert [part.clock.offset_s for part in fused.parts] == pytest.approx(shifts_s, abs=0.01)


def test_drift_and_an_early_input_are_found():
    long = dense(5000).retimed(shift_s=25)
    clock = fuse([long, noisy(long, 1, -20, 1.001)]).parts[1].clock
    assert clock.offset_s == pytest.approx(-20, abs=0.005)
    assert clock.drift == pytest.approx(0.001, abs=1e-5)


@pytest.mark.parametrize("notes", [tune(), tune(2), Notes.of([0], 1, 60)])
def test_identical_inputs_give_themselves(notes):
    fused = fuse([notes] * 3)
    assert fused.notes.rows() == notes.rows()
    assert [part.distance for part in fused.parts] == pytest.approx([0] * 3, abs=1e-6)


def test_two_inputs_keep_what_either_has_at_half_confidence():
    fused = fuse([TRUTH, TRUTH[np.arange(len(TRUTH)) != 100]]).notes
    assert len(fused) == len(TRUTH)
    assert np.flatnonzero(fused.confidence == 0.5).tolist() == [100]


def test_weights_decide_between_inputs():
    a, b = noisy(TRUTH, 1), noisy(TRUTH, 2)
    assert score_notes(b, fuse([a, b], [1, 9]).notes).f > 0.98
    assert score_notes(a, fuse([a, b], [1, 0]).notes).f == 1


def test_an_empty_input_has_no_say():
    fused = fuse([Notes.of(), tune()])
    assert (fused.notes.rows(), fused.parts[0].left_out) == (tune().rows(), NO_NOTES)
    assert len(fuse([Notes.of(), Notes.of()]).notes) == 0


def test_inputs_that_start_late_do_not_outvote_the_opening():
    late = TRUTH[TRUTH.onset_s > 25].retimed(shift_s=-25)
    assert score_notes(TRUTH, fuse([TRUTH, late, late]).notes).recall > 0.96


def test_recordings_that_run_on_outvote_notes_heard_in_the_applause():
    junk = Notes.joined([tune(), dense(20).retimed(shift_s=tune().end_s + 3)])
    assert fuse([tune(), tune(), junk], recorded_s=[60, 60, 0]).notes.rows() == tune().rows()


@pytest.mark.parametrize("position", [0, 2])
def test_another_performance_is_named_and_left_out(position):
    inputs = [noisy(TRUTH, 1), noisy(TRUTH, 2)]
    inputs.insert(position, dense(800, seed=9))
    assert [part.left_out == DIFFERENT for part in fuse(inputs).parts] == [
        i == position for i in range(3)
    ]


@pytest.mark.parametrize("make", [lambda seed: dense(300, seed), lambda seed: tune(100, seed)])
def test_where_no_two_agree_the_call_is_refused(make):
    with pytest.raises(DifferentPerformancesError):
        fuse([make(seed) for seed in range(3)])


def test_a_doubtful_note_needs_a_majority():
    shared = dense(200)
    sure, doubtful, agreed = (
        Notes.of([5.0], 6.0, pitch, 64, confidence)
        for pitch, confidence in ((110, 0.9), (111, 0.5), (112, 0.01))
    )
    inputs = [Notes.joined([shared, sure, doubtful, agreed]), Notes.joined([shared, agreed])]
    fused = fuse(inputs).notes
    assert sorted(fused.pitch[fused.pitch >= 110]) == [110, 112]
