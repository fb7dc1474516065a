"""What follows the last epoch: calibrate the kept classifier on dev, and score it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from trainer.classifier import Classifier
from trainer.data.labelled import DataSet, Rows, indicators
from trainer.results import calibration, scores
from trainer.results.scores import Scores

_MISTAKES = 20


def calibrate(classifier: Classifier, dev: Rows, logits: NDArray[np.float32]) -> dict[str, Any]:
    """Choose a divisor for a classifier's `logits` on dev and, if it needs them, its thresholds."""
    truth, multi_label = indicators(dev.labels, classifier.labels), classifier.multi_label
    temperature = calibration.temperature(logits, truth, multi_label)
    if not multi_label:
        return {"temperature": temperature}
    found = calibration.probabilities(logits / temperature, multi_label)
    classifier.thresholds = calibration.thresholds(found, truth)
    return {"temperature": temperature, "thresholds": classifier.thresholds}


def assess(
    classifier: Classifier, data: DataSet, found: NDArray[np.float32]
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The scores for metrics.json, and the surest mistakes. `found` are dev's probabilities."""
    dev = data.splits["dev"]
    results = {"dev": _scores(classifier, dev, found)}
    if test := data.splits.get("test"):
        results["test"] = _scores(classifier, test, classifier.probabilities(test.texts))
    return results, _mistakes(classifier, dev, found)


def _scores(classifier: Classifier, rows: Rows, found: NDArray[np.float32]) -> Scores:
    labels, answers = classifier.labels, classifier.decide(found)
    truth = indicators(rows.labels, labels)
    return (
        scores.score(rows.labels, answers, labels)
        | scores.luck(truth, indicators(answers, labels))
        | {"calibration": calibration.reliability(found, truth, classifier.multi_label)}
    )


def _mistakes(
    classifier: Classifier, rows: Rows, found: NDArray[np.float32]
) -> list[dict[str, Any]]:
    answers = classifier.decide(found)
    truth, given = (indicators(own, classifier.labels) for own in (rows.labels, answers))
    wrong = truth != given if classifier.multi_label else given & ~truth
    sure = np.where(wrong, np.where(given, found, 1 - found), 0).max(axis=1)
    worst = [n for n in np.argsort(-sure, kind="stable")[:_MISTAKES] if wrong[n].any()]
    texts = classifier.normalize([rows.texts[n] for n in worst])
    return [
        {
            "id": rows.ids[n],
            "text": text,
            "label": rows.labels[n],
            "answer": answers[n],
            "sure": sure[n],
        }
        for n, text in zip(worst, texts, strict=True)
    ]
