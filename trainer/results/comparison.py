"""The paper's results table: mean F1, its standard error, and the gain over a base model."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import stats

CONFIDENCE = 0.95
AVERAGE = "Average"


@dataclass(frozen=True)
class Result:
    """One model on one data set. A margin is half the width of a confidence interval."""

    data_set: str
    model: str
    f1: float
    standard_error: float
    difference: float
    difference_margin: float
    delta_mp: float
    delta_mp_margin: float
    labels: int | None = None
    """The limit on training rows."""


def compare(
    f1: Mapping[str, Sequence[Sequence[float]]], models: Sequence[str], labels: int | None = None
) -> list[Result]:
    """`f1[data set][model][repeat]`, with the base model first; several sets gain an average.

    A repeat has the same seed for every model, so the intervals are Student's t on paired
    differences. That of ΔMP takes the base's mean as exact in the denominator.
    """
    scores = np.array(list(f1.values()), float)
    differences = scores - scores[:, :1]
    headroom = 1 - scores[:, :1].mean(axis=2, keepdims=True)
    gains = differences / np.where(headroom > 0, headroom, np.nan)
    tables = list(zip(f1, scores, differences, gains, strict=True))
    if len(f1) > 1:
        tables.append((AVERAGE, scores.mean(0), differences.mean(0), gains.mean(0)))
    t = float(stats.t.ppf((1 + CONFIDENCE) / 2, scores.shape[2] - 1))

    def summary(repeats: NDArray[np.float64], factor: float) -> tuple[float, float]:
        return float(repeats.mean()), factor * float(repeats.std(ddof=1)) / math.sqrt(len(repeats))

    return [
        Result(
            name,
            model,
            *summary(own[m], 1),
            *summary(difference[m], t),
            *summary(gain[m], t),
            labels,
        )
        for name, own, difference, gain in tables
        for m, model in enumerate(models)
    ]


def markdown(results: Sequence[Result]) -> str:
    """In percent. A star marks a difference whose interval leaves out zero."""

    def interval(value: float, margin: float) -> str:
        if math.isnan(value):
            return "undefined"
        low, high = 100 * (value - margin), 100 * (value + margin)
        return f"{100 * value:+.2f} ({low:+.2f} to {high:+.2f})"

    rows = [["Data set", "Model", "Macro F1", "SE", "Difference (95% CI)", "ΔMP % (95% CI)"]]
    for result in results:
        gains = ["", ""]
        if result.model != results[0].model:
            star = r" \*" if abs(result.difference) > result.difference_margin else ""
            gains = [
                interval(result.difference, result.difference_margin) + star,
                interval(result.delta_mp, result.delta_mp_margin),
            ]
        names = [re.sub(r"[\\`*|<>\[\]&]", r"\\\g<0>", n) for n in (result.data_set, result.model)]
        rows.append(
            [*names, f"{100 * result.f1:.2f}", f"{100 * result.standard_error:.2f}", *gains]
        )
    if results[0].labels:
        for row, cell in zip(rows, ["Labels", *(f"{r.labels:,}" for r in results)], strict=True):
            row.insert(0, cell)
    widths = [max(3, *map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "".join(f"| {' | '.join(map(str.ljust, row, widths, strict=True))} |\n" for row in rows)
