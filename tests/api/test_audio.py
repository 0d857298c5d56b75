"""Getting a track's sound back: in ranges, and as a copy for browsers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.api.ranges import PIECE_BYTES, asked_range
from app.media.encode import encode
from tests.sounds import midi, opened, render, tune, wav

RATE_HZ = 44_100


def test_a_file_comes_whole_or_in_a_range(stored):
    data = wav(np.tile(render(tune(seed=60), 192_000)[:200_000], 12), 192_000)
    assert len(data) > PIECE_BYTES
    path = f"/tracks/{stored.add(data)['id']}/file"
    whole = stored.api.get(path)
    assert (whole.content, whole.headers["accept-ranges"]) == (data, "bytes")
    for asked, start, stop in (
        ("0-0", 0, 1),
        ("7-", 7, len(data)),
        ("-9", len(data) - 9, len(data)),
    ):
        headers = {"Range": f"bytes={asked}", "If-Range": whole.headers["etag"]}
        part = stored.api.get(path, headers=headers)
        assert (part.status_code, part.content) == (206, data[start:stop])
        assert part.headers["content-range"] == f"bytes {start}-{stop - 1}/{len(data)}"
    stale = stored.api.get(path, headers={"Range": "bytes=0-0", "If-Range": '"another"'})
    assert (stale.status_code, len(stale.content)) == (200, len(data))
    past = stored.api.get(path, headers={"Range": f"bytes={len(data)}-"})
    assert (past.status_code, past.headers["content-range"]) == (416, f"bytes */{len(data)}")


def test_a_file_is_sent_on_the_conditions_of_its_etag(server):
    track = server.add(midi(61))
    tag = f'"{track["sha256"]}"'
    for headers, status in (
        ({"If-None-Match": f'"other", W/{tag}'}, 304),
        ({"If-None-Match": "*", "Range": "bytes=0-0"}, 304),
        ({"If-None-Match": '"other"'}, 200),
        ({"If-Match": f'"other", {tag}', "Range": "bytes=0-0"}, 206),
        ([("If-Match", '"other"'), ("If-Match", tag)], 200),
        ([("If-None-Match", '"other"'), ("If-None-Match", tag)], 304),
        ({"If-Match": f"W/{tag}"}, 412),
        ({"If-Match": '"other"', "If-None-Match": tag}, 412),
    ):
        answer = server.api.get(f"/tracks/{track['id']}/file", headers=headers)
        assert answer.status_code == status, headers
        assert status == 412 or answer.headers["etag"] == tag


@pytest.mark.parametrize(
    ("header", "expected"),
    [
        ("bytes=2-99", range(2, 10)),
        ("bytes=-99", range(10)),
        ("bytes=-0", range(0)),
        ("bytes=5-4", None),
        ("bytes=0-1,4-5", None),
        ("bytes=-", None),
        ("seconds=1-2", None),
    ],
)
def test_a_range_is_read_as_its_rfc_says(header, expected):
    assert asked_range(header, 10) == expected


@given(st.text("0123456789-, ²"), st.integers(1, 1000))
def test_no_range_reaches_outside_the_file(text, size):
    assert set(asked_range(f"bytes={text}", size) or ()) <= set(range(size))


@pytest.mark.parametrize(
    ("container", "codec"), [("aiff", "pcm_s16be"), ("ipod", "alac"), ("asf", "wmav2")]
)
def test_the_copy_for_browsers_has_the_same_sound_on_the_same_sides(server, container, codec):
    left = render(tune(12), RATE_HZ)
    sides = np.stack([left, np.zeros_like(left)])
    data = encode(sides, RATE_HZ, container=container, codec=codec, bit_rate=128_000)
    copy = server.api.get(f"/tracks/{server.add(data)['id']}/audio")
    assert (copy.headers["content-type"], copy.content[:4]) == ("audio/flac", b"fLaC")
    assert server.api.post("/audio", files={"file": data}).content == copy.content
    with opened(data) as original, opened(copy.content) as heard:
        assert heard.duration_s == pytest.approx(original.duration_s, abs=0.05)
        sounds = [np.concatenate([*one.blocks(RATE_HZ, stereo=True)]) for one in (heard, original)]
    assert np.allclose(*sounds, atol=1e-3)


def test_midi_has_no_copy(server):
    refusal = server.api.post("/audio", files={"file": midi()})
    assert (refusal.status_code, refusal.json()["detail"]) == (415, "The file is MIDI, not audio.")
