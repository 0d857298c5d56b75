from dataclasses import replace
from functools import cache

import numpy as np
import ot
import pytest
from music21 import corpus

from app.composer.analysis import Composer, ComposerOptions
from app.composer.answer import note_votes, predict, predictions
from app.composer.comparison import compared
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
        (FREE, SONATA, "Mozart"),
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
def test_a_folk_tune_and_random_notes_are_other_music(shipped, candidates):
    for notes, least in (score(REEL), 0.9), (dense(1500), 0.8):
        found = answer(notes, *candidates, shipped=shipped)
        assert (found.composer, found.declined) == (None, "other_music")
        assert found.none_probability > least
        assert found.uncertain == (found.none_probability < 0.9)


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


def test_the_named_features_move_the_answer_most_and_are_compared_with_usual_values():
    model, notes = model_at(DEFAULT.path), score(MAZURKA)
    described = describe(events_of(notes))
    names = list(described)
    views = views_for(Composer(), model, [extract(notes) | {"sound": NO_SOUND}] * len(names))
    np.fill_diagonal(views["descriptors"], model.members[0].scaler.mean[: len(names)])
    left = model.probabilities(views)[:, model.classes.index("Chopin")]
    found, strongest = answer(notes), [names[i] for i in np.argsort(left)[:15]]
    places = [strongest.index(reason.name) for reason in found.features]
    assert len(places) == 5
    assert places == sorted(places)
    assert 0.1 < sum(part.weight for part in (*found.features, *found.patterns)) <= 1
    for reason in found.features:
        written = described[reason.name]
        assert reason.value in [pytest.approx(one, abs=1e-3) for one in (written, 2**written)]
        side = 1 if reason.level == "high" else -1
        assert side * (reason.value - reason.usual_for_others) > 0
        assert side * (reason.usual_for_composer - reason.usual_for_others) >= 0
        assert " in Chopin and " in reason.summary


def test_a_comparison_reads_as_a_sentence():
    assert compared("share of augmented triads", 0.1, "Liszt", 0.034, 0.021, 0.0062).summary == (
        "Share of augmented triads: 3.4% here, 2.1% in Liszt and 0.62% in the other composers."
    )
    assert compared("note length (median)", 0.1, None, 0.25, np.nan, 0.5).summary == (
        "Note length (median): 0.25 s here and 0.5 s usually."
    )


@pytest.mark.parametrize("candidates", [(), ("Bach", "Chopin")])
def test_a_name_is_given_only_when_it_is_more_likely_right_than_wrong(candidates):
    model = model_at(DEFAULT.path)
    merged = np.random.default_rng(0).dirichlet(np.full(len(model.classes), 0.05), 300)
    found = predictions(model, np.stack([merged] * 4), merged, candidates)
    chances = np.array([one.confidence * (1 - one.details["none"]) for one in found])
    assert [one.label is not None for one in found] == (chances > 0.5).tolist()
    assert np.count_nonzero((chances > 0.3) & (chances < 0.5)) > 5
    if not candidates:
        named = ~np.isin(model.classes, ["unknown", "other music"])
        assert chances == pytest.approx(merged[:, named].max(axis=1), abs=1e-5)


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
        votes[:, 0].T, cost, merger.reg, weights / weights.sum(), numItermax=20_000, stopThr=1e-12
    )
    found = class_barycenter(votes, merger.weights, merger.cost, merger.reg, merger.iterations)
    assert found[0] == pytest.approx(expected, abs=1e-4)
