"""Files that are unusual or broken give the sound of their clean twins, at the same times."""

import io
import struct

import av
import numpy as np
import pytest
from scipy.signal import correlate

from app.media.encode import encode
from app.media.sound_track import CUT_OFF, DAMAGED
from tests.sounds import RATE_HZ, opened

OPTIONS = {"codec_options": {"strict": "-2"}}


def scale(seconds, rate_hz=48_000, channels=2):
    """A tone of 300 + 100 n Hz in second n, so that a sound tells its time."""
    time_s = np.arange(rate_hz) / rate_hz
    tones = [0.3 * np.sin(2 * np.pi * (300 + 100 * second) * time_s) for second in seconds]
    return np.tile(np.concatenate(tones), (channels, 1)).astype("f4")


def second_of(samples):
    if np.abs(samples).max() < 0.01:
        return None
    return round((np.abs(np.fft.rfft(samples, RATE_HZ)).argmax() - 300) / 100)


def assert_plays(data, seconds=range(6), warnings=()):
    """Early and late in each second, whether read whole or in excerpts."""
    with opened(data) as recording:
        whole = recording.read(RATE_HZ)
        assert recording.duration_s == pytest.approx(len(seconds), abs=0.2)
        assert len(whole) / RATE_HZ == pytest.approx(len(seconds), abs=0.2)
        for time_s, expected in reversed(list(enumerate(seconds))):
            for start_s in (time_s + 0.25, time_s + 0.65):
                part = whole[int(start_s * RATE_HZ) :][: RATE_HZ // 10]
                assert second_of(part) == expected
                assert second_of(recording.excerpt(start_s, start_s + 0.1, RATE_HZ)) == expected
        assert len(recording.stereo_excerpt(1, 5, RATE_HZ).T) == pytest.approx(4 * RATE_HZ, abs=160)
        assert recording.warnings == warnings


def muxed(container, codec, *, video=None, keep=lambda time_s: True, silent_first=False):
    file = io.BytesIO()
    with av.open(file, "w", format=container) as output:
        picture = output.add_stream(video, rate=25, width=32, height=32) if video else None
        streams = [output.add_stream(codec, rate=48_000) for _ in range(1 + silent_first)]
        streams[-1].disposition = av.stream.Disposition.default
        packets = []
        for stream in streams:
            samples = scale(range(6)) * (stream is streams[-1])
            frame = av.AudioFrame.from_ndarray(samples, format="fltp", layout="stereo")
            frame.sample_rate, frame.pts = 48_000, 0
            packets += stream.encode(frame) + stream.encode(None)
        for index in range(150 if picture else 0):
            frame = av.VideoFrame.from_ndarray(np.zeros((32, 32, 3), np.uint8))
            frame.pts = index
            packets += picture.encode(frame)
        timed = sorted(((p.pts * p.time_base, p) for p in packets), key=lambda pair: pair[0])
        output.mux([packet for time_s, packet in timed if keep(time_s)])
    return file.getvalue()


@pytest.mark.parametrize(
    ("container", "codec"),
    [
        ("wav", "adpcm_ms"),
        ("wav", "adpcm_ima_wav"),
        ("ogg", "flac"),
        ("tta", "tta"),
        ("wv", "wavpack"),
        ("ac3", "ac3"),
        ("caf", "alac"),
    ],
)
def test_rarer_formats_keep_their_times(container, codec):
    assert_plays(encode(scale(range(6)), 48_000, container=container, codec=codec))


VIDEOS = [
    ("mpeg", "mp2", "mpeg1video"),
    ("vob", "ac3", "mpeg2video"),
    ("mpegts", "aac", "mpeg2video"),
    ("flv", "aac", "flv"),
    ("matroska", "aac", "mpeg4"),
    ("asf", "mp2", "wmv2"),
]


@pytest.mark.parametrize(("container", "codec", "video"), VIDEOS)
def test_videos_give_their_sound_tracks(container, codec, video):
    assert_plays(muxed(container, codec, video=video))


@pytest.mark.parametrize(("container", "codec", "video"), VIDEOS[3:])
def test_a_cut_off_video_warns(container, codec, video):
    data = muxed(container, codec, video=video)
    with opened(data[: len(data) // 2]) as recording:
        assert 2 < len(recording.read(RATE_HZ)) / RATE_HZ < 4
        assert CUT_OFF in recording.warnings


def test_dsd_is_read():
    rate_hz, block = 2_822_400, 4096
    # A first-order sigma-delta modulator emits a 1 whenever its running sum passes a whole number.
    level = 0.5 + 0.25 * np.sin(2 * np.pi * 500 * np.arange(block * 8 * 40) / rate_hz)
    bits = np.packbits(np.diff(np.cumsum(level).astype(int), prepend=0), bitorder="little")
    data = b"DSD " + struct.pack("<3Q", 28, 92 + len(bits), 0)
    data += b"fmt " + struct.pack("<Q6IQ2I", 52, 1, 0, 1, 1, rate_hz, 1, len(level), block, 0)
    with opened(data + b"data" + struct.pack("<Q", 12 + len(bits)) + bits.tobytes()) as recording:
        assert second_of(recording.read(RATE_HZ)) == 2


@pytest.mark.parametrize(
    ("container", "first", "second", "rate_hz"),
    [
        ("ogg", "libopus", "libopus", 48_000),
        ("ogg", "libopus", "vorbis", 22_050),
        ("adts", "aac", "aac", 22_050),
        ("mp3", "libmp3lame", "libmp3lame", 32_000),
        ("mpegts", "aac", "aac", 32_000),
    ],
)
def test_joined_files_are_read_whole_whatever_changes(container, first, second, rate_hz):
    options = {"container": container, "options": {"fflags": "bitexact"}, **OPTIONS}
    if container == "mp3":
        options["options"] = {"write_xing": "0", "id3v2_version": "0"}
    assert_plays(
        encode(scale([0, 1], channels=1), 48_000, codec=first, **options)
        + encode(scale([2, 3], rate_hz), rate_hz, codec=second, **options)
        + encode(scale([4, 5]), 48_000, codec=first, **options)
    )


def test_a_chain_cut_off_in_its_last_header_gives_the_rest():
    data = encode(scale(range(6)), 48_000, container="ogg", codec="libopus")
    assert_plays(data + data[:50], warnings=(CUT_OFF,))


@pytest.mark.parametrize(
    ("container", "codec"), [("webm", "libopus"), ("mp4", "aac"), ("mpegts", "mp2"), ("flv", "aac")]
)
def test_missing_packets_become_silence(container, codec):
    data = muxed(container, codec, keep=lambda time_s: not 2 <= time_s < 4)
    assert_plays(data, [0, 1, None, None, 4, 5], (DAMAGED,))


def test_the_default_stream_is_the_one_read():
    assert_plays(muxed("matroska", "libopus", silent_first=True))


@pytest.mark.parametrize(("container", "codec"), [("flac", "flac"), ("adts", "aac")])
def test_audio_is_found_behind_large_cover_art(container, codec):
    cover = b"\0image/jpeg\0\3\0\xff\xd8\xff" + bytes(3 * 2**20)
    frames = b"APIC" + len(cover).to_bytes(4) + b"\0\0" + cover
    tag = b"ID3\3\0\0" + bytes(len(frames) >> shift & 0x7F for shift in (21, 14, 7, 0)) + frames
    data = tag + encode(scale(range(6)), 48_000, container=container, codec=codec)
    assert_plays(data)


@pytest.mark.parametrize("start_s", [0, 0.05, 2.5])
def test_a_wma_excerpt_is_whole_and_in_step_with_the_file(start_s):
    noise = np.random.default_rng(0).normal(0, 0.1, (2, 5 * 44_100))
    with opened(encode(noise, 44_100, container="asf", codec="wmav2", bit_rate=128_000)) as one:
        excerpt, whole = one.excerpt(start_s, start_s + 1, 44_100), one.read(44_100)
    assert len(excerpt) == 44_100
    lag = correlate(whole, excerpt, "valid").argmax()
    assert lag / 44_100 == pytest.approx(start_s, abs=0.002)


def vorbis(seconds):
    return encode(scale(seconds), 48_000, container="ogg", codec="vorbis", **OPTIONS)


def ogg_pages(data):
    return [b"OggS\0" + page for page in data.split(b"OggS\0")[1:]]


def rewritten(page, position, first_packet=b""):
    """An Ogg page at another position, and perhaps with one more short packet."""
    count = page[26]
    table = bytes([len(first_packet)] * bool(first_packet)) + page[27 : 27 + count]
    head = page[:6] + struct.pack("<q", position) + page[14:22]
    rest = bytes([len(table)]) + table + first_packet + page[27 + count :]
    checksum = 0
    for byte in head + bytes(4) + rest:
        checksum ^= byte << 24
        for _ in range(8):
            checksum = checksum << 1 ^ (0x104C11DB7 if checksum >> 31 else 0)
    return head + struct.pack("<I", checksum) + rest


def test_an_ogg_that_repeats_its_headers_is_read():
    first, second, *sound = ogg_pages(vorbis(range(6)))
    assert_plays(b"".join([first, second, rewritten(second, -104, first[28:]), *sound]))


def test_an_ogg_whose_end_trims_more_than_a_packet_has_its_true_length():
    *pages, last = ogg_pages(vorbis(range(6)))
    (position,) = struct.unpack_from("<q", last, 6)
    assert_plays(b"".join([*pages, rewritten(last, position - 1500)]))


def shorten(samples, rate_hz):
    """Mono, in version 2 of the format, with every block coded as its first differences."""

    def rice(value, width):
        return "0" * (value >> width) + format(1 << width | value % (1 << width), "b")

    def number(value):
        return rice(value.bit_length(), 2) + rice(value, value.bit_length())

    wav = encode(samples, rate_hz, options={"fflags": "+bitexact"})
    steps = np.diff(np.frombuffer(wav[44:], "<i2").astype(int), prepend=0)
    bits = [*map(number, (5, 1, 250, 0, 0, 0)), rice(9, 2), rice(44, 5)]
    bits += [rice(byte, 8) for byte in wav[:44]]
    for block in np.where(steps < 0, ~steps * 2 + 1, steps * 2).reshape(-1, 250).tolist():
        bits += [rice(1, 2), rice(11, 3), *(rice(step, 12) for step in block)]
    stream = "".join([*bits, rice(4, 2)])
    stream += "0" * (-len(stream) % 32)
    return b"ajkg\2" + int(stream, 2).to_bytes(len(stream) // 8)


def test_shorten_is_read_although_it_has_no_timestamps():
    assert_plays(shorten(scale(range(6), 8000, 1), 8000))
