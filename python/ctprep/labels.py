"""Which spellings of a label name one class, and which labels name several."""

import re
import unicodedata
from collections import Counter
from collections.abc import Collection

from ctprep._core import LABEL_SEPARATOR

# How R, pandas, databases and Excel write a value that is not there. `none` is not among them:
# it is a class in sets of stances and of abuse.
_MISSING = frozenset(("", "na", "n/a", "#n/a", "<na>", "nan", "null"))
_WHOLE_NUMBER = re.compile(r"\+?(-?[0-9]+)(?:[.,]0{1,2}|\.0+)?")
_LIST = re.compile(r"""(?:\{"choices": ?)?\[((?:["'0-9].*)?)\]\}?""", re.DOTALL)
_NAME = re.compile(r"""'([^']*)'|"([^"]*)"|(-?[0-9.]+)""")


def key(label: str) -> str:
    """What all spellings of a class share. Case, spaces and a whole number's `.0` do not count."""
    plain = " ".join(unicodedata.normalize("NFKC", label).casefold().split())
    number = _WHOLE_NUMBER.fullmatch(plain)
    return number[1] if number else plain


def is_missing(label: str) -> bool:
    return key(label) in _MISSING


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


def parts(labels: Collection[str]) -> dict[str, list[str]]:
    """The classes that each of a set's distinct labels names: usually one, itself."""
    if any(LABEL_SEPARATOR in label for label in labels):
        return {label: label.split(LABEL_SEPARATOR) for label in labels}
    listed = {label: _listed(label) for label in labels}
    if any(listed.values()):
        return {label: [label] if names is None else names for label, names in listed.items()}
    # `1,0` is a number wherever every comma is followed by a zero.
    whole = all(_WHOLE_NUMBER.fullmatch(label) or is_missing(label) for label in labels)
    for separator in () if whole else ("|", ";", "#", ",", "+", None):
        split = {label: [part.strip() for part in label.split(separator)] for label in labels}
        if _are_combinations(list(split.values()), is_prose=separator in (",", "+", "#", None)):
            return split
    return {label: [label] for label in labels}


def _listed(label: str) -> list[str] | None:
    """The names in a cell such as `['a', 'b']`, or Label Studio's `{"choices": ["a"]}`."""
    inside = _LIST.fullmatch(label)
    if not inside:
        return None
    return ["".join(groups) for groups in _NAME.findall(inside[1])]


def _are_combinations(labels: list[list[str]], is_prose: bool) -> bool:
    """Whether the parts of labels are classes, unlike those of `not sure` and `very good`.

    With a separator that prose has too, most parts must stand alone somewhere. At least two do.
    """
    alone = {key(names[0]) for names in labels if len(names) == 1}
    combined = [{key(name) for name in names} for names in labels if len(names) > 1]
    counts = Counter(name for names in combined for name in names)
    if not is_prose:
        return any(name in alone or count > 1 for name, count in counts.items())
    return len(alone & counts.keys()) >= max(2, 0.75 * len(counts))
