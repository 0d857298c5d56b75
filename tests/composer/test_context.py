"""A stored track's composer, from its notes, credit, title and album."""

from dataclasses import asdict, replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.analysis.answers import Prediction
from app.analysis.context import TrackInContext
from app.analysis.judging import judge
from app.analysis.text import TrackText
from app.composer import text
from app.composer.analysis import Composer
from app.composer.naming import is_uncertain
from app.composer.people import SHIPPED

CONTEXT, KNOWN = Composer.context, [person.surname for person in SHIPPED]


def heard(name="Schumann", probability=0.3, unknown=0.3, other=0.0):
    """A model's prediction. What is left over is spread over the other composers."""
    none = unknown + other
    rest = (1 - none - probability) / (len(KNOWN) - 1)
    among = {one: (probability if one == name else rest) / (1 - none) for one in KNOWN}
    named = probability > 0.5
    uncertain = is_uncertain(probability, none, named=named)
    details = {"none": none, "other_music": other}
    return Prediction(name if named else None, among[name], among, uncertain, 0, details=details)


UNSURE, SURE_OF_MOZART = heard(), heard("Mozart", 0.97, 0.02)
SONG = heard("Joplin", 0.0001, 0.0001, 0.9997)


def judged(own, **words):
    track = TrackInContext(own, TrackText(**words))
    (judgement,) = judge(CONTEXT, [track], {})
    return judgement.prediction, judgement.sources, CONTEXT.review_reasons(track, judgement)


def test_without_text_the_prediction_is_the_models_own():
    final, sources, _ = judged(SURE_OF_MOZART, title="Allegro", composer="Unknown Composer")
    assert final == replace(SURE_OF_MOZART, confidence=0.97)
    assert asdict(sources) == {
        "notes": {"composer": "Mozart", "probability": pytest.approx(0.97)},
        "credit": None,
        "title": None,
        "album": None,
        "none_probability": pytest.approx(0.02),
    }


@pytest.mark.parametrize(
    "credit",
    [
        "Frédéric Chopin", "CHOPIN", "Chopin, Fryderyk (1810-1849)", "Chopin, arr. Godowsky",
        "F. Chopin; Mikuli (arr.)", "Chopin (orch. Glazunov)", "Fr. Chopin [Composer]",
        "attr. Chopin", "Chopin; Roy Douglas (orchestrator)", "肖邦\uff081810-1849\uff09",
    ],
)  # fmt: skip
def test_a_credit_settles_notes_that_are_unsure(credit):
    final, sources, reasons = judged(UNSURE, composer=credit)
    assert (final.label, final.uncertain, reasons) == ("Chopin", False, {})
    assert (sources.credit.composers, sources.credit.words) == (("Chopin",), credit)


@pytest.mark.parametrize(
    "credit", ["Astor Piazzolla", "C.P.E. Bach", "Leopold Mozart", "Lennon/McCartney", "Trad."]
)
def test_a_track_credited_to_an_unknown_composer_gets_no_other_name(credit):
    for own in (UNSURE, SURE_OF_MOZART, SONG):
        final, sources, _ = judged(own, composer=credit, title="K. 525", album="Mozart: Serenades")
        assert (final.label, final.confidence, sources.none_probability) == (None, 1, 1)
    assert judged(SONG, composer=credit)[2] == {}


@pytest.mark.parametrize(("credit", "name"), [("J.S. Bach", "Bach"), ("Hummel", None)])
def test_a_credit_that_the_notes_contradict_stands_and_goes_to_review(credit, name):
    final, sources, reasons = judged(SURE_OF_MOZART, composer=credit)
    assert (final.label, final.uncertain, sources.notes.composer) == (name, True, "Mozart")
    assert max(reasons, key=reasons.get) == "credit_contradicts_audio"
    assert "credit_contradicts_audio" not in judged(heard("Mozart", 0.6), composer=credit)[2]


@pytest.mark.parametrize("credit", ["Public Domain", "Copyright Control", "[unknown]", "不明", "-"])
def test_a_placeholder_is_no_credit(credit):
    final, sources, _ = judged(SURE_OF_MOZART, composer=credit)
    assert (final.label, sources.credit) == ("Mozart", None)


@pytest.mark.parametrize(
    ("credit", "own", "reasons"),
    [
        ("Mozart, arr. Busoni", SURE_OF_MOZART, set()),
        ("Public Domain", SURE_OF_MOZART, set()),
        ("J.S. Bach", SONG, {"uncertain", "credit_contradicts_audio"}),
    ],
)
def test_a_manifests_credit_is_reviewed_as_a_tags_is(credit, own, reasons):
    track = TrackInContext(own, TrackText(composer=credit), label=Composer().label(credit))
    assert set(CONTEXT.review_reasons(track, *judge(CONTEXT, [track], {}))) == reasons


def test_the_notes_choose_within_a_shared_credit():
    for credit in ("Schubert/Liszt", "Schubert-Liszt", "Franz Schubert; Franz Liszt"):
        assert judged(heard("Liszt", 0.3), composer=credit)[0].label == "Liszt"
    assert judged(heard("Bach", 0.45, 0.2), composer="Bach/Gounod")[0].label == "Bach"


def test_a_song_gets_no_name_from_a_bare_surname():
    assert judged(SONG, composer="Wagner", title="Saudade")[0].label is None
    assert judged(SONG, title="Mozart")[0].label is None
    assert judged(SONG, album="Chopin")[0].label is None
    assert judged(SONG, composer="Tchaikovsky", title="1812 Overture")[0].label == "Tchaikovsky"


@pytest.mark.parametrize(
    ("title", "people"),
    [
        ("Chopin: Nocturne", ["Chopin"]),
        ("J.S. Bach - Air", ["J.S. Bach"]),
        ("Gymnopédie No. 1 (Satie)", ["Satie"]),
        ("Beethoven's Symphony No. 5", ["Beethoven"]),
        ("Beethoven's 5th Symphony", ["Beethoven"]),
        ("Sonata in B minor, S. 178", ["Liszt"]),
        ("01. Chopin: Nocturne", ["Chopin"]),
        ("肖邦\uff1a夜曲", ["肖邦"]),
        ("Bach, C.P.E.: Concerto", []),
        ("Saint-Saëns: The Swan", ["Saint-Saëns"]),
        ("Grieg & Schumann: Piano Concertos", ["Grieg", "Schumann"]),
        ("Toccata and Fugue in D minor, BWV 565", ["Bach"]),
        ("toccata_bwv565", ["Bach"]),
        ("Eine kleine Nachtmusik, K. 525", ["Mozart"]),
        ("Piano Sonata No. 11, K331", ["Mozart"]),
        ("Sonata in E major, K. 380", ["Mozart", "Scarlatti"]),
        ("Scarlatti: Sonata K. 141", ["Scarlatti"]),
        ("Winterreise, D. 911", ["Schubert"]),
        ("Symphony No. 94, Hob. I:94", ["Haydn"]),
        ("Brahms: Variations on a Theme by Haydn", ["Brahms"]),
        ("Minuet in G, BWV Anh. 114", []),
        ("Variations on a Theme of Chopin, Op. 22", []),
        ("Roll Over Beethoven", []),
        ("Piece of My Heart - Janis Joplin", []),
        ("Purple Pills (feat. D12)", []),
        ("K2", []),
        ("A.D. 1928", []),
        ("Air (arr. Liszt)", []),
    ],
)
def test_a_title_points_to_its_composer(title, people):
    for words in (TrackText(title=title), TrackText(title="II.", work=title)):
        found = text.title(words)
        assert list(found.people if found else ()) == people


def test_a_title_outvotes_the_notes_and_is_shown():
    final, sources, _ = judged(SONG, title="Toccata and Fugue, BWV 565")
    assert (final.label, sources.title.words) == ("Bach", "BWV 565")
    assert judged(heard("Brahms", 0.55), title="Piazzolla: Libertango")[0].label is None


def album(*tracks):
    given = [TrackInContext(own, TrackText(**words), album=1) for own, words in tracks]
    return judge(CONTEXT, given, {})


def test_an_album_settles_a_close_case_and_does_not_outvote_sure_notes():
    credited = [(UNSURE, {"composer": "Chopin"})] * 4
    *_, close, sure = album(*credited, (heard("Chopin", 0.2), {}), (SURE_OF_MOZART, {}))
    assert (close.prediction.label, sure.prediction.label) == ("Chopin", "Mozart")
    assert asdict(close.sources.album) == {"composers": ("Chopin",), "words": None, "tracks": 4}
    assert judged(heard("Chopin", 0.1), album="Chopin: Nocturnes")[0].label == "Chopin"


def test_unsure_notes_do_not_add_up_to_a_name_and_a_recital_says_nothing():
    assert {one.prediction.label for one in album(*[(heard("Schumann", 0.45), {})] * 9)} == {None}
    recital = [(UNSURE, {"composer": name}) for name in ("Bach", "Liszt", "Ravel")]
    assert album(*recital, (UNSURE, {}))[-1].sources.album is None


def test_an_album_of_songs_takes_the_name_from_its_piano_interlude():
    assert album(*[(SONG, {})] * 8, (heard("Satie", 0.6), {}))[-1].prediction.label is None


def test_a_prediction_that_an_earlier_release_stored_is_weighed_too():
    assert judged(replace(UNSURE, details={}), composer="Liszt")[0].label == "Liszt"


@settings(max_examples=60, derandomize=True)
@given(st.lists(st.text("BWVK.DS 0123:-(),;/&Chopinar", max_size=30), min_size=4, max_size=4))
def test_any_text_gives_probabilities_whatever_the_tracks_order(words):
    fields = dict(zip(("title", "album", "composer", "work"), words, strict=True))
    tracks = [(UNSURE, fields), (SURE_OF_MOZART, {}), (SURE_OF_MOZART, fields), (SONG, {})]
    judgements = album(*tracks)
    assert album(*reversed(tracks)) == judgements[::-1]
    for one in judgements:
        assert sum(one.prediction.probabilities.values()) == pytest.approx(1, abs=1e-4)
        best = max(one.prediction.probabilities.values()) * (1 - one.sources.none_probability)
        assert (one.prediction.label is not None) == (best > 0.5)
        assert best <= 0.5 or one.prediction.confidence == pytest.approx(best, abs=1e-4)
