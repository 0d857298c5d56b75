"""What `greenroom evaluate` and `greenroom train` do with a manifest."""

import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from app.analysis.predictors import PREDICTORS, model_at, views_for
from app.analysis.stored import EXTRACTORS
from app.analysis.trainers import TRAINERS
from app.arrays import Array
from app.cli.batches import run_all
from app.composer.training import Corpus
from app.errors import GreenroomError, InvalidRequestError
from app.evaluation import composer, plots
from app.evaluation.manifest import Entry, read_labelled, read_manifest
from app.evaluation.protocol import run_protocol
from app.learning.dataset import Dataset, folds
from app.learning.files import load_pool
from app.learning.metrics import summarise
from app.learning.model import Model
from app.registry.shipped import default_model
from app.settings import Settings
from app.vocabulary import LIVE, STUDIO, Analysis, Engine, Extractor, Task

EVALUATION_TASKS = "app.evaluation.tasks"
PAPER_SIZE = {LIVE: 378, STUDIO: 688}
Figures = dict[str, Any]


@dataclass(frozen=True)
class Experiments:
    settings: Settings
    manifest: Path | None
    where: Sequence[str] = ()
    plot: Path | None = None

    def live_studio(self, fold_count: int, *, reencode: bool) -> Figures:
        model, (entries, data) = _shipped(Task.LIVE_STUDIO), self._recordings()
        probabilities = _answered(model, data.views)
        for train, test in folds(data.labels, data.groups, fold_count) if fold_count else ():
            probabilities[test] = _answered(
                TRAINERS[Task.LIVE_STUDIO].fit(data[train], None), data[test].views
            )
        figures: Figures = {"all": summarise(data.labels, probabilities, model.classes)}
        if self.plot:
            plots.draw_roc(
                data.labels, model.classes[:1], {"live or studio": probabilities[:, :1]}, self.plot
            )
        if fold_count:
            return figures
        arguments = [(entry["file"], reencode) for entry in entries]
        copies: dict[str, dict[int, Any]] = defaultdict(dict)
        for row, result in enumerate(
            run_all(self.settings, f"{EVALUATION_TASKS}:altered_recordings", arguments, "Altering")
        ):
            for name, features in {} if isinstance(result, GreenroomError) else result.items():
                copies[name][row] = features
        for name, features in copies.items():
            rows, altered = (
                list(features),
                _answered(model, views_for(model, list(features.values()))),
            )
            if name == "middle":
                figures["whole_tracks"] = summarise(
                    data.labels[rows], probabilities[rows], model.classes
                )
                figures["their_middle_30_s"] = summarise(data.labels[rows], altered, model.classes)
            else:
                flipped = altered.argmax(axis=1) != probabilities[rows].argmax(axis=1)
                figures.setdefault("labels_flipped", {})[name] = f"{flipped.sum()} of {len(rows)}"
        return figures

    def composer(self, fold_count: int, leave_out: str | None) -> Figures:
        entries, corpus = self._corpus()
        labels, shipped = corpus.labels, _shipped(Task.COMPOSER)
        classes = sorted(set(labels.tolist())) if fold_count or leave_out else shipped.classes
        rows = [row for row, entry in enumerate(entries) if entry.get("audio")]
        arguments = [
            (Path(entries[row]["audio"]), self.settings.limits, [Extractor.COMPOSER])
            for row in rows
        ]
        heard = dict(self._each(rows, "features_of", arguments))
        written, from_audio = (composer.Votes.empty(classes, len(labels)) for _ in range(2))
        for train, test in _splits(entries, corpus, fold_count, leave_out):
            model = shipped if train is None else corpus.train(train)[0]
            written.add(model, test, [corpus.pieces[row][0] for row in test])
            recorded = np.intersect1d(test, list(heard)).astype(int)
            from_audio.add(model, recorded, [heard[row][0] for row in recorded])
        figures = composer.figures(written, labels)
        names = composer.FIVE if set(composer.FIVE) <= set(classes) else classes
        if heard:
            both = {"audio": from_audio, "midi": written}
            figures["with_audio"] = {
                name: votes.scores(labels, names, from_audio.judged) for name, votes in both.items()
            }
        if self.plot:
            shown = np.isin(labels, names)
            methods = {method: written.among(names, shown, method) for method in written.methods}
            plots.draw_roc(labels[shown], names, methods, self.plot)
        return figures

    def notes(self, task: str, engine: Engine) -> Figures:
        """Means over the clips, for piano and for the rest where the manifest has `instrument`."""
        entries = read_manifest(self._manifest(), ("file", "notes"), self.where)
        arguments = [(entry["file"], entry["notes"], engine) for entry in entries]
        scores: dict[tuple[str, str], list[dict[str, float]]] = defaultdict(list)
        for entry, result in self._each(entries, f"{EVALUATION_TASKS}:{task}", arguments):
            kind = (
                "all"
                if "instrument" not in entry
                else "piano"
                if entry["instrument"].lower() == "piano"
                else "other"
            )
            for method, values in result.items():
                scores[kind, method].append(values)
        figures: Figures = defaultdict(dict)
        for (kind, method), clips in scores.items():
            means = {
                name: round(np.mean([c[name] for c in clips if name in c]), 4)
                for name in max(clips, key=len)
            }
            figures[kind][method] = {"files": len(clips)} | means
        return figures

    def cotraining(self, task: Task) -> Figures:
        if task is Task.COMPOSER:
            corpus = self._corpus()[1]
            data = corpus.pool(np.arange(len(corpus.labels)))[1]
            # The pattern scores were learned from the very labels that the protocol hides.
            data = replace(
                data, views={name: view for name, view in data.views.items() if name != "patterns"}
            )
        elif self.manifest:
            data = self._recordings()[1]
        else:
            pool = load_pool(default_model(task).pool_path.read_bytes())
            data = pool[
                np.concatenate(
                    [np.flatnonzero(pool.labels == name)[:n] for name, n in PAPER_SIZE.items()]
                )
            ]
        figures = run_protocol(data, TRAINERS[task].cotraining)
        if self.plot:
            plots.draw_learning_curves(figures, self.plot)
        return figures

    def train(self, task: Task) -> tuple[Model, Dataset]:
        if task is Task.COMPOSER:
            corpus = self._corpus()[1]
            return corpus.train(np.arange(len(corpus.labels)))
        data = self._recordings()[1]
        return TRAINERS[task].fit(data, None), data

    def _manifest(self) -> Path:
        if self.manifest is None:
            raise InvalidRequestError("This needs a manifest.")
        return self.manifest

    def _recordings(self) -> tuple[list[Entry], Dataset]:
        entries = read_labelled(self._manifest(), Task.LIVE_STUDIO, self.where)
        arguments = [
            (Path(entry["file"]), self.settings.limits, EXTRACTORS[Analysis.LIVE_STUDIO])
            for entry in entries
        ]
        done = self._each(entries, "features_of", arguments)
        entries = [entry for entry, _ in done]
        views = views_for(_shipped(Task.LIVE_STUDIO), [features for _, (features, _) in done])
        return entries, Dataset.of(views, _column(entries, "label"), _column(entries, "group"))

    def _corpus(self) -> tuple[list[Entry], Corpus]:
        names = (
            ("unknown", *_shipped(Task.COMPOSER).classes)
            if default_model(Task.COMPOSER).path.exists()
            else ()
        )
        entries = read_labelled(self._manifest(), Task.COMPOSER, self.where, names)
        arguments = [(entry["file"], seed) for seed, entry in enumerate(entries)]
        done = self._each(entries, f"{EVALUATION_TASKS}:composer_readings", arguments)
        entries = [entry for entry, _ in done]
        return entries, Corpus(
            [piece for _, piece in done], _column(entries, "label"), _column(entries, "group")
        )

    def _each(
        self, items: Sequence[Any], task: str, arguments: Sequence[Sequence[Any]]
    ) -> list[tuple[Any, Any]]:
        """Items with their results. A file that fails is named and left out."""
        done = []
        for item, given, result in zip(
            items, arguments, run_all(self.settings, task, arguments, "Reading"), strict=True
        ):
            if isinstance(result, GreenroomError):
                print(f"Left out {given[0]}: {result}", file=sys.stderr)
            else:
                done.append((item, result))
        if items and not done:
            raise InvalidRequestError("No file of the manifest could be used.")
        return done


def _shipped(task: Task) -> Model:
    return model_at(default_model(task).path)


def _column(entries: Sequence[Entry], name: str) -> Array:
    return np.array([entry.get(name, "") for entry in entries])


def _answered(model: Model, views: Any) -> Array:
    """The probabilities as callers get them."""
    answers = PREDICTORS[Task.LIVE_STUDIO].answers(model, views)
    return np.array(
        [[answer["probabilities"][name] for name in model.classes] for answer in answers]
    )


def _splits(
    entries: Sequence[Entry], corpus: Corpus, fold_count: int, leave_out: str | None
) -> list[tuple[Array | None, Array]]:
    """Training rows, or None for the shipped model, and test rows."""
    if leave_out:
        values = _column(entries, leave_out)
        tests = [np.flatnonzero(values == value) for value in np.unique(values)]
        if len(tests) < 2:
            raise InvalidRequestError(
                f"The manifest needs a column {leave_out} with two or more values."
            )
        return [
            (np.flatnonzero(~np.isin(corpus.groups, corpus.groups[test])), test) for test in tests
        ]
    return (
        list(folds(corpus.labels, corpus.groups, fold_count))
        if fold_count
        else [(None, np.arange(len(entries)))]
    )
