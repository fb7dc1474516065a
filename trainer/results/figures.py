"""The paper's two figures, learning curves and a confusion matrix, as PNG bytes."""

import io
from collections.abc import Mapping, Sequence
from operator import attrgetter
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter, StrMethodFormatter
from sklearn.metrics import ConfusionMatrixDisplay

from trainer.results.comparison import Result


def pretraining(history: Sequence[dict[str, float]]) -> bytes:
    """Loss and accuracy of each task on dev, against steps."""
    names = {"mlm": "Masked language model", "nsp": "Next-sentence prediction"}
    tasks = [task for task in names if f"{task}_loss" in history[0]]
    figure = Figure(figsize=(4.5 * len(tasks), 5.5), layout="constrained")
    grid = figure.subplots(2, len(tasks), sharex=True, squeeze=False)
    steps = [record["step"] for record in history]
    for task, (loss, accuracy) in zip(tasks, grid.T, strict=True):
        for axes, measure in ((loss, "loss"), (accuracy, "accuracy")):
            axes.plot(steps, [record[f"{task}_{measure}"] for record in history], "o-", ms=4)
            axes.set_ylabel(f"Dev {measure}")
            axes.grid(alpha=0.3)
        loss.set_title(names[task])
        accuracy.set_xlabel("Pretraining step")
        accuracy.yaxis.set_major_formatter(PercentFormatter(1))
        accuracy.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        accuracy.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
    return _png(figure)


def marginal_gain(
    models: Sequence[str] | Sequence[int], lines: Mapping[str, Sequence[tuple[float, float]]]
) -> bytes:
    """ΔMP against pretraining step, or against model names. A point is (ΔMP, half its interval)."""
    figure = Figure(figsize=(9, 5), layout="constrained")
    axes = figure.subplots()
    steps = [model for model in models if isinstance(model, int)]
    places = np.array(steps or range(len(models)), float)
    drawn: list[Any] = []
    for index, points in enumerate(lines.values()):
        # Side by side, so that the intervals do not hide each other.
        shift = (index - (len(lines) - 1) / 2) * np.ptp(places) / 80 * (places > places[0])
        style: dict[str, Any] = (
            {"color": "black", "linewidth": 2.5} if 0 < index == len(lines) - 1 else {}
        )
        gains, margins = zip(*points, strict=True)
        drawn.append(
            axes.errorbar(places + shift, gains, margins, marker="o", ms=4, elinewidth=1, **style)
        )
    axes.axhline(0, color="grey", linewidth=0.8, zorder=0)
    axes.set_xticks(places, [f"{step:,}" for step in steps] or [_plain(str(m)) for m in models])
    axes.set_xlabel("Pretraining step" if steps else "Model")
    axes.set_ylabel("ΔMP, with 95% confidence interval")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.grid(axis="y", alpha=0.3)
    figure.legend(drawn, map(_plain, lines), loc="outside right upper", frameon=False)
    return _png(figure)


def learning_curves(results: Sequence[Result]) -> bytes:
    """For each data set, each model's F1 and its ΔMP against the number of labels."""
    names, models = (
        list(dict.fromkeys(map(attrgetter(n), results))) for n in ("data_set", "model")
    )
    figure = Figure(figsize=(2 + 3.2 * len(names), 6), layout="constrained")
    grid = figure.subplots(2, len(names), sharex=True, squeeze=False)
    for name, (scores, gains) in zip(names, grid.T, strict=True):
        drawn = []
        for index, model in enumerate(models):
            own = (r for r in results if (r.data_set, r.model) == (name, model))
            points = map(attrgetter("labels", "f1", "delta_mp", "delta_mp_margin"), own)
            (counts, f1, gain, margin), color = zip(*points, strict=True), f"C{index}"
            drawn += scores.plot(counts, f1, "o-", ms=4, color=color)
            if index:
                places = np.multiply(counts, 1.03 ** (index - len(models) / 2))
                gains.errorbar(places, gain, margin, marker="o", ms=4, elinewidth=1, color=color)
        scores.set_title(_plain(name))
        gains.axhline(0, color="grey", linewidth=0.8, zorder=0)
        gains.set(xscale="log", xlabel="Training labels")
        gains.set_xticks(counts, [f"{count:,}" for count in counts])
        gains.minorticks_off()
        for axes in (scores, gains):
            axes.yaxis.set_major_formatter(PercentFormatter(1))
            axes.grid(alpha=0.3)
    grid[0, 0].set_ylabel("Macro F1")
    grid[1, 0].set_ylabel("ΔMP, with 95% confidence interval")
    figure.legend(drawn, map(_plain, models), loc="outside upper center", ncols=3, frameon=False)
    return _png(figure)


def confusion(matrix: Sequence[Sequence[int]], labels: Sequence[str]) -> bytes:
    side = min(4 + 0.45 * len(labels), 20)
    figure = Figure(figsize=(side + 0.5, side), layout="constrained")
    axes = figure.subplots()
    display = ConfusionMatrixDisplay(np.array(matrix), display_labels=list(map(_plain, labels)))
    display.plot(
        ax=axes,
        cmap="Blues",
        colorbar=False,
        values_format="d",
        include_values=len(labels) <= 35,
        xticks_rotation="horizontal" if len(labels) <= 3 else "vertical",
    )
    return _png(figure)


def _plain(text: str) -> str:
    """Matplotlib would typeset what stands between two dollar signs."""
    return text.replace("$", r"\$")


def _png(figure: Figure) -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=110)
    return image.getvalue()
