"""`build-corpus` beside the tools that only unpack, and beside a pipeline of the usual tools."""

import gzip
import json
import subprocess
from collections.abc import Iterator, Sequence
from compression import zstd
from pathlib import Path
from typing import Any

import polars as pl

import ctprep
from benches.rivals import usual_tools
from benches.rivals.inputs import Inputs
from benches.rivals.results import Row
from benches.timing import CTPREP, best, call, command, least, rust

WORK = "`build-corpus`"


def _ours(files: Sequence[Path], inputs: Inputs) -> tuple[dict[str, float], dict[str, Any]]:
    """The time through each interface, and the counts."""

    def in_python() -> float:
        output = inputs.fresh()
        return call(lambda: ctprep.build_corpus(files, output))[0]

    times = {
        "Rust": least(lambda: rust("build-corpus", inputs.fresh(), *files)),
        "Python": least(in_python),
        "CLI": least(lambda: command([*CTPREP, "build-corpus", *files, "-o", inputs.fresh()]).cpu),
    }
    manifest = json.loads((inputs.scratch / "out/manifest.json").read_text())
    return dict(reversed(times.items())), manifest["counts"]


def archives(inputs: Inputs) -> Iterator[Row]:
    for name, files in inputs.archives().items():
        ours, counts = _ours(files, inputs)
        size = int(subprocess.check_output(["sh", "-c", 'igzip -dc "$@" | wc -c', "sh", *files]))
        about = f"{name} v1.1 gzip, {size / 1e9:.2g} GB"
        inflate = least(lambda: command(["igzip", "-dc", *files]).cpu)
        read = f"{counts['read']:,} tweets"
        yield Row(WORK, about, "`igzip -dc`", inflate, ours, read, 1.5, is_limit=True)
        seconds, theirs = best(
            lambda: len(usual_tools.read_and_filter("v1.1", list(map(str, files))))
        )
        passed = counts["kept"] + sum(counts["dropped"][r] for r in ("duplicate", "near_duplicate"))
        rival = "DuckDB, read and filter alone"
        yield Row(WORK, about, rival, seconds, ours, f"{passed:,} / {theirs:,} pass", 2)


def formats(inputs: Inputs) -> Iterator[Row]:
    lines = gzip.decompress(inputs.large_archive()[0].read_bytes())
    table = pl.read_ndjson(inputs.generated(inputs.tweets // 3, 1, slim=True)).drop("id_str")
    table = table.with_columns(pl.col("created_at").str.to_datetime("%a %b %d %T %z %Y"))
    for about, shape, suffix, write in (
        ("v1.1 lines", "v1.1", "jsonl", lambda path: path.write_bytes(lines)),
        ("v1.1 zstd", "v1.1", "zst", lambda path: path.write_bytes(zstd.compress(lines))),
        ("v2 pages", "v2", "json", lambda path: _write_pages(table, path)),
        ("CSV", "csv", "csv", table.write_csv),
        ("Parquet", "parquet", "parquet", table.write_parquet),
    ):
        write(path := inputs.scratch / f"posts.{suffix}")
        ours, counts = _ours([path], inputs)
        output = str(inputs.scratch / "rival.parquet")
        seconds, kept = best(lambda: usual_tools.pipeline(shape, [str(path)], output))
        shown = f"{counts['kept']:,} / {kept:,} kept"
        yield Row(WORK, about, "DuckDB, rensa, polars", seconds, ours, shown, 2)

    part = b"".join(lines.splitlines(keepends=True)[:20_000])
    path = inputs.scratch / "posts.bz2"
    path.write_bytes(subprocess.check_output(["bzip2"], input=part))
    ours, counts = _ours([path], inputs)
    unpack, read = least(lambda: command(["bzip2", "-dc", path]).cpu), f"{counts['read']:,} tweets"
    yield Row(WORK, "v1.1 bzip2", "`bzip2 -dc`", unpack, ours, read, 1.2, is_limit=True)


def _write_pages(table: pl.DataFrame, path: Path) -> None:
    metrics = dict.fromkeys(("retweet_count", "reply_count", "like_count", "quote_count"), 0)
    spelled = table.with_columns(pl.col("created_at").dt.strftime("%FT%T%.3fZ")).cast(pl.String)
    with path.open("w") as file:
        for rows in spelled.iter_slices(100):
            data = [row | {"public_metrics": metrics} for row in rows.iter_rows(named=True)]
            print(json.dumps({"data": data, "meta": {"result_count": len(data)}}), file=file)
