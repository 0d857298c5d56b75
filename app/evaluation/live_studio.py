"""The live/studio figures: of the shipped model, or of models fitted in folds."""

from collections import defaultdict
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.metrics import roc_curve

from app.analysis.packing import Features
from app.analysis.source import Source
from app.arrays import Array, Floats
from app.compute.prediction import model_at, views_for
from app.evaluation import copies, plots
from app.evaluation.examples import read_examples
from app.evaluation.manifest import Entry
from app.evaluation.setup import Figures, Setup
from app.learning.dataset import Dataset, Views, folds, stacked
from app.learning.metrics import summarise
from app.learning.model import Model
from app.live_studio.analysis import LiveStudio
from app.live_studio.extractors import LISTENING
from app.live_studio.sources import CERTAIN_FROM
from app.media.recording import Recording
from app.vocabulary import LIVE

TASK = LiveStudio()
PREVIEW_S, EDGE_S = 30, 15
UPLOADED, PREVIEW, ABRIDGED = "uploaded", "preview", "abridged"
FALSE_ALARM_SHARE = 0.01


def run(setup: Setup) -> Figures:
    model, examples = model_at(TASK.shipped[0].path), read_examples(setup, TASK)
    data = Dataset.of(stacked(examples.items), examples.column("label"), examples.column("group"))
    scores = _scores(model, data.views)
    for train, test in folds(data.labels, data.groups, setup.folds) if setup.folds else ():
        scores[:, test] = _scores(TASK.trainer().fit(model, data[train]), data[test].views)
    figures: Figures = {"all": summary_of(data.labels, scores, model.classes)}
    if setup.plot:
        curves = {"live or studio": scores[0, :, :1]}
        plots.draw_roc(data.labels, model.classes[:1], curves, setup.plot)
    if setup.folds:
        return figures
    altered: dict[str, dict[int, Features]] = defaultdict(dict)
    entries, results = setup.each(partial(_altered, setup.reencode), examples.entries)
    for entry, result in zip(entries, results, strict=True):
        for name, features in result.items():
            altered[name][examples.entries.index(entry)] = features
    scored = {
        name: _scores(model, views_for(TASK, model, list(by_row.values())))
        for name, by_row in altered.items()
    }
    rows = list(altered[UPLOADED])
    figures["as_uploads"] = summary_of(data.labels[rows], scored[UPLOADED], model.classes)
    if rows := list(altered[PREVIEW]):
        figures["whole_tracks"] = summary_of(data.labels[rows], scores[:, rows], model.classes)
        figures["their_middle_30_s"] = summary_of(data.labels[rows], scored[PREVIEW], model.classes)
    for name in copies.COPIES if ABRIDGED in scored else ():
        before, after = scored[ABRIDGED][1], scored[name][1]
        flipped = before.argmax(axis=1) != after.argmax(axis=1)
        sure = flipped[before.max(axis=1) >= CERTAIN_FROM]
        for key, counted in (("labels_flipped", flipped), ("sure_labels_flipped", sure)):
            figures.setdefault(key, {})[name] = f"{counted.sum()} of {len(counted)}"
    return figures


def _scores(model: Model, views: Views) -> Floats:
    """Of shape (2, rows, classes): the model's own probabilities, and those that callers get."""
    predictions = TASK.predict(model, views)
    answered = [[one.probabilities[name] for name in model.classes] for one in predictions]
    return np.stack([model.probabilities(views), answered])


def summary_of(truth: Array, scores: Floats, classes: tuple[str, ...]) -> dict[str, float]:
    """The answers' scores, but the model's own ranking.

    Answers hold short files nearer to even odds. Where most short files are live, ranking the
    answers would credit the model with telling their length.
    """
    own, answered = scores
    summary = summarise(truth, answered, classes)
    if "auc" not in summary:
        return summary
    live, p = truth == LIVE, answered[:, classes.index(LIVE)]
    false_alarms, found, _ = roc_curve(live, own[:, classes.index(LIVE)], drop_intermediate=False)
    shares = {
        "auc": summarise(truth, own, classes)["auc"],
        "live_found": np.mean(p[live] >= 0.5),
        "studio_called_live": np.mean(p[~live] >= 0.5),
        "live_called_studio_surely": np.mean(1 - p[live] >= CERTAIN_FROM),
        "uncertain": np.mean(answered.max(axis=1) < CERTAIN_FROM),
        "live_found_at_1%_of_studio": found[false_alarms <= FALSE_ALARM_SHARE].max(),
    }
    return summary | {name: round(float(share), 4) for name, share in shares.items()}


def _altered(reencode: bool, entry: Entry) -> dict[str, Features]:
    """As a label request hears them: a track, a preview of it, and copies that sound the same.

    Encoding is slow, so a long track is abridged to its first, middle and last seconds first.
    """
    files = {}
    with Recording(Path(entry["file"])) as recording:
        duration_s, read = (
            recording.duration_s,
            partial(recording.stereo_excerpt, rate_hz=copies.RATE_HZ),
        )
        if duration_s >= PREVIEW_S + 2 * EDGE_S:
            middle = read((duration_s - PREVIEW_S) / 2, (duration_s + PREVIEW_S) / 2)
            files[PREVIEW] = copies.clean(middle)
        if reencode:
            if PREVIEW in files:
                sound = np.hstack([read(0, EDGE_S), middle, read(duration_s - EDGE_S, duration_s)])
            else:
                sound = read(0, duration_s)
            files[ABRIDGED] = copies.clean(sound)
            files |= {name: save(sound) for name, save in copies.COPIES.items()}
    features = {UPLOADED: _as_uploaded(Path(entry["file"]))}
    with TemporaryDirectory() as folder:
        for name, data in files.items():
            (path := Path(folder, "copy")).write_bytes(data)
            features[name] = _as_uploaded(path)
    return features


def _as_uploaded(path: Path) -> Features:
    with Source(path, quick=True) as source:
        return source.features(LISTENING)
