"""`python -m trainer.evaluate`"""

from pathlib import PurePath
from typing import Any

import click

from trainer import cli
from trainer.options import Hardware, Pretraining, Recipe, Tables, Task

_KEYS = ("train", "dev", "name", "epochs", "text-column", "label-column", "encoding")


def parse_task(text: str, given: dict[str, Any]) -> Task:
    """Read `FILE,key=value,...`. What it leaves out comes from the command's options."""
    own: dict[str, str] = {}
    for number, part in enumerate(text.split(",")):
        key, _, value = part.partition("=")
        if number == 0 and key not in _KEYS:
            key, value = "train", part
        if key not in _KEYS or not value:
            hint = f"{part!r} is not key=value with one of the keys {', '.join(_KEYS)}"
            raise click.BadParameter(hint, param_hint="--data")
        if own.setdefault(key.replace("-", "_"), value) != value:
            raise click.BadParameter(f"{text!r} gives {key} twice", param_hint="--data")
    epochs = own.get("epochs")
    if "train" not in own or (epochs and not (epochs.isdecimal() and int(epochs))):
        hint = f"{text!r} needs a training file, and a whole number of epochs"
        raise click.BadParameter(hint, param_hint="--data")
    path = PurePath(own["train"])
    stem = path.name.partition(".")[0]
    name = path.parent.name if stem in ("train", "all") and path.parent.name else stem
    tables = cli.take(Tables, given | own)
    return Task(own.get("name", name), tables, int(epochs) if epochs else None)


@cli.command
@click.option(
    "--data",
    multiple=True,
    required=True,
    metavar="FILE[,KEY=VALUE...]",
    help=f"A training file; repeat for more data sets. Keys: {', '.join(_KEYS[1:])}.",
)
@click.option(
    "--run",
    metavar="FOLDER",
    help=f"Compare the models that this run kept.  [default: {Pretraining.output}, if no --model]",
)
@click.option("--model", "models", multiple=True, help="A hub name or a folder; repeat for more.")
@click.option("--repeats", type=click.IntRange(min=2), default=10, help="Seeds per model and set.")
@click.option(
    "--labels",
    multiple=True,
    type=cli.COUNT,
    help="Train on only this many rows. Repeat it to draw the gain against the number.",
)
@cli.output("runs/evaluate")
@cli.recipe
@cli.labelled
@cli.hardware
def main(
    data: tuple[str, ...],
    run: str | None,
    models: tuple[str, ...],
    repeats: int,
    labels: tuple[int, ...],
    output: str,
    overwrite: bool,
    **given: Any,
) -> None:
    """Compare models by fine-tuning each on each data set, as the CT-BERT paper does.

    The base is the run's step 0, or else the first --model. Run the same command again to resume,
    or with more models, data sets or repeats to extend the study.

    \b
    python -m trainer.evaluate --data sst2/train.tsv,dev=sst2/dev.tsv --data vaccine.csv,epochs=5
    """
    tasks = [parse_task(text, given) for text in data]
    with cli.working():
        from trainer.results import comparison
        from trainer.training import study

        entrants = study.kept_models(run or Pretraining.output) if run or not models else []
        entrants += [study.Entrant(model, model) for model in models]
        recipe, hardware = cli.take(Recipe, given), cli.take(Hardware, given)
        results = study.evaluate(
            entrants, tasks, output, repeats, recipe, hardware, labels=labels, overwrite=overwrite
        )
    click.echo(comparison.markdown(results), nl=False)


if __name__ == "__main__":
    main()
