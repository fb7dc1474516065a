"""The posts of any input that `build-corpus` reads, unfiltered and in order."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ctprep import _core
from ctprep.labels import spellings, unify
from ctprep.options import Column, StrPath, encode, listed
from ctprep.running import LOG


class PostBatch(NamedTuple):
    """Posts, with one entry each in the first four lists."""

    ids: list[str]
    texts: list[str]
    labels: list[str | None]
    lines: list[int]
    malformed: list[tuple[int, str]]
    """The line and the cause of each record that could not be read."""
    file: str
    """The file that the lines refer to."""


def read_posts(
    path: StrPath | Sequence[StrPath],
    *,
    text_column: Column = None,
    id_column: Column = None,
    encoding: str | None = None,
) -> Iterator[PostBatch]:
    """Stream the posts of one or more files or folders in batches, each from one file."""
    options = {"text_column": text_column, "id_column": id_column, "encoding": encoding}
    return map(PostBatch._make, _core.Posts(listed(path), encode("corpus", options), False, None))


def read_labelled(
    path: StrPath,
    *,
    text_column: Column = None,
    label_column: Column = None,
    encoding: str | None = None,
) -> PostBatch:
    """Read a whole labelled set, with one spelling for each class. A missing label is None."""
    options = encode("corpus", {"text_column": text_column, "encoding": encoding})
    label = None if label_column is None else str(label_column)
    whole = PostBatch([], [], [], [], [], str(path))
    for batch in map(PostBatch._make, _core.Posts([path], options, True, label)):
        whole.ids.extend(batch.ids)
        whole.texts.extend(batch.texts)
        whole.labels.extend(batch.labels)
        whole.lines.extend(batch.lines)
        whole.malformed.extend(batch.malformed)
    counts = Counter(label for label in whole.labels if label is not None)
    changes = [
        f"{old!r} as {'missing' if new is None else repr(new)}"
        for old, new in spellings(counts).items()
        if new != old
    ]
    if changes:
        LOG.info("%s: read the labels %s", path, ", ".join(changes))
    return whole._replace(labels=unify(whole.labels))
