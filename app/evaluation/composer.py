"""The composer figures, from the answers of models that did not train on the pieces."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from app.analysis.packing import Features
from app.arrays import Array, Bools, Floats, Ints
from app.composer.analysis import Composer
from app.composer.answer import composers, is_named, note_votes, predictions
from app.composer.corpus import Corpus
from app.composer.names import OTHER_MUSIC, UNKNOWN, UNNAMED
from app.composer.training import train_on
from app.compute.prediction import model_at, views_for
from app.errors import InvalidRequestError
from app.evaluation import plots
from app.evaluation.examples import Examples, read_examples
from app.evaluation.setup import Figures, Setup
from app.learning.dataset import folds
from app.learning.metrics import balanced_accuracy, summarise
from app.learning.model import Model

TASK = Composer()
FIVE = ("Bach", "Beethoven", "Haydn", "Mozart", "Schubert")
CANDIDATES = ("Bach", "Chopin")


@dataclass
class Answers:
    """What was said of each piece. `methods` has probabilities of shape (pieces, classes)."""

    classes: tuple[str, ...]
    pieces: int
    methods: dict[str, Floats] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.name = np.full(self.pieces, UNKNOWN, object)
        self.judged, self.uncertain, self.named_candidate = np.zeros((3, self.pieces), bool)

    def add(self, model: Model, pieces: Ints, features: Sequence[Features]) -> None:
        votes = model.votes(views_for(TASK, model, features))
        merged, by_notes = model.merger(votes), note_votes(model, votes)
        found = {member.name: vote for member, vote in zip(model.members, by_notes, strict=False)}
        found |= {"mean": by_notes.mean(axis=0), "barycenter": merged}
        columns = [self.classes.index(name) for name in model.classes]
        for method, probabilities in found.items():
            blank = np.full((self.pieces, len(self.classes)), 1e-30)
            self.methods.setdefault(method, blank)[pieces[:, None], columns] += probabilities
        given = predictions(model, votes, merged)
        self.name[pieces] = [answer.label or UNKNOWN for answer in given]
        self.uncertain[pieces] = [answer.uncertain for answer in given]
        pair = [name for name in CANDIDATES if name in model.classes] or composers(model)[:2]
        self.named_candidate[pieces] = is_named(model, merged, pair)
        self.judged[pieces] = True

    def among(self, names: Sequence[str], rows: Bools, method: str) -> Floats:
        chosen = self.methods[method][rows][:, [self.classes.index(name) for name in names]]
        return np.asarray(chosen / chosen.sum(axis=1, keepdims=True))

    def ranking(self, labels: Array, names: Sequence[str], rows: Bools) -> Figures:
        """By method, how well the pieces of these composers are told apart."""
        rows = rows & np.isin(labels, names)
        return {
            method: summarise(labels[rows], self.among(names, rows, method), tuple(names))
            for method in (self.methods if rows.any() else ())
        }

    def naming(self, labels: Array, rows: Bools) -> Figures:
        """Shares of the answers as a caller gets them."""
        named, wrong = self.name != UNKNOWN, self.name != labels
        known = rows & np.isin(labels, self.classes) & ~np.isin(labels, UNNAMED)
        other, found = rows & ~known, {}
        if known.any():
            names = np.where(named, labels, UNKNOWN)[known]
            found["known"] = {
                "files": int(known.sum()),
                "named": _share(named, known),
                "named_balanced": round(balanced_accuracy(labels[known], names), 4),
                "right": _share(~wrong, known),
                "wrong_name_and_sure": _share(named & wrong & ~self.uncertain, known),
                "declined_and_sure": _share(~named & ~self.uncertain, known),
            }
        if other.any():
            found["other"] = {
                "files": int(other.sum()),
                "named": _share(named, other),
                "named_with_two_candidates": _share(self.named_candidate, other),
                "uncertain": _share(self.uncertain, other),
            }
        if known.any() and (classical := other & (labels != OTHER_MUSIC)).any():
            # Two known pieces for each one by an unknown composer, whatever the manifest holds.
            given = 2 * named[known].mean() + named[classical].mean()
            found["with_a_third_unknown"] = {
                "names_right": round(float(2 * (~wrong)[known].mean() / (given or 1)), 4),
                "unknown_named": _share(named, classical),
            }
        return found


def _share(flags: Bools, rows: Bools) -> float:
    return round(float(flags[rows].mean()), 4)


def figures(answers: Answers, labels: Array, rows: Bools, sources: Array) -> Figures:
    names = [name for name in answers.classes if name not in UNNAMED]
    return {
        "all": answers.ranking(labels, names, rows),
        "five": answers.ranking(labels, FIVE, rows) if set(FIVE) < set(names) else {},
        "answers": answers.naming(labels, rows),
        "by_source": {
            source: answers.naming(labels, rows & (sources == source))
            for source in sorted(set(sources[rows].tolist()) - {""})
        },
    }


def run(setup: Setup) -> Figures:
    """Where both MIDI files and recordings are judged, the latter's figures are under `audio`."""
    examples = read_examples(setup, TASK)
    labels, shipped = examples.column("label"), model_at(TASK.shipped[0].path)
    corpus = Corpus(examples.items, labels, examples.column("group"))
    classes = sorted(set(labels.tolist())) if setup.folds or setup.leave_out else shipped.classes
    answers = Answers(tuple(classes), len(labels))
    for train, test in _splits(setup, examples):
        model = shipped if train is None else train_on(corpus, train)[0]
        answers.add(model, test, [corpus.pieces[row][0] for row in test])
    recorded = answers.judged & np.array([piece[0]["sound"][0] > 0 for piece in corpus.pieces])
    written, sources = answers.judged & ~recorded, examples.column("source")
    main = written if written.any() else recorded
    found = figures(answers, labels, main, sources)
    if written.any() and recorded.any():
        found["audio"] = figures(answers, labels, recorded, sources)
    if setup.plot:
        names = (
            FIVE if set(FIVE) <= set(classes) else [name for name in classes if name not in UNNAMED]
        )
        shown = main & np.isin(labels, names)
        methods = {method: answers.among(names, shown, method) for method in answers.methods}
        plots.draw_roc(labels[shown], names, methods, setup.plot)
    return found


def _splits(setup: Setup, examples: Examples) -> list[tuple[Ints | None, Ints]]:
    """Training rows, or None for the shipped model, and test rows.

    Rows with no value in the column to leave out are only ever trained on.
    """
    groups = examples.column("group")
    if setup.leave_out:
        values = examples.column(setup.leave_out)
        tests = [np.flatnonzero(values == value) for value in np.unique(values) if value]
        if len(np.unique(values)) < 2:
            raise InvalidRequestError(
                f"The manifest needs a column {setup.leave_out} with two or more values."
            )
        return [(np.flatnonzero(~np.isin(groups, groups[test])), test) for test in tests]
    if setup.folds:
        return list(folds(examples.column("label"), groups, setup.folds))
    return [(None, np.arange(len(groups)))]
