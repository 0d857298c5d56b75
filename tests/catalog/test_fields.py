from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import TypeAdapter

from app.catalog.describing import FIELDS, Retag, describe
from app.catalog.fields import TagEncoding, TrackFields, upc_spellings
from app.catalog.tags import TAG_NAMES, spellings, tagged_fields
from app.catalog.text import searchable
from app.compute.extraction import probe
from app.errors import InvalidRequestError
from app.media.limits import DEFAULT_LIMITS
from tests.tagged import tagged

COMMON = {"title": "Séculaire", "artist": "Ünï", "album": "東京", "album_artist": "Ünï & Friends"}
COMMON |= {"composer": "Fauré", "genre": "Classical"}
NUMBERS = {"track": "3/12", "disc": "2/2", "date": "1981-05-02"}
CODES = {"isrc": "FRZ039800212", "upc": "602547924032", "release_type": "album;live"}
VORBIS = {"ISRC": "FR-Z03-98-00212", "BARCODE": "602547924032", "RELEASETYPE": "Album;Live"}
ID3 = {"TSRC": "FRZ039800212", "UPC": "602547924032", "MusicBrainz Album Type": "album;live"}
ASF = {
    "WM/ISRC": "FRZ039800212",
    "WM/Barcode": "602547924032",
    "MusicBrainz/Album Type": "album;live",
}


@pytest.mark.parametrize(
    ("container", "options", "codes"),
    [
        ("flac", None, VORBIS),
        ("ogg", None, VORBIS),
        ("matroska", None, VORBIS),
        ("wv", None, VORBIS),
        ("mp3", None, ID3),
        ("mp3", {"id3v2_version": "3"}, ID3),
        ("aiff", {"write_id3v2": "1"}, ID3),
        ("asf", None, ASF),
        ("ipod", None, {}),
        ("ipod", {"movflags": "use_metadata_tags"}, VORBIS),
    ],
)
def test_every_container_gives_the_same_fields(tmp_path, container, options, codes):
    (path := tmp_path / "song").write_bytes(
        tagged(0, container, options, **COMMON, **NUMBERS, **codes)
    )
    expected = COMMON | {"track_number": 3, "disc_number": 2, "year": 1981}
    expected |= CODES if codes else {}
    assert tagged_fields(probe(path, DEFAULT_LIMITS).tags) == expected


def test_a_tag_that_does_not_fit_is_passed_over_and_the_rest_are_kept():
    tags = {
        "isrc": "n/a",
        "barcode": "0000000000000",
        "track": "first",
        "disc": "0",
        "date": "0000",
    }
    tags |= {"album": "Unknown Album (3/4/2009)", "title": "x" * 900}
    assert tagged_fields(tags) == {"title": "x" * 500}


def test_a_tag_in_windows_1252_keeps_its_accents():
    assert tagged_fields({"title": "\udcc9t\udce9"}) == {"title": "Été"}


def test_an_id_is_taken_from_a_tag_of_any_name():
    tags = {"tsrc": "FRZ039800212", "label track id": " 77 "}
    assert [spellings(tags, name)[1] for name in ("ISRC", "LABEL_TRACK_ID", "x")] == [
        "FRZ039800212",
        "77",
        "",
    ]


@given(st.dictionaries(st.sampled_from(" ".join(TAG_NAMES.values()).split()), st.text()))
def test_any_tags_give_fields_that_a_caller_could_have_sent(tags):
    fields = tagged_fields(tags)
    assert TrackFields.checked(fields).model_dump(exclude_none=True) == fields


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ({"upc": "6 02547 92403 2"}, {"upc": "602547924032"}),
        ({"upc": 75678164125}, {"upc": "075678164125"}),
        ({"track_number": "03", "disc_number": "1.0"}, {"track_number": 3, "disc_number": 1}),
        ({"track_number": "b2", "disc_number": "1"}, {"track_number": 2, "disc_number": 2}),
        ({"track_number": "A1", "disc_number": 2}, {"track_number": 1, "disc_number": 3}),
        ({"track_number": "C1", "disc_number": 2}, {"track_number": 1, "disc_number": 3}),
        ({"isrc": "ISRC US-S1Z-99-00001"}, {"isrc": "USS1Z9900001"}),
        ({"isrc": "IS-RC1-99-00001"}, {"isrc": "ISRC19900001"}),
        ({"year": "2/5/1981"}, {"year": 1981}),
        ({"year": "19810502"}, {"year": 1981}),
        ({"track_number": "", "metadata": ""}, {}),
        ({"metadata": '{"label": "ECM"}'}, {"metadata": {"label": "ECM"}}),
    ],
)
def test_fields_are_read_as_people_type_them(typed, stored):
    assert TrackFields.checked(typed).model_dump(exclude_none=True) == stored


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ({"upc": "6.02548E+11"}, "spreadsheet"),
        ({"track_number": "3-Dec"}, "track_number"),
        ({"artist": "\u0958" * 300}, "500"),  # Each is two characters once normalised.
        ({"metadata": {"x": "y" * 5000}}, "4,096"),
        ({"metadata": '{"x": ' + "[" * 20 + "]" * 20 + "}"}, "nested"),
        ({"year": "81"}, "four digits"),
        ({"musicbrainz_album_id": "x"}, "UUID"),
        ({"metadata": "[1]"}, "metadata"),
    ],
)
def test_a_field_that_cannot_be_kept_is_refused_with_its_cause(typed, cause):
    with pytest.raises(InvalidRequestError, match=cause):
        TrackFields.checked(typed)


def test_a_weaker_source_never_overwrites_a_stronger_one():
    def after(known, given=(), **tags):
        return SimpleNamespace(**describe(known, dict(given), tags, "/in/01 name.mp3"))

    named = after(None)
    from_tag = after(named, title="Tag")
    assert (named.title, from_tag.title, after(from_tag).title) == ("01 name", "Tag", "Tag")
    for title in ("Mine", None):
        assert after(after(from_tag, {"title": title}), title="Tag").title == title


@pytest.mark.parametrize(("title", "expected"), [("01 name", "Tag"), ("Mine", "Mine")])
def test_an_earlier_release_s_title_gives_way_only_if_it_was_the_file_s_name(title, expected):
    old = dict.fromkeys([*FIELDS, "origins"]) | {"external_id": "/in/01 name.mp3", "title": title}
    assert describe(SimpleNamespace(**old), {}, {"title": "Tag"})["title"] == expected


def test_search_drops_accents_but_not_the_marks_that_make_other_letters():
    assert searchable("SÉCULAIRE", "Røyksopp", "Don\u2019t") == "seculaire royksopp don't"
    assert searchable("ライブ") != searchable("ライフ")


def test_a_file_s_new_name_does_not_rename_its_track():
    known = SimpleNamespace(**describe(None, {}, {}, "/in/Night Train (Live).mp3"))
    assert describe(known, {}, {}, "/in/02.mp3")["title"] == "Night Train (Live)"


@pytest.mark.parametrize(
    ("retag", "expected"),
    [
        (Retag.FILL, ["Old", "Old", "New", "Mine"]),
        (Retag.CORRECT, ["New", "Old", "New", "Mine"]),
        (Retag.MIRROR, ["New", None, "New", "Mine"]),
    ],
)
def test_new_tags_fill_correct_or_mirror_and_undo_no_edit(retag, expected):
    old = SimpleNamespace(**describe(None, {"artist": "Mine"}, {"title": "Old", "album": "Old"}))
    new = describe(old, {}, dict.fromkeys(["title", "work", "artist"], "New"), retag=retag)
    assert [new[name] for name in ("title", "album", "work", "artist")] == expected


def test_a_track_remembers_the_code_page_of_its_tags():
    tags = {"title": "\udcd3\udcf2\udcf0\udcee"}
    known = SimpleNamespace(**describe(None, {}, tags, tag_encoding="cp1251"))
    assert describe(known, {}, tags, retag=Retag.MIRROR)["title"] == known.title == "Утро"


def test_a_supplier_is_never_read_from_tags():
    assert tagged_fields({"supplier": "Forged"}) == {}


@pytest.mark.parametrize("name", ["utf-16", "hex", "unicode_escape", "idna", "cp037", "klingon"])
def test_only_a_code_page_is_a_tag_encoding(name):
    assert TypeAdapter(TagEncoding).validate_python(" Windows-1251") == "cp1251"
    with pytest.raises(ValueError, match="code page"):
        TypeAdapter(TagEncoding).validate_python(name)


def test_a_barcode_is_the_same_with_and_without_its_leading_zero():
    assert upc_spellings("602537869381") == upc_spellings("0602537869381")
    assert {"602537869381", "0602537869381"} <= set(upc_spellings("602537869381"))
