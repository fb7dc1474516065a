"""`python -m trainer.relabel`"""

from typing import Any

import click

from ctprep.pipeline import LABELS
from trainer import cli
from trainer.options import FINETUNE_OUTPUT, SHARE_SENT, Hardware


@cli.command
@click.argument("labels", default=LABELS)
@click.option("--model", default=f"{FINETUNE_OUTPUT}/model", help="The teacher.")
@click.option(
    "--share",
    type=click.FloatRange(0, 1, min_open=True),
    help=f"Of the rows, to send.  [default: {SHARE_SENT}, or all that fit in --time-limit]",
)
@click.option("--time-limit", type=cli.Duration(), help="End within this time, such as 8h.")
@cli.output("relabelled")
@cli.hardware
def main(
    labels: str,
    model: str,
    share: float | None,
    time_limit: float | None,
    output: str,
    overwrite: bool,
    **given: Any,
) -> None:
    """Have the teacher answer the posts that its student is least sure of.

    LABELS is the output of `ctprep label`; `labels` by default. The result has the same rows, and
    their `source` says which model answered. Run the same command again to resume.
    """
    with cli.working():
        from trainer.relabelling import relabel

        hardware = cli.take(Hardware, given)
        counts = relabel(labels, model, output, share, time_limit, hardware, overwrite=overwrite)
    width = max(map(len, counts["labels"]))
    for label, count in counts["labels"].items():
        click.echo(f"{label:{width}}{count:>14,}{count / counts['rows']:>8.1%}")


if __name__ == "__main__":
    main()
