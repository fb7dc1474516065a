"""Accuracy, every kind of F1, and the confusion matrix."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import metrics

from trainer.data.labelled import Label, indicators

Scores = dict[str, Any]
SUMMARY = {
    "accuracy": "Accuracy",
    "macro_f1": "Macro F1",
    "micro_f1": "Micro F1",
    "weighted_f1": "Weighted F1",
}


_RESAMPLES = 2000


def score(truth: Sequence[Label], predicted: Sequence[Label], labels: Sequence[str]) -> Scores:
    """The averages leave out a label that is neither true nor predicted, since it has no F1.

    With several labels a row, accuracy needs all of them right, and each has a matrix of its own.
    """
    actual, given = indicators(truth, labels), indicators(predicted, labels)
    table = metrics.precision_recall_fscore_support(actual, given, average=None, zero_division=0)
    used = np.flatnonzero((actual | given).any(axis=0))
    if any(isinstance(label, tuple) for label in truth):
        confusion = metrics.multilabel_confusion_matrix(actual, given)
    else:
        confusion = metrics.confusion_matrix(truth, predicted, labels=labels)
    return {
        "accuracy": float(metrics.accuracy_score(actual, given)),
        **{
            f"{kind}_f1": float(
                metrics.f1_score(actual, given, labels=used, average=kind, zero_division=0)
            )
            for kind in ("macro", "micro", "weighted")
        },
        "per_class": {
            label: {
                "precision": float(p),
                "recall": float(r),
                "f1": float(f),
                "rows": int(n),
                "predicted": int(count),
            }
            for label, p, r, f, n, count in zip(labels, *table, given.sum(axis=0), strict=True)
        },
        "confusion": confusion.tolist(),
    }


def luck(truth: NDArray[np.bool_], given: NDArray[np.bool_]) -> Scores:
    """A 95% bootstrap interval for macro F1, and what guessing with the same shares would score."""
    kinds, counts = np.unique(np.hstack([truth, given]), axis=0, return_counts=True)
    actual, answers = np.hsplit(kinds.astype(float), 2)
    draws = np.random.default_rng(0).multinomial(len(truth), counts / len(truth), _RESAMPLES)

    def macro_f1(hits: NDArray[Any], sizes: NDArray[Any]) -> Any:
        f1 = 2 * hits / np.maximum(sizes, 1e-12)
        return f1.sum(axis=-1) / np.maximum((sizes > 0).sum(axis=-1), 1)

    resampled = macro_f1(draws @ (actual * answers), draws @ (actual + answers))
    shares = truth.mean(axis=0), given.mean(axis=0)
    return {
        "macro_f1_interval": np.quantile(resampled, [0.025, 0.975]).tolist(),
        "chance_macro_f1": float(macro_f1(shares[0] * shares[1], shares[0] + shares[1])),
    }


def confusion_table(scores: Scores, multi_label: bool) -> list[list[Any]]:
    """A header, and a row for each true label."""
    labels, matrix = list(scores["per_class"]), scores["confusion"]
    if not multi_label:
        return [
            ["true \\ predicted", *labels],
            *([n, *own] for n, own in zip(labels, matrix, strict=True)),
        ]
    rows = ([n, yes[1], yes[0], no[1], no[0]] for n, (no, yes) in zip(labels, matrix, strict=True))
    return [["label", "found", "missed", "wrongly given", "rightly left out"], *rows]


def describe(scores: Scores) -> str:
    """A table for the terminal, in percent."""
    width = max(map(len, [*scores["per_class"], *SUMMARY.values()]))
    lines = [f"{'':{width}}  {'F1':>6}  Precision  Recall  {'Rows':>7}"]
    for label, row in scores["per_class"].items():
        f1, precision, recall = (100 * row[name] for name in ("f1", "precision", "recall"))
        lines.append(
            f"{label:{width}}  {f1:6.2f}  {precision:9.2f}  {recall:6.2f}  {row['rows']:7,}"
        )
    lines += [f"{title:{width}}  {100 * scores[name]:6.2f}" for name, title in SUMMARY.items()]
    if "calibration" in scores:
        low, high = (100 * end for end in scores["macro_f1_interval"])
        error = 100 * scores["calibration"]["error"]
        lines.append(
            f"Macro F1 is from {low:.1f} to {high:.1f} (95%); calibration error {error:.1f}"
        )
    return "\n".join(lines)
