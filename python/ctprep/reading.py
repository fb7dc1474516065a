"""The posts of any input that `build-corpus` reads, unfiltered and in order."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from itertools import chain, compress
from typing import Any, Literal, NamedTuple

from ctprep import _core, labels, understood
from ctprep.options import Column, StrPath, encode, listed
from ctprep.running import LOG

Label = str | tuple[str, ...] | None

_LINES_NAMED = 10
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class PostBatch(NamedTuple):
    """Posts, with one entry each in the first four lists, in `times` and in each kept column."""

    ids: list[str]
    texts: list[str]
    labels: list[Label]
    """Tuples in a set where a post may have several. A missing label is None."""
    lines: list[int]
    malformed: list[tuple[int, str]]
    """The line and the cause of each record that could not be read."""
    file: str
    """The file that the lines refer to."""
    understood: list[understood.Understood]
    """For each kind of file so far, its shape and where its fields were."""
    times: list[int | None]
    """Milliseconds since 1970."""
    kept: dict[str, list[str | None]]
    """The cells of each column in `keep_columns`. One that is empty or missing is None."""
    gaps: list[int]
    """For each malformed record that is a row of the input, how many posts here come before it."""

    @property
    def created_at(self) -> list[datetime | None]:
        """The times, in UTC."""
        return [None if t is None else _EPOCH + timedelta(milliseconds=t) for t in self.times]


def read_posts(
    path: StrPath | Sequence[StrPath],
    *,
    text_column: Column = None,
    id_column: Column = None,
    time_column: Column = None,
    keep_columns: str | Sequence[str | int] = (),
    encoding: str | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
) -> Iterator[PostBatch]:
    """Stream the posts of one or more files or folders in batches, each from one file."""
    columns = {"text_column": text_column, "id_column": id_column, "time_column": time_column}
    options = encode("corpus", columns | {"encoding": encoding, "date_order": date_order})
    kept = [keep_columns] if isinstance(keep_columns, str) else list(map(str, keep_columns))
    return _announced(_core.Posts(listed(path), options, False, None, kept), kept)


def read_labelled(
    path: StrPath,
    *,
    text_column: Column = None,
    label_column: Column = None,
    encoding: str | None = None,
) -> PostBatch:
    """Read a whole labelled set, with one spelling for each class."""
    options = encode("corpus", {"text_column": text_column, "encoding": encoding})
    label = None if label_column is None else str(label_column)
    read = list(_core.Posts([path], options, True, label, []))
    ids, texts, written, answers, lines, malformed = (
        list(chain.from_iterable(batch[name] for batch in read))
        for name in ("ids", "texts", "labels", "answers", "lines", "malformed")
    )
    kinds = json.loads(read[-1]["understood"]) if read else []
    notes: list[str] = []
    if any(answers):
        written, kept = _answered(written, answers, lines, notes)
        ids, texts, written, lines = (list(compress(c, kept)) for c in (ids, texts, written, lines))
    classes = _classes(written, notes)
    for kind in kinds:
        kind["notes"] += notes if kind["text"] else []
        LOG.info("%s", understood.line(kind))
    return PostBatch(
        ids, texts, classes, lines, malformed, str(path), kinds, [None] * len(ids), {}, []
    )


def _batch(read: dict[str, Any], kept: list[str]) -> PostBatch:
    read["understood"] = json.loads(read["understood"])
    read["kept"] = dict(zip(kept, read["kept"], strict=True))
    return PostBatch._make(read[name] for name in PostBatch._fields)


def _announced(posts: _core.Posts, kept: list[str]) -> Iterator[PostBatch]:
    """The batches, and a line in the log for each new kind of file and each later note on one."""
    told: list[list[str]] = []
    for read in posts:
        batch = _batch(read, kept)
        for kind, notes in zip(batch.understood, told, strict=False):
            for note in (note for note in kind["notes"] if note not in notes):
                LOG.info("%s: %s", batch.file, note)
        for kind in batch.understood[len(told) :]:
            LOG.info("%s", understood.line(kind, ("id",)))
        told = [kind["notes"] for kind in batch.understood]
        if batch.ids or batch.malformed:
            yield batch


def _answered(
    written: list[str | None], answers: list[str | None], lines: list[int], notes: list[str]
) -> tuple[list[str | None], list[bool]]:
    """The labels that Prodigy's answers give, and which rows have one.

    Where every row asks about one label, the answer is the class. Where there are several, a
    rejection says only what a post is not.
    """
    pairs = set(zip(written, answers, strict=True))
    asked = {labels.key(label or "") for label, answer in pairs if answer != "ignore"}
    is_binary = len(asked) == 1
    if is_binary:
        notes.append("every row asks the same question, so its answer is the label")
    dropped = {"ignore": "ignored"} | ({} if is_binary else {"reject": "rejected"})
    for answer, verb in dropped.items():
        if left := [str(n) for n, given in zip(lines, answers, strict=True) if given == answer]:
            more = f" and {len(left) - _LINES_NAMED:,} more" if len(left) > _LINES_NAMED else ""
            named = ("line " if len(left) == 1 else "lines ") + ", ".join(left[:_LINES_NAMED])
            notes.append(f"left out what the annotator {verb}: {named}{more}")
    return answers if is_binary else written, [answer not in dropped for answer in answers]


def _classes(written: list[str | None], notes: list[str]) -> list[Label]:
    """The labels with one spelling for each class, as tuples if any names several."""
    counts = Counter(label for label in written if label is not None)
    parts, uses = labels.parts(counts), Counter[str]()
    for label, names in parts.items():
        uses.update(dict.fromkeys(names, counts[label]))
    spelled = labels.spellings(uses)
    if changes := [
        f"{old!r} as {'missing' if new is None else repr(new)}"
        for old, new in spelled.items()
        if new != old
    ]:
        notes.append(f"read the labels {', '.join(changes)}")
    sets = {
        label: tuple(sorted({new for name in names if (new := spelled[name]) is not None}))
        for label, names in parts.items()
    }
    if several := sum(counts[label] for label, names in sets.items() if len(names) > 1):
        notes.append(f"a multi-label set, in which {several:,} posts have several labels")
    classes: dict[str | None, Label] = {
        label: names if several else names[0] for label, names in sets.items() if names
    }
    return list(map(classes.get, written))
