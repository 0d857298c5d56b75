"""ROC curves and learning curves."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from sklearn.metrics import auc, roc_curve

from app.arrays import Array, Floats
from app.vocabulary import Strategy


def draw_roc(
    truth: Array, classes: Sequence[str], methods: Mapping[str, Floats], path: Path
) -> None:
    figure = Figure((3.2 * len(methods), 3.4), layout="constrained")
    panels = figure.subplots(1, len(methods), sharey=True, squeeze=False)[0]
    for axes, (method, probabilities) in zip(panels, methods.items(), strict=True):
        for name, column in zip(classes, probabilities.T, strict=True):
            if name in truth:
                false, true, _ = roc_curve(truth == name, column)
                axes.plot(false, true, label=f"{name} {auc(false, true):.3f}".replace("$", r"\$"))
        axes.set(title=method, xlabel="False positive rate")
        axes.legend(title="AUC", fontsize="small", loc="lower right")
    panels[0].set_ylabel("True positive rate")
    figure.savefig(path, dpi=80)


def draw_learning_curves(figures: Mapping[str, Any], path: Path) -> None:
    figure = Figure((6, 4), layout="constrained")
    axes = figure.subplots()
    for strategy in Strategy:
        (line,) = axes.plot(figures[strategy]["curve"], label=strategy.value)
        axes.axhline(figures[strategy]["all_labels"], color=line.get_color(), linestyle=":")
    axes.set(
        xlabel="Round (0 is supervised; dotted is with all labels)", ylabel="Balanced accuracy"
    )
    axes.legend()
    figure.savefig(path, dpi=80)
