"""A part of a labelled set, for what would take too long on all of it."""

import csv
import random
from pathlib import Path

import ctprep


def subsample(source: Path, rows: int, target: Path) -> Path:
    table = ctprep.read_labelled(source)
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.open("w", newline="", encoding="utf-8") as file:
        chosen = random.Random(0).sample(list(zip(table.texts, table.labels, strict=True)), rows)
        csv.writer(file).writerows([("text", "label"), *chosen])
    return target
