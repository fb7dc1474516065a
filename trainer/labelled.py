"""Labelled tables: which rows can be used, and the split when there is no dev file."""

import json
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import ctprep
from ctprep import InputError
from trainer import files
from trainer.console import say
from trainer.options import Tables

_NAMED_IN_AN_ERROR = 10


@dataclass(frozen=True)
class Rows:
    texts: list[str]
    labels: list[str]
    ids: list[str]

    def __len__(self) -> int:
        return len(self.texts)

    def select(self, indexes: Iterable[int]) -> "Rows":
        indexes = list(indexes)
        columns = (self.texts, self.labels, self.ids)
        return Rows(*([column[i] for i in indexes] for column in columns))

    @property
    def checksum(self) -> str:
        return files.digest([json.dumps([self.texts, self.labels]).encode()])


@dataclass(frozen=True)
class DataSet:
    """`splits` has `train`, `dev` and perhaps `test`. `skipped` names each row left out."""

    splits: dict[str, Rows]
    skipped: list[str]

    @property
    def labels(self) -> list[str]:
        return sorted(set(self.splits["train"].labels))


def load(tables: Tables, seed: int) -> DataSet:
    train, skipped = read_training(tables)
    splits = {"train": train}
    trained = set(_keys(train)) if tables.dev or tables.test else set()
    for name, path in (("dev", tables.dev), ("test", tables.test)):
        if path:
            splits[name], bad = read_held_out(path, tables, set(train.labels), tables.train)
            skipped += bad
            if repeats := sum(map(trained.__contains__, _keys(splits[name]))):
                say(f"{path}: {repeats:,} of {len(splits[name]):,} texts are in {tables.train} too")
    if not tables.dev:
        splits["train"], splits["dev"] = split(train, tables.dev_fraction, seed)
        if not splits["dev"]:
            raise InputError(f"{tables.train} has too few different texts to split; pass --dev")
    return DataSet(splits, skipped)


def read_training(tables: Tables) -> tuple[Rows, list[str]]:
    """The rows of the training file, and a line about each that was skipped."""
    rows, bad = _read(tables.train, tables, lambda _, n: "occurs only once" if n == 1 else None)
    if len(set(rows.labels)) < 2:
        raise InputError(
            f"every row of {tables.train} has the label {rows.labels[0]!r}; a classifier needs "
            "two or more. If that is the wrong column, pass --label-column"
        )
    return rows, bad


def read_held_out(
    path: str, tables: Tables, known: Collection[str], source: str
) -> tuple[Rows, list[str]]:
    """The same for a file whose labels must be among the `known` ones of `source`."""
    return _read(path, tables, lambda label, _: None if label in known else f"is not in {source}")


def split(rows: Rows, fraction: float, seed: int) -> tuple[Rows, Rows]:
    """Hold out `fraction` of each label.

    Rows with the same text or id stay together, as a row and its augmented copy must.
    """
    ends = [np.unique(np.array(c, object), return_inverse=True)[1] for c in (_keys(rows), rows.ids)]
    links = coo_array((np.ones(len(rows)), (ends[0], len(rows) + ends[1])), [2 * len(rows)] * 2)
    keys = connected_components(links, directed=False)[1][ends[0]].tolist()
    # Each text counts under the label of its first row.
    label_of = dict(zip(reversed(keys), reversed(rows.labels), strict=True))
    random = np.random.default_rng(seed)
    held: set[int] = set()
    for label in sorted(set(rows.labels)):
        texts = [key for key in label_of if label_of[key] == label]
        count = min(max(1, round(fraction * len(texts))), len(texts) - 1)
        held.update(texts[index] for index in random.permutation(len(texts))[:count])
    # A label whose every row repeats a held text must still be trained on.
    trained = {label for key, label in zip(keys, rows.labels, strict=True) if key not in held}
    held -= {key for key, label in zip(keys, rows.labels, strict=True) if label not in trained}
    return (
        rows.select(index for index, key in enumerate(keys) if key not in held),
        rows.select(index for index, key in enumerate(keys) if key in held),
    )


def _keys(rows: Rows) -> list[str]:
    return ctprep.normalize(rows.texts)


def _read(
    path: str, tables: Tables, fault: Callable[[str, int], str | None]
) -> tuple[Rows, list[str]]:
    """The good rows, and a line about each bad one. `fault` judges a label and its count."""
    with files.local_copy(path) as local:
        table = ctprep.read_labelled(
            local,
            text_column=tables.text_column,
            label_column=tables.label_column,
            encoding=tables.encoding,
        )
    counts = Counter(table.labels)
    rows, bad = Rows([], [], []), list(table.malformed)
    for post, text, label, line in zip(*table[:4], strict=True):
        if label is None:
            bad.append((line, "the row has no label"))
        elif cause := fault(label, counts[label]):
            bad.append((line, f"the label {label!r} {cause}"))
        else:
            rows.texts.append(text)
            rows.labels.append(label)
            rows.ids.append(post)
    named = [f"{path}, line {line}: {cause}" for line, cause in sorted(bad)]
    _report(named, tables.skip_bad_rows)
    if not rows:
        raise InputError(f"{path} has no rows that can be used")
    return rows, named


def _report(bad: list[str], skip: bool) -> None:
    if bad and not skip:
        more = len(bad) - _NAMED_IN_AN_ERROR
        listing = bad[:_NAMED_IN_AN_ERROR] + ([f"and {more:,} more"] if more > 0 else [])
        raise InputError(
            "\n  ".join(["some rows cannot be used:", *listing])
            + "\nMend them, or pass --skip-bad-rows to go on without them"
        )
    for row in bad:
        say(f"Skipped {row}")
