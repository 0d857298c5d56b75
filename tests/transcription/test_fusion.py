from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from app.errors import DifferentPerformancesError
from app.evaluation.note_scores import score_notes
from app.media.notes import Notes, Score
from app.transcription.disputes import is_confirmed
from app.transcription.error_cues import InputKind
from app.transcription.fusion import DIFFERENT, NO_NOTES, fuse
from app.transcription.reliability import BATCH_POINTS, plans_to_rate
from app.transport.matching import match
from app.transport.note_barycenter import Measure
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
    assert [part.time_map.clock.offset_s for part in fused.inputs] == pytest.approx(
        shifts_s, abs=0.01
    )


def test_drift_and_an_early_input_are_found():
    long = dense(5000).retimed(shift_s=25)
    clock = fuse([long, noisy(long, 1, -20, 1.001)]).inputs[1].time_map.clock
    assert clock.offset_s == pytest.approx(-20, abs=0.005)
    assert clock.drift == pytest.approx(0.001, abs=1e-5)


@pytest.mark.parametrize("notes", [tune(), tune(2), Notes.of([0], 1, 60)])
def test_identical_inputs_give_themselves(notes):
    fused = fuse([notes] * 3)
    assert fused.notes.rows() == notes.rows()
    assert [part.distance for part in fused.inputs] == pytest.approx([0] * 3, abs=1e-6)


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
    assert (fused.notes.rows(), fused.inputs[0].left_out) == (tune().rows(), NO_NOTES)
    assert len(fuse([Notes.of(), Notes.of()]).notes) == 0


def test_inputs_that_start_late_do_not_outvote_the_opening():
    late = TRUTH[TRUTH.onset_s > 25].retimed(shift_s=-25)
    assert score_notes(TRUTH, fuse([TRUTH, late, late]).notes).recall > 0.96


def test_recordings_that_run_on_outvote_notes_heard_in_the_applause():
    junk = Notes.joined([tune(), dense(20).retimed(shift_s=tune().end_s + 3)])
    assert fuse([*[Score(tune(), recorded_s=60)] * 2, junk]).notes.rows() == tune().rows()


@pytest.mark.parametrize("position", [0, 2])
def test_another_performance_is_named_and_left_out(position):
    inputs = [noisy(TRUTH, 1), noisy(TRUTH, 2)]
    inputs.insert(position, dense(800, seed=9))
    assert [part.left_out == DIFFERENT for part in fuse(inputs).inputs] == [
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


def sloppy(notes, seed, error=0.14):
    """A transcriber whose errors have nothing to do with the sound."""
    rng = np.random.default_rng(seed)
    kept = notes[rng.random(len(notes)) > error]
    count = int(error * len(notes))
    onset_s = np.append(
        kept.onset_s + rng.normal(0, 0.015, len(kept)), rng.uniform(1, notes.end_s, count)
    )
    return Notes.of(onset_s, onset_s + 0.2, np.append(kept.pitch, rng.choice(notes.pitch, count)))


def listener(seed, noise):
    """A recording's notes and faint notes. All listeners find the same notes and overtones hard."""
    tempting = TRUTH[::2]
    sounds = Notes.joined(
        [TRUTH, replace(tempting, pitch=tempting.pitch + 12, confidence=0 * tempting.confidence)]
    )
    rng = np.random.default_rng(seed)
    clarity = np.random.default_rng(0).normal(4 * sounds.confidence - 2, 1.3)
    peak = expit(clarity + rng.normal(0, noise, len(sounds)))
    onset_s = sounds.onset_s + rng.normal(0, 0.008, len(sounds))
    found = Notes.of(onset_s, onset_s + 0.2, sounds.pitch, 20 + 100 * peak, peak)
    faint = found[(found.confidence < 0.45) & (found.confidence > 0.08)]
    return Score(found[found.confidence >= 0.45], faint=faint)


def as_midi(score):
    return replace(score.notes, confidence=np.ones(len(score.notes)))


def f_of(notes):
    return score_notes(TRUTH, notes).f


@pytest.mark.parametrize("copies", [[1], [1, 2], [1, 1, 1]])
def test_poorer_transcriptions_of_a_recording_do_not_drag_it_down(copies):
    recording = listener(9, 0.2)
    inputs = [*(as_midi(listener(seed, 2)) for seed in copies), recording]
    fused = fuse(inputs)
    assert f_of(fuse(inputs, [1] * len(inputs)).notes) < f_of(recording.notes) - 0.03
    assert f_of(fused.notes) >= f_of(recording.notes) - 0.003
    assert fused.weights_learned
    assert fused.inputs[-1].weight > 0.5
    assert sum(part.weight for part in fused.inputs) == pytest.approx(1, abs=1e-3)


def test_an_independent_input_corrects_a_recording_and_confirms_its_faint_notes():
    recording = listener(9, 0.2)
    fused = fuse([recording, sloppy(TRUTH, 1)]).notes
    assert f_of(fused) > f_of(recording.notes) + 0.02
    assert score_notes(TRUTH, fused).recall > score_notes(TRUTH, recording.notes).recall


@pytest.mark.parametrize("position", [0, 1])
def test_the_true_notes_overrule_a_recording(position):
    truth = replace(TRUTH, offset_s=TRUTH.onset_s + 0.15)
    inputs = [listener(9, 0.2)]
    inputs.insert(position, truth)
    fused = fuse(inputs)
    assert f_of(fused.notes) >= 0.997
    assert fused.inputs[position].weight > 0.5


def test_a_recordings_own_file_overrules_it_once_corrected():
    recording = listener(9, 0.2)
    right, found = match(recording.notes, TRUTH, 0.05)
    missing = TRUTH[~np.isin(np.arange(len(TRUTH)), found)]
    corrected = Notes.joined([as_midi(recording)[np.sort(right)], missing])
    assert f_of(fuse([recording, Score(corrected, stated_precision=0.8)]).notes) >= 0.997


def test_neither_a_damaged_copy_nor_a_copy_of_one_part_overrules_its_recording():
    recording, rng = listener(9, 0.2), np.random.default_rng(0)
    own = as_midi(recording)
    invented = replace(own, pitch=rng.choice(own.pitch, len(own)))[::7]
    damaged = Notes.joined([own[rng.random(len(own)) > 0.14], invented])
    part = own[own.pitch > np.quantile(own.pitch, 0.2)]
    for copy in (damaged, part):
        assert f_of(fuse([recording, copy]).notes) > f_of(recording.notes) - 0.01


@pytest.mark.parametrize(("lacked", "confirmed"), [(0, 80), (100, 0)])
def test_only_a_file_that_lacks_little_confirms_every_faint_note(lacked, confirmed):
    recording = Score(TRUTH[80:], faint=TRUTH[:80])
    spans_s = np.array([[0, TRUTH.end_s]])
    measures = [
        Measure(recording.notes, spans_s, recording.faint),
        Measure(TRUTH[: 800 - lacked], spans_s),
    ]
    kinds = [InputKind.of(recording), InputKind.of(Score(TRUTH))]
    assert is_confirmed(plans_to_rate(measures, kinds), kinds).sum() == confirmed


def test_a_file_that_misses_nothing_does_not_bring_its_invented_notes():
    recording, rng = listener(9, 0.2), np.random.default_rng(1)
    onset_s = rng.uniform(1, TRUTH.end_s, 300)
    invented = Notes.of(onset_s, onset_s + 0.2, rng.choice(TRUTH.pitch, 300))
    fused = fuse([recording, Notes.joined([TRUTH, invented])]).notes
    assert score_notes(invented, fused).recall < 0.1
    assert f_of(fused) > f_of(recording.notes)


def test_the_file_of_a_cleaner_copy_outweighs_a_recording():
    clean = listener(9, 0.2).notes
    kept = clean[np.random.default_rng(0).random(len(clean)) > 0.1]
    blurred = replace(kept, velocity=kept.velocity - 5, confidence=0.95 * kept.confidence)
    file = Score(as_midi(Score(clean)), stated_precision=clean.precision)
    fused = fuse([Score(blurred, faint=Notes.of()), file])
    assert f_of(fused.notes) >= f_of(clean) - 0.003


def test_a_recording_with_its_own_notes_gives_them_back():
    recording = listener(9, 0.2)
    fused = fuse([recording, as_midi(recording)]).notes
    assert score_notes(recording.notes.without_unisons(), fused).f == 1


def test_three_note_files_do_no_worse_than_the_best():
    inputs = [sloppy(TRUTH, 1, 0.3), sloppy(TRUTH, 2, 0.02), sloppy(TRUTH, 3, 0.3)]
    assert f_of(fuse(inputs).notes) >= f_of(inputs[1]) - 0.003
    assert f_of(fuse(inputs, [1, 1, 1]).notes) < f_of(inputs[1]) - 0.02


def test_two_note_files_are_told_apart_only_by_their_confidences():
    good, poor = as_midi(listener(9, 0.2)), as_midi(listener(1, 2))
    unknown = fuse([poor, good])
    assert (unknown.weights_learned, [part.weight for part in unknown.inputs]) == (False, [0.5] * 2)
    stated = fuse([Score(poor, stated_precision=0.67), Score(good, stated_precision=0.83)])
    assert f_of(stated.notes) >= f_of(good) - 0.003


def test_a_long_piece_is_rated_in_passages_as_well_as_whole():
    long = dense(3 * BATCH_POINTS)
    excerpt = long[long.onset_s < 30]
    fused = fuse([sloppy(long, 1), sloppy(long, 2), sloppy(long, 3), excerpt])
    assert score_notes(long[::20], fused.notes).recall > 0.9
    assert len(fused.notes) < len(long)
    assert np.argmax([part.weight for part in fused.inputs]) == 3


def test_the_order_of_the_inputs_does_not_change_their_weights():
    inputs = [listener(9, 0.2), as_midi(listener(1, 2)), sloppy(TRUTH, 1)]
    forwards, backwards = (
        [part.weight for part in fuse(order).inputs] for order in (inputs, inputs[::-1])
    )
    assert forwards == pytest.approx(backwards[::-1], abs=0.02)


def test_given_weights_overrule_a_recording():
    poor = as_midi(listener(1, 2))
    fused = fuse([listener(9, 0.2), poor], [1, 9])
    assert score_notes(poor, fused.notes).f > 0.99
    assert (fused.weights_learned, [part.weight for part in fused.inputs]) == (False, [1, 9])


def sung(seed):
    """A line, and a recording of it."""
    rng = np.random.default_rng(seed)
    onset_s = 1 + 0.6 * np.arange(50)
    line = Notes.of(onset_s, onset_s + 0.5, rng.choice([60, 62, 64, 65, 67, 69], 50))
    onset_s = onset_s + rng.normal(0, 0.01, 50)
    heard = Notes.of(onset_s, onset_s + 0.5, line.pitch, 70, rng.uniform(0.6, 0.9, 50))
    return line, Score(heard, faint=Notes.of())


def test_a_transcriber_that_wavers_between_keys_does_not_correct_a_singer():
    line, recording = sung(0)
    flat = replace(line, pitch=line.pitch - (np.arange(50) % 3 == 0))
    scoops = Notes.of(line.onset_s[1::6] + 0.25, line.offset_s[1::6], line.pitch[1::6] - 1)
    assert score_notes(flat, fuse([recording, flat]).notes).f == 1
    assert score_notes(line, fuse([recording, Notes.joined([flat, scoops])]).notes).f == 1


def test_a_sung_note_on_two_keys_is_one_note_on_the_independent_files_key():
    line, recording = sung(0)
    sharp = replace(as_midi(recording), pitch=line.pitch + (np.arange(50) % 4 == 0))
    written = sloppy(line, 2, 0.3)
    fused = fuse([Score(sharp, stated_precision=0.8), written]).notes
    disputed = line[::4][match(line[::4], written, 0.05)[0]]
    assert score_notes(disputed, fused).recall == 1
    assert score_notes(replace(disputed, pitch=disputed.pitch + 1), fused).recall == 0


def test_an_input_that_is_mostly_wrong_adds_nothing_after_the_best_one_ends():
    line, recording = sung(0)
    overtones = (replace(line, pitch=line.pitch + above) for above in (0, 12, 19, 24))
    poor = Score(Notes.joined(list(overtones)), stated_precision=0.55)
    opening = Score(as_midi(recording)[:30], stated_precision=0.8)
    assert score_notes(line[:30], fuse([opening, poor]).notes).f > 0.95
    assert score_notes(line, fuse([opening, sloppy(line, 1, 0.05)]).notes).recall > 0.9


def test_a_poor_transcription_of_a_line_has_no_say(monkeypatch):
    monkeypatch.setattr("app.transcription.reliability.POOR_SHARE", 0.25)
    line, recording = sung(0)
    overtones = Notes.of(line.onset_s, line.offset_s, line.pitch + np.resize([12, 19, 24], 50))
    poor = Notes.joined(
        [as_midi(recording)[::2], *(overtones.retimed(shift_s=s) for s in (0, 0.15, 0.3))]
    )
    inputs = [recording, sloppy(line, 1)]
    fused = fuse([*inputs, poor])
    assert fused.inputs[2].weight == 0
    assert score_notes(fuse(inputs).notes, fused.notes).f == 1


def reel(seed, bars=32):
    """Even quavers in one key, over the chords that most such tunes have."""
    rng = np.random.default_rng(seed)
    onset_s = 1 + np.arange(8 * bars) / 4
    melody = Notes.of(onset_s, onset_s + 0.24, rng.choice([62, 64, 66, 67, 69, 71, 74], 8 * bars))
    roots = rng.choice([38, 43], 2 * bars, p=[0.8, 0.2])
    chords = [Notes.of(onset_s[::4], onset_s[::4] + 0.9, roots + above) for above in (0, 4, 7)]
    return Notes.joined([melody, *chords])


@pytest.mark.parametrize("seed", range(5))
def test_another_tune_in_the_same_key_and_tempo_is_left_out(seed):
    takes = [sloppy(reel(seed), take) for take in (1, 2)]
    fused = fuse([reel(seed), *takes, reel(seed + 100)])
    assert [part.left_out for part in fused.inputs] == [None, None, None, DIFFERENT]


def test_takes_of_music_that_loops_are_one_performance():
    onset_s = 1 + np.arange(400) / 4
    loop = Notes.of(onset_s, onset_s + 0.2, np.resize([60, 64, 67, 64], 400))
    assert not any(part.left_out for part in fuse([sloppy(loop, 1), sloppy(loop, 2)]).inputs)


def test_unisons_fuse_to_whole_notes():
    doubled = Notes.joined([tune(), tune().retimed(shift_s=0.004)])
    fused = fuse([doubled, tune()]).notes
    assert len(fused) == len(tune())
    assert fused.duration_s.min() > 0.25


@given(st.integers(0, 10**6), st.lists(st.integers(1, 30), min_size=2, max_size=5), st.booleans())
def test_any_parts_of_one_piece_fuse_to_notes_of_it(seed, lengths, with_recording):
    piece = dense(40, seed)
    inputs = [Score(piece[:length]) for length in lengths]
    if with_recording:
        inputs[-1] = replace(inputs[-1], faint=Notes.of())
    try:
        fused = fuse(inputs)
    except DifferentPerformancesError:
        return
    assert np.isfinite([part.weight for part in fused.inputs]).all()
    assert np.isfinite(fused.notes.rows()).all()
    assert set(fused.notes.pitch) <= set(piece.pitch)
