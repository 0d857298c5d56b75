import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mir_eval.beat import f_measure

from app.media.bars import Bars, Key, Metre
from app.media.limits import DEFAULT_LIMITS
from app.media.notes import Notes
from app.transcription import bars as tracker
from app.transcription.bars import bars_of, transcribe_with_bars
from app.transcription.engines import NEURAL, NMF
from app.transcription.key import key_of
from tests.sounds import RATE_HZ, render, wav
from tests.transcription.dances import MAJOR, dance


def heard(samples, folder, engine=NEURAL):
    (path := folder / "take.wav").write_bytes(wav(samples))
    return transcribe_with_bars(path, DEFAULT_LIMITS, engine).bars


@pytest.mark.parametrize("rubato", [0, 0.2])
@pytest.mark.parametrize(
    ("metre", "key", "beat_s"),
    [("3/4", "F# minor", 0.42), ("4/4", "Eb major", 0.55), ("6/8", "A major", 0.7)],
)
def test_a_dance_has_its_beats_bars_and_key(metre, key, beat_s, rubato):
    notes, true = dance(metre, key, beat_s=beat_s, rubato=rubato)
    found = bars_of(notes)
    assert (str(found.metre), str(found.key)) == (metre, key)
    assert f_measure(true.beats_s, found.beats_s) > 0.95
    assert f_measure(true.downbeats_s, found.downbeats_s) > 0.9
    assert found.tempo_bpm == pytest.approx(60 / beat_s, rel=rubato / 2 + 0.002)


@pytest.mark.parametrize("seed", [2, 5, 8])
def test_a_figure_that_repeats_every_three_beats_is_in_three_without_accents(seed):
    rng = np.random.default_rng(seed)
    figure = rng.integers(0, 8, 12)
    octave, degree = np.divmod((rng.integers(0, 2, 16)[:, None] + figure).ravel(), 7)
    onset_s = 0.5 + 0.14 * np.arange(len(degree))
    tune = Notes.of(onset_s, onset_s + 0.13, 60 + 12 * octave + np.take(MAJOR, degree))
    bass = Notes.of(onset_s[::4], onset_s[::4] + 0.5, 48)
    assert str(bars_of(Notes.joined([tune, bass])).metre) == "3/4"


@pytest.mark.parametrize("engine", [NEURAL, NMF], ids=lambda one: one.name)
def test_a_recorded_waltz_with_an_upbeat_is_in_three(engine, tmp_path):
    notes, true = dance("3/4", "G major", rubato=0.1)
    found = heard(render(notes[notes.onset_s > true.beats_s[2] - 0.01]), tmp_path, engine)
    assert (str(found.metre), str(found.key)) == ("3/4", "G major")
    assert f_measure(true.downbeats_s[1:], found.downbeats_s) > 0.9


def test_drums_alone_have_a_tempo_but_no_key(tmp_path):
    rng, time_s = np.random.default_rng(0), np.arange(20 * RATE_HZ) / RATE_HZ
    beat_s, noise = 60 / 124, rng.normal(size=len(time_s))
    since_s = time_s % beat_s
    kick = np.sin(2 * np.pi * 5 * (1 - np.exp(-30 * since_s))) * np.exp(-25 * since_s)
    snare = noise * np.exp(-30 * since_s) * (time_s // beat_s % 2)
    hat = np.diff(noise, prepend=0) * np.exp(-90 * (time_s % (beat_s / 2)))
    found = heard(0.4 * kick + 0.1 * snare + 0.02 * hat, tmp_path)
    assert found.tempo_bpm == pytest.approx(124, abs=0.2)
    assert f_measure(np.arange(0, 20, beat_s), found.beats_s) > 0.95
    assert found.key is None


@pytest.mark.parametrize("level", [0, 0.1], ids=["silence", "noise"])
def test_sound_without_onsets_has_no_bars(level, tmp_path):
    found = heard(np.random.default_rng(0).normal(0, level, 12 * RATE_HZ), tmp_path)
    assert found.fields() == Bars().fields()


def test_no_beat_falls_in_a_long_silence_and_each_part_has_its_tempo():
    first, slow = dance("4/4", "C major", beat_s=0.6)
    second, fast = dance("4/4", "C major", beat_s=0.45, start_s=60)
    found = bars_of(Notes.joined([first, second]))
    assert f_measure(np.append(slow.beats_s, fast.beats_s), found.beats_s) > 0.97


def test_a_change_of_tempo_is_followed_in_music_that_keeps_time():
    first, slow = dance("4/4", "C major", beat_s=0.6)
    second, fast = dance("4/4", "C major", beat_s=0.45, start_s=slow.beats_s[-1] + 0.6)
    found = bars_of(Notes.joined([first, second]))
    assert f_measure(np.append(slow.beats_s, fast.beats_s), found.beats_s) > 0.93


def test_a_long_piece_is_followed_across_its_cuts(monkeypatch):
    monkeypatch.setattr(tracker, "LONGEST_PASSAGE_S", 30)
    notes, true = dance("3/4", "D major", bars=64)
    assert f_measure(true.beats_s, bars_of(notes).beats_s) > 0.97


@pytest.mark.parametrize("tonic", range(12))
@pytest.mark.parametrize("minor", [False, True])
def test_every_key_is_named(tonic, minor):
    key = Key(tonic, minor)
    assert key_of(dance("4/4", str(key))[0]) == Key.named(str(key)) == key


def test_signatures_have_their_sharps_and_beats():
    sharps = {"C major": 0, "Bb major": -2, "F# minor": 3, "C minor": -3, "D# minor": 6}
    assert {name: Key.named(name).sharps for name in sharps} == sharps
    beats = {"3/4": 3, "3/8": 3, "6/8": 2, "12/8": 4, "2/2": 2, "5/4": 5}
    assert {name: Metre.named(name).beats for name in beats} == beats


@settings(max_examples=30, deadline=None)
@given(
    st.lists(
        st.tuples(
            st.floats(0, 4) | st.floats(0, 0.3),
            st.floats(0, 3),
            st.integers(0, 127),
            st.integers(0, 127),
        ),
        max_size=60,
    )
)
def test_any_notes_give_ordered_beats_or_none(rows):
    gap_s, length_s, pitch, velocity = np.array(rows).reshape(-1, 4).T
    found = bars_of(Notes.of(np.cumsum(gap_s), np.cumsum(gap_s) + length_s, pitch, velocity))
    assert (np.diff(found.beats_s, prepend=-1e-9) > 0).all()
    assert (found.metre is None) == (found.tempo_bpm is None) == (not found.is_downbeat.any())
    assert Bars.from_fields(found.fields()).fields() == found.fields()
