import pickle
import threading

import numpy as np
import onnx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.evaluation.note_scores import score_notes
from app.media.notes import Notes
from app.media.spectra import Chunk, chunks
from app.transcription import neural, pipeline
from app.transcription.engines import ACCURATE, ENGINES, FIRST_NEURAL, NEURAL, NMF
from app.transcription.hum import without_hum
from app.transcription.pitch_axis import hertz
from app.weights import shipped
from tests.sounds import RATE_HZ, concert, opened, render, tune, wav

neural_engines = pytest.mark.parametrize("engine", [NEURAL, ACCURATE], ids=lambda one: one.name)


def heard(samples, engine=NEURAL):
    with opened(wav(samples)) as recording:
        return engine.hear(recording)


def held(pitch, seconds, *, partials=8, bend=np.zeros_like):
    """One tone between half seconds of silence. `bend` gives semitones for times in seconds."""
    time_s = np.arange(int(seconds * RATE_HZ)) / RATE_HZ
    phase = 2 * np.pi * np.cumsum(hertz(pitch + bend(time_s))) / RATE_HZ
    tone = sum(np.sin(k * phase) / k**1.5 for k in range(1, partials + 1))
    fades = np.minimum(np.minimum(time_s, seconds - time_s) / 0.02, 1)
    return np.pad(0.2 * tone * fades, RATE_HZ // 2)


def assert_one_note(notes, pitch, seconds):
    assert notes.pitch.tolist() == [pitch]
    assert notes.onset_s[0] == pytest.approx(0.5, abs=0.05)
    assert notes.duration_s[0] == pytest.approx(seconds, abs=0.15)


@pytest.mark.parametrize(("engine", "least"), [(NEURAL, 0.95), (ACCURATE, 0.95), (NMF, 0.8)])
@pytest.mark.parametrize("cents", [0, -40, 40])
def test_a_tune_is_transcribed_in_any_tuning(engine, least, cents):
    assert score_notes(tune(), heard(render(tune(), cents=cents), engine)).f >= least


def on_tape(cents, seconds):
    """A tune for each `seconds`, each in its own tuning, and the notes that were played."""
    short = tune(8)
    parts = [
        np.resize(np.pad(render(short, cents=c), (0, 10**5)), seconds * RATE_HZ) for c in cents
    ]
    played = [short.retimed(shift_s=seconds * number) for number in range(len(cents))]
    return np.concatenate(parts), Notes.joined(played)


@pytest.mark.parametrize(
    "cents",
    [(-44, -48, -53, -58, -63), (30, 40, 50, 60, 70), (-46, -55, 0, 0, 0)],
    ids=["flat", "sharp", "spliced"],
)
def test_a_tuning_that_drifts_past_a_quarter_tone_keeps_its_key(cents, monkeypatch):
    monkeypatch.setattr(neural, "CHUNK_FRAMES", 250)
    samples, played = on_tape(cents, 5)
    found = heard(samples)
    assert score_notes(played[played.onset_s > 15], found[found.onset_s > 15]).f > 0.95


@pytest.mark.parametrize(("mains_hz", "slope"), [(50.03, 1), (59.95, 2), (60, 9)])
@pytest.mark.parametrize("engine", [NEURAL, NMF], ids=lambda one: one.name)
def test_mains_hum_adds_no_notes(engine, mains_hz, slope):
    clean = np.pad(render(tune(10)), 2 * RATE_HZ)
    phase = 2 * np.pi * mains_hz * np.arange(len(clean)) / RATE_HZ
    hum = sum(np.sin(k * phase + k) / k**slope for k in range(1, 20))
    hum *= 10 ** (-45 / 20) / hum.std()
    assert score_notes(heard(clean, engine), heard(clean + hum, engine)).f == 1
    assert len(heard(hum, engine)) == 0


@pytest.mark.parametrize("pitch", [31, 34, 35, 43])
def test_a_soft_drone_beside_the_mains_frequency_is_left_alone(pitch):
    drone = Chunk(0.05 * held(pitch, 6), 0, slice(0))
    assert next(without_hum([drone], RATE_HZ)) is drone


def test_offsets_and_velocities_follow_the_playing():
    notes = tune()
    notes.velocity[::2] = 35
    found = heard(render(notes))
    assert score_notes(notes, found).f_with_offsets > 0.6
    partner = [
        np.argmin(abs(found.onset_s - onset_s) + abs(found.pitch - pitch))
        for onset_s, _, pitch, *_ in notes.rows()
    ]
    assert found.velocity[partner][::2].mean() + 5 < found.velocity[partner][1::2].mean()


@pytest.mark.parametrize("engine", ENGINES.values(), ids=ENGINES)
@pytest.mark.parametrize("length", [1, 25 * RATE_HZ])
def test_silence_has_no_notes(engine, length):
    assert len(heard(np.zeros(length), engine)) == 0


@neural_engines
def test_applause_and_noise_are_not_notes(engine):
    noise = np.random.default_rng(0).normal(0, 0.1, 5 * RATE_HZ)
    assert len(heard(noise, engine)) == 0
    assert len(heard(concert()[-6 * RATE_HZ :], engine)) <= 1


@pytest.mark.parametrize(("engine", "frames"), [(NEURAL, 37), (ACCURATE, 38)], ids=["odd", "even"])
def test_no_note_is_lost_or_doubled_at_a_seam(engine, frames, monkeypatch):
    samples = render(tune())
    whole = heard(samples, engine)
    monkeypatch.setattr(neural, "CHUNK_FRAMES", frames)
    scores = score_notes(whole, heard(samples, engine))
    assert scores.f == 1
    assert scores.f_with_offsets > 0.9


def test_the_last_note_of_a_long_recording_is_on_time():
    short = render(tune(8))
    notes = heard(np.concatenate([short, np.zeros(100 * RATE_HZ - len(short)), short]))
    assert notes.onset_s[-1] == pytest.approx(100 + tune(8).onset_s[-1], abs=0.02)


@given(st.lists(st.integers(0, 90), max_size=8), st.integers(1, 9), st.integers(1, 4))
def test_chunk_cores_cover_a_stream_exactly_once(sizes, frames, margin):
    stream = np.arange(1, sum(sizes) + 1, dtype=np.float32)
    parts = list(chunks(np.split(stream, np.cumsum(sizes)), hop=3, frames=frames, margin=margin))
    cores = np.concatenate(
        [part.samples[3 * part.core.start : 3 * part.core.stop] for part in parts]
    )
    assert np.trim_zeros(cores, "b").tolist() == stream.tolist()


def test_faint_peaks_come_beside_the_same_notes():
    noisy = render(tune()) + np.random.default_rng(0).normal(0, 0.2, len(render(tune())))
    with opened(wav(noisy)) as recording:
        both = neural.transcribe_with_faint(recording.blocks(16_000))
    assert both.notes.rows() == heard(noisy).rows()
    assert both.faint.confidence.min() >= neural.FAINT_THRESHOLD
    assert both.faint.confidence.max() < both.notes.confidence.min()


@pytest.mark.parametrize(("pitch", "cents", "rate_hz"), [(62, 60, 5.5), (50, 40, 4.5), (74, 90, 6)])
@neural_engines
def test_a_note_with_vibrato_is_one_note(engine, pitch, cents, rate_hz):
    sound = held(pitch, 4, bend=lambda time_s: cents / 100 * np.sin(2 * np.pi * rate_hz * time_s))
    assert_one_note(heard(sound, engine), pitch, 4)


@pytest.mark.parametrize(("pitch", "depth_db", "rate_hz"), [(62, 10, 5), (76, 12, 4), (84, 8, 6)])
@neural_engines
def test_a_note_with_a_deep_tremolo_is_one_note(engine, pitch, depth_db, rate_hz):
    sound = held(pitch, 8, partials=4)
    wave = np.sin(2 * np.pi * rate_hz * np.arange(len(sound)) / RATE_HZ)
    assert_one_note(heard(sound * 10 ** (depth_db / 40 * wave), engine), pitch, 8)


def test_a_looped_note_whose_phase_jumps_at_each_turn_is_one_note():
    sound = held(
        76, 8, partials=6, bend=lambda time_s: 2 * (time_s % 0.36 < 0.004) * (time_s > 0.3)
    )
    wave = np.sin(2 * np.pi * np.arange(len(sound)) / RATE_HZ / 0.18)
    assert_one_note(heard(sound * 10 ** (5 / 40 * wave)), 76, 8)


@neural_engines
def test_a_note_repeated_as_fast_as_a_tremolo_is_heard_each_time(engine):
    onset_s = 0.5 + np.arange(15) / 5
    notes = Notes.of(onset_s, onset_s + 0.19, np.full(15, 69))
    assert score_notes(notes, heard(render(notes), engine)).f == 1


@pytest.mark.parametrize("pitch", [28, 33, 36, 40, 45, 48, 50, 52, 53, 69, 96])
@neural_engines
def test_a_pure_tone_is_one_note(engine, pitch):
    assert_one_note(heard(held(pitch, 2, partials=1), engine), pitch, 2)


def test_a_line_of_pure_bass_tones_has_each_note_once():
    pitches = np.array([36, 37, 43, 41, 48])
    sound = held(0, 2.5, partials=1, bend=lambda time_s: pitches[(2 * time_s).astype(int)])
    found = heard(sound)
    assert found.pitch.tolist() == pitches.tolist()
    assert found.onset_s == pytest.approx(0.5 * np.arange(1, 6), abs=0.05)


def test_a_bass_note_that_loses_its_overtones_is_not_struck_again():
    rich, pure = held(40, 3), held(40, 3, partials=1)
    fading = np.exp(-2 * np.arange(len(rich)) / RATE_HZ)
    assert_one_note(heard(pure + fading * (rich - pure)), 40, 3)


def test_a_note_longer_than_a_chunk_is_one_note():
    sound = held(72, 25, partials=4)
    breath = 1 + 0.15 * np.sin(2 * np.pi * 5 * np.arange(len(sound)) / RATE_HZ)
    assert_one_note(heard(sound * breath), 72, 25)


def test_a_glide_joins_two_notes_without_those_between():
    sound = held(57, 2, bend=lambda time_s: np.interp(time_s, (0.95, 1.1), (0, 5)))
    assert heard(sound).pitch.tolist() == [57, 62]


@pytest.mark.parametrize("name", sorted(set(ACCURATE.weights) - set(FIRST_NEURAL.weights)))
def test_no_sum_can_overflow_on_a_cpu_without_vnni(name):
    """AVX2 adds two products of an activation (up to 255) and a weight in 16 bits."""
    tensors = onnx.load(shipped(name)).graph.initializer
    weights = [onnx.numpy_helper.to_array(t) for t in tensors if t.data_type == t.INT8]
    assert 2 * 255 * max(np.abs(array.astype(int)).max() for array in weights) < 2**15


@pytest.mark.parametrize("engine", ENGINES.values(), ids=ENGINES)
def test_the_notes_are_the_same_on_any_number_of_cores(engine, monkeypatch):
    samples = np.tile(render(tune()), 3)
    monkeypatch.setattr(pipeline, "idle_cores", lambda: 1)
    alone = heard(samples, engine)
    monkeypatch.setattr(pipeline, "idle_cores", lambda: 4)
    assert heard(samples, engine).rows() == alone.rows()


def test_chunks_are_worked_on_together_but_never_far_ahead(monkeypatch):
    monkeypatch.setattr(pipeline, "idle_cores", lambda: 3)
    meeting, stream = threading.Barrier(2, timeout=30), iter(range(100))

    def double(number):
        if number < 2:
            meeting.wait()
        return 2 * number

    results = pipeline.map_ahead(double, stream)
    assert [next(results) for _ in range(4)] == [0, 2, 4, 6]
    assert next(stream) < 10


@pytest.mark.parametrize("engine", ENGINES.values(), ids=ENGINES)
def test_an_engine_equals_its_copy_in_another_process(engine):
    assert pickle.loads(pickle.dumps(engine)) == engine
