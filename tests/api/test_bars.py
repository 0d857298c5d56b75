"""Bars through the service: in a transcription, in its MIDI, and on a stored track."""

import csv
import io

import numpy as np
import pytest

from app.analysis.packing import Packed
from app.analysis.source import Source
from app.compute.extraction import extract
from app.compute.notes import render_result
from app.media.limits import DEFAULT_LIMITS
from app.media.midi import write_midi
from app.media.notes import FIELDS
from app.transcription.analysis import Transcriber, stored_bars
from app.transcription.formats import FORMATS
from tests.media.test_midi_bars import stated
from tests.sounds import render, wav
from tests.transcription.dances import dance

NOTES, BARS = dance("3/4", "G major", bars=12)
WALTZ = wav(render(NOTES))
SUMMARY = {"tempo_bpm": pytest.approx(120, abs=0.3), "metre": "3/4", "key": "G major"}


def summary(answer):
    return {name: answer[name] for name in SUMMARY}


def test_the_json_and_the_midi_have_the_same_bars(server):
    answer = server.ok("POST", "/transcriptions", files={"file": WALTZ})
    assert summary(answer) == SUMMARY
    assert answer["downbeats_s"] == pytest.approx(BARS.downbeats_s, abs=0.03)
    written = stated(server.api.post("/transcriptions/file", files={"file": WALTZ}).content)
    assert np.interp(answer["downbeats_s"], written.beats_s, written.is_downbeat).min() > 0.99


def test_a_transcribed_track_has_its_tempo_metre_and_key_until_its_audio_changes(stored):
    track = stored.analysed(stored.add(WALTZ, ("transcription",), external_id="waltz"))
    assert summary(track) == summary(stored.ok("GET", f"/tracks/{track['id']}/notes")) == SUMMARY
    rows = csv.DictReader(io.StringIO(stored.api.get("/export?format=csv").text.lstrip("\ufeff")))
    row = next(row for row in rows if row["external_id"] == "waltz")
    assert summary(row | {"tempo_bpm": float(row["tempo_bpm"])}) == SUMMARY

    twin = stored.analysed(stored.add(WALTZ, ("transcription",), external_id="waltz again"))
    assert summary(twin) == SUMMARY
    march = write_midi(*dance("2/2", "D minor", beat_s=0.8))
    stored.ok(
        "POST", "/tracks?on_conflict=replace", files={"file": march}, data={"external_id": "waltz"}
    )
    replaced = stored.analysed(stored.ok("GET", f"/tracks/{track['id']}"))
    assert summary(replaced) == {"tempo_bpm": 75, "metre": "2/2", "key": "D minor"}


def test_notes_of_an_earlier_release_get_bars_without_their_audio():
    kept = {"notes-2": Packed.of(dict(zip(FIELDS, NOTES.columns, strict=True)))}
    found = extract(None, DEFAULT_LIMITS, {"transcription": Transcriber.extractors}, kept).features
    assert (
        Transcriber().summary(found) == stored_bars(Source(None, stored=kept)).summary() == SUMMARY
    )


def test_an_earlier_releases_job_gives_midi_with_bars():
    result = {"model_version": "old", "warnings": [], "engine": "neural", "duration_s": 20}
    written = render_result(result | {"notes": NOTES.records()}, FORMATS["midi"]).body
    assert str(stated(written).metre) == "3/4"
