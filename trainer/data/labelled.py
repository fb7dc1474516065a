"""Labelled tables: which rows can be used, and the split when there is no dev file."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

import ctprep
from ctprep import InputError
from ctprep.labels import key, spellings
from ctprep.understood import Understood
from trainer.console import say
from trainer.options import Tables
from trainer.storage import files
from trainer.storage.output import Source

_NAMED_IN_AN_ERROR = 10

type Label = str | tuple[str, ...]
"""A tuple in a multi-label set."""


def classes(label: Label) -> tuple[str, ...]:
    return (label,) if isinstance(label, str) else label


def spelt(label: Label) -> str:
    """As one cell of a table."""
    return "|".join(classes(label))


def indicators(labels: Sequence[Label], names: Sequence[str]) -> NDArray[np.bool_]:
    """For each of `labels`, whether it has each of the classes in `names`."""
    columns = {name: number for number, name in enumerate(names)}
    found = np.zeros((len(labels), len(names)), bool)
    pairs = [(row, columns[name]) for row, label in enumerate(labels) for name in classes(label)]
    found[*np.array(pairs, int).reshape(-1, 2).T] = True
    return found


@dataclass(frozen=True)
class Rows:
    texts: list[str]
    labels: list[Label]
    ids: list[str]
    understood: Sequence[Understood] = ()
    """How their files were read."""

    def __len__(self) -> int:
        return len(self.texts)

    def select(self, indexes: Iterable[int]) -> Rows:
        indexes = list(indexes)
        texts, ids = ([column[i] for i in indexes] for column in (self.texts, self.ids))
        labels = [self.labels[i] for i in indexes]
        return Rows(texts, labels, ids, self.understood)

    @property
    def multi_label(self) -> bool:
        return any(isinstance(label, tuple) for label in self.labels)

    @property
    def counts(self) -> Counter[str]:
        return Counter(name for label in self.labels for name in classes(label))

    def require_single_label(self, what: str) -> None:
        if self.multi_label:
            raise InputError(f"{what} needs one label a row, and these rows can have several")

    @property
    def checksum(self) -> str:
        return files.fingerprint([self.texts, self.labels])


@dataclass(frozen=True)
class DataSet:
    """`splits` has `train`, `dev` and perhaps `test`. `skipped` names each row left out."""

    splits: dict[str, Rows]
    skipped: list[str]

    @property
    def labels(self) -> list[str]:
        return sorted(self.splits["train"].counts)

    def limited(self, count: int, seed: int) -> DataSet:
        """With `count` random training rows, in which each class has its share and at least one.

        With the same seed, a larger `count` adds to the rows of a smaller one.
        """
        train, seen = self.splits["train"], Counter[str]()
        groups = [classes(label) or ("",) for label in train.labels]
        sizes, turns = Counter(name for group in groups for name in group), dict[int, float]()
        if count < len(sizes):
            raise InputError(f"--labels {count} is too few for a set with {len(sizes)} classes")
        for row in np.random.default_rng(seed).permutation(len(train)).tolist():
            turns[row] = min(seen[name] / sizes[name] for name in groups[row])
            seen.update(groups[row])
        chosen = sorted(sorted(turns, key=turns.__getitem__)[:count])
        return replace(self, splits=self.splits | {"train": train.select(chosen)})

    def sources(self, tables: Tables) -> dict[str, Source]:
        """Each split as a manifest lists it among the inputs."""
        return {
            name: {"path": tables.name(name) or tables.name("train"), "checksum": rows.checksum}
            for name, rows in self.splits.items()
        }


def load(tables: Tables, seed: int) -> DataSet:
    train, skipped = read_training(tables)
    splits = {"train": train}
    trained = set(_keys(train)) if tables.dev or tables.test else set()
    own = tables.name("train")
    for name in filter(tables.paths, ("dev", "test")):
        splits[name], bad = read_held_out(tables, name, train.counts, own)
        if train.multi_label:
            splits[name] = replace(splits[name], labels=list(map(classes, splits[name].labels)))
        else:
            splits[name].require_single_label(f"{tables.name(name)}, like {own},")
        skipped += bad
        if repeats := sum(map(trained.__contains__, _keys(splits[name]))):
            say(f"{tables.name(name)}: {repeats:,} of {len(splits[name]):,} texts are in {own} too")
    if not tables.dev:
        splits["train"], splits["dev"] = split(train, tables.dev_fraction, seed)
        if not splits["dev"]:
            raise InputError(f"{own} has too few different texts to split; pass --dev")
    return DataSet(splits, skipped)


def read_training(tables: Tables) -> tuple[Rows, list[str]]:
    """The rows of the training files, and a line about each that was skipped."""
    rows, bad = _read(tables, "train", (), lambda _, n: "occurs only once" if n == 1 else None)
    if len(set(rows.labels)) < 2:
        raise InputError(
            f"every row of {tables.name('train')} has the label {rows.labels[0]!r}; a classifier "
            "needs two or more. If that is the wrong column, pass --label-column"
        )
    return rows, bad


def read_held_out(
    tables: Tables, name: str, known: Collection[str], source: str
) -> tuple[Rows, list[str]]:
    """The same for files whose labels must be among the `known` ones of `source`."""
    absent = f"is not in {source}"
    return _read(tables, name, known, lambda label, _: None if label in known else absent)


def split(rows: Rows, fraction: float, seed: int) -> tuple[Rows, Rows]:
    """Hold out `fraction` of each label. A row with several counts under its rarest.

    Rows with the same text or id stay together, as a row and its augmented copy must.
    """
    ends = [np.unique(np.array(c, object), return_inverse=True)[1] for c in (_keys(rows), rows.ids)]
    links = coo_array((np.ones(len(rows)), (ends[0], len(rows) + ends[1])), [2 * len(rows)] * 2)
    groups = connected_components(links, directed=False)[1][ends[0]].tolist()
    counts = rows.counts
    labels = [min(classes(own), key=counts.__getitem__, default="") for own in rows.labels]
    # Each text counts under the label of its first row.
    label_of = dict(zip(reversed(groups), reversed(labels), strict=True))
    random = np.random.default_rng(seed)
    held: set[int] = set()
    for label in sorted(set(labels)):
        texts = [group for group in label_of if label_of[group] == label]
        count = min(max(1, round(fraction * len(texts))), len(texts) - 1)
        held.update(texts[index] for index in random.permutation(len(texts))[:count])
    # A label whose every row repeats a held text must still be trained on.
    trained = {label for group, label in zip(groups, labels, strict=True) if group not in held}
    held -= {group for group, label in zip(groups, labels, strict=True) if label not in trained}
    return (
        rows.select(index for index, group in enumerate(groups) if group not in held),
        rows.select(index for index, group in enumerate(groups) if group in held),
    )


def _keys(rows: Rows) -> list[str]:
    return ctprep.normalize(rows.texts)


def _read(
    tables: Tables, name: str, known: Collection[str], fault: Callable[[str, int], str | None]
) -> tuple[Rows, list[str]]:
    """The good rows, and a line about each bad one. `fault` judges a label and its count.

    A class has one spelling in all files: that among the `known` labels, or else its commonest.
    """
    read = {path: _read_file(path, tables) for path in tables.paths(name)}
    given = [label for table in read.values() for label in table.labels if label is not None]
    multi_label = any(isinstance(label, tuple) for label in given)
    written = Counter(name for label in given for name in classes(label))
    fixed = {key(label): label for label in known}
    spelling = {
        label: label if label in known else fixed.get(key(label), common or label)
        for label, common in spellings(written).items()
    }
    counts = Counter(map(spelling.__getitem__, written.elements()))
    understood = [kind for table in read.values() for kind in table.understood]
    rows, named = Rows([], [], [], understood), list[str]()
    for path, table in read.items():
        bad = list(table.malformed)
        for post, text, own, line in zip(
            table.ids, table.texts, table.labels, table.lines, strict=True
        ):
            names = sorted({spelling[name] for name in classes(own or ())})
            causes = [f"the label {n!r} {cause}" for n in names if (cause := fault(n, counts[n]))]
            if own is None or causes:
                bad.append((line, causes[0] if causes else "the row has no label"))
            else:
                rows.texts.append(text)
                rows.labels.append(tuple(names) if multi_label else names[0])
                rows.ids.append(post)
        named += [f"{path}, line {line}: {cause}" for line, cause in sorted(bad)]
    _report(named, tables.skip_bad_rows)
    if not rows:
        raise InputError(f"{tables.name(name)} has no rows that can be used")
    return rows, named


def _read_file(path: str, tables: Tables) -> ctprep.PostBatch:
    with files.local_copy(path) as local:
        return ctprep.read_labelled(
            local,
            text_column=tables.text_column,
            label_column=tables.label_column,
            encoding=tables.encoding,
        )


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
