"""Stream posts through a classifier into a table."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from typing import Any

import ctprep
from ctprep import InputError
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
    encoding: str | None = None,
) -> int:
    """Write a row for each post of one or more inputs, in their order; return how many."""
    inputs, table = list(map(str, listed(path))), Table(str(output))
    table.check(["id", "prediction"], "predictions", inputs, overwrite)
    with ExitStack() as stack:
        copies = [stack.enter_context(files.local_copy(name)) for name in inputs]
        batches = ctprep.read_posts(
            copies, text_column=text_column, id_column=id_column, encoding=encoding
        )
        classifier = Classifier.load(model, hardware)
        columns = {"id": str, "prediction": str} | {f"prob_{n}": float for n in classifier.labels}
        posts = unread = 0
        with table.writing(columns) as write, Progress("posts") as progress:
            for batch in batches:
                if not posts:
                    advice = "A GPU or a smaller --model is faster"
                    classifier.forecast(batch.texts, 100_000, "each 100,000 posts", advice)
                for line, cause in batch.malformed:
                    say(f"Cannot read {batch.file}, line {line}: {cause}")
                write([row for _, row in sorted(_rows(classifier, batch), key=lambda r: r[0])])
                posts, unread = posts + len(batch.ids), unread + len(batch.malformed)
                progress.update(len(batch.ids))
            if not posts:
                raise InputError(f"{', '.join(inputs)} holds no posts that can be read")
    remark = f"; lines that could not be read: {unread:,}" if unread else ""
    say(f"Wrote {posts:,} predictions to {output}{remark}")
    return posts


def _rows(classifier: Classifier, batch: ctprep.PostBatch) -> Iterator[tuple[int, list[Any]]]:
    """Each row with its line in the input."""
    probabilities = classifier.probabilities(batch.texts)
    answers = map(spelt, classifier.decide(probabilities))
    shares = probabilities.astype(float).round(6).tolist()
    for line, post, answer, own in zip(batch.lines, batch.ids, answers, shares, strict=True):
        yield line, [post, answer, *own]
    # A damaged row keeps its place, so that the two tables line up. What is not JSON is no row.
    for line, cause in batch.malformed:
        if "JSON" not in cause:
            yield line, [None] * (2 + len(classifier.labels))
