from tests.sounds import studio_wav

TABLE = b"onset_s,offset_s,pitch\n0.5,1,60\n1,2.25,64\n"


def test_written_notes_are_read_and_converted(server):
    as_midi = server.api.post("/notes?format=midi", files={"file": TABLE}).content
    for data in (TABLE, as_midi):
        answer = server.ok("POST", "/notes", files={"file": data})
        assert [note["pitch"] for note in answer["notes"]] == [60, 64]
        assert abs(answer["duration_s"] - 2.25) < 0.002


def test_a_recording_is_told_where_it_belongs(server):
    refused = server.api.post("/notes", files={"file": studio_wav()})
    assert (refused.status_code, "/v1/transcriptions" in refused.json()["detail"]) == (415, True)
