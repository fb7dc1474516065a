"""Which spellings of a label name one class."""

import re
import unicodedata
from collections import Counter

# How R, pandas, databases and Excel write a value that is not there. `none` is not among them:
# it is a class in sets of stances and of abuse.
_MISSING = frozenset(("", "na", "n/a", "#n/a", "<na>", "nan", "null"))
_WHOLE_NUMBER = re.compile(r"\+?(-?[0-9]+)(?:[.,]0{1,2}|\.0+)?")


def key(label: str) -> str:
    """What all spellings of a class share. Case, spaces and a whole number's `.0` do not count."""
    plain = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
    number = _WHOLE_NUMBER.fullmatch(plain)
    return number[1] if number else plain


def unify(labels: list[str | None]) -> list[str | None]:
    """The labels with one spelling for each class, and None for each that is missing."""
    chosen = spellings(Counter(label for label in labels if label is not None))
    return [None if label is None else chosen[label] for label in labels]


def spellings(counts: Counter[str]) -> dict[str, str | None]:
    """For each spelling, the commonest one of its class. A whole number is written plainly."""
    best: dict[str, str | None] = dict.fromkeys(_MISSING)
    for label in sorted(counts, key=lambda label: (counts[label], label), reverse=True):
        name = key(label)
        best.setdefault(name, name if _WHOLE_NUMBER.fullmatch(name) else label.strip())
    return {label: best[key(label)] for label in counts}
