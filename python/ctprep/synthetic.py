"""A made-up archive of v1.1 tweets, for demos, tests and benchmarks.

Run it as `python -m ctprep.synthetic FOLDER`.
"""

import csv
import re
import tempfile
from pathlib import Path
from typing import Any

import click

from ctprep import _core
from ctprep.console import friendly_errors
from ctprep.errors import InputError, OutputError
from ctprep.options import StrPath
from ctprep.reading import read_posts
from ctprep.spreadsheet import csv_text
from ctprep.text import Tokenizer

KINDS = ("original", "lookalike", "duplicate", "near_duplicate", "retweet", "language", "keyword")
"""What a tweet was made to be, by the last digit of its id. Only the first two should be kept."""


def write_archive(
    folder: StrPath,
    tweets: int,
    files: int = 2,
    seed: int = 0,
    *,
    slim: bool = False,
    vocab: StrPath | None = None,
    weeks: int | None = None,
) -> list[Path]:
    """Write gzip files of JSON lines and return their paths.

    `slim` records hold only the id, time, text and language. With `vocab`, the rarer words come
    from that vocabulary, so that the text tokenises as English does. With `weeks`, the tweets are
    spread over that many, and a growing share of them is about vaccines: see `true_label`.
    """
    words = [] if vocab is None else Tokenizer(vocab).tokens
    return _core.write_synthetic(folder, tweets, files, seed, slim, words, weeks)


def true_label(id: str) -> str:
    """What a tweet of an archive with `weeks` was made to be about."""
    return "vaccines" if id[-2] == "1" else "other"


def write_training_table(path: StrPath, seed: int = 0, vocab: StrPath | None = None) -> int:
    """Write about 1,000 labelled tweets that are not in the archive of `seed`; return how many."""
    with tempfile.TemporaryDirectory() as folder:
        files = write_archive(folder, 6000, 1, seed ^ 1 << 32, slim=True, vocab=vocab, weeks=1)
        rows = [
            (text, true_label(id))
            for batch in read_posts(files)
            for id, text in zip(batch.ids, batch.texts, strict=True)
            if KINDS[int(id[-1])] == "original"
        ]
    content = csv_text([("text", "label"), *rows]).encode()
    if Path(path).exists() and Path(path).read_bytes() != content:
        raise OutputError(f"{path} exists. Move it, or choose another name")
    Path(path).write_bytes(content)
    return len(rows)


def fill_labels(sample: StrPath) -> int:
    """Write the truth into the empty labels of a sample of made-up tweets; return how many."""
    with Path(sample).open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.reader(file))
    if not rows or rows[0][:4] != ["id", "created_at", "text", "label"]:
        raise InputError(f"{sample} is not as `ctprep sample` wrote it")
    if not all(re.fullmatch(r"ID:123[0-9]{14}[01][0-6]", row[0]) for row in rows[1:]):
        raise InputError(f"{sample} is no sample of tweets that were made up with --weeks")
    empty = [row for row in rows if not row[3]]
    for row in empty:
        row[3] = true_label(row[0])
    with Path(sample).open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file).writerows(rows)
    return len(empty)


@click.command()
@click.argument("folder", required=False)
@click.option("--tweets", type=click.IntRange(1), default=20_000, show_default=True)
@click.option("--files", type=click.IntRange(1), default=2, show_default=True)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--slim", is_flag=True, help="Write only the id, time, text and language.")
@click.option("--vocab", help="Take the rarer words from this model's vocabulary.")
@click.option("--weeks", type=click.IntRange(1, 520), help="Let a topic grow over so many weeks.")
@click.option("--train", metavar="FILE", help="Also write a training table for that topic.")
@click.option("--fill", metavar="FILE", help="Write the true labels into a sample of such tweets.")
@friendly_errors()
def main(folder: str | None, train: str | None, fill: str | None, **options: Any) -> None:
    """Write a made-up archive of tweets to FOLDER."""
    if not (folder or train or fill):
        raise click.UsageError("Missing argument 'FOLDER'.")
    if folder:
        write_archive(folder, **options)
        click.echo(f"{options['tweets']:,} made-up tweets are in {folder}")
    if train:
        rows = write_training_table(train, options["seed"], options["vocab"])
        click.echo(f"{rows:,} other made-up tweets are in {train}, with their true labels")
    if fill:
        click.echo(f"Wrote the true labels of {fill_labels(fill):,} made-up tweets into {fill}")


if __name__ == "__main__":
    main()
