"""`trends` beside DuckDB's bare group-by, and `sample` beside `build-corpus`."""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from benches.rivals.inputs import Inputs
from benches.rivals.results import Row
from benches.timing import CTPREP, REPEATS, Cost, command

ROWS = 160_000_000
PART = 1 << 20
GROUP = 600_000
PAGE = 4096
GOLD = 2000
WEEKS = 20
LABELS = pa.array(["against", "neutral", "for"])

_DUCKDB = """
import duckdb, sys
database = duckdb.connect(config={"threads": 1})
database.sql("set TimeZone = 'UTC'")
query = f"select {sys.argv[1]}, prediction, count(*) from '{sys.argv[2]}/*.parquet' group by all"
print(sum(row[2] for row in database.sql(f"select 0, 0, #3 from ({query})").fetchall()))
"""
_WEEKS = {
    "DuckDB, group by `date_trunc`": "date_trunc('week', created_at)",
    "DuckDB, group by whole numbers": "(epoch_ms(created_at) + 259200000) // 604800000",
}


def write_predictions(folder: Path, gold: Path, rows: int) -> None:
    """Tweets in order of time, stored as `ctprep label` stores them, and a simple sample."""
    random, picked = np.random.default_rng(0), []
    chosen = np.sort(random.choice(rows, GOLD, replace=False))
    folder.mkdir()
    for part, first in enumerate(range(0, rows, PART)):
        numbers = np.arange(first, min(first + PART, rows))
        times = 1_583_107_200_000 + (numbers * (WEEKS * 604_800_000 / rows)).astype(np.int64)
        ids = (times - 1_288_834_974_657) << 22 | random.integers(1 << 22, size=len(numbers))
        codes = (3 * random.random(len(numbers)) ** 2).astype(np.int8)
        table = pa.table(
            {
                "id": pl.Series(ids).cast(str).to_arrow().cast(pa.string()),
                "prediction": pa.DictionaryArray.from_arrays(codes, LABELS),
                "created_at": pa.array(times // 1000 * 1000, pa.timestamp("ms", "UTC")),
            }
        )
        pq.write_table(
            table, folder / f"part-{part:05}.parquet", compression="zstd", store_schema=False,
            use_dictionary=["prediction"], write_page_index=True, max_rows_per_page=PAGE,
            row_group_size=GROUP, column_encoding={"created_at": "DELTA_BINARY_PACKED"},
        )  # fmt: skip
        picked.append(table.take(chosen[(first <= chosen) & (chosen < first + PART)] - first))
    pl.from_arrow(pa.concat_tables(picked)).select("id", label="prediction").write_csv(gold)


def _least(*lines: list[object]) -> list[Cost]:
    """The commands take turns, so that a busy machine slows all alike."""
    trials = [[command(line) for line in lines] for _ in range(REPEATS)]
    return [min(costs) for costs in zip(*trials, strict=True)]


def trends(inputs: Inputs, rows: int = ROWS) -> Iterator[Row]:
    folder, gold, output = inputs.fresh("labels"), inputs.scratch / "gold.csv", inputs.fresh()
    write_predictions(folder, gold, rows)
    rivals = [[sys.executable, "-c", _DUCKDB, week, folder] for week in _WEEKS.values()]
    ours, *theirs = _least(
        [*CTPREP, "trends", folder, "--gold", gold, "-o", output, "--overwrite"], *rivals
    )
    posts = pl.read_csv(output / "trends.csv").filter(label="for")["posts"].sum()
    shown = f"{posts:,} / {int(subprocess.check_output(rivals[-1])):,} rows"
    shown += f"; our peak {ours.peak / 2**20:.0f} MiB"
    about = f"{rows / 1e6:.0f}M predictions, {GOLD:,} gold rows"
    for rival, cost in zip(_WEEKS, theirs, strict=True):
        yield Row("`trends`", about, rival, cost.cpu, {"CLI": ours.cpu}, shown, 1)
    inputs.fresh("labels")


def sample(inputs: Inputs) -> Iterator[Row]:
    archives = {f"{name} v1.1 gzip": files for name, files in inputs.archives().items()}
    archives["generated slim gzip"] = inputs.generated(inputs.tweets, 2, slim=True)
    for about, files in archives.items():
        drawing = [*CTPREP, "sample", *files, "-n", GOLD, "-o", inputs.scratch / "sample.csv"]
        ours = min(command([*drawing, "--overwrite"]) for _ in range(REPEATS))
        theirs = min(
            command([*CTPREP, "build-corpus", *files, "-o", inputs.fresh()]) for _ in range(REPEATS)
        )
        shown = f"{len(pl.read_csv(inputs.scratch / 'sample.csv')):,} drawn"
        yield Row("`sample`", about, "`build-corpus`", theirs.cpu, {"CLI": ours.cpu}, shown, 1)
