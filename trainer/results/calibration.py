"""Whether a classifier's probabilities mean what they say, and how to make them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import expit, log_expit, log_softmax, softmax

type Matrix = NDArray[Any]
"""A row for each post, and a column for each label."""

_BINS = 10
_TEMPERATURES = (0.1, 10.0)
_THRESHOLDS = np.arange(5, 96) / 100
# With fewer rows in dev, a label's best threshold would be luck.
_ROWS_FOR_A_THRESHOLD = 20


def probabilities(logits: Matrix, multi_label: bool) -> Matrix:
    return np.asarray(expit(logits) if multi_label else softmax(logits, axis=1))


def margins(found: Matrix, thresholds: Sequence[float] | None) -> Matrix:
    """How far each row of probabilities is from giving another answer."""
    if thresholds:
        return np.asarray(np.abs(found - np.array(thresholds, found.dtype)).min(axis=1))
    second, first = np.sort(found, axis=1)[:, -2:].T
    return np.asarray(first - second)


def temperature(logits: Matrix, truth: Matrix, multi_label: bool) -> float:
    """The divisor of the logits that makes `truth` likeliest (Guo et al., arXiv:1706.04599).

    As in Platt's method, one made-up row is wrong, or a dev set with no mistake would give 100%.
    """
    doubt, logits = 1 / (len(truth) + 2), logits.astype(float)
    others = 1 if multi_label else truth.shape[1] - 1
    targets = np.where(truth, 1 - doubt, doubt / others)

    def loss(exponent: float) -> float:
        own = logits / np.exp(exponent)
        if multi_label:
            return float(-(targets * log_expit(own) + (1 - targets) * log_expit(-own)).sum())
        return float(-(targets * log_softmax(own, axis=1)).sum())

    return float(np.exp(minimize_scalar(loss, bounds=np.log(_TEMPERATURES)).x))


def thresholds(found: Matrix, truth: Matrix) -> list[float]:
    """For each label, the probability from which it gives the best F1. Rare labels share one."""
    chosen = [found >= threshold for threshold in _THRESHOLDS]
    hits = np.array([(own & truth).sum(axis=0) for own in chosen])
    sizes = np.array([own.sum(axis=0) for own in chosen]) + truth.sum(axis=0)

    def best(f1: Matrix) -> float:
        """Of equally good ones, that nearest to a half."""
        return float(min(_THRESHOLDS[f1 == f1.max()], key=lambda own: abs(own - 0.5)))

    shared = best(hits.sum(axis=1) / np.maximum(sizes.sum(axis=1), 1))
    return [
        best(hits[:, label] / sizes[:, label]) if rows >= _ROWS_FOR_A_THRESHOLD else shared
        for label, rows in enumerate(truth.sum(axis=0))
    ]


def reliability(found: Matrix, truth: Matrix, multi_label: bool) -> dict[str, Any]:
    """The expected calibration error, and the ten equally wide bins that it is the mean over.

    It is of each row's likeliest label or, with several labels a row, of every probability.
    """
    if not multi_label:
        top = found.argmax(axis=1)[:, None]
        found, truth = (np.take_along_axis(own, top, axis=1) for own in (found, truth))
    said, right = found.ravel().astype(float), truth.ravel()
    places = np.minimum(said * _BINS, _BINS - 1).astype(int)
    bins = [
        {"rows": int(own.sum()), "said": said[own].mean(), "right": right[own].mean()}
        for own in (places == place for place in np.unique(places))
    ]
    error = sum(own["rows"] * abs(own["said"] - own["right"]) for own in bins) / len(said)
    return {"error": float(error), "bins": bins}
