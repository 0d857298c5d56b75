import io
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.catalog.tags import tagged_fields
from app.media.containers import Window
from app.media.tags import with_every_value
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
    assert fields(data) == {"release_type": "live;album"}  # FFmpeg's value is the last.


@pytest.mark.parametrize(
    ("credit", "artist"), [({"artist": "Zoé feat. Abe"}, "Zoé feat. Abe"), ({}, "Zoé;Abe")]
)
def test_a_list_of_artists_stands_in_only_for_a_missing_credit(credit, artist):
    data = with_nuls(tagged(0, "mp3", ARTISTS="Zoé|Abe", **credit), ["Zoé|Abe"])
    assert fields(data) == {"artist": artist}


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
    file = Window(io.BytesIO(data), 0, len(data))
    assert with_every_value({"artist": "Zoé"}, file) == {"artist": "Zoé"}
