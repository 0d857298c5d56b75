import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.media.notes import Notes
from app.transport.alignment import align_by_chords, align_by_clock
from app.transport.matching import match
from app.transport.time_maps import transposed
from tests.sounds import dense, tune

PIECE = tune(300)


def rubato(notes, seed=0, rate=1.2):
    """At about `rate` times the length, with a tempo that changes by 15% every 2 s."""
    written_s = np.arange(0, notes.end_s + 4, 2.0)
    played_s = np.cumsum(2 * rate * np.random.default_rng(seed).lognormal(0, 0.15, len(written_s)))
    onset_s, offset_s = (np.interp(s, written_s, played_s) for s in notes.columns[:2])
    return Notes.of(onset_s, offset_s, *notes.columns[2:])


def strung(notes, *spans_s):
    """The notes in each span, one span after another."""
    parts, at_s = [], 0
    for start_s, end_s in spans_s:
        part = notes[(notes.onset_s >= start_s - 1e-6) & (notes.onset_s < end_s - 1e-6)]
        parts.append(part.retimed(shift_s=at_s - start_s))
        at_s += end_s - start_s
    return Notes.joined(parts)


def aligned(reference, other):
    return align_by_clock(reference, other) or align_by_chords(reference, other)


def agreement(reference, other):
    placed = aligned(reference, other).placed(other)
    return 2 * len(match(reference, placed, 0.02)[0]) / (len(reference) + len(placed))


@pytest.mark.parametrize("rate", [0.4, 1, 2.5])
def test_any_tempo_is_followed(rate):
    assert agreement(rubato(PIECE, rate=rate), PIECE) > 0.99


@pytest.mark.parametrize(
    "spans_s",
    [
        [(0, 30), (0, 60), (30, 120)],  # Two repeats that are not written out.
        [(0, 30), (60, 120)],  # A cut.
        [(0, 120), (0, 30)],  # Da capo.
        [(75, 90)],  # An excerpt.
    ],
)
def test_passages_are_found_in_the_order_played(spans_s):
    played = rubato(strung(PIECE, *spans_s))
    found_s = [passage.input_s[[0, -1]] for passage in aligned(played, PIECE).passages]
    np.testing.assert_allclose(found_s, np.clip(spans_s, 0, PIECE.end_s), atol=1.3)
    assert agreement(played, PIECE) > 0.98


def test_a_spread_chord_at_a_repeat_belongs_to_one_passage():
    first, last = PIECE[:2], PIECE[PIECE.onset_s > 30][:1]
    again = PIECE.retimed(shift_s=last.onset_s[0] + 0.04 - first.onset_s[0])
    played = Notes.joined([PIECE[PIECE.onset_s <= last.onset_s[0]], again]).retimed(scale=1.3)
    before, after = align_by_chords(played, PIECE).passages
    assert after.reference_s[0] - before.reference_s[-1] > 0.2


def test_an_input_that_is_an_excerpt_covers_only_its_own_time():
    (passage,) = aligned(PIECE, rubato(strung(PIECE, (75, 90)))).passages
    assert passage.reference_s[[0, -1]] == pytest.approx([75, 90], abs=0.7)


@pytest.mark.parametrize("semitones", [-14, -1, 2, 12])
def test_a_transposition_is_found_and_undone(semitones):
    other = transposed(PIECE, semitones)
    assert aligned(rubato(PIECE), other).transposition == semitones
    assert agreement(rubato(PIECE), other) > 0.99


def test_one_part_is_followed_through_the_whole():
    melody = transposed(PIECE[PIECE.pitch >= 60], 2)
    placed = aligned(rubato(PIECE), melody).placed(melody)
    assert len(match(rubato(PIECE), placed, 0.02)[0]) > 0.98 * len(melody)


def test_a_trill_that_is_not_written_out_does_not_break_the_passage():
    written = Notes.joined([PIECE[:150], PIECE[150:].retimed(shift_s=2)])
    onset_s = PIECE.onset_s[149] + np.arange(1, 30) * 0.07
    trill = Notes.of(onset_s, onset_s + 0.06, PIECE.pitch[149] + np.arange(1, 30) % 2)
    time_map = aligned(rubato(Notes.joined([written, trill])), written)
    assert len(time_map.passages) == 1
    assert len(match(rubato(written), time_map.placed(written), 0.02)[0]) > 0.99 * len(written)


def test_repeated_chords_are_told_apart_by_their_timing():
    onset_s = np.arange(240) * 0.4
    roots = np.repeat(np.random.default_rng(0).integers(45, 70, 20), 12)
    written = Notes.joined([Notes.of(onset_s, onset_s + 0.3, roots + up) for up in (0, 4, 7)])
    played = rubato(written)
    heard = played[np.arange(len(played)) // 3 % 12 != 5]
    assert len(match(played, aligned(heard, written).placed(written), 0.1)[0]) == len(written)


@pytest.mark.parametrize(("scale", "shift_s"), [(1, 100), (1.03, 0), (1.005, 0), (0.5, 45)])
def test_a_distant_start_or_another_speed_is_steady(scale, shift_s):
    time_map = aligned(PIECE, PIECE.retimed(scale=scale, shift_s=shift_s))
    assert time_map.is_steady
    assert (time_map.line.offset_s, time_map.line.drift) == pytest.approx(
        (shift_s, scale - 1), abs=1e-4
    )


@pytest.mark.parametrize("scale", [1.007, 1.01, 1.015, 1.02])
def test_a_short_piece_at_a_slightly_other_speed_is_not_left_to_a_clock(scale):
    assert agreement(tune(), tune().retimed(scale=scale)) == 1


def test_a_clock_that_fits_only_until_a_cut_gives_way_to_the_chords():
    cut = strung(PIECE, (0, 90), (96, 120))
    assert len(align_by_clock(PIECE, cut).passages) == 2
    assert align_by_clock(PIECE, strung(PIECE, (0, 90))).clock


def test_random_errors_on_one_clock_do_not_start_a_search_of_the_chords(monkeypatch):
    monkeypatch.setattr("app.transport.alignment.align_by_chords", None)
    piece = dense(5000)
    kept = piece[np.random.default_rng(0).random(len(piece)) < 0.6]
    assert align_by_clock(kept, piece).clock


def test_a_voice_between_two_keys_keeps_its_clock_and_a_transposed_one_is_transposed():
    line = PIECE[PIECE.pitch >= 60]
    mostly_higher = replace(line, pitch=line.pitch + (np.arange(len(line)) % 4 > 0))
    assert aligned(line, mostly_higher.retimed(shift_s=2)).clock.offset_s == pytest.approx(2)
    assert aligned(line, transposed(line, 1)).transposition == 1


def test_a_long_piece_takes_memory_in_proportion_and_finds_a_distant_repeat():
    peaks = []
    for count in (1500, 4500):
        piece = dense(count)
        played = rubato(strung(piece, (0, piece.end_s), (100, 130)))
        tracemalloc.start()
        passages = align_by_chords(played, piece).passages
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert [passage.input_s[0] for passage in passages] == pytest.approx([1, 100], abs=1)
    assert peaks[1] < 3 * peaks[0]


@pytest.mark.parametrize("seed", range(5))
def test_another_tune_is_refused_at_any_tempo(seed):
    assert aligned(rubato(tune(150, seed)), tune(150, seed + 1)) is None
    assert aligned(tune(12, seed), tune(300, seed + 1)) is None


def test_another_tune_over_the_same_accompaniment_is_refused():
    onset_s = np.arange(200) * 0.6
    bass = Notes.of(onset_s, onset_s + 0.5, np.resize([36, 43, 40, 43], 200))
    one, other = (Notes.joined([bass, tune(300, seed)]) for seed in (1, 2))
    assert align_by_chords(rubato(one), other) is None


ANY_NOTES = st.lists(
    st.tuples(st.sampled_from([0, 0.01, 0.05, 0.2, 9]), st.sampled_from([0, 60, 61, 64, 127])),
    min_size=1,
    max_size=70,
).map(
    lambda rows: Notes.of(s := np.cumsum([gap for gap, _ in rows]), s + 0.1, [p for _, p in rows])
)


@given(ANY_NOTES, ANY_NOTES, st.booleans())
def test_time_maps_increase_whatever_the_notes(reference, other, is_copy):
    other = replace(reference).retimed(scale=1.3) if is_copy else other
    if time_map := aligned(reference.without_unisons(), other.without_unisons()):
        for passage in time_map.passages:
            assert (np.diff([passage.input_s, passage.reference_s]) > 0).all()
        assert np.isfinite(time_map.placed(other).rows()).all()
