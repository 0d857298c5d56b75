import numpy as np

from app.media.limits import Limits
from app.media.sequencer import TempoMap
from app.media.smf import TEMPO, read_events, write_events
from app.media.tempo_events import with_tempo_map
from tests.media.test_midi_template import WALTZ


def retimed(tick, time_s):
    events = with_tempo_map(read_events(WALTZ, Limits())[0], np.array(tick), np.array(time_s))
    return read_events(write_events(events), Limits())[0]


def test_ticks_sound_at_their_times_however_many_tempos_come_before():
    tick = 96 * np.arange(5000)
    time_s = np.append(0, np.random.default_rng(0).uniform(0.2, 2, 4999).cumsum())
    np.testing.assert_allclose(TempoMap.of(retimed(tick, time_s)).seconds(tick), time_s, atol=1e-6)


def test_a_steady_tempo_is_one_event_and_the_other_events_stay():
    events = retimed([0, 96, 192], [0, 1.0, 2.0])
    assert len(events.metas(TEMPO)) == 1
    assert [events.payloads[index] for index in events.metas(0x58)] == [bytes([3, 2, 24, 8])]


def test_a_pause_too_long_for_one_tempo_is_made_up_after_it():
    tempo = TempoMap.of(retimed([0, 96, 192], [0, 20.0, 21.0]))
    np.testing.assert_allclose(tempo.seconds(np.array([192])), 21, atol=1e-6)
