from dataclasses import replace

import numpy as np

from app.analysis.candidate import cotrain
from app.analysis.catalogue import Catalogue, Plan
from app.analysis.text import TrackText
from app.composer.analysis import Composer
from app.composer.answer import explain, predict
from app.composer.corpus import readings
from app.composer.features import extract
from app.composer.sound import NO_SOUND
from app.composer.training import ComposerTrainer
from app.compute.prediction import views_for
from app.learning import learners
from app.learning.dataset import Dataset
from app.learning.ensemble import Spec, fit_ensemble
from app.learning.files import dump_model, load_model
from app.learning.model import Rule
from app.media.notes import Notes
from tests.sounds import dense, tune


def example(notes, seed):
    return readings(extract(notes) | {"sound": NO_SOUND}, notes, seed)


def test_training_learns_two_styles_and_no_class_for_a_shared_credit():
    styles = {
        "Tuneful": lambda seed: tune(80, seed),
        "Wild": lambda seed: dense(100, seed),
        "Lennon/McCartney": lambda seed: tune(80, seed, step_s=2),
    }
    labels = np.repeat(list(styles), 9)
    pieces = [example(styles[label](seed), seed) for seed, label in enumerate(labels)]
    model, _ = ComposerTrainer().train(pieces, labels, np.arange(27).astype(str))
    model = load_model(dump_model(model))
    assert model.classes == ("Tuneful", "Wild", "unknown")
    unseen = [example(styles[label](99), 0)[0] for label in ("Tuneful", "Wild")]
    found = predict(model, views_for(Composer(), model, unseen))
    assert [max(one.probabilities, key=one.probabilities.get) for one in found] == [
        "Tuneful",
        "Wild",
    ]
    assert explain(model, "", unseen[1], ["wild"]).composer == "Wild"


def test_credits_alone_teach_a_new_composer_and_no_songwriter():
    styles = {
        "Tuneful": lambda seed: tune(80, seed),
        "unknown": lambda seed: tune(80, seed, step_s=2),
    }
    labels = np.repeat(list(styles), 12)
    pieces = [example(styles[label](seed), seed) for seed, label in enumerate(labels)]
    active, seed_set = ComposerTrainer().train(pieces, labels, np.arange(24).astype(str))

    def chords(seed):
        line = tune(60, seed, step_s=0.7)
        return Notes.joined([replace(line, pitch=line.pitch - step) for step in (0, 4, 7, 24)])

    tracks = [
        *((chords(n), TrackText(f"Ballad, Op. {n}", composer="Amy Beach")) for n in range(30)),
        *(
            (styles["unknown"](100 + n), TrackText("Baby", album="Hits", composer="Sting"))
            for n in range(20)
        ),
    ]
    views = views_for(Composer(), active, [example(notes, 0)[0] for notes, _ in tracks])
    artists = ["One Pianist"] * 30 + [f"Singer {n}" for n in range(20)]
    texts = [words for _, words in tracks]
    # Half come from a manifest, whose column is a supplier's label too.
    claims = [words.composer * (row % 2) for row, words in enumerate(texts)]
    catalogue = Catalogue.of(Dataset.of(views, claims, artists))
    catalogue = replace(catalogue, texts=texts, reviewed=np.zeros(50, bool))
    new = cotrain(Composer(), active, seed_set, catalogue, Plan(rounds=1))
    assert new.model.classes == ("Amy Beach", "Tuneful", "unknown")
    assert (new.gate.passed, new.gate.judged_by) == (True, "text")
    assert new.gate.decisions.candidate.found > new.gate.decisions.active.found == 0
    found = explain(load_model(dump_model(new.model)), "", example(chords(999), 0)[0])
    assert found.composer == "Amy Beach"
    assert " in Amy Beach " in found.features[0].summary


def test_out_of_fold_scores_are_not_flattered_by_their_calibration():
    # Of many members that read noise, a merger fitted on the scored rows would pick the lucky.
    rng, labels = np.random.default_rng(0), np.arange(90) % 2
    views = {str(number): rng.normal(size=(90, 1)) for number in range(12)}
    data = Dataset.of(views, labels.astype(str), np.arange(90).astype(str))
    specs = [Spec(name, (name,), learners.naive_bayes) for name in views]
    _, held, probabilities = fit_ensemble("task", specs, Rule.PRODUCT, data)
    assert len(held) == 90
    assert -np.log(probabilities[np.arange(90), labels]).mean() >= np.log(2)
