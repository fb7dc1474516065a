"""`python -m trainer.augment`"""

from typing import Any

import click

from trainer import cli
from trainer.options import Hardware, Pretraining, Tables


@cli.command
@cli.tables("--train", "Labelled rows, in any shape that ctprep reads.", required=True)
@click.option("--model", default=f"{Pretraining.output}/model", help="The BERT that fills in.")
@cli.output("augmented.jsonl", "File to write: .jsonl, .csv or .parquet.")
@cli.markers
@cli.labelled
@cli.hardware
def main(model: str, output: str, overwrite: bool, markers: int, **given: Any) -> None:
    """List the words that give a label away, and add a copy of each row with others for them."""
    with cli.working():
        from trainer.shortcuts.doubling import augment

        tables, hardware = cli.take(Tables, given), cli.take(Hardware, given)
        found = augment(tables, model, output, markers, hardware, overwrite=overwrite)
    click.echo(f"{'marker':<20}{'chi-squared':>12}")
    for word, score in found.items():
        click.echo(f"{word:<20}{score:>12.1f}")


if __name__ == "__main__":
    main()
