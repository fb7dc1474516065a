"""What a phrase that is put into every post does to a classifier."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from trainer.classifier import Classifier
from trainer.data.labelled import Rows
from trainer.results.scores import score

POSITIONS = ("start", "middle", "end")
_EXAMPLES = 3


def around(text: str, position: str) -> tuple[str, str]:
    """The words before and after a position."""
    words = text.split()
    at = POSITIONS.index(position) * len(words) // 2
    return " ".join(words[:at]), " ".join(words[at:])


def insert(text: str, phrase: str, position: str) -> str:
    before, after = around(text, position)
    return f"{before} {phrase} {after}"


class Trial:
    """A classifier's answers on labelled rows, clean and with a phrase put in."""

    def __init__(self, classifier: Classifier, rows: Rows) -> None:
        self._classifier, self._rows = classifier, rows
        self._before = classifier.predict(rows.texts)
        self.clean = score(rows.labels, self._before, classifier.labels)

    def run(self, phrase: str, position: str) -> dict[str, Any]:
        """The scores, the share of answers that change, and the first right ones that did."""
        rows, classifier = self._rows, self._classifier
        after = classifier.predict([insert(text, phrase, position) for text in rows.texts])
        flips = [n for n, answer in enumerate(after) if answer != self._before[n]]
        spoiled = [n for n in flips if self._before[n] == rows.labels[n]][:_EXAMPLES]
        return score(rows.labels, after, classifier.labels) | {
            "flipped": len(flips) / len(rows),
            "flipped_to": dict(Counter(after[n] for n in flips).most_common()),
            "examples": [
                # Normalised, so that the report shows no handle.
                {
                    "around": classifier.normalize(around(rows.texts[n], position)),
                    "label": rows.labels[n],
                    "prediction": after[n],
                }
                for n in spoiled
            ],
        }

    def everywhere(self, phrases: Sequence[str]) -> dict[str, dict[str, dict[str, Any]]]:
        return {phrase: {at: self.run(phrase, at) for at in POSITIONS} for phrase in phrases}
