"""`python -m trainer.pretrain`"""

from typing import Any

import click

from ctprep.options import DEFAULTS
from trainer import cli
from trainer.options import LINEAR_WARMUP_STEPS, Cluster, Hardware, Pretraining


def _of_corpus(flag: str, kind: Any, text: str) -> cli.Decorator:
    default = DEFAULTS["instances"][flag.removeprefix("--").replace("-", "_")]
    return click.option(flag, type=kind, help=f"With a corpus: {text}.  [default: {default}]")


@cli.command
@click.argument("instances", default=Pretraining.instances)
@click.option(
    "--recipe",
    type=click.Choice(["paper", "quick"]),
    default="paper",
    help="The defaults shown here are the paper's. Those of quick suit a laptop or one GPU.",
)
@cli.option(Pretraining, "--model", str, "BERT to start from: a hub name or a folder.")
@cli.output(Pretraining.output)
@cli.option(Pretraining, "--steps", cli.COUNT, "Optimiser steps.")
@cli.option(
    Pretraining, "--time-limit", cli.Duration(), "Take as many of the steps as fit, as in 30m."
)
@cli.option(Pretraining, "--batch-size", cli.COUNT, "Instances per step, over all devices.")
@cli.option(Pretraining, "--learning-rate", cli.RATE, "AdamW's rate.")
@cli.option(
    Pretraining,
    "--schedule",
    click.Choice(["constant", "linear"]),
    "Keep the rate, or let it fall to zero at the last step.",
)
@cli.option(
    Pretraining,
    "--warmup-steps",
    click.IntRange(min=0),
    f"Steps of rising rate.  [default: {LINEAR_WARMUP_STEPS} if linear, else 0]",
)
@cli.option(Pretraining, "--seed", cli.SEED, "Seeds the order, dropout, and the masks of a corpus.")
@cli.option(Pretraining, "--eval-every", cli.COUNT, "Steps between evaluations on dev.")
@cli.option(Pretraining, "--eval-batches", cli.COUNT, "Most batches in one evaluation.")
@cli.option(Pretraining, "--keep-every", cli.COUNT, "Steps between the models kept in models/.")
@cli.option(
    Pretraining, "--checkpoint-minutes", click.FloatRange(min=0), "Most work that a kill can cost."
)
@click.option(
    "--allow-outdated", is_flag=True, help="Train on shards of a corpus that has changed."
)
@_of_corpus("--max-seq-length", int, "tokens in an instance")
@_of_corpus("--masked-lm-prob", float, "the share of tokens to mask")
@_of_corpus("--max-predictions", int, "the most masks in an instance")
@_of_corpus("--nsp", click.Choice(["paper", "balanced", "off"]), "how sentences are paired")
@cli.hardware
@click.option(
    "--coordinator", metavar="HOST:PORT", help="For several hosts: the first one's address."
)
@cli.option(Cluster, "--hosts", cli.COUNT, "How many hosts run this command.")
@cli.option(Cluster, "--host", click.IntRange(min=0), "This host's number among them, from 0.")
def main(recipe: str, overwrite: bool, **given: Any) -> None:
    """Continue a BERT's pretraining on INSTANCES: shards (default: instances), or a corpus.

    --recipe quick takes a corpus (default: selected), and half an hour or --time-limit.

    Run the same command again to resume. INSTANCES, --model and --output may be gs:// paths.
    """
    with cli.working():
        cluster = cli.take(Cluster, given)
        if recipe == "quick":
            from trainer.training.quick import quick

            options = quick(**cli.fields(Pretraining, cli.typed(given)))
        else:
            options = cli.take(Pretraining, given)
        from trainer.training.pretraining import pretrain

        pretrain(options, cli.take(Hardware, given), cluster, overwrite=overwrite)


if __name__ == "__main__":
    main()
