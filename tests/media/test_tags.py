import struct
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.catalog.tags import has_8_bit_text, tagged_fields
from app.media.tag_blocks import as_file
from app.media.tags import read_tags
from tests.sounds import opened
from tests.tagged import tagged

# FFmpeg writes one value to a tag, so the bars are changed afterwards into what parts two.
LISTS = {"artist": "Zoé|Abe", "album_artist": "Zoé|Band", "MusicBrainz Album Type": "album|live"}
JOINED = {"artist": "Zoé;Abe", "album_artist": "Zoé;Band", "release_type": "album;live"}


def fields(data):
    with opened(data) as recording:
        return tagged_fields(recording.tags)


def with_nuls(data, texts):
    for text in texts:
        assert text.encode() in data
        data = data.replace(text.encode(), text.replace("|", "\0").encode())
    return data


def id3(**tags):
    data = with_nuls(tagged(0, "mp3", **tags), tags.values())
    return data[: data.index(b"\xff")]


def atom(kind, *parts):
    return struct.pack(">I4s", 8 + sum(map(len, parts)), kind) + b"".join(parts)


@pytest.mark.parametrize(
    ("container", "options"), [("mp3", None), ("aiff", {"write_id3v2": "1"}), ("wv", None)]
)
def test_id3_and_ape_give_every_value(container, options):
    assert fields(with_nuls(tagged(0, container, options, **LISTS), LISTS.values())) == JOINED


def test_a_wav_s_id3_chunk_gives_every_value_and_its_info_chunk_adds_none():
    tag = id3(**LISTS)
    body = tagged(0, "wav", artist="Zoe and Abe")[8:] + b"id3 " + struct.pack("<I", len(tag)) + tag
    assert fields(b"RIFF" + struct.pack("<I", len(body)) + body) == JOINED


def test_mp4_gives_every_value():
    def values(*texts):
        return [atom(b"data", struct.pack(">II", 1, 0), text.encode()) for text in texts]

    names = (b"mean", b"com.apple.iTunes"), (b"name", b"MusicBrainz Album Type")
    items = (
        atom(b"\xa9lyr", *values("la " * 9000))
        + atom(b"\xa9ART", *values("Zoé", "Abe"))
        + atom(b"aART", *values("Zoé", "Band"))
        + atom(b"----", *(atom(k, bytes(4), name) for k, name in names), *values("album", "live"))
    )
    room = "x" * (len(items) - len(atom(b"\xa9cmt", *values(""))))
    data = tagged(0, "ipod", comment=room).replace(atom(b"\xa9cmt", *values(room)), items)
    assert fields(data) == JOINED


def test_asf_gives_every_value():
    tags = {"MusicBrainz/Album Type": "album", "MusicBrainz/Album Typo": "live"}
    data = tagged(0, "asf", **tags).replace("Typo".encode("utf-16le"), "Type".encode("utf-16le"))
    assert fields(data) == {"release_type": "album;live"}


@pytest.mark.parametrize(
    ("credit", "artist"), [({"artist": "Zoé feat. Abe"}, "Zoé feat. Abe"), ({}, "Zoé;Abe")]
)
def test_a_list_of_artists_stands_in_only_for_a_missing_credit(credit, artist):
    data = with_nuls(tagged(0, "mp3", ARTISTS="Zoé|Abe", **credit), ["Zoé|Abe"])
    assert fields(data) == {"artist": artist}


def test_a_flac_s_author_is_not_its_artist():
    assert fields(tagged(0, "flac", AUTHOR="Writer", ARTIST="Zoé")) == {"artist": "Zoé"}


def test_a_code_or_a_number_is_its_tag_s_first_value():
    tags = {"isrc": "FRZ039800212;FRZ039800213", "track": "3;4"}
    assert tagged_fields(tags) == {"isrc": "FRZ039800212", "track_number": 3}


def test_a_tag_of_endless_values_keeps_its_first_and_costs_no_other_tag():
    many = "|".join(map(str, range(50_000)))
    tags = {"artist": many, "MusicBrainz Album Type": "album|live"}
    found = fields(with_nuls(tagged(0, "mp3", **tags), tags.values()))
    assert found == {"artist": "0", "release_type": "album;live"}


@given(
    st.sampled_from(
        [b"", b"ID3\4\0\0\0\0\1\0TPE1", b"\0\0\0\10ftyp", b"RIFF", b"\x30\x26\xb2\x75"]
    ),
    st.binary(max_size=200),
    st.integers(0, 300),
)
def test_broken_tags_leave_ffmpeg_s_as_they_are(head, body, ape_bytes):
    data = head + body + struct.pack("<8s4xII12x", b"APETAGEX", ape_bytes, 9)
    file = as_file(data)
    assert read_tags(file, {"album": "Zoé"})["album"] == "Zoé"


def frame(name, data):
    return name + struct.pack(">IH", len(data), 0) + data


def id3v2(flags=0, **frames):
    """An ID3v2.3 tag. Bytes go into an 8-bit frame, and text into one of UTF-16."""
    body = b"".join(
        frame(name.encode(), b"\0" + text if type(text) is bytes else b"\1" + text.encode("utf-16"))
        for name, text in frames.items()
    )
    body = body.replace(b"\xff", b"\xff\0") if flags else body
    return b"ID3\3\0" + bytes([flags, 0, 0, *divmod(len(body), 128)]) + body


def id3v1(title=b"", artist=b"", album=b"", track=0):
    return struct.pack("3s30s30s30s33xBB", b"TAG", title, artist, album, track, 255)


def ape(**items):
    body = b"".join(
        struct.pack("<II", len(text.encode()), 0) + f"{name}\0{text}".encode()
        for name, text in items.items()
    )
    return body + struct.pack("<8sIII12x", b"APETAGEX", 2000, len(body) + 32, len(items))


def chunk(name, data):
    return name + struct.pack("<I", len(data)) + data + bytes(len(data) % 2)


def info(**texts):
    return chunk(
        b"LIST", b"INFO" + b"".join(chunk(n.encode(), t + b"\0") for n, t in texts.items())
    )


def wav(*chunks):
    return chunk(b"RIFF", tagged(0, "wav")[8:] + b"".join(chunks))


@cache
def bare_mp3():
    return tagged(0, "mp3", {"id3v2_version": "0"})


@pytest.mark.parametrize("newer", [{"TKEY": b"C"}, {"TIT2": b"Rain", "TPE1": b" ", "TALB": b""}])
def test_id3v1_fills_what_id3v2_lacks(newer):
    old = id3v1(b"Rain\0ier", b"Testers   ", b"Hall", 3)
    expected = {"title": "Rain", "artist": "Testers", "album": "Hall", "track_number": 3}
    assert fields(id3v2(**newer) + bare_mp3() + old) == expected


def test_id3v2_outranks_ape_and_ape_outranks_id3v1():
    ending = ape(Title="Ape", Artist="Zoé") + id3v1(b"Old", b"Zoe", b"Old")
    assert fields(bare_mp3() + ending) == {"title": "Ape", "artist": "Zoé", "album": "Old"}
    assert fields(id3v2(TIT2="New") + bare_mp3() + ending)["title"] == "New"


def test_id3_before_a_flac_fills_what_its_comments_lack():
    data = id3v2(TIT2="Old", TALB="Hall", TIT3="Live") + tagged(0, "flac", title="Rain")
    assert fields(data) == {"title": "Rain", "album": "Hall", "version": "Live"}


@pytest.mark.parametrize("container", ["wav", "aiff", "ipod", "asf", "matroska", "wv"])
def test_id3_before_any_format_is_read_and_so_is_the_sound(container):
    with (
        opened(id3(title="Rain") + tagged(0, container)) as one,
        opened(tagged(0, container)) as bare,
    ):
        assert (one.tags["title"], one.warnings) == ("Rain", ())
        assert (one.read(8000) == bare.read(8000)).all()


def test_unsynchronised_id3_is_read():
    data = id3v2(0x80, TIT2="夜曲", TPE1="Zoé") + bare_mp3()
    assert fields(data) == {"title": "夜曲", "artist": "Zoé"}


@pytest.mark.parametrize("order", [1, -1])
def test_a_wav_s_id3_outranks_its_info_in_either_order(order):
    both = chunk(b"id3 ", id3v2(TIT2="夜曲 (演唱會)")), info(INAM=b"?? (???)", IART=b"Zo\xe9")
    assert fields(wav(*both[::order])) == {"title": "夜曲 (演唱會)", "artist": "Zoé"}


def test_a_dsf_s_id3_is_read():
    data = struct.pack("<4s16xQ", b"DSD ", 28) + id3v2(TIT2=b"Don\x92t")
    assert tagged_fields(read_tags(as_file(data), {})) == {"title": "Don\u2019t"}


def test_question_marks_for_lost_text_name_no_album():
    assert fields(wav(info(INAM=b"?", IPRD=b"??????"))) == {"title": "?"}


@pytest.mark.parametrize("code", [b"ISRC:USS1Z9900001", b"ISRC US-S1Z-99-00001", b"USS1Z9900001"])
def test_a_broadcast_wave_s_isrc_is_read(code):
    xml = b"<identifier><dc:identifier>%s</dc:identifier></identifier>" % code
    assert fields(wav(chunk(b"axml", xml))) == {"isrc": "USS1Z9900001"}


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Don\u2019t Wait \u2013 Live", None),
        ("NÃO É VOCÊ", None),
        ("Вечер (концертная запись)", "cp1251"),
        ("晚风 (现场版)", "gbk"),
        ("联通", "gbk"),  # These bytes pass for UTF-8.
        ("朝の風 (ライブ)", "shift_jis"),
    ],
)
def test_8_bit_text_is_read_in_the_code_page_that_is_named(text, encoding):
    data = text.encode(encoding or "cp1252")
    for file in (id3v2(TIT2=data) + bare_mp3(), bare_mp3() + id3v1(data), wav(info(INAM=data))):
        with opened(file) as recording:
            assert tagged_fields(recording.tags, encoding) == {"title": text}
            assert has_8_bit_text(recording.tags)


def test_unicode_tags_ignore_the_code_page():
    with opened(id3v2(TIT2="Été", TPE1=b"Plain") + bare_mp3()) as recording:
        assert tagged_fields(recording.tags, "cp1251") == {"title": "Été", "artist": "Plain"}
        assert not has_8_bit_text(recording.tags)


def test_a_disc_s_image_is_named_by_its_cue_sheet_unless_it_is_tagged():
    sheet = 'REM DATE 1979\r\nperformer "Testers"\r\nTITLE "Live at the Hall"\r\nFILE "x" WAVE\r\n'
    first, second = (f'  TRACK 0{n} AUDIO\r\n    TITLE "Part {n}"\r\n' for n in (1, 2))
    disc = {"artist": "Testers", "album": "Live at the Hall", "year": 1979}
    assert fields(tagged(cuesheet=sheet + first + second)) == disc | {"title": "Live at the Hall"}
    assert fields(tagged(cuesheet=sheet + first)) == disc | {"title": "Part 1"}
    assert fields(tagged(cuesheet=sheet + first, title="Mine")) == disc | {"title": "Mine"}


@pytest.mark.parametrize(
    ("container", "name"),
    [("mp3", "TIT3"), ("flac", "VERSION"), ("ogg", "SUBTITLE"), ("asf", "WM/SubTitle")],
)
def test_the_version_is_read(container, name):
    assert fields(tagged(0, container, **{name: "Live at Leeds"})) == {"version": "Live at Leeds"}


@pytest.mark.parametrize("container", ["mp3", "flac", "ogg", "wv"])
def test_a_record_s_sides_are_discs(container):
    assert fields(tagged(0, container, track="B3")) == {"disc_number": 2, "track_number": 3}


def test_a_matroska_stream_s_name_is_no_title():
    assert fields(tagged(0, "matroska", stream_name="Stereo")) == {}
