import numpy as np
import pytest

from app.evaluation.note_scores import score_notes
from app.media.midi import read_midi, write_midi
from app.media.notes import Notes
from app.media.smf import KEY_SIGNATURE, TIME_SIGNATURE
from tests.media.test_midi import smf, track
from tests.media.test_midi_retiming import SCORE, metas
from tests.media.test_midi_template import WALTZ
from tests.sounds import render, tune, wav
from tests.transport.test_alignment import rubato

AUDIO = wav(render(tune()))


def fused(server, *files, **params):
    return server.api.post("/fusions", files=[("file", item) for item in files], params=params)


def test_weights_are_learned_from_a_recording_json_notes_and_basic_pitchs_csv(server):
    own = server.api.post("/transcriptions", files={"file": AUDIO}).content
    rows = (f"{on},{off},{pitch},80,1,0,1\n" for on, off, pitch, _, _ in tune()[::2].rows())
    table = "start_time_s,end_time_s,pitch_midi,velocity,pitch_bend\n" + "".join(rows)
    answer = fused(server, ("a.wav", AUDIO), ("a.json", own), ("a.csv", table.encode())).json()
    assert (answer["weights_learned"], answer["warnings"]) == (True, [])
    weights = [item["weight"] for item in answer["inputs"]]
    assert sum(weights) == pytest.approx(1, abs=1e-3)
    assert weights[0] == max(weights)
    columns = (
        [note[name] for note in answer["notes"]] for name in ("onset_s", "offset_s", "pitch")
    )
    assert score_notes(tune(), Notes.of(*columns)).f > 0.95


def test_midi_fused_with_itself_comes_back_whole(server):
    assert fused(server, WALTZ, WALTZ, format="midi").content == WALTZ
    assert server.api.post("/fusions/file", files=[("file", WALTZ)] * 2).content == WALTZ


def test_warnings_name_files_plainly(server):
    drums = smf(track("00 992450, 10 892400"))
    late = write_midi(tune().retimed(shift_s=2)[2:].retimed(shift_s=-2.7))
    early = write_midi(tune()[1:])
    response = fused(server, ("drums.mid", drums), ("late.mid", late), ("early.mid", early))
    assert response.json()["warnings"] == [
        "drums.mid was left out because it has no pitched notes.",
        "1 note was left out because it comes before the start of late.mid, which sets the timing.",
    ]
    assert len(read_midi(fused(server, drums, drums, format="midi").content).notes) == 0


def test_a_performance_is_compared_with_its_score(server):
    written = read_midi(SCORE).notes
    played = rubato(written)
    slip = Notes.of([played.onset_s[30] + 0.1], played.onset_s[30] + 0.3, 100)
    performance = write_midi(Notes.joined([played[np.arange(len(played)) != 20], slip]))
    _, score = fused(server, performance, SCORE, weights="1,0").json()["inputs"]
    assert [note["pitch"] for note in score["missing_notes"]] == [100]
    assert [note["pitch"] for note in score["extra_notes"]] == [played.pitch[20]]
    (passage,) = score["time_map"]
    mapped_s = np.interp(written.onset_s, passage["input_s"], passage["result_s"])
    np.testing.assert_allclose(mapped_s, played.onset_s, atol=0.05)


def test_a_recording_takes_the_bars_and_key_of_its_score(server):
    played = rubato(read_midi(SCORE).notes)[:40]
    played = Notes.of(played.onset_s, played.offset_s, played.pitch + 2)
    files = ("take.wav", wav(render(played))), ("waltz.mid", SCORE)
    answer = fused(server, *files).json()
    assert [item["transposition"] for item in answer["inputs"]] == [0, -2]
    assert answer["warnings"] == ["waltz.mid was transposed up by 2 semitones."]
    midi = fused(server, *files, format="midi").content
    assert (metas(midi, TIME_SIGNATURE), metas(midi, KEY_SIGNATURE)) == (
        [(0, "03021808")],
        [(0, "ff00")],
    )
    assert score_notes(played, read_midi(midi).notes).f > 0.97


def test_one_file_sent_twice_is_named_once(server):
    cut = ("cut.mid", write_midi(tune())[:-20])
    assert fused(server, cut, cut).json()["warnings"] == [
        "cut.mid: The MIDI file is cut off; only its readable part was used."
    ]


@pytest.mark.parametrize("text", ["Dear all,\nthe pitch was 3, or 4.", "[Verse 1]\nLa la"])
def test_prose_is_refused_as_text(server, text):
    problem = fused(server, *[("a.txt", text.encode())] * 2).json()
    assert problem["code"] == "unsupported_media"
    assert problem["detail"].startswith("a.txt: The file is text, but not a table of notes.")
