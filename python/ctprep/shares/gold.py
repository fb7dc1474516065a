"""The labelled sample, and which of the classifier's labels its spellings mean."""

import difflib
import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

from ctprep import labels
from ctprep.errors import InputError
from ctprep.options import StrPath
from ctprep.shares import tables
from ctprep.shares.tables import counted, lines

# The last is `id` after a program took the file's byte-order mark for Western letters.
_ID_NAMES = ("id_str", "tweet_id", "status_id", "post_id", "id", "ï»¿id")
_ROUNDED_ID = re.compile(r"[0-9][.,][0-9]+E\+?[12][0-9]", re.IGNORECASE)
_NO_LABEL = frozenset(("none", "-", "[]"))


class Row(NamedTuple):
    line: int
    id: str
    written_id: str
    label: str
    weight: float


class Gold(NamedTuple):
    name: str
    """The file, for messages."""
    rows: list[Row]
    """Those that have a label."""
    unlabelled: int
    has_weights: bool
    notes: list[str]


def read(path: StrPath, name: str, label_column: str, id_column: str | None) -> Gold:
    id_names = [*([id_column] if id_column else []), *_ID_NAMES]
    id_names += [name.replace("_", " ") for name in id_names]
    _, read, malformed = tables.read_cells(path, label_column, [label_column, "weight", *id_names])
    place = next((n for n in range(2, 2 + len(id_names)) if any(r[n] for _, r in read)), None)
    if place is None:
        raise InputError(f"{name}: no row has an id. Keep the column `id` as it was written")
    has_weights = any(row[1] for _, row in read)
    rows, unlabelled, nameless = [], [], []
    for line, cells in read:
        id, label = (cells[place] or "").strip(), (cells[0] or "").strip()
        if _ROUNDED_ID.fullmatch(id):
            raise InputError(
                f"{name}, line {line}: a spreadsheet rounded the id to {id}. Copy the labels into "
                "a table that has the ids as text, such as the one that `ctprep sample` writes"
            )
        if not id:
            nameless.append(line)
        elif labels.is_missing(label):
            unlabelled.append(line)
        else:
            weight = tables.parse_weight(cells[1], name, line) if has_weights else 1.0
            rows.append(Row(line, tables.bare_id(id), id, label, weight))
    if not rows:
        raise InputError(
            f"{name}: no row has a label yet. Fill in the column `{label_column}`, or leave out "
            "--gold to see the uncorrected counts"
        )
    notes = left_out(name, unlabelled, "without a label") + left_out(
        name, nameless, "without an id"
    )
    notes += left_out(name, [damage["line"] for damage in malformed], "that could not be read")
    return Gold(name, rows, len(unlabelled), has_weights, notes)


def left_out(name: str, numbers: Sequence[int], why: str) -> list[str]:
    """A note on these lines, if there are any."""
    return [f"{name}: left out {counted(len(numbers), 'row')} {why} ({lines(numbers)})."] * bool(
        numbers
    )


def predicted(predictions: Collection[str], declared: Collection[str]) -> dict[str, frozenset[str]]:
    """The labels that each prediction names, in one spelling for each."""
    if any("|" in prediction for prediction in predictions):
        parts = {prediction: prediction.split("|") for prediction in predictions}
    elif all(re.fullmatch(r"|\[[^'\"]*\]", prediction) for prediction in predictions):
        parts = {prediction: prediction[1:-1].split(",") for prediction in predictions}
    else:
        parts = labels.parts(predictions)
    names = sorted({name.strip() for names in parts.values() for name in names})
    spelt = {labels.key(name): name for name in [*names, *declared]}
    return {
        prediction: frozenset(spelt[labels.key(n)] for n in names if n.strip() not in ("", "[]"))
        for prediction, names in parts.items()
    }


def meanings(gold: Gold, known: Collection[str], notes: list[str]) -> Mapping[str, frozenset[str]]:
    """The labels that each spelling in the sample names.

    One that the classifier lacks is a class of its own, unless it looks like a slip.
    """
    spelt, found = {labels.key(name): name for name in known}, {}
    numbers, new = defaultdict(list), defaultdict[str, list[int]](list)
    for row in gold.rows:
        numbers[row.label].append(row.line)
    for written, where in sorted(numbers.items()):
        key = labels.key(written)
        if key in spelt:
            names = [written]
        elif key in _NO_LABEL:
            names = []
        elif listing := re.fullmatch(r"\[([^'\"]*)\]", written):
            names = listing[1].split(",")
        else:
            names = labels.parts([written, *known])[written]
        names = [name.strip() for name in names if name.strip()]
        for name in names:
            if spelt.setdefault(labels.key(name), name) not in known:
                new[spelt[labels.key(name)]] += where
        found[written] = frozenset(spelt[labels.key(name)] for name in names)
    listed = tables.some(sorted(known))
    for name, where in new.items():
        if like := _resembled(name, known):
            raise InputError(
                f"{gold.name}, {lines(where)}: the classifier has no label {name!r}. If you mean "
                f"{like!r}, write that; if not, choose a name less like it"
            )
        notes.append(
            f"{gold.name}: the classifier has no label {name!r} ({lines(where)}), so it counts "
            "as a class that is never predicted."
        )
    if len(known) > 1 and new and not any(names & {*known} for names in found.values()):
        raise InputError(
            f"{gold.name}: none of its labels ({tables.some(sorted(new))}) is one of the "
            f"classifier's ({listed}). Use the same names in both"
        )
    return found


def _resembled(name: str, known: Collection[str]) -> str | None:
    """The label of which `name` seems a misspelling or the start."""
    key = labels.key(name)
    for other in sorted(known):
        # `topic 7` is no slip for `topic 1`, nor `irrelevant` for `relevant`.
        theirs = labels.key(other)
        if re.findall(r"\d+", key) != re.findall(r"\d+", theirs) or key.endswith(theirs):
            continue
        if theirs.startswith(key) or difflib.SequenceMatcher(None, key, theirs).ratio() >= 0.8:
            return other
    return None
