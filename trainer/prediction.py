"""Stream posts through a classifier into a table."""

from collections.abc import Sequence
from contextlib import ExitStack
from datetime import datetime
from typing import Any, Literal

import ctprep
from ctprep import InputError, _core
from ctprep.options import StrPath, listed
from trainer.classifier import Classifier
from trainer.console import Progress, say
from trainer.data.labelled import spelt
from trainer.options import Hardware
from trainer.results.tables import Table
from trainer.storage import files


def predict_file(
    path: StrPath | Sequence[StrPath],
    model: str,
    output: str,
    hardware: Hardware = Hardware(),
    *,
    overwrite: bool = False,
    text_column: str | None = None,
    id_column: str | None = None,
    time_column: str | None = None,
    keep_columns: str | Sequence[str] = (),
    encoding: str | None = None,
    date_order: Literal["dmy", "mdy"] | None = None,
) -> int:
    """Write a row for each post of one or more inputs, in their order; return how many."""
    inputs, table = list(map(str, listed(path))), Table(str(output))
    table.check(["id", "prediction"], "predictions", inputs, overwrite)
    kept = list(map(str, listed(keep_columns)))
    with ExitStack() as stack:
        copies = [stack.enter_context(files.local_copy(name)) for name in inputs]
        batches = ctprep.read_posts(
            copies,
            text_column=text_column,
            id_column=id_column,
            time_column=time_column,
            keep_columns=kept,
            encoding=encoding,
            date_order=date_order,
        )
        classifier = Classifier.load(model, hardware)
        columns = _columns(classifier.labels, kept)
        posts = unread = 0
        with table.writing(columns) as write, Progress("posts") as progress:
            for batch in batches:
                if not posts:
                    advice = "A GPU or a smaller --model is faster"
                    classifier.forecast(batch.texts, 100_000, "each 100,000 posts", advice)
                for line, cause in batch.malformed:
                    say(f"Cannot read {batch.file}, line {line}: {cause}")
                write(_rows(classifier, batch, len(columns)))
                posts, unread = posts + len(batch.ids), unread + len(batch.malformed)
                progress.update(len(batch.ids))
            if not posts:
                raise InputError(f"{', '.join(inputs)} holds no posts that can be read")
    remark = f"; lines that could not be read: {unread:,}" if unread else ""
    say(f"Wrote {posts:,} predictions to {output}{remark}")
    return posts


def _columns(labels: Sequence[str], kept: Sequence[str]) -> dict[str, type]:
    return {
        "id": str,
        "prediction": str,
        **{f"prob_{label}": float for label in labels},
        "created_at": datetime,
        "source": str,
        **dict.fromkeys(map(_core.Posts.kept_heading, kept), str),
    }


def _rows(classifier: Classifier, batch: ctprep.PostBatch, width: int) -> list[list[Any]]:
    probabilities = classifier.probabilities(batch.texts)
    answers = map(spelt, classifier.decide(probabilities))
    shares = probabilities.astype(float).round(6).tolist()
    posts = zip(batch.ids, answers, shares, batch.created_at, *batch.kept.values(), strict=True)
    rows = [
        [post, answer, *own, time, classifier.role, *kept]
        for post, answer, own, time, *kept in posts
    ]
    # A damaged row keeps its place, so that the two tables line up.
    for place in reversed(batch.gaps):
        rows.insert(place, [None] * width)
    return rows
