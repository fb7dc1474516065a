"""Made-up posts with a truth and a prediction, and a labeller who knows the truth."""

import csv
from datetime import timedelta
from pathlib import Path

import numpy as np
import polars as pl

from support import START

FIRST_ID = 1_240_000_000_000_000_001
WEEK = timedelta(7) // timedelta(milliseconds=1)


def population(size, shares, errors=(0.1, 0.2), seed=0):
    """`size` posts a week, in order of time. Errors are the rates of misses and false alarms."""
    random = np.random.default_rng(seed)
    week = np.repeat(np.arange(len(shares)), size)
    true = random.random(len(week)) < np.array(shares)[week]
    wrong = np.broadcast_to(errors, (len(shares), 2))[week, 1 - true]
    times = np.sort(((week + random.random(len(week)) ** 1.5) * WEEK).astype(int))

    def spelt(flags):
        return pl.Series(["no", "yes"]).gather(flags.astype(int))

    return pl.DataFrame(
        {
            "id": pl.Series(FIRST_ID + 7 * np.arange(len(week))).cast(str),
            "prediction": spelt(true ^ (random.random(len(week)) < wrong)),
            "created_at": pl.Series(times + 1000 * int(START.timestamp())).cast(
                pl.Datetime("ms", "UTC")
            ),
            "label": spelt(true),
            "week": week,
        }
    ).with_columns(text="post " + pl.col("id"))


def answered(drawn, posts):
    """What `ctprep.sample` returned, with the true labels."""
    return pl.DataFrame(drawn).select("id", "weight").join(posts.select("id", "label"), "id")


def read_csv(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def write_csv(path, rows, encoding="utf-8-sig", **dialect):
    with Path(path).open("w", encoding=encoding, errors="replace", newline="") as file:
        writer = csv.DictWriter(file, rows[0], **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return path


def fill(path, posts):
    """Label a sample's file, and return its rows."""
    truth, rows = dict(posts.select("id", "label").rows()), read_csv(path)
    write_csv(path, rows := [row | {"label": truth[row["id"].removeprefix("ID:")]} for row in rows])
    return rows
