"""What a catalogue's labels and credits teach."""

import numpy as np
import pytest

from app.analysis.text import TrackText
from app.composer.analysis import Composer
from app.composer.credits import credit_classes, label_classes
from app.compute.prediction import model_at

CLASSES = ("Bach", "Wagner", "other music", "unknown")
SONG, CLASSICAL = 0.99, 0.01  # The model's probability of other music.


@pytest.mark.parametrize(
    ("label", "pieces", "reviewed", "taught"),
    [
        ("J.S. Bach", 1, False, "Bach"),
        ("Kapustin", 12, False, "Kapustin"),
        ("Kapustin", 3, True, "unknown"),
        ("Giuseppe Verdi", 12, False, "Giuseppe Verdi"),
        ("Clara Schumann", 12, True, "Clara Schumann"),
        ("Max Martin", 40, False, "unknown"),
        ("Lennon/McCartney", 40, True, "unknown"),
        ("Bach/Gounod", 40, False, ""),
    ],
)
def test_only_a_label_that_was_meant_becomes_a_class(label, pieces, reviewed, taught):
    labels = np.array(["Chopin", *[label] * pieces])
    active = model_at(Composer.shipped[0].path)
    found = label_classes(active, labels, np.full(len(labels), reviewed))
    assert found.tolist() == ["Chopin", *[taught] * pieces]


@pytest.mark.parametrize(
    ("words", "tracks", "works", "notes", "taught"),
    [
        ({"composer": "Bach, Johann Sebastian"}, 1, 1, SONG, "Bach"),
        ({"title": "Cantata, BWV 147"}, 1, 1, SONG, "Bach"),
        ({"composer": "Giuseppe Verdi"}, 12, 4, SONG, "Verdi"),
        ({"composer": "Giuseppe Verdi"}, 12, 1, SONG, "unknown"),
        ({"composer": "Giuseppe Verdi"}, 4, 4, SONG, "unknown"),
        ({"composer": "Amy Beach", "genre": "Classical"}, 12, 4, SONG, "Amy Beach"),
        ({"composer": "Amy Beach", "title": "Ballad, Op. 6"}, 12, 4, SONG, "Amy Beach"),
        ({"composer": "Amy Beach"}, 12, 4, CLASSICAL, "Amy Beach"),
        ({"composer": "Max Martin"}, 40, 40, SONG, "unknown"),
        ({"composer": "Elton John", "genre": "Pop"}, 40, 40, CLASSICAL, "unknown"),
        ({"composer": "Lennon/McCartney"}, 40, 40, CLASSICAL, "unknown"),
        ({"composer": "Anonymous", "genre": "Classical"}, 40, 40, CLASSICAL, "unknown"),
        ({"composer": "Wagner", "title": "Saudade"}, 12, 12, SONG, ""),
        ({"composer": "Bach/Gounod"}, 12, 12, CLASSICAL, ""),
        ({"composer": "Richard Wagner", "title": "BWV 565"}, 12, 12, CLASSICAL, ""),
        ({"title": "Allegro"}, 12, 12, CLASSICAL, ""),
    ],
)
def test_only_credits_on_classical_tracks_teach_a_name(words, tracks, works, notes, taught):
    texts, work = [TrackText(**words)] * tracks, np.arange(tracks) % works
    assert set(credit_classes(CLASSES, texts, work, np.full(tracks, notes))) == {taught}


def test_the_spellings_of_one_composer_make_one_class():
    texts = [TrackText(composer=name) for name in ("Fauré", "Gabriel Faure", "Fauré, G.")] * 3
    assert set(credit_classes(CLASSES, texts, np.arange(9), np.ones(9))) == {"Fauré"}
