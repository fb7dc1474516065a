"""Real labelled posts, dealt into made-up weeks whose share of one label rises.

A small classifier learns from a few hundred of them. The labels of the others are hidden, except
where `ctprep sample` asks for one.
"""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import click
import numpy as np
import polars as pl
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import ctprep

SHARES = (0.1, 0.2, 0.35, 0.5, 0.7, 0.9)
TRAINING_ROWS = 300
GOLD_A_WEEK = 100


def predicted(folder: Path) -> pl.DataFrame:
    """The posts that the classifier has not seen, with `label` and `prediction`."""
    sets = [ctprep.read_labelled(path) for path in sorted(folder.iterdir())]
    rows = [row for read in sets for row in zip(read.texts, read.labels, strict=True) if row[1]]
    posts = pl.DataFrame(rows, ["text", "label"], orient="row").sample(
        fraction=1, shuffle=True, seed=0
    )
    train, rest = posts[:TRAINING_ROWS], posts[TRAINING_ROWS:]
    model = make_pipeline(TfidfVectorizer(), LogisticRegression())
    model.fit(train["text"].to_list(), train["label"].to_list())
    return rest.with_columns(prediction=model.predict(rest["text"].to_list()))


def trial(posts: pl.DataFrame, seed: int) -> pl.DataFrame:
    """The rows of `trends.csv` for the label that comes first by name, with its `truth`."""
    label, posts = posts["label"].min(), posts.sample(fraction=1, shuffle=True, seed=seed)
    piles = posts.filter(pl.col("label") == label), posts.filter(pl.col("label") != label)
    shares = np.array([SHARES, 1 - np.array(SHARES)])
    size = min(len(pile) / own.sum() for pile, own in zip(piles, shares, strict=True))
    counts, monday = (size * shares).astype(int), datetime(2020, 3, 16, tzinfo=UTC)
    dealt = pl.concat(
        pile.slice(own[:week].sum(), own[week]).with_columns(
            created_at=monday + timedelta(7 * week)
        )
        for week in range(len(SHARES))
        for pile, own in zip(piles, counts, strict=True)
    ).with_columns(id=pl.int_range(pl.len()).cast(str))
    hidden = dealt.drop("label")
    drawn = ctprep.sample(hidden, GOLD_A_WEEK * len(SHARES), predictions=hidden, seed=seed)
    gold = pl.DataFrame(drawn).select("id", "weight").join(dealt.select("id", "label"), "id")
    found = pl.DataFrame(ctprep.trends(hidden, gold).shares).filter(label=label)
    return found.with_columns(truth=counts[0] / counts.sum(0))


@click.command(context_settings={"show_default": True})
@click.argument("folder", type=Path)
@click.option("--trials", default=100)
def main(folder: Path, trials: int) -> None:
    """FOLDER holds the files of one labelled set."""
    posts = predicted(folder)
    click.echo(f"Accuracy: {(posts['label'] == posts['prediction']).mean():.1%}")
    found = pl.concat(trial(posts, seed) for seed in range(trials))
    found = found.with_columns(covered=pl.col("truth").is_between("low", "high"))
    columns = "posts", "truth", "counted", "estimate", "low", "high", "covered"
    click.echo(found.group_by("period").agg(pl.mean(*columns).round(3)).sort("period"))
    click.echo(f"{found['covered'].sum():,} of {len(found):,} intervals hold the truth")


if __name__ == "__main__":
    main()
