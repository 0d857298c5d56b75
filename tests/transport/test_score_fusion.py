"""Fusing a recording with a score, or with another performance."""

from dataclasses import replace

import numpy as np
import pytest

from app.evaluation.note_scores import score_notes
from app.media.notes import Notes, Score
from app.transcription.fusion import DIFFERENT, fuse
from app.transport.time_maps import transposed
from tests.sounds import dense, tune
from tests.transcription.test_fusion import TRUTH, as_midi, f_of, listener, sloppy
from tests.transport.test_alignment import rubato

RECORDING = listener(9, 0.2)
SCORE = rubato(TRUTH)


def sure(notes):
    return Score(replace(notes, confidence=np.full(len(notes), 0.93)), faint=Notes.of())


def test_a_score_removes_most_of_a_recordings_errors():
    fused = fuse([RECORDING, SCORE])
    assert 1 - f_of(fused.notes) < (1 - f_of(RECORDING.notes)) / 4
    assert fused.weights_learned
    assert sum(each.weight for each in fused.inputs) == pytest.approx(1, abs=1e-3)
    heard, written = fused.inputs
    assert len(heard.missing) > 20 > len(written.missing)
    assert score_notes(TRUTH, heard.extra).precision < 0.1


def test_heard_notes_keep_their_onsets_lengths_and_velocities():
    louder_and_longer = replace(SCORE, velocity=SCORE.velocity + 50, offset_s=SCORE.offset_s + 1)
    fused = fuse([sure(TRUTH), louder_and_longer]).notes
    np.testing.assert_allclose(fused.columns[:4], TRUTH.ended_by_restrikes().columns[:4], atol=1e-6)


@pytest.mark.parametrize(
    "poor",
    [
        SCORE[SCORE.pitch > 70],
        SCORE[200:350],
        rubato(sloppy(TRUTH, 1, 0.25)),
        replace(SCORE, pitch=np.where(SCORE.pitch > 78, SCORE.pitch + 14, SCORE.pitch)),
        Notes.joined([SCORE, transposed(SCORE[::3], 50)]),
    ],
    ids=["one part", "an excerpt", "sloppy", "a part in another key", "an unplayed part"],
)
def test_a_poor_score_does_no_harm(poor):
    assert f_of(fuse([RECORDING, poor]).notes) >= f_of(RECORDING.notes) - 0.003


def test_a_trill_and_a_wrong_note_stay_as_they_were_played():
    written = Notes.joined([tune(200)[:100], tune(200)[100:].retimed(shift_s=1)])
    onset_s = written.onset_s[99] + np.arange(1, 14) * 0.08
    trill = Notes.of(onset_s, onset_s + 0.07, written.pitch[99] + np.arange(1, 14) % 2)
    slipped = replace(written, pitch=written.pitch + (np.arange(len(written)) == 32))
    played = Notes.joined([slipped, trill])
    doubts = np.where(np.isin(played.onset_s, onset_s), 0.75, 0.93)
    heard = Score(replace(played, confidence=doubts), faint=Notes.of())
    assert score_notes(played, fuse([heard, rubato(written)]).notes).f == 1


def test_a_score_adds_to_several_transcriptions_of_the_recording():
    takes = [RECORDING, as_midi(listener(1, 2))]
    fused = fuse([*takes, dense(300, seed=5), SCORE])
    assert f_of(fused.notes) > f_of(fuse(takes).notes) + 0.03
    assert [each.left_out for each in fused.inputs] == [None, None, DIFFERENT, None]


def test_note_files_in_several_tempos_outvote_each_others_errors():
    fused = fuse([sloppy(TRUTH, 1), *(rubato(sloppy(TRUTH, seed), seed) for seed in (2, 3))])
    assert f_of(fused.notes) > f_of(sloppy(TRUTH, 1)) + 0.04
    assert not fused.weights_learned


def test_a_distant_start_gives_what_a_near_one_gives():
    near, far = (fuse([RECORDING, sloppy(TRUTH, 1).retimed(shift_s=s)]) for s in (10, 200))
    assert score_notes(near.notes, far.notes).f > 0.995
    assert far.inputs[1].time_map.line.offset_s == pytest.approx(200, abs=0.01)


def test_given_weights_rule_and_the_first_input_still_sets_the_timing():
    assert f_of(fuse([RECORDING, SCORE], [0, 1]).notes) > 0.97
    assert score_notes(RECORDING.notes, fuse([RECORDING, SCORE], [9, 1]).notes).f > 0.995
    assert score_notes(SCORE, fuse([SCORE, RECORDING]).notes).recall == 1
