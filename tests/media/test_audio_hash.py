"""A recording is known by its encoded audio alone."""

import hashlib
import io
import struct

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.compute.extraction import audio_hash_of
from tests.sounds import midi, wav
from tests.tagged import CODECS, tagged

ID3V1 = b"TAG" + b"Title".ljust(125, b"\0")
LYRICS = b"LYRICSBEGININD0000210" + b"000021LYRICS200"


@pytest.fixture(scope="module")
def hashed(tmp_path_factory):
    path = tmp_path_factory.mktemp("hashed") / "file"

    def of(data):
        path.write_bytes(data)
        return audio_hash_of(path)

    return of


def id3v2(size, *, footer=False):
    rest = b"\4\0" + bytes([0x10 * footer, *(size >> shift & 0x7F for shift in (21, 14, 7, 0))])
    return b"ID3" + rest + bytes(size) + (b"3DI" + rest) * footer


def ape(text):
    item = struct.pack("<II", len(text), 0) + b"Title\0" + text
    ends = (
        b"APETAGEX" + struct.pack("<IIII8x", 2000, len(item) + 32, 1, flags)
        for flags in (0xA0000000, 0x80000000)
    )
    return item.join(ends)


def repackaged(data, container, options=None):
    """As `ffmpeg -c copy` writes it."""
    file = io.BytesIO()
    with av.open(io.BytesIO(data)) as source, av.open(file, "w", container, options) as output:
        output.metadata["title"] = "Copied"
        stream = output.add_stream_from_template(source.streams.audio[0])
        for packet in filter(lambda one: one.size, source.demux(audio=0)):
            packet.stream = stream
            output.mux(packet)
    return file.getvalue()


@pytest.mark.parametrize("container", CODECS)
def test_tags_do_not_change_the_hash_and_other_audio_does(hashed, container):
    bare = hashed(tagged(1, container))
    assert bare == hashed(tagged(1, container, title="Other", comment="x" * 30_000))
    assert bare not in (None, hashed(tagged(2, container)))


@pytest.mark.parametrize("container", ["mp3", "flac", "wv"])
def test_tags_around_a_file_do_not_change_the_hash(hashed, container):
    data = tagged(1, container)
    before = (b"", id3v2(2**21), id3v2(10) + id3v2(20, footer=True))
    after = (ID3V1, ape(b"a"), ape(b"TAG" * 50) + ID3V1, ID3V1 + ape(b"b"), LYRICS + ID3V1)
    wrapped = {hashed(a + data + b) for a in before for b in (*after, id3v2(30, footer=True))}
    assert wrapped == {hashed(data)}


@pytest.mark.parametrize(
    ("container", "other", "options"),
    [
        ("mp3", "mp3", {"write_xing": "0"}),
        ("mp3", "matroska", None),
        ("flac", "matroska", None),
        ("ipod", "mp4", None),
        ("ogg", "ogg", {"page_duration": "100000"}),
    ],
)
def test_copying_the_stream_to_another_file_keeps_the_hash(hashed, container, other, options):
    data = tagged(1, container)
    assert hashed(repackaged(data, other, options)) == hashed(data)


def test_a_part_of_a_file_or_of_a_chain_is_other_audio(hashed):
    flac, first, second = tagged(1), tagged(1, "ogg"), tagged(2, "ogg")
    assert hashed(flac[:-5000]) != hashed(flac)
    assert len({hashed(first), hashed(second), hashed(first + second)}) == 3


def test_the_hash_of_samples_is_fixed_and_includes_their_rate(hashed):
    data = wav(np.sin(np.arange(8000)) / 2, 8000)
    assert hashed(data) == hashlib.sha256(b"pcm_s16le 8000 1\n" + data[-16_000:]).hexdigest()


@given(st.binary(max_size=200), st.sampled_from([b"", ID3V1, ape(b"a")[-32:], LYRICS[-15:]]))
def test_what_is_not_audio_has_no_hash(hashed, data, end):
    assert hashed(b"not audio" + data + end) is hashed(midi()) is None
