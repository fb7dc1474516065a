"""Time, memory and disk at the paper's size, and on the worst inputs.

    python -m benches.experiments.scale sizes FOLDER 1600000 16000000 160000000
    python -m benches.experiments.scale labels FOLDER STUDENT 160000000
    python -m benches.experiments.scale worst FOLDER

The tweets are slim: id, time, text and language. At full size 160M would be 1 TB.
"""

import json
import random
import shutil
import sys
import threading
from collections.abc import Callable, Iterator
from pathlib import Path

import click
import polars as pl

from benches.timing import CTPREP, command
from ctprep.hub import vocabulary_file
from ctprep.synthetic import KINDS, write_archive

STREAM = """
import sys, ctprep
stream = ctprep.InstanceStream(sys.argv[1], 1024, temp_dir=sys.argv[2])
print(f"{sum(len(batch['input_ids']) for batch in stream):,} instances streamed", file=sys.stderr)
"""


def measure(name: str, arguments: list[object], folder: Path, count: int = 0) -> None:
    """Print a row. Disk is the most by which the free space fell, looked at twice a second."""
    free, done = [shutil.disk_usage(folder).free], threading.Event()

    def watch() -> None:
        while not done.wait(0.5):
            free.append(shutil.disk_usage(folder).free)

    threading.Thread(target=watch, daemon=True).start()
    cost = command(arguments)
    done.set()
    disk = free[0] - min(*free, shutil.disk_usage(folder).free)
    each = f"{1e6 * cost.cpu / count:.2f} µs" if count else ""
    click.echo(
        f"| {name} | {cost.wall:.1f} s | {cost.cpu:.1f} s | {each} "
        f"| {cost.peak / 2**20:,.0f} MiB | {disk / 1e9:.2f} GB |"
    )


def counts(folder: Path) -> dict:
    return json.loads((folder / "manifest.json").read_text())["counts"]


@click.group()
def main() -> None:
    click.echo("| Run | Wall | CPU | CPU per tweet | Memory | Disk |\n|---|--:|--:|--:|--:|--:|")


@main.command()
@click.argument("folder", type=Path)
@click.argument("tweets", type=int, nargs=-1)
@click.option("--dupe-factor", default=2, show_default=True)
def sizes(folder: Path, tweets: tuple[int, ...], dupe_factor: int) -> None:
    """Both commands and the stream at each size."""
    for count in tweets:
        raw, corpus, instances = (
            folder / f"{name}-{count}" for name in ("raw", "corpus", "instances")
        )
        write_archive(
            raw, count, max(2, count // 1_000_000), slim=True, vocab=vocabulary_file(None)
        )
        shutil.rmtree(corpus, ignore_errors=True)
        measure(
            f"`build-corpus`, {count:,}",
            [*CTPREP, "build-corpus", raw, "-o", corpus],
            folder,
            count,
        )
        for split in ("train", "dev", "duplicates"):
            kinds = (
                pl.scan_parquet(corpus / split).group_by(pl.col("id").str.tail(1)).len().collect()
            )
            click.echo(
                f"{split}: {dict(sorted((KINDS[int(k)], n) for k, n in kinds.rows()))}", err=True
            )
        for done in (raw, corpus / ".work"):
            shutil.rmtree(done)
        making = [*CTPREP, "make-instances", corpus, "--dupe-factor", dupe_factor, "-o", instances]
        measure(f"`make-instances --dupe-factor {dupe_factor}`", making, folder, count)
        click.echo(counts(instances), err=True)
        shutil.rmtree(instances)
        measure(
            "`InstanceStream`, ten passes",
            [sys.executable, "-c", STREAM, corpus, folder],
            folder,
            count,
        )


@main.command()
@click.argument("folder", type=Path)
@click.argument("student", type=Path)
@click.argument("tweets", type=int)
def labels(folder: Path, student: Path, tweets: int) -> None:
    """`label`. Slim retweets all have one text, so they are answered from the cache."""
    raw, output = folder / f"raw-{tweets}", folder / f"labels-{tweets}"
    if not raw.exists():
        write_archive(
            raw, tweets, max(2, tweets // 1_000_000), slim=True, vocab=vocabulary_file(None)
        )
    shutil.rmtree(output, ignore_errors=True)
    line = [*CTPREP, "label", raw, "--model", student, "-o", output]
    measure(f"`label`, {tweets:,}", line, folder, tweets)
    rows = pl.scan_parquet(output / "*.parquet").select(pl.len()).collect().item()
    click.echo(f"{rows:,} rows: {counts(output)['labels']}", err=True)


def _post(number: int, text: str) -> str:
    return f'{{"id":{number},"text":"covid {text}"}}\n'


def _template() -> Iterator[str]:
    draw, fixed = random.Random(0), " ".join(f"fixed{n}" for n in range(12))
    for n in range(1_000_000):
        yield _post(n, " ".join([fixed, *(f"s{draw.randrange(1000)}" for _ in range(2 + n % 8))]))


def _chain() -> Iterator[str]:
    words = [f"w{n}" for n in range(1_000_030)]
    return (_post(n, " ".join(words[n : n + 30])) for n in range(1_000_000))


def _notices() -> Iterator[str]:
    yield from (_post(n, str(n)) for n in range(1_000_000))
    yield from (f'{{"delete":{{"status":{{"id":{3 * n}}}}}}}\n' for n in range(30_000_000))


@main.command()
@click.argument("folder", type=Path)
@click.option("--memory", multiple=True, default=["4GiB", "512MiB"], show_default=True)
def worst(folder: Path, memory: tuple[str, ...]) -> None:
    """`build-corpus` on the inputs that strain it most."""
    raw, corpus = folder / "worst", folder / "worst-corpus"

    def one_file(lines: Callable[[], Iterator[str]]) -> None:
        with (raw / "posts").open("w") as file:
            file.writelines(lines())

    for name, write in {
        "1M posts of one template": lambda: one_file(_template),
        "a chain of 1M drifting posts": lambda: one_file(_chain),
        "30M delete notices": lambda: one_file(_notices),
        "100,000 files": lambda: [
            (raw / str(n)).write_text(_post(n, str(n))) for n in range(100_000)
        ],
        "one gzip file of 4M tweets": lambda: write_archive(raw, 4_000_000, 1, slim=True),
    }.items():
        raw.mkdir(parents=True)
        write()
        for limit in memory:
            measure(
                f"{name}, {limit}",
                [*CTPREP, "build-corpus", raw, "-o", corpus, "--memory", limit],
                folder,
            )
            shutil.rmtree(corpus)
        shutil.rmtree(raw)


if __name__ == "__main__":
    main()
