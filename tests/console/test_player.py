import io

import av
import numpy as np
import pytest
from playwright.sync_api import expect

from app.media.midi import write_midi
from tests.sounds import RATE_HZ, concert, midi, render, studio_wav, tune, wav

PRESS = "(bar) => (bar.click(), document.querySelector('[aria-label=Position]').valueAsNumber)"


def encoded(container, codec):
    """A tune in a format that browsers do not play."""
    file = io.BytesIO()
    frame = av.AudioFrame.from_ndarray(render(tune(12))[None], format="flt", layout="mono")
    frame.sample_rate = RATE_HZ
    with av.open(file, "w", format=container) as output:
        stream = output.add_stream(codec, rate=RATE_HZ, layout="mono")
        stream.bit_rate = 32_000
        output.mux([*stream.encode(frame), *stream.encode(None)])
    return file.getvalue()


def test_each_bar_of_a_long_track_is_easy_to_hit_and_plays_its_own_stretch(editor, page, site):
    samples = np.append(np.resize(render(tune()), 235 * RATE_HZ), concert())
    track = site.analysed(site.add(wav(samples)))
    evidence = site.ok("GET", f"/tracks/{track['id']}/results/live-studio")["evidence"]
    editor.open(f"catalogue/{track['id']}")
    bars = page.locator(".stretch")
    expect(bars).to_have_count(len(evidence))
    for bar, stretch in zip(bars.all(), evidence, strict=True):
        assert bar.bounding_box()["width"] >= 12
        assert bar.evaluate(PRESS) == pytest.approx(stretch["start_s"], abs=0.01)
    bars.nth(len(evidence) // 2).click()
    editor.hears_it()
    assert 0 <= editor.position_s() - evidence[len(evidence) // 2]["start_s"] < 20
    editor.fits_narrow_screens()


def test_a_long_midi_file_plays_to_its_end(editor, page, site):
    track = site.analysed(site.add(write_midi(tune(60, step_s=20))))
    editor.open(f"catalogue/{track['id']}")
    editor.button("Play").click()
    editor.hears_it()
    assert track["duration_s"] > 1500
    assert float(page.get_by_label("Position").get_attribute("max")) > track["duration_s"] - 20


def test_a_track_that_has_ended_plays_again(editor, page, site):
    track = site.analysed(site.add(studio_wav(count=30)))
    editor.open(f"catalogue/{track['id']}")
    editor.button("Play").click()
    editor.hears_it()
    page.get_by_label("Position").press("End")
    editor.button("Play").click()
    editor.hears_it()
    assert editor.position_s() < track["duration_s"] - 1


@pytest.mark.parametrize(
    "form", [("aiff", "pcm_s16be"), ("ipod", "alac"), ("asf", "wmav2")], ids=str
)
def test_a_stored_file_that_browsers_refuse_is_heard(editor, site, form):
    editor.open(f"catalogue/{site.add(encoded(*form))['id']}")
    editor.button("Play").click()
    editor.hears_it()


@pytest.mark.parametrize("name", ["take.aiff", "tune.mid"])
def test_a_dropped_file_that_browsers_refuse_is_heard(editor, name):
    editor.open()
    editor.choose({name: midi() if name == "tune.mid" else encoded("aiff", "pcm_s16be")})
    editor.button("Play").click()
    editor.hears_it()
