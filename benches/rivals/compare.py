"""ctprep beside its rivals, on the same input and the same core: `make bench`.

Each group is measured in a process of its own, ours beside theirs, and stored. The table and the
chart show all that is stored, so `--only` measures one group again.
"""

import importlib
import json
import multiprocessing
import os
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import click

from benches.rivals.inputs import Inputs
from benches.rivals.results import Row, chart, table

# Each group is a function of that name in this module.
GROUPS = {
    "archives": "corpus",
    "formats": "corpus",
    "exports": "exports",
    "texts": "text",
    "tokenizers": "vocabularies",
    "instances": "instances",
    "pretraining": "pretraining",
    "classifiers": "classifiers",
    "trends": "shares",
    "sample": "shares",
    "students": "labelling",
    "labels": "labelling",
    "threads": "running",
    "small_jobs": "running",
}


def measure(group: str, inputs: Inputs) -> list[Row]:
    if group != "threads":
        # Every library sizes its pool of threads by this.
        os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])
    rows = []
    module = importlib.import_module(f"benches.rivals.{GROUPS[group]}")
    for row in getattr(module, group)(inputs):
        click.echo(str(row), err=True)
        rows.append(row)
    return rows


@click.command(context_settings={"show_default": True})
@click.option("--tweets", default=1_200_000, help="The size of the generated archive; 6 KB each.")
@click.option("--archive", type=Path, help="A folder of real v1.1 gzip files to time as well.")
@click.option("--posts", multiple=True, type=Path, help="Real posts, in any shape. Repeatable.")
@click.option("--student", type=Path, help="A student to time, in place of random ones.")
@click.option("--only", multiple=True, type=click.Choice(list(GROUPS)), help="Repeatable.")
@click.option("-o", "--output", type=Path, default="runs/bench")
def main(
    tweets: int,
    archive: Path | None,
    posts: tuple[Path, ...],
    student: Path | None,
    only: tuple[str, ...],
    output: Path,
) -> None:
    output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=output) as scratch:
        inputs = Inputs(Path(scratch).resolve(), tweets, archive, posts, student)
        for group in only or GROUPS:
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
                rows = process.submit(measure, group, inputs).result()
            (output / f"{group}.json").write_text(json.dumps(rows))
    stored = [path for group in GROUPS if (path := output / f"{group}.json").exists()]
    rows = [Row(*row) for path in stored for row in json.loads(path.read_text())]
    click.echo(table(rows))
    if len(stored) == len(GROUPS):
        chart(rows, output / "speed.png")


if __name__ == "__main__":
    main()
