from dataclasses import replace
from functools import cache

import numpy as np
import ot
import pytest
from music21 import corpus

from app.composer.analysis import Composer, ComposerOptions
from app.composer.answer import note_votes, predict
from app.composer.descriptors import describe
from app.composer.events import events_of
from app.composer.features import extract
from app.composer.sound import NO_SOUND, RATE_HZ, describe_sound
from app.compute.prediction import model_at, views_for
from app.errors import InvalidRequestError
from app.media.notes import Notes
from app.transport.class_barycenter import class_barycenter
from tests.sounds import dense, opened, render, tune, wav

DEFAULT, FREE = Composer.shipped
CHORALE, RAG, MAZURKA = "bach/bwv66.6", "joplin/maple_leaf_rag", "chopin/mazurka06-2"
SONATA, REEL = "mozart/k545/movement1_exposition", "ryansMammoth/FireFlyReel"
shipped_versions = pytest.mark.parametrize("shipped", Composer.shipped, ids=lambda m: m.name)


@cache
def score(name, beat_s=0.5):
    """A piece from music21's corpus."""
    rows = [
        (note.offset, note.offset + note.quarterLength, pitch.midi)
        for note in corpus.parse(name).stripTies().flatten().notes
        for pitch in note.pitches
    ]
    return Notes.of(*np.array(rows, float).T).retimed(scale=beat_s)


def answer(notes, *candidates, shipped=DEFAULT, sound=NO_SOUND):
    features = extract(notes) | {"sound": sound}
    return Composer().explain(model_at(shipped.path), "", features, ComposerOptions(candidates))


@pytest.mark.parametrize(
    ("shipped", "name", "composer"),
    [
        (DEFAULT, CHORALE, "Bach"),
        (DEFAULT, RAG, "Joplin"),
        (DEFAULT, MAZURKA, "Chopin"),
        (DEFAULT, SONATA, "Mozart"),
        (FREE, CHORALE, "Bach"),
        (FREE, RAG, "Joplin"),
    ],
)
def test_known_pieces_get_their_composer(shipped, name, composer):
    found = answer(score(name), shipped=shipped)
    assert (found.composer, found.declined) == (composer, None)
    assert found.none_probability < 0.5
    assert sum(found.probabilities.values()) == pytest.approx(1, abs=1e-4)
    assert list(found.votes) == ["svm", "xgboost", "mlp", "ridge"]


@shipped_versions
@pytest.mark.parametrize("candidates", [(), ("Bach", "Chopin")])
def test_a_folk_tune_and_random_notes_are_surely_by_nobody(shipped, candidates):
    for notes in (score(REEL), dense(1500)):
        found = answer(notes, *candidates, shipped=shipped)
        assert (found.composer, found.declined, found.uncertain) == (None, "other_music", False)
        assert found.none_probability > 0.9


@pytest.mark.parametrize("name", ["verdi/laDonnaEMobile", "schumann_clara/polonaise_op1n1"])
def test_a_classical_composer_whom_the_model_does_not_know_gets_no_name(name):
    assert answer(score(name)).composer is None


def test_candidates_narrow_the_choice_as_typed():
    found = answer(score(CHORALE), "Bach, J. S.", " MOZART ,rachmaninov")
    assert found.composer == "Bach"
    assert set(found.probabilities) == {"Bach", "Mozart", "Rachmaninoff"}


@pytest.mark.parametrize("typed", ["Salieri", "C.P.E. Bach", "Schumann, Clara", "unknown"])
def test_a_candidate_that_the_model_does_not_know_is_refused(typed):
    with pytest.raises(InvalidRequestError, match=typed):
        answer(tune(300), typed)


def test_a_piece_by_another_known_composer_fits_no_candidate():
    found = answer(score(CHORALE), "Debussy", "Joplin")
    assert (found.composer, found.declined) == (None, "no_candidate_fits")
    assert found.none_probability > 0.5


def test_drums_and_a_bass_in_the_sound_rule_a_composer_out():
    notes = score(SONATA)
    strings = render(notes)
    time_s = np.arange(len(strings)) / RATE_HZ
    noise = np.random.default_rng(0).normal(size=len(strings))
    kit = noise * np.exp(-25 * (time_s % 0.25)) + 4 * np.sin(350 * time_s) * np.exp(
        -8 * (time_s % 0.5)
    )
    found = []
    for samples in (strings, strings + 0.3 * kit):
        with opened(wav(np.float32(samples / np.abs(samples).max()))) as recording:
            found.append(answer(notes, sound=describe_sound(recording)))
    assert found[0].composer == "Mozart"
    assert (found[1].composer, found[1].declined) == (None, "other_sound")
    assert found[1].features[0].name.endswith("(sound)")


def test_the_named_features_are_those_that_move_the_whole_answer_most():
    model, notes = model_at(DEFAULT.path), score(MAZURKA)
    names = list(describe(events_of(notes)))
    views = views_for(Composer(), model, [extract(notes) | {"sound": NO_SOUND}] * len(names))
    np.fill_diagonal(views["descriptors"], model.members[0].scaler.mean[: len(names)])
    left = model.probabilities(views)[:, model.classes.index("Chopin")]
    found = answer(notes)
    assert [reason.name for reason in found.features] == [names[i] for i in np.argsort(left)[:5]]
    assert 0.2 < sum(part.weight for part in (*found.features, *found.patterns)) <= 1


def test_a_catalogue_gets_the_same_prediction_as_a_single_call():
    model, pieces = model_at(DEFAULT.path), [score(CHORALE), score(REEL), tune(300)]
    views = views_for(Composer(), model, [extract(p) | {"sound": NO_SOUND} for p in pieces])
    for stored, alone in zip(predict(model, views), map(answer, pieces), strict=True):
        assert (stored.label, stored.uncertain) == (alone.composer, alone.uncertain)
        assert stored.probabilities == pytest.approx(alone.probabilities, abs=1e-4)


def test_the_key_does_not_change_the_composer():
    notes = score(CHORALE)
    assert answer(replace(notes, pitch=notes.pitch - 2)).composer == "Bach"


@shipped_versions
def test_the_shipped_barycenter_has_converged_to_pots(shipped):
    model = model_at(shipped.path)
    views = views_for(Composer(), model, [extract(tune(300)) | {"sound": NO_SOUND}])
    votes, merger = note_votes(model, model.votes(views)), model.merger.base
    weights, cost = merger.weights.astype(float), merger.cost.astype(float)
    expected = ot.bregman.barycenter_debiased(
        votes[:, 0].T, cost, merger.blur, weights / weights.sum(), numItermax=20_000, stopThr=1e-12
    )
    found = class_barycenter(votes, merger.weights, merger.cost, merger.blur, merger.iterations)
    assert found[0] == pytest.approx(expected, abs=1e-4)
