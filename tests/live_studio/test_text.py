import csv
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.analysis.text import TrackText
from app.live_studio.text import NO_WORDS, OwnWords, read, words


def said(title=None, album=None, own=NO_WORDS, **named):
    reading = read(TrackText(title=title, album=album, **named), own=own)
    return reading and reading.label


@pytest.mark.parametrize(
    "title",
    [
        "Hey Jude (Live)",
        "Hey Jude [LIVE]",
        "Hey Jude - Live",
        "Hey Jude \u2013 Live at Wembley, 1986",
        "Hey Jude (Live in Tokyo)",
        "Hey Jude - Live / Remastered 2011",
        "Hey Jude (2009 Live Version)",
        "Hey Jude (Acoustic Live)",
        "Hey Jude (Live on KEXP)",
        "Hey Jude (Live 1975)",
        "Hey Jude (MTV Unplugged)",
        "03_hey_jude-live",
        "Live and Let Die (Live)",
        "Evidências (Ao Vivo)",
        "EVIDENCIAS AO VIVO EM SAO PAULO",
        "La Flaca (En Directo)",
        "Oye Como Va - En Vivo",
        "Albachiara (Dal Vivo)",
        "La Bohème (En public à l'Olympia)",
        "Männer (Live-Aufnahme)",
        "Autobiografia (Na Żywo)",
        "Кукушка (Концертная запись)",
        "Gülümse (Canlı)",
        "晴天 (2004演唱会)",
        "海闊天空 (演唱會版)",
        "后来（现场版）",
        "情歌Live",
        "糸 (ライブ)",
        "糸 ライヴバージョン",
        "糸 （ＬＩＶＥ）",
        "좋은 날 (라이브)",
    ],
)
def test_a_title_says_live(title):
    assert said(title) == "live"


@pytest.mark.parametrize(
    "title",
    [
        "Live and Let Die",
        "Live Forever",
        "Live",
        "Live Wire",
        "Long Live",
        "How Do I Live",
        "Live in the Moment",
        "Live On",
        "The World We Live In",
        "I Live in Berlin",
        "Oasis - Live Forever",
        "Wings - Live and Let Die",
        "AC/DC - Live Wire",
        "(I Want to) Live Again",
        "Eat, Pray, Live",
        "Lovers Live in the Park",
        "Hold On (Not Live)",
        "Saudade (Vivo em Você)",
        "Stayin' Alive",
        "Deliver",
        "Oliver's Army",
        "Vivo per lei",
        "Piano Concerto No. 2",
        "Concierto de Aranjuez: II. Adagio",
        "Violin Concerto in D: I. Allegro",
        "Symphony No. 4: III. Vivo",
        "ドライブ",
        "ライブラリー",
        "드라이브",
        "",
    ],
)
def test_a_title_says_nothing(title):
    assert said(title) is None


@pytest.mark.parametrize(
    ("album", "label"),
    [
        ("Live", "live"),
        ("Live at Leeds", "live"),
        ("Live in Japan", "live"),
        ("Live 1975-85", "live"),
        ("Bob Marley Live!", "live"),
        ("MTV Unplugged in New York", "live"),
        ("Acústico MTV", "live"),
        ("Live at the Sound Factory", "live"),
        ("Dancing with Wolves (Live)", "live"),
        ("Olympia 1974", "live"),
        ("Live Forever 1994", None),
        ("Some Girls Live in Paris", None),
        ("Vivo en Soledad", None),
        ("Live Through This", None),
        ("Live and Let Die", None),
        ("Born to Live", None),
        ("Ten (with Live Bonus Tracks)", None),
    ],
)
def test_an_album_title(album, label):
    assert said("Song", album) == label


def test_a_title_outranks_its_release_and_the_release_type_counts():
    assert said("Song (Studio Version)", "Live at Leeds") == "studio"
    assert said("Song", release_type="album; live") == "live"
    assert said("Song", release_type="album") is None


def test_learned_words_count_where_nothing_else_tells():
    reading = read(TrackText("Song (Keikka)"), {"keikka": 3.0})
    assert (reading.log_odds, reading.words, reading.field) == (3, "keikka", "title")
    assert words("Ação 巡回版 12") == {"acao", "巡回", "回版"}


@given(st.text(max_size=60), st.text(max_size=60))
def test_any_text_can_be_read(title, album):
    assert said(title, album) in (None, "live", "studio")


@pytest.mark.parametrize("piece", ["1", "1 ", "live 1", "cd ", "(", " -", "at ", "hall ", "1999 "])
def test_a_repetitive_title_does_not_send_the_patterns_backtracking(piece):
    assert said("x (" + piece * (490 // len(piece)) + "x", "1" * 499 + "x") in (None, "live")


@pytest.mark.parametrize(
    ("part", "precision", "recall"),
    [("development", 0.96, 0.94), ("held-out", 0.98, 0.95)],
)
def test_precision_and_recall_on_the_table_of_titles(part, precision, recall):
    with Path(__file__).with_name("titles.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["part"] == part]
    rows = [row for row in rows if row["label"] != "either"]
    found = [row for row in rows if said(**{row["field"]: row["text"]}) == "live"]
    right, live = (sum(row["label"] == "live" for row in some) for some in (found, rows))
    print(f"{part}: {right} of {live} live names found, and {len(found) - right} others")
    assert right / len(found) >= precision
    assert right / live >= recall


@pytest.mark.parametrize(
    ("version", "label"),
    [
        ("Live at Wembley", "live"),
        ("Live", "live"),
        ("Remastered (Ao Vivo)", "live"),
        ("Tiny Desk Concert", "live"),
        ("Studio Version", "studio"),
        ("Remastered", None),
        ("Live Wire Remix", None),
    ],
)
def test_a_version_is_read_as_a_title_s_note(version, label):
    assert said("Live Forever", version=version) == label


def test_a_folder_counts_only_without_an_album():
    assert said("01", folder="Live at the Test Hall") == "live"
    assert said("01", folder="live-at-the-test-hall") == "live"
    assert said("01", folder="go-live") is None
    assert said("01", "Rooms", folder="Live at the Test Hall") is None
    assert said("01", folder="live") is None


def test_the_artist_s_name_is_no_subject_and_no_marker():
    assert said(album="Testers Live in Bergen") is None
    assert said(album="Testers Live in Bergen", artist="The Testers") == "live"
    assert said(folder="Live - Copper", artist="Live") is None


def test_an_admin_s_words_count_as_whole_words_and_outrank_the_rules():
    own = OwnWords(live=("Keikalla", "巡回", "c++"), studio=("Live Lounge Mix",))
    assert said("Laulu (KEIKALLA)", own=own) == said(album="世界巡回版", own=own) == "live"
    assert said("Keikallamme", own=own) is None
    assert said("Song (Live Lounge Mix)", own=own) == "studio"
