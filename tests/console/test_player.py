import io

import av
import numpy as np
import pytest
from playwright.sync_api import expect

from app.media.encode import encode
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

    cues = site.ok("GET", f"/tracks/{track['id']}/segments")
    expect(page.locator(".strip > *")).to_have_count(len(cues["segments"]))
    applause = [each for each in cues["segments"] if each["kind"] == "applause"][-1]
    assert page.locator(".strip .is-applause").last.evaluate(PRESS) == applause["start_s"]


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


def test_a_stored_file_that_browsers_refuse_is_heard(editor, site):
    editor.open()
    for form in ("aiff", "pcm_s16be"), ("ipod", "alac"), ("asf", "wmav2"):
        track = site.add(encoded(*form), title=form[1])
        editor.page.goto(f"{editor.url}#catalogue/{track['id']}")
        editor.sees(form[1])
        editor.button("Play").click()
        editor.hears_it()


def test_a_dropped_file_is_played_from_a_copy_only_if_browsers_cannot_seek_in_it(editor, proxy):
    samples, mp3 = render(tune(12)), {"container": "mp3", "codec": "libmp3lame"}
    ogg = [encode(samples, RATE_HZ, container="ogg", codec="libopus") for _ in range(2)]
    files = {
        "constant.mp3": (encode(samples, RATE_HZ, bit_rate=32_000, **mp3), 0),
        "no-header.mp3": (encode(samples, RATE_HZ, options={"write_xing": "0"}, **mp3), 1),
        "single.ogg": (ogg[0], 0),
        "chained.ogg": (b"".join(ogg), 1),
        "tune.mid": (midi(count=20), 0),
    }
    editor.open()
    for name, (data, copies) in files.items():
        proxy.reset()
        editor.choose({name: data})
        editor.sees(name)
        editor.button("Play").click()
        editor.hears_it()
        assert proxy.count("^POST v1/audio") == copies, name
