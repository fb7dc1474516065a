"""Accuracy, every kind of F1, and the confusion matrix."""

from collections.abc import Sequence
from typing import Any

from sklearn import metrics

Scores = dict[str, Any]
SUMMARY = {
    "accuracy": "Accuracy",
    "macro_f1": "Macro F1",
    "micro_f1": "Micro F1",
    "weighted_f1": "Weighted F1",
}


def score(truth: Sequence[str], predicted: Sequence[str], labels: Sequence[str]) -> Scores:
    """The averages leave out a label that is neither true nor predicted, since it has no F1."""
    table = metrics.precision_recall_fscore_support(
        truth, predicted, labels=labels, average=None, zero_division=0
    )
    return {
        "accuracy": float(metrics.accuracy_score(truth, predicted)),
        **{
            f"{kind}_f1": float(metrics.f1_score(truth, predicted, average=kind, zero_division=0))
            for kind in ("macro", "micro", "weighted")
        },
        "per_class": {
            label: {"precision": float(p), "recall": float(r), "f1": float(f), "rows": int(n)}
            for label, p, r, f, n in zip(labels, *table, strict=True)
        },
        "confusion": metrics.confusion_matrix(truth, predicted, labels=labels).tolist(),
    }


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
    return "\n".join(lines)
