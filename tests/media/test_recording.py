import io
import struct

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app import errors
from app.media.encode import encode
from app.media.limits import Limits
from app.media.recording import Recording
from app.media.sound_track import CUT_OFF
from tests.sounds import RATE_HZ, midi, opened, wav


def tone(seconds=3.0, rate_hz=RATE_HZ, hz=440):
    return (0.3 * np.sin(2 * np.pi * hz * np.arange(int(seconds * rate_hz)) / rate_hz)).astype("f4")


def heard(data):
    with opened(data) as recording:
        samples = recording.read(RATE_HZ)
        rough = np.hstack(list(recording.rough_blocks(0, np.inf, RATE_HZ)))
        assert np.isfinite(rough).all()
        assert rough.shape == (2, pytest.approx(len(samples), abs=50))
        return samples, recording.duration_s, recording.warnings


def assert_is_the_tone(data, seconds=3.0):
    samples, duration_s, warnings = heard(data)
    assert len(samples) / RATE_HZ == pytest.approx(seconds, abs=0.15)
    assert duration_s == pytest.approx(seconds, abs=0.15)
    assert np.abs(np.fft.rfft(samples[RATE_HZ : 2 * RATE_HZ])).argmax() == 440
    assert warnings == ()


@pytest.mark.parametrize(
    ("container", "codec", "rate_hz"),
    [
        ("wav", "pcm_u8", 8000),
        ("wav", "pcm_s16le", 44_100),
        ("wav", "pcm_s24le", 96_000),
        ("wav", "pcm_s32le", 192_000),
        ("wav", "pcm_f32le", 48_000),
        ("aiff", "pcm_s16be", 44_100),
        ("flac", "flac", 44_100),
        ("mp3", "libmp3lame", 44_100),
        ("adts", "aac", 44_100),
        ("mp4", "aac", 44_100),
        ("mp4", "alac", 44_100),
        ("ogg", "vorbis", 44_100),
        ("ogg", "libopus", 48_000),
        ("webm", "libopus", 48_000),
        ("asf", "wmav2", 44_100),
    ],
)
def test_every_usual_format_is_read(container, codec, rate_hz):
    stereo = np.tile(tone(3, rate_hz), (2, 1))
    options = {"bit_rate": 128_000, "codec_options": {"strict": "-2"}}
    assert_is_the_tone(encode(stereo, rate_hz, container=container, codec=codec, **options))


def test_rf64_is_read():
    assert_is_the_tone(encode(tone(), RATE_HZ, options={"rf64": "always"}))


@pytest.mark.parametrize("size", [0, 0xFFFF_FFFF])
def test_a_wav_written_to_a_pipe_is_read_whole(size):
    data = bytearray(wav(tone()))
    at = data.index(b"data") + 4
    data[4:8] = data[at : at + 4] = struct.pack("<I", size)
    assert_is_the_tone(bytes(data))


def test_zeros_after_a_wavs_chunks_are_not_searched():
    class Counted(io.BytesIO):
        def read(self, count):
            data = super().read(count)
            counts.append(len(data))
            return data

    counts, data = [], wav(tone()) + bytes(2**22)
    with Recording(Counted(data)):
        assert sum(counts) < 2**20
    assert_is_the_tone(data)


def test_a_flac_without_a_length_is_read_whole():
    data = bytearray(encode(tone(), RATE_HZ, container="flac", codec="flac"))
    data[22:26] = bytes(4)
    assert_is_the_tone(bytes(data))


def mp3(samples, rate_hz, bit_rate):
    options = {"write_xing": "0", "id3v2_version": "0"}
    return encode(
        samples, rate_hz, container="mp3", codec="libmp3lame", bit_rate=bit_rate, options=options
    )


@pytest.mark.parametrize("bit_rates", [(320_000, 32_000), (32_000, 320_000)])
def test_the_real_end_of_an_mp3_with_a_varying_bit_rate_is_found(bit_rates):
    samples, duration_s, warnings = heard(
        b"".join(mp3(tone(10, 44_100), 44_100, rate) for rate in bit_rates)
    )
    assert (len(samples) / RATE_HZ, duration_s) == pytest.approx((20, 20), abs=0.2)
    assert warnings == ()


def test_the_sample_rate_may_change():
    samples, _, _ = heard(
        mp3(tone(3, 44_100), 44_100, 64_000) + mp3(tone(3, 32_000), 32_000, 64_000)
    )
    assert len(samples) / RATE_HZ == pytest.approx(6, abs=0.2)
    assert np.abs(np.fft.rfft(samples[4 * RATE_HZ : 5 * RATE_HZ])).argmax() == 440


def test_latin_1_tags_and_unknown_chunks_are_passed_over():
    data = wav(tone())
    extra = b"LIST" + struct.pack("<I", 18) + b"INFOINAM" + struct.pack("<I", 6) + b"Caf\xe9\0\0"
    extra += b"odd!" + struct.pack("<I", 2) + b"hi"
    at = data.index(b"data")
    assert_is_the_tone(
        b"RIFF" + struct.pack("<I", len(data) + len(extra) - 8) + data[8:at] + extra + data[at:]
    )


def test_a_video_gives_its_sound_track():
    file = io.BytesIO()
    with av.open(file, "w", format="mp4") as output:
        video, audio = (
            output.add_stream("mpeg4", rate=1),
            output.add_stream("aac", rate=RATE_HZ, layout="mono"),
        )
        frame = av.AudioFrame.from_ndarray(tone()[None], format="fltp", layout="mono")
        frame.sample_rate, frame.pts = RATE_HZ, 0
        picture = av.VideoFrame(640, 480, "yuv420p")
        output.mux(
            video.encode(picture) + video.encode(None) + audio.encode(frame) + audio.encode(None)
        )
    assert_is_the_tone(file.getvalue())


@pytest.mark.parametrize("gains", [(1, -1), (0, 1), (0, 0, 1, 0, 0, 0), (1, -1, 0, 0, 1, -1)])
def test_the_music_survives_the_downmix(gains):
    samples, _, _ = heard(wav(np.outer(gains, tone())))
    assert samples.std() > 0.9 * tone().std() * np.abs(gains).mean()


@pytest.mark.parametrize(
    ("container", "codec"),
    [("wav", "pcm_s16le"), ("flac", "flac"), ("mp3", "libmp3lame"), ("ogg", "libopus")],
)
def test_a_cut_off_file_gives_its_readable_part_and_a_warning(container, codec):
    data = encode(tone(20), RATE_HZ, container=container, codec=codec)
    samples, _, warnings = heard(data[: len(data) // 2])
    assert 6 < len(samples) / RATE_HZ < 11
    assert CUT_OFF in warnings


def test_an_excerpt_is_the_right_stretch():
    sweep = np.concatenate([tone(5, hz=hz) for hz in (300, 500, 700)])
    with opened(encode(sweep, RATE_HZ, container="mp3", codec="libmp3lame")) as recording:
        for start_s, hz in ((11, 700), (0, 300), (6, 500)):
            assert (
                np.abs(np.fft.rfft(recording.excerpt(start_s, start_s + 1, RATE_HZ))).argmax() == hz
            )


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"hello\n" * 50, "text"),
        (b"\x89PNG\r\n" + bytes(99), "image"),
        (b"PK\3\4" + bytes(99), "archive"),
        (midi(), "MIDI"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_other_files_are_refused_by_name(data, cause):
    with pytest.raises(errors.UnsupportedMediaError, match=cause):
        heard(data)


@pytest.mark.parametrize(
    "text",
    [
        "#EXTM3U\n#EXT-X-TARGETDURATION:3\n#EXTINF:3,\n{}\n#EXT-X-ENDLIST\n",
        "ffconcat version 1.0\nfile '{}'\n",
    ],
)
def test_a_playlist_is_refused_and_not_followed(tmp_path, text):
    (tmp_path / "other.wav").write_bytes(wav(tone()))
    (tmp_path / "list.m3u8").write_text(text.format("other.wav"))
    with pytest.raises(errors.UnsupportedMediaError, match="playlist"):
        Recording(tmp_path / "list.m3u8")


def test_nan_samples_are_refused():
    samples = tone()
    samples[100] = np.nan
    with pytest.raises(errors.DamagedFileError, match="NaN"):
        heard(encode(samples, RATE_HZ, codec="pcm_f32le"))


def test_audio_past_the_limit_is_refused():
    with (
        opened(wav(tone(9)), limits=Limits(audio_s=5)) as recording,
        pytest.raises(errors.TooLongError),
    ):
        recording.read(RATE_HZ)


CLEAN = [
    encode(tone(0.5), RATE_HZ, container=c, codec=k)
    for c, k in [("wav", "pcm_s16le"), ("flac", "flac"), ("mp4", "aac"), ("mp3", "libmp3lame")]
]


@given(
    st.sampled_from(range(len(CLEAN))),
    st.lists(st.tuples(st.integers(-300, 300), st.integers(0, 255)), max_size=6),
)
def test_damage_gives_finite_audio_or_a_clear_error(which, edits):
    data = bytearray(CLEAN[which])
    for position, value in edits:
        data[position] = value
    try:
        outcome = bool(np.isfinite(heard(bytes(data))[0]).all())
    except errors.GreenroomError as error:
        outcome = error.status in (415, 422)
    assert outcome


@pytest.mark.parametrize(("copies", "kept"), [(1, 1), (2, 1), (1, 0.5), (1, 0.97)])
def test_an_mp3s_index_is_trusted_only_while_it_is_true(monkeypatch, copies, kept):
    monkeypatch.setattr("app.media.sound_track.MP3_INDEX_FROM_S", 10)
    sweep = np.concatenate([tone(30, hz=hz) for hz in (300, 500)])
    data = encode(sweep, RATE_HZ, container="mp3", codec="libmp3lame", bit_rate=32_000) * copies
    with opened(data[: int(kept * len(data))]) as recording:
        assert recording.duration_s == pytest.approx(60 * copies * kept, abs=0.5)
        last = recording.excerpt(recording.duration_s - 2, recording.duration_s - 1, RATE_HZ)
        assert np.abs(np.fft.rfft(last)).argmax() == (300 if kept == 0.5 else 500)


@pytest.mark.parametrize(
    ("gains", "expected"),
    [
        ((1,), (1, 1)),
        ((1, -0.5), (1, -0.5)),
        ((0, 0, 1, 1, 0, 0), (0.293, 0.293)),
        ((1, 0, 0, 0, 1, 0), (0.707, 0)),
    ],
)
def test_a_stereo_excerpt_has_two_channels_whatever_the_file_has(gains, expected):
    with opened(wav(np.outer(gains, tone()))) as recording:
        stereo = recording.stereo_excerpt(1, 2, RATE_HZ)
        assert np.vstack(list(recording.blocks(RATE_HZ, stereo=True))).shape == (3 * RATE_HZ, 2)
        assert recording.stereo_excerpt(9, 10, RATE_HZ).shape == (2, 0)
    np.testing.assert_allclose(stereo, np.outer(expected, tone()[RATE_HZ:-RATE_HZ]), atol=1e-3)


@pytest.mark.parametrize(
    ("container", "codec"),
    [
        ("wav", "pcm_s16le"),
        ("flac", "flac"),
        ("mp3", "libmp3lame"),
        ("mp4", "aac"),
        ("ogg", "libopus"),
        ("matroska", "libopus"),
        ("asf", "wmav2"),
    ],
)
def test_tags_are_found_in_every_container(container, codec):
    file = io.BytesIO()
    with av.open(file, "w", format=container) as output:
        output.metadata.update(title="Été (Live)", album="Tour")
        stream = output.add_stream(codec, rate=RATE_HZ, layout="mono", bit_rate=32_000)
        frame = av.AudioFrame.from_ndarray(tone(1)[None], format="fltp", layout="mono")
        frame.sample_rate, frame.pts = RATE_HZ, 0
        output.mux(stream.encode(frame) + stream.encode(None))
    with opened(file.getvalue()) as recording:
        assert recording.tags.items() >= {("title", "Été (Live)"), ("album", "Tour")}
