"""`python -m trainer.finetune`"""

from typing import Any

import click

from trainer import cli
from trainer.options import FINETUNE_OUTPUT, Hardware, Pretraining, Recipe, Tables


@cli.command
@cli.tables("--train", "Labelled rows, in any shape that ctprep reads.", required=True)
@cli.tables("--dev", "Scored after each epoch. Default: a split of --train.")
@cli.tables("--test", "Scored once, with the model that is kept.")
@click.option(
    "--model",
    help=f"A hub name or a folder.  [default: {Pretraining.output}/model, or else RoBERTa-base]",
)
@cli.output(FINETUNE_OUTPUT)
@cli.recipe
@cli.labelled
@cli.hardware
def main(model: str | None, output: str, overwrite: bool, **given: Any) -> None:
    """Fine-tune an encoder into a classifier. Run the same command again to resume."""
    with cli.working():
        from trainer.results.scores import describe
        from trainer.training.finetuning import finetune

        tables, recipe = cli.take(Tables, given), cli.take(Recipe, given)
        hardware = cli.take(Hardware, given)
        results = finetune(tables, model, output, recipe, hardware, overwrite=overwrite)
    for split in ("dev", "test"):
        if split in results:
            click.echo(f"\n{split}\n{describe(results[split])}")


if __name__ == "__main__":
    main()
