"""`python -m trainer.predict`"""

from typing import Any

import click

from trainer import cli
from trainer.options import FINETUNE_OUTPUT, Hardware

_READING = ("text_column", "id_column", "time_column", "keep_columns", "encoding", "date_order")


@cli.command
@click.argument("inputs", nargs=-1, required=True)
@click.option("--model", default=f"{FINETUNE_OUTPUT}/model", help="A hub name or a folder.")
@cli.output("predictions.csv", "File to write: .csv, .jsonl or .parquet.")
@cli.columns
@click.option("--id-column", help="Name or number (from 1) of the id column.")
@click.option("--time-column", help="Name or number (from 1) of the time column, or `none`.")
@click.option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read 01/02/2020.")
@click.option(
    "--keep-column",
    "keep_columns",
    multiple=True,
    metavar="COLUMN",
    help="A column to copy to the output: a name, a number or a dotted path. Repeatable.",
)
@cli.hardware
def main(inputs: tuple[str, ...], model: str, output: str, overwrite: bool, **given: Any) -> None:
    """Label every post in INPUTS: files or folders in any shape that ctprep reads, or a corpus.

    Writes id, prediction, a probability per label, the post's time, which model answered and any
    kept columns, in input order. Nothing is filtered.
    """
    with cli.working():
        from trainer.prediction import predict_file

        reading = {name: given[name] for name in _READING}
        predict_file(
            inputs, model, output, cli.take(Hardware, given), overwrite=overwrite, **reading
        )


if __name__ == "__main__":
    main()
