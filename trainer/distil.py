"""`python -m trainer.distil`"""

from typing import Any

import click

from ctprep.pipeline import CORPUS
from trainer import cli
from trainer.options import DISTIL_OUTPUT, FINETUNE_OUTPUT, POOL, Distilling, Hardware, Tables


@cli.command
@click.option("--model", default=f"{FINETUNE_OUTPUT}/model", help="The teacher.")
@click.option(
    "--posts",
    multiple=True,
    default=[CORPUS],
    metavar="PATH",
    help="A corpus, or files of posts, to choose the pool from. Repeatable.",
)
@cli.tables("--train", "Gold rows. Default: those that the teacher was fine-tuned on.")
@cli.tables("--dev", "Calibrates and scores the student. Default: the teacher's, or a split.")
@cli.tables("--test", "Scored once. Default: the teacher's.")
@cli.output(DISTIL_OUTPUT)
@cli.option(
    Distilling,
    "--pool",
    cli.COUNT,
    f"Posts for the teacher to label.  [default: {POOL}, or all that fit in --time-limit]",
)
@cli.option(Distilling, "--time-limit", cli.Duration(), "End within this time, such as 30m.")
@cli.option(Distilling, "--epochs", cli.COUNT, "The student's passes over the posts.")
@cli.option(Distilling, "--seed", cli.SEED, "Seeds the student's weights, order and dropout.")
@cli.labelled
@cli.hardware
def main(model: str, posts: tuple[str, ...], output: str, overwrite: bool, **given: Any) -> None:
    """Train a student that `ctprep label` can run on a whole archive.

    The teacher labels the posts that are most like its training rows, and the student learns from
    both. Run the same command again to resume.
    """
    with cli.working():
        from trainer.results.student_report import describe
        from trainer.training.distilling import distil

        tables, options = cli.take(Tables, given), cli.take(Distilling, given)
        hardware = cli.take(Hardware, given)
        results = distil(model, posts, output, tables, options, hardware, overwrite=overwrite)
    click.echo(describe(results))


if __name__ == "__main__":
    main()
