from dataclasses import replace

import numpy as np
import pytest

from app.media.limits import Limits
from app.media.midi import read_midi, write_midi
from app.media.midi_retiming import is_notated, retimed
from app.media.midi_template import write_into
from app.media.smf import (
    KEY_SIGNATURE,
    NOTE_OFF,
    NOTE_ON,
    PROGRAM,
    TIME_SIGNATURE,
    Events,
    read_events,
    write_events,
)
from tests.sounds import dense

QUARTER, BAR, BAR_S = 480, 1440, 1.5


def waltz(*metas):
    """24 bars of 3/4 in E flat: a melody in quarters on track 1, and a bass on track 2."""
    beat = np.arange(72)
    melody = np.random.default_rng(0).choice([63, 65, 67, 68, 70, 72, 74, 75, 77, 79], 72)
    bass = np.random.default_rng(1).choice([39, 44, 46, 48], 24)
    track = np.repeat([1, 2], [72, 24])
    tick, pitch = np.append(beat, beat[::3]) * QUARTER, np.append(melody, bass)
    ons = Events(QUARTER, track, tick, NOTE_ON + track, pitch, 0 * pitch + 80, {})
    offs = replace(ons, tick=tick + 400, status=NOTE_OFF + track)
    program = Events(QUARTER, *np.array([[1], [0], [PROGRAM + 1], [73], [0]]), {})
    header = [(0, TIME_SIGNATURE, bytes([3, 2, 24, 8])), (0, KEY_SIGNATURE, b"\xfd\0"), *metas]
    return write_events(Events.joined([Events.of_metas(QUARTER, header), program, offs, ons]))


SCORE = waltz()


def metas(data, kind):
    events = read_events(data, Limits())[0]
    return [(events.tick[at], events.payloads[at].hex()) for at in events.metas(kind)]


def struck(data, track):
    events = read_events(data, Limits())[0]
    chosen = (events.status & 0xF0 == NOTE_ON) & (events.track == track)
    return events.tick[chosen], events.first[chosen]


def played(*spans_s, start_s=0.0, rate=1.5):
    """Passages from one written time to another, with a beat between two."""
    passages = []
    for first_s, last_s in spans_s:
        end_s = start_s + rate * (last_s - first_s)
        passages.append((np.array([first_s, last_s]), np.array([start_s, end_s])))
        start_s = end_s + rate * 0.5
    return passages


def test_only_a_file_on_a_grid_is_notated():
    assert is_notated(SCORE)
    assert not is_notated(write_midi(dense(200)))


def test_notes_keep_their_ticks_and_sound_when_played():
    written_s = np.arange(72) * 0.5
    played_s = np.append(0, np.random.default_rng(0).uniform(0.3, 0.9, 71).cumsum())
    data = retimed(SCORE, [(written_s, played_s)])
    np.testing.assert_array_equal(struck(data, 1), struck(SCORE, 1))
    np.testing.assert_allclose(np.unique(read_midi(data).notes.onset_s), played_s, atol=1e-5)


@pytest.mark.parametrize("seam_s", [11.5, 11.0, 10.5])  # After a bar's third, second or first beat.
def test_a_repeat_is_written_out_in_whole_bars(seam_s):
    data = retimed(SCORE, played((0, seam_s), (seam_s + 0.5 - 3 * BAR_S, 35.5)))
    assert struck(data, 1)[0].tolist() == list(range(0, 27 * BAR, QUARTER))
    assert struck(data, 2)[0].tolist() == list(range(0, 27 * BAR, BAR))
    assert metas(data, TIME_SIGNATURE) == [(0, "03021808")]


def test_an_excerpt_starts_after_whole_bars_in_the_metre_key_and_sound_of_its_place():
    score = waltz(
        (6 * BAR, TIME_SIGNATURE, bytes([6, 3, 36, 8])), (6 * BAR, KEY_SIGNATURE, b"\x01\0")
    )
    data = retimed(score, played((10 * BAR_S, 20.0), start_s=0.4))
    assert (metas(data, TIME_SIGNATURE), metas(data, KEY_SIGNATURE)) == (
        [(0, "06032408")],
        [(0, "0100")],
    )
    assert struck(data, 2)[0][0] == BAR
    assert read_midi(data).notes.onset_s[0] == pytest.approx(0.4, abs=1e-4)
    assert set(read_midi(data).programs) == {0, 73}


def test_a_repeat_returns_to_its_own_key_and_metre():
    score = waltz(
        (6 * BAR, TIME_SIGNATURE, bytes([6, 3, 36, 8])), (6 * BAR, KEY_SIGNATURE, b"\x01\0")
    )
    data = retimed(score, played((0, 11.5), (0, 5.5)))
    assert metas(data, KEY_SIGNATURE) == [(0, "fd00"), (6 * BAR, "0100"), (8 * BAR, "fd00")]
    assert [tick for tick, _ in metas(data, TIME_SIGNATURE)] == [0, 6 * BAR, 8 * BAR]


def test_a_transposed_score_gets_its_new_key():
    data = retimed(SCORE, played((0, 35.5)), -1)
    assert metas(data, KEY_SIGNATURE) == [(0, "0200")]
    np.testing.assert_array_equal(struck(data, 1)[1], struck(SCORE, 1)[1] - 1)


def test_fused_notes_keep_their_hands_and_their_true_times():
    data = retimed(SCORE, played((0, 11.5), (0, 35.5), start_s=3))
    notes = read_midi(data).notes
    notes = notes.retimed(shift_s=0.02)[np.arange(len(notes)) % 7 != 0]
    written = write_into(data, notes)
    np.testing.assert_allclose(read_midi(written).notes.rows(), notes.rows(), atol=0.002)
    assert struck(written, 2)[1].max() < 60 < struck(written, 1)[1].min()
