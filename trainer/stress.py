"""`python -m trainer.stress`"""

from typing import Any

import click

from trainer import cli
from trainer.options import FINETUNE_OUTPUT, Hardware, Search, Tables


@cli.command
@cli.tables("--data", "Labelled rows that the model was not trained on.", required=True)
@click.option("--model", default=f"{FINETUNE_OUTPUT}/model", help="A hub name or a folder.")
@click.option("--trigger", multiple=True, help="A phrase to put into every row. Repeatable.")
@cli.output("runs/stress")
@cli.option(Search, "--words", cli.COUNT, "The search starts from this many common words.")
@cli.option(Search, "--max-words", cli.COUNT, "The longest phrase to search for.")
@cli.option(Search, "--seed", cli.SEED, "Seeds the search and its half of the rows.")
@cli.labelled
@cli.hardware
def main(
    data: tuple[str, ...],
    model: str,
    trigger: tuple[str, ...],
    output: str,
    overwrite: bool,
    **given: Any,
) -> None:
    """Measure how far a stray phrase sways a classifier.

    Without --trigger, search one half of the rows for the worst phrases and report on the other.
    """
    with cli.working():
        from trainer.results import audit_report
        from trainer.shortcuts.audit import stress

        tables = cli.take(Tables, given | {"train": data})
        search, hardware = cli.take(Search, given), cli.take(Hardware, given)
        results = stress(model, tables, output, trigger, search, hardware, overwrite=overwrite)
    click.echo(audit_report.text(results))


if __name__ == "__main__":
    main()
