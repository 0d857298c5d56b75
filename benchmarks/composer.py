"""The composer figures, on the corpus that `python -m models.composer.build BUILD` has gathered.

python -m benchmarks.composer BUILD works|sources|free|credits
"""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import typer

from app.analysis.candidate import cotrain
from app.analysis.catalogue import Catalogue, Plan
from app.analysis.text import TrackText
from app.arrays import Array, Bools
from app.composer.analysis import Composer
from app.composer.corpus import Corpus
from app.composer.names import OTHER_MUSIC
from app.composer.training import train_on
from app.compute.prediction import model_at, views_for
from app.evaluation.composer import Answers, figures
from app.evaluation.setup import Figures
from app.learning.dataset import Dataset, folds
from app.learning.model import Model
from models.composer.build import examples
from models.composer.manifests import Row, read_rows

TASK = Composer()
LEFT_OUT_SOURCES = ("piano-midi", "dcml", "giantmidi")
LEFT_OUT_COMPOSERS = ("Debussy", "Haydn", "Scarlatti")  # One from each period.
CREDITED_SHARE, SONGS_PER_WRITER = 0.7, 12


class Trial:
    def __init__(self, rows: Sequence[Row], corpus: Corpus, works: Array) -> None:
        self.rows, self.corpus, self.works, self.labels = rows, corpus, works, corpus.labels
        self.sources = np.array([row.source for row in rows])
        self.midi = np.array([piece[0]["sound"][0] == 0 for piece in corpus.pieces])

    def of_works(self, chosen: Bools) -> Bools:
        return np.isin(self.works, self.works[chosen])

    def fifth(self) -> Bools:
        return np.isin(np.arange(len(self.rows)), folds(self.labels, self.works, 5)[0][1])

    def answers(self, model: Model, test: Bools) -> Answers:
        answers, pieces = Answers(model.classes, len(self.rows)), np.flatnonzero(test)
        answers.add(model, pieces, [self.corpus.pieces[piece][0] for piece in pieces.tolist()])
        return answers

    def measured(self, model: Model, test: Bools) -> Figures:
        answers = self.answers(model, test)
        kinds = {"midi": test & self.midi, "audio": test & ~self.midi}
        return {
            kind: figures(answers, self.labels, rows, self.sources) for kind, rows in kinds.items()
        }

    def left_out(self, test: Bools) -> tuple[Model, Figures]:
        model = train_on(self.corpus, np.flatnonzero(~self.of_works(test)))[0]
        return model, self.measured(model, test)

    def from_sources(self) -> Bools:
        return np.array([source.startswith(LEFT_OUT_SOURCES) for source in self.sources])

    def not_free(self) -> Bools:
        return ~self.of_works(np.array([row.free for row in self.rows]))

    def credits(self) -> Figures:
        """Co-train a model that lacks three composers on credits for most of their works.

        The catalogue has only those works and credited songs. Their other works are never seen.
        """
        absent, rest = np.isin(self.labels, LEFT_OUT_COMPOSERS), self.fifth()
        songs, rest = rest & (self.labels == OTHER_MUSIC), rest & ~absent
        active, seed_set = train_on(self.corpus, np.flatnonzero(~absent & ~rest))
        rng, credited = np.random.default_rng(0), np.zeros(len(self.rows), bool)
        for name in LEFT_OUT_COMPOSERS:
            works = rng.permutation(np.unique(self.works[self.labels == name]))
            credited |= np.isin(self.works, works[: round(CREDITED_SHARE * len(works))])
        pieces = np.flatnonzero(self.midi & (credited | songs))
        writers = np.cumsum(songs) // SONGS_PER_WRITER
        texts = [
            TrackText(
                work=f"Work {self.works[piece]}",
                composer=f"Song Writer{writers[piece]}" if songs[piece] else self.labels[piece],
            )
            for piece in pieces
        ]
        views = views_for(TASK, active, [self.corpus.pieces[piece][0] for piece in pieces.tolist()])
        data = Dataset.of(views, [""] * len(pieces), pieces.astype(str))
        new = cotrain(TASK, active, seed_set, replace(Catalogue.of(data), texts=texts), Plan())

        unseen, rest = self.midi & absent & ~credited, self.midi & rest & ~songs
        right = self.answers(new.model, unseen).name == self.labels
        return {
            "new_classes": sorted(set(new.model.classes) - set(active.classes)),
            "gate": asdict(new.gate),
            "files_and_share_named": {
                name: (len(theirs), round(float(theirs.mean()), 3))
                for name in LEFT_OUT_COMPOSERS
                if len(theirs := right[unseen & (self.labels == name)])
            },
            "rest_before": self.answers(active, rest).naming(self.labels, rest),
            "rest_after": self.answers(new.model, rest).naming(self.labels, rest),
        }


def main(build: Path, experiment: str) -> None:
    found = examples(read_rows(build / "manifest.csv"), build / "features")
    rows = [row for row, _, _ in found]
    labels, works = np.array([(row.label, row.group) for row in rows]).T
    trial = Trial(rows, Corpus([example for _, _, example in found], labels, works), works)
    experiments = {
        "works": lambda: trial.left_out(trial.fifth())[1],
        "sources": lambda: trial.left_out(trial.from_sources())[1],
        "free": lambda: trial.measured(model_at(TASK.shipped[1].path), trial.not_free()),
        "credits": trial.credits,
    }
    print(json.dumps(experiments[experiment](), indent=2))


if __name__ == "__main__":
    typer.run(main)
